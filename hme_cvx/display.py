"""Short labelled tables, with which objects and commands show their results as text or HTML."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from unicodedata import combining, east_asian_width

from hme_cvx.messages import shortened

MOST_ROWS = 10
MOST_COLUMNS = 4


@dataclass(frozen=True)
class Table:
    """Cells of text.

    Attributes
    ----------
    rows
        The cells.
    header
        The columns' labels; empty for a list of facts.
    caption
        a line above the table.
    text_columns
        How many columns are set left. The rest hold numbers, and are set right.
    left_out
        How many more rows there would have been.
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


class Shown(ABC):
    """An object that appears as a ``Report`` in a terminal and in Jupyter."""

    @abstractmethod
    def _report(self) -> Report: ...

    def __repr__(self) -> str:
        return repr(self._report())

    def _repr_html_(self) -> str:
        return self._report()._repr_html_()


def signed(value: float) -> str:
    """Four digits and a sign, or a bare 0."""
    return f"{value:+.4g}" if value else "0"


def first_rows(classes: Sequence[str], groups: Sequence[str]) -> dict[int, tuple[str, str]]:
    """Label the first few classes and the first few groups, by their row in a problem's tables."""
    n_groups = min(len(groups), max(MOST_ROWS // 3, MOST_ROWS - len(classes)))
    labels = [("class", pair) for pair in enumerate(classes[: MOST_ROWS - n_groups])]
    labels += [("group", pair) for pair in enumerate(groups[:n_groups], len(classes))]
    return {row: (kind, shortened(name)) for kind, (row, name) in labels}


def first_names(names: Sequence[str]) -> str:
    """Count some names, and list the first few."""
    listed = ", ".join(map(shortened, names[:MOST_COLUMNS])) + ", …" * (len(names) > MOST_COLUMNS)
    return f"{len(names):,}: {listed}" if names else "none"


def _paragraph(text: str) -> str:
    return f'<p style="margin:0.6em 0 0">{_html(text)}</p>'


def _html(text: str) -> str:
    # Jupyter reads what lies between two dollar signs as mathematics, unless an element parts them.
    return escape(text).replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")


def _breadth(text: str) -> int:
    """The columns that ``text`` fills in a terminal."""
    return sum(1 + (east_asian_width(char) in "WF") for char in text if not combining(char))
