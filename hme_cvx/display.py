"""Short labelled tables, with which objects and commands show their results as text or HTML.

A class that inherits from ``Shown`` defines ``_report``, and so gets both of these forms.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from unicodedata import combining, east_asian_width

from hme_cvx.messages import shortened

MAX_ROWS = 10
MAX_COLUMNS = 4


@dataclass(frozen=True)
class Table:
    """A table of text, which can be written for a terminal or as HTML.

    Attributes
    ----------
    rows : sequence of sequences of str
        The cells, row by row.
    header : sequence of str
        The columns' labels. If it is empty, the table has no header.
    caption : str
        A line to show above the table.
    text_columns : int
        How many leading columns are aligned left. The rest hold numbers, and are aligned right.
    left_out : int
        How many rows were left out to keep the table short. A last line reports this number.
    """

    rows: Sequence[Sequence[str]]
    header: Sequence[str] = ()
    caption: str = ""
    text_columns: int = 1
    left_out: int = 0

    def as_text(self) -> str:
        """Write the table for a terminal.

        Returns
        -------
        str
            The caption, the header and the rows, with the columns aligned by spaces.
        """
        rows = [self.header, *self.rows] if self.header else self.rows
        widths = [max(map(_text_width, column)) for column in zip(*rows, strict=True)]
        lines = [self.caption] if self.caption else []
        for row in rows:
            cells = (self._padded(cell, index, widths[index]) for index, cell in enumerate(row))
            lines.append(("  " + "  ".join(cells)).rstrip())
        if self.left_out:
            lines.append(f"  and {self.left_out:,} more")
        return "\n".join(lines)

    def as_html(self) -> str:
        """Write the table as HTML.

        Returns
        -------
        str
            A fragment of HTML, in which all text is escaped.
        """
        caption = _paragraph(self.caption) if self.caption else ""
        head = f"<thead>{self._html_row(self.header, 'th')}</thead>" if self.header else ""
        body = "".join(self._html_row(row, "td") for row in self.rows)
        more = _paragraph(f"and {self.left_out:,} more") if self.left_out else ""
        table = f'<table style="margin:0.3em 0">{head}<tbody>{body}</tbody></table>'
        return caption + (table if self.rows else "") + more

    def _padded(self, cell: str, column: int, width: int) -> str:
        padding = " " * (width - _text_width(cell))
        return cell + padding if column < self.text_columns else padding + cell

    def _html_row(self, row: Sequence[str], tag: str) -> str:
        sides = ["left"] * self.text_columns + ["right"] * len(row)
        cells = (
            f'<{tag} style="text-align:{side};padding:0.15em 0.7em">{_html(cell)}</{tag}>'
            for cell, side in zip(row, sides, strict=False)
        )
        return f"<tr>{''.join(cells)}</tr>"


@dataclass(frozen=True, repr=False)
class Report:
    """A title and its tables. It shows as text in a terminal, and as HTML in Jupyter.

    Attributes
    ----------
    title : str
        The first line.
    tables : sequence of Table
        The tables, in the order in which they are shown.
    """

    title: str
    tables: Sequence[Table]

    def __repr__(self) -> str:
        return self.title + "\n" + "\n\n".join(table.as_text() for table in self.tables)

    def _repr_html_(self) -> str:
        tables = "".join(table.as_html() for table in self.tables)
        return f"<div><strong>{_html(self.title)}</strong>{tables}</div>"


class Shown(ABC):
    """An object that appears as a ``Report`` in a terminal and in Jupyter."""

    @abstractmethod
    def _report(self) -> Report: ...

    def __repr__(self) -> str:
        return repr(self._report())

    def _repr_html_(self) -> str:
        return self._report()._repr_html_()


def signed(value: float) -> str:
    """Format a number with its sign and four significant digits, or as a plain 0."""
    return f"{value:+.4g}" if value else "0"


def first_rows(classes: Sequence[str], groups: Sequence[str]) -> dict[int, tuple[str, str]]:
    """Choose the first few classes and groups to show.

    The result maps each one's row in a problem's tables to its kind and its shortened name.
    """
    n_groups = min(len(groups), max(MAX_ROWS // 3, MAX_ROWS - len(classes)))
    labels = [("class", pair) for pair in enumerate(classes[: MAX_ROWS - n_groups])]
    labels += [("group", pair) for pair in enumerate(groups[:n_groups], len(classes))]
    return {row: (kind, shortened(name)) for kind, (row, name) in labels}


def first_names(names: Sequence[str]) -> str:
    """Count some names, and list the first few."""
    listed = ", ".join(map(shortened, names[:MAX_COLUMNS])) + ", …" * (len(names) > MAX_COLUMNS)
    return f"{len(names):,}: {listed}" if names else "none"


def _paragraph(text: str) -> str:
    return f'<p style="margin:0.6em 0 0">{_html(text)}</p>'


def _html(text: str) -> str:
    """Escape text for HTML, and keep Jupyter from typesetting any of it as mathematics.

    Jupyter looks for pairs of delimiters such as ``$``, but not across the edge of an element. So
    each dollar sign and backslash goes in an element of its own.
    """
    return escape(text).replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")


def _text_width(text: str) -> int:
    """Count the columns that ``text`` fills in a terminal."""
    return sum(1 + (east_asian_width(char) in "WF") for char in text if not combining(char))
