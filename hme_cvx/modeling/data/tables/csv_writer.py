"""CSV output in which numbers keep every digit and text stays text."""

import csv
import re
from collections.abc import Iterable, Sequence

import msgspec
import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.output import FilePath, whole_file

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


class _Echo:
    """Makes ``csv.writer`` return its line."""

    def write(self, line: str) -> str:
        return line


def inert(cell: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return f"'{cell}"
    return "" if cell != cell else cell


def text_lines(rows: Iterable[Sequence[object]]) -> list[str]:
    """A line of CSV for each row, without line ends."""
    # Quoting a field with a semicolon or a tab keeps it whole where those separate fields.
    writer = csv.writer(_Echo(), lineterminator="\r\n;\t")
    return [writer.writerow(map(inert, row))[:-4] for row in rows]


def number_lines(values: Floats) -> list[bytes]:
    """A line of CSV for each row. A NaN is empty, or NA where it is the whole line."""
    # JSON's numbers are CSV's, and this encoder is many times quicker than repr.
    lines = msgspec.json.encode(values.tolist())[2:-2].split(b"],[")
    gap = b"" if values.shape[1] > 1 else b"NA"
    for row in np.flatnonzero(np.isnan(values).any(axis=1)).tolist():
        lines[row] = lines[row].replace(b"null", gap)
    for row in np.flatnonzero(np.isinf(values).any(axis=1)).tolist():  # JSON has no infinity
        lines[row] = ",".join(map(repr, values[row].tolist())).encode().replace(b"nan", gap)
    return lines


def write_csv(path: FilePath, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a small table, whole or not at all."""
    with whole_file(path) as draft:
        draft.write_text("\n".join(text_lines([header, *rows])) + "\n", "utf-8", newline="")
