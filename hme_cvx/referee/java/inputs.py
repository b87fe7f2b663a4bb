"""Find and read the files that a run of Maxent took: its samples, and a background or grids.

An *SWD* ("samples with data") file is a table whose columns are a species, two coordinates and then
the variables. Each file is read once, however many models the run has.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hme_cvx.arrays import Floats, Indices
from hme_cvx.errors import InputError
from hme_cvx.messages import counted, option, quoted
from hme_cvx.modeling.data.tables import CsvFormat, Table, read_csv
from hme_cvx.output import FilePath
from hme_cvx.referee.java.grids import Frame, draw_background, find_grid, read_grid
from hme_cvx.referee.java.lambdas import Lambdas
from hme_cvx.referee.java.log import Log
from hme_cvx.referee.java.options import BASE_MEASURE, Options


class Columns(NamedTuple):
    """The positions of an SWD file's columns."""

    species: int = 0
    x: int = 1
    y: int = 2
    first_variable: int = 3


class Layers(NamedTuple):
    """The variables, and then the bias grid if there is one, wherever the run could take points.

    Attributes
    ----------
    values : list of ndarray
        Each layer's value at every row of the background file, or at every cell of the grids.
    complete : ndarray of int
        The rows or cells that have every value.
    frame : Frame or None
        Where the grids lie; None for a background file.
    """

    names: list[str]
    values: list[Floats]
    complete: Indices
    frame: Frame | None = None
    notes: tuple[str, ...] = ()

    def at(self, places: Indices) -> Floats:
        """Return the values at some rows or cells, with a row for each layer."""
        return np.array([layer[places] for layer in self.values], dtype=float)


@dataclass(frozen=True, eq=False)
class Inputs:
    """A run's input files. ``samples``, ``layers`` and ``bias`` override the paths in its log."""

    options: Options
    log: Log | None
    form: CsvFormat
    samples: FilePath | None = None
    layers: FilePath | None = None
    bias: FilePath | None = None
    notes: tuple[str, ...] = ()
    _tables: dict[tuple[str, ...], Table] = field(default_factory=dict, init=False)
    _layers: dict[tuple[str, ...], Layers] = field(default_factory=dict, init=False)

    @property
    def columns(self) -> Columns:
        return Columns(1, 4, 5, 7) if self.options.nceas else Columns()

    def samples_table(self, model: Lambdas) -> Table:
        """Read the samples file."""
        names = tuple(variable.name for variable in model.variables)
        if names not in self._tables:
            table = read_csv(self._path("samples", self.options.samplesfile), names, self.form)
            if len(table.names) <= self.columns.y:
                raise InputError(f"{table.source} must start with the columns species, x and y")
            self._tables[names] = table
        return self._tables[names]

    def layers_of(self, model: Lambdas) -> Layers:
        """Read the layers that a model names."""
        names = tuple(variable.name for variable in model.variables)
        if names not in self._layers:
            path = self._path("layers", self.options.environmentallayers)
            read = self._read_grids if path.is_dir() else self._read_background
            self._layers[names] = read(path, model)
        return self._layers[names]

    def background(self, model: Lambdas) -> Floats:
        """Return the values at the run's background points, with a row for each layer."""
        layers, size = self.layers_of(model), self.options.maximumbackground
        if layers.frame is None or len(layers.complete) <= size:
            return layers.at(layers.complete)
        listing = model.path.with_name(f"{model.path.stem}_backgroundPredictions.csv")
        if self.options.writebackgroundpredictions and listing.is_file():
            table = read_csv(listing, ["x", "y"], CsvFormat(nodata=None))
            cells = layers.frame.cells(table.numbers("x"), table.numbers("y"))
            if np.isin(cells, layers.complete).all():
                return layers.at(cells)
            raise InputError(f"{listing} lists points at which these layers have no data")
        if self.options.randomseed:
            raise InputError(
                f"the run drew {size:,} of {len(layers.complete):,} cells with a seed from the "
                f"clock, and there is no {listing.name} to say which. Run it again with "
                "writebackgroundpredictions"
            )
        return layers.at(layers.complete[draw_background(len(layers.complete), size)])

    def variables(self, table: Table) -> Table:
        """Take the columns that follow a table's coordinates."""
        first = self.columns.first_variable
        return replace(table, names=table.names[first:], cells=table.cells[first:])

    def numbers(self, table: Table, name: str) -> Floats:
        """Read a variable. Maxent knows one code for no data, and takes −3.4e38 as a number."""
        column = table.column(name)
        values = column.as_written()
        column.refuse_where(np.isinf(values), "the value is infinite")
        return np.where(values == self.options.nodata, np.nan, values)

    def _path(self, argument: str, logged: str) -> Path:
        """Choose the path that the user gave or, failing that, find the one in the options."""
        if (given := getattr(self, argument)) is not None:
            return Path(given)
        if logged and (found := self.log.locate(logged) if self.log else Path(logged)):
            return found
        cause = f"{logged} was not found" if logged else "there is no maxent.log to name them"
        raise InputError(f"the run's {argument} are needed, but {cause}. Give {option(argument)}")

    def _read_grids(self, folder: Path, model: Lambdas) -> Layers:
        names = [variable.name for variable in model.variables]
        paths = [find_grid(folder, name) for name in names]
        if self.bias is not None or self.options.biasfile:
            if self.options.biastype != BASE_MEASURE:
                raise InputError("options: a run with a biastype other than 3 cannot be audited")
            bias = self._path("bias", self.options.biasfile)
            names.append(bias.stem)
            paths.append(bias)
        frames, values = zip(*map(read_grid, paths), strict=True)
        for path, frame, cells in zip(paths, frames, values, strict=True):
            if not np.allclose(frame, frames[0], rtol=1e-9):
                raise InputError(f"{path} does not cover the same cells as {paths[0]}")
            if self.options.cache and path.suffix.lower() == ".asc":
                # Maxent reads its cached copy, in which this code means no data.
                cells[cells == self.options.nodata] = np.nan
        return Layers(names, list(values), _complete(values, folder), frames[0])

    def _read_background(self, path: Path, model: Lambdas) -> Layers:
        if self.bias is not None or self.options.biasfile:
            raise InputError(f"Maxent takes a biasfile only with grids, but {path} is a table")
        names = [variable.name for variable in model.variables]
        table = self.variables(read_csv(path, names, self.form))
        table.require(
            names, f"It does not belong with {model.path}, or species, x and y are not first"
        )
        values = [self.numbers(table, name) for name in names]
        complete, notes = _complete(values, path), self._check_toggles(table, model)
        if n_missing := len(table) - len(complete):
            notes.append(f"left out {counted(n_missing, 'background row')} with a missing value")
        return Layers(names, values, complete, notes=tuple(notes))

    def _check_toggles(self, background: Table, model: Lambdas) -> list[str]:
        """Check the options that deselect variables or make them categorical, and return notes.

        The model's file already shows which variables the run used and which were categorical, so
        these options can only confirm or contradict it.
        """
        layers, options = background.names, self.options
        used = [background.names[background.find(one.name) or 0] for one in model.variables]
        unused = {name for name in layers if name and name not in used}
        categorical = {used[index] for index in model.categorical}
        for switch, among, shown, what in (
            ("togglelayerselected", layers, unused, "leaves out"),
            ("togglelayertype", used, categorical, "has categories for"),
        ):
            toggles = getattr(options, switch)
            stated = {name for name in among if options.toggled(toggles, name)}
            if toggles and stated != shown:
                raise InputError(
                    f"options: {switch} reaches {quoted(sorted(stated)) or 'no variable'}, but "
                    f"{model.path} {what} {quoted(sorted(shown)) or 'none'}"
                )
        if unused and not options.togglelayerselected:
            return [f"the model has no line for {quoted(sorted(unused))}: taken to be deselected"]
        return []


def _complete(values: Sequence[Floats], source: Path) -> Indices:
    """Find the rows or cells at which no layer is missing."""
    places = np.flatnonzero(~reduce(np.logical_or, map(np.isnan, values)))
    if not len(places):
        raise InputError(f"{source} has no point with a value for every variable")
    return places
