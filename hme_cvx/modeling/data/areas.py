"""Accessible areas: a background whose rows are labelled by species gives each species its own."""

from collections.abc import Sequence

import numpy as np

from hme_cvx.arrays import Indices, Mask
from hme_cvx.errors import InputError
from hme_cvx.messages import option, quoted
from hme_cvx.modeling.data.dataset import Background, Records, distinct_points
from hme_cvx.modeling.data.tables.column import Column

COMMON, UNUSED = 0, -1  # the area of species that have no rows of their own, and of nobody
_COMMON_LABELS = ("", "background")


def read_areas(
    column: Column | None, species: Sequence[str], usable: Mask
) -> tuple[Indices, Indices]:
    """Number the area of each background row, and of each species."""
    area_of = np.full(len(species), COMMON)
    if column is not None:
        column.refuse_lookalikes(species)
    if column is None or not column.distinct & {*species}:
        return np.full(len(usable), COMMON), area_of
    own = {name: index for index, name in enumerate(species, 1)}
    labels, places = column.coded
    areas = np.array(
        [own.get(one, COMMON if one.lower() in _COMMON_LABELS else UNUSED) for one in labels]
    )[places]
    filled = np.unique(areas[usable])
    area_of[filled[filled > 0] - 1] = filled[filled > 0]
    if COMMON in area_of and COMMON not in filled:
        lacking = [species[index] for index in np.flatnonzero(area_of == COMMON)[:10]]
        raise InputError(
            f"{column.place.source} is labelled by species, but has no usable row for "
            f"{quoted(lacking)}. {_how_to_pool(column.name)}"
        )
    return areas, area_of


def refuse_areas_of_records(
    background: Background, records: Records, source: str, column: str
) -> None:
    """Refuse a file of all species' records, which Maxent's users give as one background."""
    if background.area_of.any():
        sites = np.vstack([background.values, background.areas])
        recorded = np.vstack([records.values, background.area_of[records.species]])
        of_records, of_sites = np.split(
            distinct_points(np.hstack([recorded, sites]))[1], [len(records)]
        )
        if np.isin(of_sites, of_records)[background.areas != COMMON].mean() > 0.5:
            raise InputError(
                f"{source} is labelled by species, but most of its rows are the species' own "
                f"records, which are no accessible area. {_how_to_pool(column)}"
            )


def _how_to_pool(column: str) -> str:
    return f"To use all the rows for every species, name {column!r} in {option('ignore')}"
