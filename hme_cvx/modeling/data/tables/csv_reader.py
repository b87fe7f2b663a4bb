"""CSV and SWD files, whole or in blocks. No row is skipped and no value changes column."""

import csv
import io
import json
import os
import re
import sys
from array import array
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, product

import numpy as np

from hme_cvx.errors import InputError
from hme_cvx.modeling.data.tables.labels import name_key, tidy
from hme_cvx.modeling.data.tables.nodata import NODATA
from hme_cvx.modeling.data.tables.numerals import Numerals
from hme_cvx.modeling.data.tables.table import Table
from hme_cvx.output import FilePath

_LINES_BEFORE_HEADER = 20
_LONGEST_CELL = 2**31 - 1  # a geometry can fill megabytes; this is the most that csv allows
_TOTALS = {"total", "totals", "grandtotal", "sum"}
_QUOTED = re.compile(r'^"(.*)"$')
_SPACED_HEADER = re.compile(r'"[^"]*"( "[^"]*")+')  # as R's write.table writes it


@dataclass(frozen=True)
class CsvFormat:
    """What a file cannot always say of itself.

    Attributes
    ----------
    encoding
        By default UTF-8, UTF-16 or UTF-32.
    decimal
        ``"."`` or ``","``; by default the one that the numbers show.
    nodata
        The number that stands for a missing value.
    """

    encoding: str | None = None
    decimal: str | None = None
    nodata: float | None = NODATA


def read_csv(path: FilePath, wanted: Collection[str] = (), form: CsvFormat | None = None) -> Table:
    """A whole file. Its header is the early line that names most of the ``wanted`` columns."""
    (table,) = read_csv_blocks(path, wanted, form, block_rows=sys.maxsize)
    return table


def read_csv_blocks(
    path: FilePath,
    wanted: Collection[str] = (),
    form: CsvFormat | None = None,
    block_rows: int = 4096,
) -> Iterator[Table]:
    """As ``read_csv``, but a block of rows at a time."""
    form = form or CsvFormat()
    source = os.fspath(path)
    with open(path, "rb") as binary:
        start = binary.peek(4)[:4]
        if start == b"PK\3\4" or start[:2] in (b"\x1f\x8b", b"\xd0\xcf"):
            raise InputError(f"{source} is a workbook or an archive. Save its table as CSV")
        encoding = form.encoding or json.detect_encoding(start)
        if name_key(encoding) == "utf8":
            encoding = "utf-8-sig"
        try:
            # Stray bytes are refused only in the cells that are used.
            with io.TextIOWrapper(binary, encoding, "surrogateescape", newline="") as text:
                yield from _blocks(source, text, wanted, form, block_rows)
        except (UnicodeError, LookupError) as error:
            raise InputError(f"{source} cannot be read as {encoding}: {error}") from None


def _blocks(
    source: str, text: Iterator[str], wanted: Collection[str], form: CsvFormat, block_rows: int
) -> Iterator[Table]:
    head = list(islice(text, _LINES_BEFORE_HEADER))
    skipped, separator = _find_header(source, head, wanted, form.decimal)
    source_rows = _rows(source, chain(head[skipped:], text), separator, skipped)
    numerals = Numerals(form.decimal) if form.decimal else None
    cells: list[str] = []
    lines: list[int] = []

    def table() -> Table:
        """Hand over the rows gathered so far."""
        nonlocal numerals
        if numerals is None or not numerals.settled:
            numerals = Numerals.seen_in(cells, separator)
        columns = [cells[index::width] for index in range(width)]
        places = np.array(lines, dtype=np.intp)
        del cells[:], lines[:]
        return Table(source, names, columns, places, "line", nodata=form.nodata, numerals=numerals)

    names = tuple(map(tidy, next(source_rows)[1]))
    first_rows = list(islice(source_rows, _LINES_BEFORE_HEADER))
    if _has_row_names(names, [row for _, row in first_rows], separator, head[skipped:]):
        names = ("", *names)
    width = len(names)
    empty_lines = array("q")  # rows with no values: sites if more follow, else padding
    for line, row in chain(first_rows, source_rows):
        if len(row) != width or not row[0].strip():
            if not "".join(row).strip():
                if len(row) == width or width == 1:
                    empty_lines.append(line)
                continue
            if len(row) != width:
                raise InputError(
                    f"{source}, line {line}: expected {width} fields, as in the header on line "
                    f"{skipped + 1}, but found {len(row)}"
                )
        if empty_lines:
            for empty in empty_lines:
                if len(lines) >= block_rows:
                    yield table()
                cells += [""] * width
                lines.append(empty)
            del empty_lines[:]
        if len(lines) >= block_rows:
            yield table()
        cells += row
        lines.append(line)
    if not lines:
        raise InputError(f"{source} has a header but no rows")
    label = name_key(cells[-width]).rstrip(":")
    if label in _TOTALS and cells[::width].count(cells[-width]) == 1:
        raise InputError(f"{source}, line {lines[-1]}: remove this row of totals")
    yield replace(table(), padding=len(empty_lines))


def _rows(
    source: str, text: Iterator[str], separator: str, line: int
) -> Iterator[tuple[int, list[str]]]:
    """Yield the header and then each row, with the number of its last line.

    Quotation marks are stray if they break the rules of CSV, or join lines that are each a whole
    row. Tab-separated files, such as GBIF's, need not quote, so there such marks are plain text.
    """
    taken: list[str] = []

    def feed() -> Iterator[str]:
        for one in text:
            taken.append(one)
            yield one

    csv.field_size_limit(_LONGEST_CELL)
    reader = csv.reader(feed(), delimiter=separator, skipinitialspace=True, strict=True)
    width = 0
    while True:
        taken.clear()
        try:
            row = next(reader)
        except StopIteration:
            return
        except csv.Error:
            row = None
        line += len(taken)
        if row is None or len(taken) > 1 or len(row) < width:
            first = line - len(taken) + 1
            plain = {
                at: [_QUOTED.sub(r"\1", cell) for cell in one.rstrip("\r\n").split(separator)]
                for at, one in enumerate(taken, first)
                if one.strip()
            }
            are_rows = bool(plain) and all(len(one) == width for one in plain.values())
            if are_rows and separator == "\t":
                yield from plain.items()
                continue
            if row is None or (are_rows and width > 1):
                raise InputError(f"{source}, line {first}: check the quotation marks")
        width = max(width, len(row))  # the header has no field for R's row names
        yield line, row


def _has_row_names(
    names: Sequence[str], rows: list[list[str]], separator: str, lines: list[str]
) -> bool:
    """Whether each row starts with a name that has no header, as R's ``write.table`` gives it.

    A decimal comma in every row would add a field too, so after commas the header and the names
    must be quoted.
    """
    rows = list(filter(None, rows))
    return (
        {len(row) for row in rows} == {len(names) + 1}
        and len({row[0] for row in rows if row[0].strip()}) == len(rows)
        and any(row[-1].strip() for row in rows)
        and (separator != "," or all(re.match(r'"[^"]*",|\s*$', line) for line in lines))
    )


def _find_header(
    source: str, head: Sequence[str], wanted: Collection[str], decimal: str | None
) -> tuple[int, str]:
    """The line and separator that give most of the wanted names; else the first line."""
    filled = [index for index, line in enumerate(head) if line.strip(" \t\r\n,;")]
    if not filled:
        raise InputError(f"{source} is empty")
    keys = set(map(name_key, wanted))

    def merit(choice: tuple[int, str]) -> tuple[int, int]:
        index, separator = choice
        fields = head[index].replace('"', "").split(separator)
        n_wanted = len(keys.intersection(map(name_key, fields))) if keys else 0
        return n_wanted, len(fields) if n_wanted or index == filled[0] else 0

    separators = ";\t," if decimal == "," else ",;\t"  # the first serves for a single column
    choices = [*product(filled, separators)]
    choices += [(index, " ") for index in filled if _SPACED_HEADER.fullmatch(head[index].strip())]
    return max(choices, key=merit)
