"""Tables of text, laid out for a terminal or as HTML."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from unicodedata import combining, east_asian_width

import numpy as np

from hme_cvx.arrays import Floats, Indices
from hme_cvx.text import printable

MOST_ROWS = 10
LONGEST_NAME = 40


@dataclass(frozen=True)
class Table:
    """Cells of text.

    Attributes:
        rows: the cells.
        header: the columns' labels; empty for a list of facts.
        caption: a line above the table.
        text_columns: how many columns are set left. The rest hold numbers, and are set right.
        left_out: how many more rows there would have been.
    """

    rows: Sequence[Sequence[str]]
    header: Sequence[str] = ()
    caption: str = ""
    text_columns: int = 1
    left_out: int = 0

    def as_text(self) -> str:
        rows = [self.header, *self.rows] if self.header else self.rows
        widths = [max(map(_breadth, column)) for column in zip(*rows, strict=True)]
        lines = [self.caption] if self.caption else []
        for row in rows:
            cells = (self._padded(cell, index, widths[index]) for index, cell in enumerate(row))
            lines.append(("  " + "  ".join(cells)).rstrip())
        if self.left_out:
            lines.append(f"  and {self.left_out:,} more")
        return "\n".join(lines)

    def as_html(self) -> str:
        caption = _paragraph(self.caption) if self.caption else ""
        head = f"<thead>{self._html_row(self.header, 'th')}</thead>" if self.header else ""
        body = "".join(self._html_row(row, "td") for row in self.rows)
        more = _paragraph(f"and {self.left_out:,} more") if self.left_out else ""
        table = f'<table style="margin:0.3em 0">{head}<tbody>{body}</tbody></table>'
        return caption + (table if self.rows else "") + more

    def _padded(self, cell: str, column: int, width: int) -> str:
        room = " " * (width - _breadth(cell))
        return cell + room if column < self.text_columns else room + cell

    def _html_row(self, row: Sequence[str], tag: str) -> str:
        sides = ["left"] * self.text_columns + ["right"] * len(row)
        cells = (
            f'<{tag} style="text-align:{side};padding:0.15em 0.7em">{_html(cell)}</{tag}>'
            for cell, side in zip(row, sides, strict=False)
        )
        return f"<tr>{''.join(cells)}</tr>"


@dataclass(frozen=True, repr=False)
class Report:
    """A title and its tables. It shows as text in a terminal, and as HTML in Jupyter."""

    title: str
    tables: Sequence[Table]

    def __repr__(self) -> str:
        return self.title + "\n" + "\n\n".join(table.as_text() for table in self.tables)

    def _repr_html_(self) -> str:
        tables = "".join(table.as_html() for table in self.tables)
        return f"<div><strong>{_html(self.title)}</strong>{tables}</div>"


def name(text: str) -> str:
    """A user's name for something, safe for a terminal and short enough for a cell."""
    shown = printable(text[: LONGEST_NAME + 1])
    return shown if len(shown) <= LONGEST_NAME else shown[: LONGEST_NAME - 1] + "…"


def signed(value: float) -> str:
    """Four digits and a sign, or a bare 0."""
    return f"{value:+.4g}" if value else "0"


def largest(sizes: Floats, most: int = MOST_ROWS) -> Indices:
    """The positions of the ``most`` largest ``sizes``, in the order in which they stand."""
    if len(sizes) <= most:
        return np.arange(len(sizes))
    return np.sort(np.argpartition(-sizes, most)[:most])


def _paragraph(text: str) -> str:
    return f'<p style="margin:0.6em 0 0">{_html(text)}</p>'


def _html(text: str) -> str:
    # Jupyter reads what lies between two dollar signs as mathematics, unless an element parts them.
    return escape(text).replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")


def _breadth(text: str) -> int:
    """The columns that ``text`` fills in a terminal."""
    return sum(1 + (east_asian_width(char) in "WF") for char in text if not combining(char))
