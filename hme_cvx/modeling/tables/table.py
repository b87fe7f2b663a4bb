"""Named columns, read as numbers or as labels on demand."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from hme_cvx.arrays import Floats, Indices
from hme_cvx.errors import InputError
from hme_cvx.modeling.tables.numerals import TRUTH_VALUES, Numerals, are_truth_values
from hme_cvx.modeling.wording import quoted
from hme_cvx.problem.checks import MAX_MAGNITUDE

NODATA = -9999.0

Column = list[str] | np.ndarray[Any, Any]

_WHOLE = re.compile(r"[-+]?\d{1,15}([.,]0+|([.,]\d+)?[eE][-+]\d\d?)")
_UNDECODED = re.compile("[\udc80-\udcff]")


def name_key(name: str) -> str:
    """What is left of a column's name without case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", name).casefold())


def tidy(text: str) -> str:
    """One spelling for what looks the same: accents composed, spaces plain and trimmed."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\0", "").split())


def as_label(value: object) -> str:
    """A name for a species, group or category. ``7.0`` is ``7``; ``007`` stays as it is."""
    text = tidy(str(value))
    if _WHOLE.fullmatch(text) and (number := float(text.replace(",", "."))).is_integer():
        return str(int(number))
    return text


def is_nodata(values: Any, nodata: float | None) -> Any:
    """Whether a number, or each in an array, is a code for "no data".

    GIS programs also write the end of single precision's range, and round codes to that precision.
    """
    found = (values < -3.39e38) & (values > -3.41e38)
    if nodata is None:
        return found
    with np.errstate(over="ignore"):
        return found | (values == nodata) | (values == float(np.float32(nodata)))


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of text or of numbers.

    Attributes:
        source: the file or argument, for messages.
        names: the header.
        columns: a list of cells, or an array of numbers, for each name.
        places: each row's line in its file, or position in its array.
        from_file: whether ``places`` are lines, and the columns came without types.
        named: false for an array, whose ``names`` are made up.
        declared_labels: the columns whose type says that they are categories.
        nodata: the number that stands for a missing value.
        padding: how many rows with no values were passed over at the end of the file.
    """

    source: str
    names: tuple[str, ...]
    columns: Sequence[Column]
    places: Indices
    from_file: bool = False
    named: bool = True
    declared_labels: tuple[str, ...] = ()
    nodata: float | None = NODATA
    numerals: Numerals = field(default_factory=Numerals)
    padding: int = 0

    def __len__(self) -> int:
        return len(self.places)

    @cached_property
    def _keys(self) -> list[str]:
        return [name_key(name) for name in self.names]

    def find(self, name: str) -> int | None:
        """The position of the column with that name or, failing that, nearly that name."""
        key = name_key(name)
        found = [index for index, own in enumerate(self.names) if own == name]
        found = found or [index for index, own in enumerate(self._keys) if own == key]
        if len(found) > 1:
            raise InputError(f"{self.source} has {len(found)} columns named {name!r}")
        return found[0] if found else None

    def __contains__(self, name: str) -> bool:
        return name_key(name) in self._keys

    def present(self, names: Sequence[str]) -> list[str]:
        """Those that have a column. One that a name matches exactly serves for no near name."""
        spare = {name_key(own) for own in self.names if own not in names}
        return [name for name in names if name in self.names or name_key(name) in spare]

    def require(self, names: Sequence[str], advice: str = "") -> None:
        """Refuse, naming every column that is absent."""
        present = self.present(names)
        if absent := [name for name in names if name not in present]:
            for name in self.names:
                self.check_decoded(name, "header")
            raise InputError(
                f"{self.source} has no column {quoted(absent)}; it has {quoted(self.names[:40])}"
                + (f". {advice}" if advice else "")
            )

    def column(self, name: str) -> Column:
        """A column as it was given."""
        index = self.find(name)
        if index is None:
            self.require([name])
        return self.columns[index or 0]

    def place(self, row: int, name: str = "") -> str:
        """Where a row or cell is, for a message."""
        where = f"{self.source}, {'line' if self.from_file else 'row'} {self.places[row]}"
        return f"{where}, column {name!r}" if name else where

    def numbers(self, name: str, advice: str = "") -> Floats:
        """A column as finite numbers, with NaN for a missing value."""
        column = self.column(name)
        values = (
            self._parsed(column, name, advice) if isinstance(column, list) else column.astype(float)
        )
        values[is_nodata(values, self.nodata)] = np.nan
        if (huge := np.abs(values) > MAX_MAGNITUDE).any():
            row = int(huge.argmax())
            raise InputError(f"{self.place(row, name)}: {values[row]} is infinite or too large")
        return values

    def _parsed(self, cells: list[str], name: str, advice: str) -> Floats:
        try:
            if "_" not in "".join(cells):  # Python reads 1_2 as 12
                return self.numerals.parse_plain(cells)
        except ValueError:
            pass
        if are_truth_values(cells):
            return np.array([TRUTH_VALUES.get(cell.strip().lower(), np.nan) for cell in cells])
        value_of = {}
        for cell in dict.fromkeys(cells):
            try:
                value_of[cell] = self.numerals.parse(cell)
            except ValueError as error:
                where = self.place(cells.index(cell), name)
                raise InputError(f"{where}: {cell!r} {error}{advice}") from None
        return np.array([value_of[cell] for cell in cells], dtype=float)

    def labels(self, name: str, *, strict: bool = True) -> list[str]:
        """A column as tidy text; an empty cell or a NaN gives the empty text.

        Text in the wrong encoding is refused if ``strict``.
        """
        column = self.column(name)
        cells: list[Any] = column if isinstance(column, list) else column.tolist()
        label_of = {cell: as_label(cell) for cell in set(cells) if cell == cell}
        for label in label_of.values() if strict else ():
            self.check_decoded(label, f"column {name!r}")
        return [label_of.get(cell, "") for cell in cells]

    def check_decoded(self, text: str, where: str) -> None:
        """Refuse text in another encoding. A guess would misspell names without a word."""
        if found := _UNDECODED.search(text):
            shown = _UNDECODED.sub("?", text[max(0, found.start() - 30) : found.end() + 30])
            raise InputError(
                f"{self.source}, {where}: {shown!r} is not UTF-8. Save the file as CSV UTF-8, or "
                "name its encoding (Western Excel's is --encoding cp1252)"
            )

    def take(self, rows: Indices) -> Table:
        """The same columns at chosen rows."""
        listed = rows.tolist()
        columns = [
            [column[row] for row in listed] if isinstance(column, list) else column[rows]
            for column in self.columns
        ]
        return replace(self, columns=columns, places=self.places[rows])
