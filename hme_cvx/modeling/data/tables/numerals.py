"""Numbers as people write them: decimal commas, grouped thousands, words for "missing"."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.messages import option

MISSING_WORDS = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "<null>"})
TRUTH_VALUES = {"true": 1.0, "false": 0.0}

_COMMON_GAPS = dict.fromkeys(("", "NA", "N/A", "#N/A", "null", "NULL"), "nan")
_CELLS_TO_JUDGE_BY = 500
_SPELLINGS = {
    mark: re.compile(
        rf"[-+]?(\d*|[1-9]\d{{0,2}}([{other} '’]\d{{3}})+)([{mark}]\d*)?([eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


def readings(cell: str) -> dict[str, float]:
    """What a cell could mean, by decimal mark. ``1,234`` has two meanings and ``wet`` none."""
    text = unicodedata.normalize("NFKC", cell).strip().replace("−", "-")
    return {
        mark: float(re.sub(rf"[^-+\deE{mark}]", "", text).replace(",", "."))
        for mark, spelling in _SPELLINGS.items()
        if spelling.fullmatch(text) and re.match(r"\W*\d", text)
    }


def are_truth_values(cells: Iterable[str]) -> bool:
    """Whether the cells that are not missing are all TRUE or FALSE, which stand for 1 and 0."""
    words = {cell.strip().lower() for cell in set(cells)} - MISSING_WORDS
    return bool(words) and words <= TRUTH_VALUES.keys()


class Numerals(NamedTuple):
    """How one table writes its numbers: the decimal marks that it may be using.

    With no ``marks``, nothing has shown which, and a point is taken at face value.
    """

    marks: str = "."

    @classmethod
    def seen_in(cls, cells: Iterable[str], separator: str) -> Numerals:
        """Judge by the cells that can be read in only one way, such as ``12,5``."""
        marked = (cell for cell in cells if "," in cell or "." in cell)
        meanings = map(readings, set(islice(marked, _CELLS_TO_JUDGE_BY)))
        seen = {next(iter(marks)) for marks in meanings if len(marks) == 1}
        if separator == "," and "." in seen:
            return cls(".")
        return cls("".join(sorted(seen)) or (".," if separator == ";" else ""))

    @property
    def settled(self) -> bool:
        return len(self.marks) == 1

    def parse_plain(self, cells: Sequence[str]) -> Floats:
        """The fast path. Raises ValueError unless every cell is a plain number or gap."""
        if self.marks not in ("", "."):
            text = "\n".join(cells)
            if "." in text or ("," in text and self.marks != ",") or text.count("\n") >= len(cells):
                raise ValueError
            cells = text.replace(",", ".").split("\n")
        try:
            return np.array(cells, dtype=float)
        except ValueError:
            return np.array([_COMMON_GAPS.get(cell, cell) for cell in cells], dtype=float)

    def parse(self, cell: str) -> float:
        """One cell; NaN if it is missing. Raises ValueError with the cause."""
        if cell.strip().lower() in MISSING_WORDS:
            return np.nan
        options = readings(cell)
        if not options:
            raise ValueError("is not a number")
        if self.settled:
            if self.marks not in options:
                raise ValueError(f"does not use the table's decimal mark, {self.marks!r}")
            return options[self.marks]
        if len(set(options.values())) > 1 and (self.marks or "," in cell):
            raise ValueError(
                f"could be {options['.']:g} or {options[',']:g}; "
                f"read the file with its decimal mark ({option('decimal')})"
            )
        return next(iter(options.values()))
