"""A table: named columns, whether they came from a file, a data frame or an array."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from hme_cvx.arrays import Floats, Indices
from hme_cvx.errors import InputError
from hme_cvx.messages import quoted
from hme_cvx.modeling.data.tables.column import Cells, Column, Place, check_decoded, take_cells
from hme_cvx.modeling.data.tables.labels import name_key
from hme_cvx.modeling.data.tables.nodata import NODATA
from hme_cvx.modeling.data.tables.numerals import Numerals


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of text or of numbers.

    Attributes
    ----------
    source
        The file or argument, for messages.
    names
        The header.
    cells
        A list of text, or an array of numbers, for each name.
    places
        Each row's line in its file, or position in its array.
    unit
        What ``places`` count: ``"line"`` in a CSV file, ``"cell"`` in a raster, or else ``"row"``.
    named
        False for an array, whose ``names`` are made up.
    declared_labels
        The columns whose type says that they are categories.
    nodata
        The number that stands for a missing value.
    padding
        How many rows with no values were passed over at the end of the file.
    """

    source: str
    names: tuple[str, ...]
    cells: Sequence[Cells]
    places: Indices
    unit: str = "row"
    named: bool = True
    declared_labels: tuple[str, ...] = ()
    nodata: float | None = NODATA
    numerals: Numerals = field(default_factory=Numerals)
    padding: int = 0
    _columns: dict[str, Column] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.places)

    @cached_property
    def _keys(self) -> list[str]:
        return [name_key(name) for name in self.names]

    def find(self, name: str) -> int | None:
        """Find the column with that name or, failing that, with nearly that name."""
        key = name_key(name)
        found = [index for index, own in enumerate(self.names) if own == name]
        found = found or [index for index, own in enumerate(self._keys) if own == key]
        if len(found) > 1:
            raise InputError(f"{self.source} has {len(found)} columns named {name!r}")
        return found[0] if found else None

    def __contains__(self, name: str) -> bool:
        return name_key(name) in self._keys

    def present(self, names: Sequence[str]) -> list[str]:
        """List the names that have a column. A column that matches exactly serves no other name."""
        spare = {name_key(own) for own in self.names if own not in names}
        return [name for name in names if name in self.names or name_key(name) in spare]

    def require(self, names: Sequence[str], advice: str = "") -> None:
        """Refuse, naming every column that is absent."""
        present = self.present(names)
        if absent := [name for name in names if name not in present]:
            for name in self.names:
                check_decoded(name, f"{self.source}, header")
            raise InputError(
                f"{self.source} has no column {quoted(absent)}; it has {quoted(self.names[:40])}"
                + (f". {advice}" if advice else "")
            )

    def column(self, name: str) -> Column:
        """Find a column. Each is made once, so what has been read from it is kept."""
        if (index := self.find(name)) is None:
            self.require([name])
        if name not in self._columns:
            cells = self.cells[index or 0]
            self._columns[name] = Column(name, cells, self.place, self.nodata, self.numerals)
        return self._columns[name]

    def get(self, name: str) -> Column:
        """Find a column, or make one with no rows if the table lacks it."""
        if name in self:
            return self.column(name)
        return Column(name, [], self.place, self.nodata, self.numerals)

    def numbers(self, name: str) -> Floats:
        """Read a column as finite numbers, with NaN for a missing value."""
        return self.column(name).numbers

    def labels(self, name: str) -> list[str]:
        """Read a column as tidy text, in which a missing value is empty."""
        return self.column(name).labels

    @property
    def place(self) -> Place:
        """The function that says where a row or a cell is, for a message."""
        return Place(self.source, self.places, self.unit)

    def take(self, rows: Indices) -> Table:
        """Make a table of the same columns at chosen rows."""
        cells = [take_cells(column, rows) for column in self.cells]
        return replace(self, cells=cells, places=self.places[rows])
