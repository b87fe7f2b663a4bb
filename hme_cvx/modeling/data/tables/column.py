"""One column of a table, and its typed readings: as numbers, and as labels."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple, Self

import numpy as np

from hme_cvx.arrays import Floats, Indices, Mask, frozen
from hme_cvx.errors import InputError
from hme_cvx.messages import option
from hme_cvx.modeling.data.tables.labels import as_label, is_missing, levels, skeleton
from hme_cvx.modeling.data.tables.nodata import is_nodata
from hme_cvx.modeling.data.tables.numerals import (
    MISSING_WORDS,
    TRUTH_VALUES,
    Numerals,
    are_truth_values,
    readings,
)

Cells = list[str] | np.ndarray[Any, Any]

_UNDECODED = re.compile("[\udc80-\udcff]")
_SAMPLE_SIZE = 50  # cells, which are enough to tell numbers from words


class NotANumberError(InputError):
    """A cell cannot be read as a number."""


class Place(NamedTuple):
    """Says where a row or a cell is, such as ``sites.csv, line 7, column 'rain'``."""

    source: str
    numbers: Indices
    noun: str

    def __call__(self, row: int, name: str = "") -> str:
        return f"{self.source}, {self.noun} {self.numbers[row]}" + f", column {name!r}" * bool(name)


@dataclass(frozen=True, eq=False)
class Column:
    """A column's cells. Each reading of them is made and checked when first asked for, and kept."""

    name: str
    cells: Cells
    place: Place
    nodata: float | None
    numerals: Numerals

    def __len__(self) -> int:
        return len(self.cells)

    def as_written(self) -> Floats:
        """Read the cells as numbers, without looking for the codes that stand for no data."""
        cells = self.cells
        return self._parsed(cells) if isinstance(cells, list) else cells.astype(float)

    @cached_property
    def numbers(self) -> Floats:
        """The cells as finite numbers, with NaN for a missing value."""
        values = self.as_written()
        values[is_nodata(values, self.nodata)] = np.nan
        if (infinite := np.isinf(values)).any():
            self.refuse_where(infinite, f"{values[infinite][0]} is infinite")
        return frozen(values)

    @cached_property
    def coded(self) -> tuple[list[str], Indices]:
        """The tidy text of each different cell, and each cell's position among those."""
        if isinstance(self.cells, list):
            place_of = {cell: place for place, cell in enumerate(dict.fromkeys(self.cells))}
            cells, places = list(place_of), np.array([*map(place_of.get, self.cells)], np.intp)
        else:
            different, places = np.unique(self.cells, return_inverse=True)
            cells = different.tolist()
        return [as_label(cell) if cell == cell else "" for cell in cells], places

    @cached_property
    def text(self) -> list[str]:
        """The cells as tidy text, in any encoding. An empty cell or a NaN is the empty text."""
        return [self.coded[0][place] for place in self.coded[1].tolist()]

    @cached_property
    def labels(self) -> list[str]:
        """``text``, refused if it was read in the wrong encoding."""
        for label in self.distinct:
            check_decoded(label, f"{self.place.source}, column {self.name!r}")
        return self.text

    @cached_property
    def distinct(self) -> set[str]:
        """The different texts, apart from the empty one."""
        return set(self.coded[0]) - {""}

    @cached_property
    def levels(self) -> tuple[str, ...]:
        """The different texts that are not marks for a missing value, in order."""
        return levels(self.distinct, self.nodata)

    @cached_property
    def sample(self) -> list[str]:
        """The first few cells that are not missing."""
        if not isinstance(self.cells, list):
            return list(map(str, self.cells[self.cells == self.cells][:_SAMPLE_SIZE].tolist()))
        present = (cell for cell in self.cells if not is_missing(cell.strip(), self.nodata))
        return list(islice(present, _SAMPLE_SIZE))

    @cached_property
    def is_numeric(self) -> bool:
        """Whether most cells start like numbers. The rest are then slips, not categories."""
        starts = [bool(re.match(r"\W*\d", cell)) for cell in self.sample]
        return 2 * sum(starts) > len(starts) or are_truth_values(self.sample)

    @property
    def is_quantity(self) -> bool:
        """Whether the first cells can be read as numbers, as dates and codes cannot."""
        return self.is_numeric and (
            are_truth_values(self.sample) or all(map(readings, self.sample))
        )

    @property
    def is_constant(self) -> bool:
        """Whether every cell that is not missing says the same."""
        return len(set(self.sample)) < 3 and len(self.levels) == 1

    def take(self, rows: Indices) -> Self:
        """Make the same column at chosen rows."""
        place = self.place._replace(numbers=self.place.numbers[rows])
        return replace(self, cells=take_cells(self.cells, rows), place=place)

    def refuse_where(self, wrong: Mask, complaint: str) -> None:
        """Raise an ``InputError`` that names the first cell that is ``wrong``, if there is one."""
        if wrong.any():
            raise InputError(f"{self.place(int(wrong.argmax()), self.name)}: {complaint}")

    def refuse_lookalikes(self, known: Iterable[str] = ()) -> None:
        """Refuse ``Oak`` beside ``oak.``, which would split one label's rows in two.

        Codes of one or two characters may differ by case alone, as soil and climate classes do.
        """
        first_spelling = {skeleton(label): label for label in known}
        for label in self.coded[0]:
            check_decoded(label, f"{self.place.source}, column {self.name!r}")
            other = first_spelling.setdefault(plain := skeleton(label), label)
            if other != label and len(plain) > 2 and plain not in MISSING_WORDS:
                raise InputError(
                    f"{self.place(self.labels.index(label), self.name)}: {label!r} looks like "
                    f"another spelling of {other!r}. Spell them alike, or rename one if they differ"
                )

    def _parsed(self, cells: list[str]) -> Floats:
        if "_" not in "".join(cells):  # Python reads 1_2 as 12
            with suppress(ValueError):
                return self.numerals.parse_plain(cells)
        if are_truth_values(cells):
            return np.array([TRUTH_VALUES.get(cell.strip().lower(), np.nan) for cell in cells])
        value_of = {}
        for cell in dict.fromkeys(cells):
            try:
                value_of[cell] = self.numerals.parse(cell)
            except ValueError as error:
                where = self.place(cells.index(cell), self.name)
                raise NotANumberError(f"{where}: {cell!r} {error}") from None
        return np.array([value_of[cell] for cell in cells], dtype=float)


def take_cells(cells: Cells, rows: Indices) -> Cells:
    return [cells[row] for row in rows.tolist()] if isinstance(cells, list) else cells[rows]


def check_decoded(text: str, where: str) -> None:
    """Refuse text in another encoding. A guess at it would misspell names without a warning."""
    if found := _UNDECODED.search(text):
        shown = _UNDECODED.sub("?", text[max(0, found.start() - 30) : found.end() + 30])
        raise InputError(
            f"{where}: {shown!r} is not UTF-8. Save the file as CSV UTF-8, or read it with its "
            f"encoding ({option('encoding')}); Western Excel's is cp1252"
        )
