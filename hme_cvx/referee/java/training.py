"""Work out one model's training samples and sample space, by Maxent's rules."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hme_cvx.arrays import Floats, Indices, Mask
from hme_cvx.errors import InputError
from hme_cvx.messages import counted, option, quoted
from hme_cvx.modeling.data.tables import CsvFormat, Table, read_csv
from hme_cvx.referee.java.conventions import java_text, maxent_spelling, single
from hme_cvx.referee.java.inputs import Inputs, Layers
from hme_cvx.referee.java.lambdas import Lambdas

PREDICTION_TOL = 1e-5  # relative; enough to tell apart two samples that have the same coordinates


@dataclass(frozen=True, eq=False)
class Data:
    """The data that Maxent trained on, with the variables in the order of the ``.lambdas`` file.

    Attributes
    ----------
    species : str
        The name of the species or replicate, as Maxent spells it.
    samples : ndarray of shape (n_variables, n_samples)
        The variables at the training samples.
    space : ndarray of shape (n_variables, n_points)
        The variables at the background points, and then at any samples that were added to them.
    n_background : int
        How many of the points are background points.
    base : ndarray of shape (n_points,) or None
        The bias grid at each point.
    records : ndarray of shape (n_samples,) or None
        Each sample's index among the points; None if some sample is not exactly a point.
    notes : tuple of str
        Remarks on the rows and variables that were left out.
    """

    species: str
    samples: Floats
    space: Floats
    n_background: int
    base: Floats | None
    records: Indices | None
    notes: tuple[str, ...]


class _Samples(NamedTuple):
    """Some samples' coordinates, and their values with a row for each layer."""

    x: Floats
    y: Floats
    values: Floats

    def take(self, chosen: Indices | Mask) -> "_Samples":
        return _Samples(*(part[..., chosen] for part in self))


def training_data(inputs: Inputs, model: Lambdas, species: str | None = None) -> Data:
    """Apply Maxent's rules for missing values, duplicates, held-out samples and added samples."""
    options, layers, n_variables = inputs.options, inputs.layers_of(model), len(model.variables)
    rounded = single if inputs.log and inputs.log.rounds_samples else np.asarray
    notes: list[str] = []
    name, table = _of_species(inputs, model, species)
    found = _complete_samples(inputs, table, layers, notes)
    found = found._replace(values=rounded(found.values))
    if options.removeduplicates:
        found = _without_duplicates(found, layers, notes)
    if options.is_replicated or options.randomtestpoints:
        found = _trained_on(found, model, options.doclamp)
    samples, space = found.values, inputs.background(model)
    n_background, records = space.shape[1], None
    if options.addsamplestobackground:
        point_of = {tuple(row): point for point, row in enumerate(rounded(space).T.tolist())}
        points = np.array([point_of.get(tuple(row), -1) for row in samples.T.tolist()])
        added = (points < 0) | options.addallsamplestobackground
        points[added] = n_background + np.arange(added.sum())
        space = np.hstack([space, samples[:, added]])
        records = points if np.array_equal(space[:, points], samples) else None
    base = space[-1] if len(space) > n_variables else None
    if base is not None and base.min() <= 0:
        base = None
        notes.append("the bias grid is not positive everywhere, so Maxent ignored it")
    samples, space = samples[:n_variables], space[:n_variables]
    return Data(name, samples, space, n_background, base, records, (*notes, *layers.notes))


def _of_species(inputs: Inputs, model: Lambdas, species: str | None) -> tuple[str, Table]:
    """Return the model's name, and its species' rows of the samples file."""
    table, name = inputs.samples_table(model), maxent_spelling(model.path.stem)
    column = table.column(table.names[inputs.columns.species])
    spellings = [maxent_spelling(label) for label in column.coded[0]]
    present = sorted(set(spellings) - {""})
    original = re.sub(r"_\d+$", "", name) if inputs.options.is_replicated else name
    wanted = maxent_spelling(species) if species else original if original in present else name
    if wanted not in present:
        if species or len(present) != 1:
            raise InputError(
                f"{table.source} has no species {wanted!r}; it has {quoted(present[:20])}. It may "
                f"need {option('encoding')}, or a renamed model may need {option('species')}"
            )
        wanted = present[0]
    rows = np.flatnonzero((np.array(spellings) == wanted)[column.coded[1]])
    return name if wanted == original else wanted, table.take(rows)


def _complete_samples(inputs: Inputs, table: Table, layers: Layers, notes: list[str]) -> _Samples:
    """Read the samples that have every value, from the table's own columns or else the grids."""
    columns, variables = inputs.columns, inputs.variables(table)
    first, second = columns.x, columns.y
    if "lat" in table.names[first].lower() and "lat" not in table.names[second].lower():
        first, second = second, first
    x, y = (_coordinates(table, at) for at in (first, second))
    x, y = np.where(np.isnan(x + y), 0.0, (x, y))  # Maxent puts these samples at the origin.
    if layers.frame is None:
        variables.require(layers.names, "With a background file, the samples must be SWD too")
        values = np.full((len(layers.names), len(table)), np.nan)
    else:
        cells = layers.frame.cells(x, y)
        values = np.where(cells < 0, np.nan, layers.at(cells))
    for row, name in zip(values, layers.names, strict=True):
        if layers.frame is None or name in variables.names:  # Only an exact name overrides a grid.
            row[:] = inputs.numbers(variables, name)
    is_missing = np.isnan(values)
    is_partial = is_missing.any(axis=0) & ~is_missing.all(axis=0)
    if inputs.options.allowpartialdata and is_partial.any():
        raise InputError(
            f"{table.place(int(is_partial.argmax()))} lacks a value, which allowpartialdata fills "
            "in at random and does not record. Run it again without that option"
        )
    if (lacking := is_missing.any(axis=0)).all():
        raise InputError(f"{table.source} has no sample with a value for every variable")
    if lacking.any():
        notes.append(f"left out {counted(int(lacking.sum()), 'sample')} with a missing value")
    return _Samples(x, y, values).take(~lacking)


def _coordinates(table: Table, at: int) -> Floats:
    """Read a coordinate. SWD files need no real ones, so a column of words counts as missing."""
    name = table.names[at]
    column = replace(table, names=(name,), cells=[table.cells[at]]).column(name)
    return column.as_written() if column.is_quantity else np.full(len(table), np.nan)


def _without_duplicates(samples: _Samples, layers: Layers, notes: list[str]) -> _Samples:
    """Keep the first sample in each cell or, without grids, at each pair of coordinates.

    Maxent compares coordinates by joining them as text, so (1.0, 12.5) equals (1.01, 2.5).
    """
    if layers.frame is None:
        pairs = zip(samples.y.tolist(), samples.x.tolist(), strict=True)
        keys = np.array([java_text(y) + java_text(x) for y, x in pairs])
    else:
        rows, columns = layers.frame.positions(samples.x, samples.y)
        keys = rows * layers.frame.n_columns + columns
    first = np.sort(np.unique(keys, return_index=True)[1])
    if repeats := len(keys) - len(first):
        notes.append(f"left out {counted(repeats, 'sample')} that Maxent takes for duplicates")
    return samples.take(first)


def _trained_on(samples: _Samples, model: Lambdas, clamp: bool) -> _Samples:
    """Choose the samples that Maxent's list of predictions marks as training samples.

    They are matched by their coordinates and, where several share those, by their predictions.
    Without the list all are kept, which the later checks refuse unless it is right.
    """
    path = model.path.with_name(f"{model.path.stem}_samplePredictions.csv")
    if not path.is_file():
        return samples
    names = ["X", "Y", "Raw prediction", "Test or train"]
    listing = read_csv(path, names, CsvFormat(nodata=None))
    listing = listing.take(np.flatnonzero(np.array(listing.labels(names[-1])) == "train"))
    at_site = defaultdict(list)
    for index, site in enumerate(zip(samples.x.tolist(), samples.y.tolist(), strict=True)):
        at_site[site].append(index)
    predictions = model.predict_values(samples.values[: len(model.variables)], "raw", clamp)[:, 0]
    chosen = []
    listed = (listing.column(name).as_written() for name in names[:3])
    for row, (x, y, raw) in enumerate(zip(*listed, strict=True)):
        fitting = np.array(at_site[x, y], dtype=np.intp)
        if len(fitting) > 1:
            fitting = fitting[np.abs(predictions[fitting] - raw) <= PREDICTION_TOL * raw]
        if not len(fitting):
            raise InputError(f"{listing.place(row)} is not among the samples that were given")
        if (samples.values[:, fitting] != samples.values[:, fitting[:1]]).any():
            raise InputError(
                f"{listing.place(row)} could be any of several samples, which share coordinates "
                "and predictions. Run it again with different coordinates for each sample"
            )
        chosen.append(fitting[0])
    if not chosen:
        raise InputError(f"{path} lists no training sample")
    return samples.take(np.array(chosen))
