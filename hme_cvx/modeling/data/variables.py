"""The variables that a model needs, and their values in a table."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hme_cvx.arrays import Floats, Mask
from hme_cvx.errors import InputError
from hme_cvx.messages import counted, option
from hme_cvx.modeling.data.tables import Table
from hme_cvx.modeling.data.tables.labels import is_missing
from hme_cvx.modeling.data.tables.nodata import undeclared_codes

UNSEEN = -1.0  # the code of a category that training never saw; no feature matches it


class Variable(NamedTuple):
    """A column of numbers or, if it has ``categories``, of labels coded by their position."""

    name: str
    categories: tuple[str, ...] = ()


def read_values(
    table: Table, variables: Sequence[Variable], unseen: Counter[tuple[str, str]] | None = None
) -> Floats:
    """Read the variables, shape (n_variables, n_rows), with NaN for a missing value.

    ``unseen`` is updated with the number of rows of each (variable, label) that has no code.
    """
    table.require([variable.name for variable in variables])
    values = np.empty((len(variables), len(table)))
    for row, (name, categories) in zip(values, variables, strict=True):
        column = table.column(name)
        if not categories:
            row[:] = column.numbers
            continue
        column.refuse_lookalikes(categories)
        (labels, places), code_of = (
            column.coded,
            {label: code for code, label in enumerate(categories)},
        )
        codes = [
            code_of.get(one, np.nan if is_missing(one, table.nodata) else UNSEEN) for one in labels
        ]
        row[:] = np.array(codes)[places]
        for label, code, count in zip(labels, codes, np.bincount(places).tolist(), strict=True):
            if code == UNSEEN and unseen is not None:
                unseen[name, label] += count
    return values


def is_complete(values: Floats) -> Mask:
    """Mark the rows that have a value of every variable."""
    return np.asarray(~np.isnan(values).any(axis=0))


def typical_values(variables: Sequence[Variable], values: Floats) -> Floats:
    """Take each variable's median, or its commonest category."""
    typical = np.median(values, axis=1)
    for index in (index for index, variable in enumerate(variables) if variable.categories):
        codes, counts = np.unique(values[index], return_counts=True)
        typical[index] = codes[counts.argmax()]
    return typical


def blank_codes(
    table: Table, variables: Sequence[Variable], values: Floats, others: Floats
) -> Counter[tuple[str, float]]:
    """Put NaN for each no-data code that was not declared, and refuse one that may be real.

    ``others`` holds more values of the same variables, against which a code stands out. Returns
    the number of rows of each (variable, code).
    """
    found: Counter[tuple[str, float]] = Counter()
    for (name, categories), row, known in zip(variables, values, others, strict=True):
        if categories or table.nodata is None:
            continue
        for code, is_certain in undeclared_codes(np.concatenate([row, known])).items():
            if not (is_code := row == code).any():
                continue
            if not is_certain:
                raise InputError(
                    f"{table.place(int(is_code.argmax()), name)}: {code:.0f} stands apart from the "
                    f"other values, like a code for no data. If it is one, give it as "
                    f"{option('nodata')}; if it is real, set that option to None"
                )
            row[is_code], found[name, code] = np.nan, int(is_code.sum())
    return found


def code_notes(codes: Counter[tuple[str, float]], unit: str = "row") -> list[str]:
    return [
        f"{name} is {code:.0f} in {counted(count, unit)}, which was read as a code for no data"
        for (name, code), count in sorted(codes.items())
    ]
