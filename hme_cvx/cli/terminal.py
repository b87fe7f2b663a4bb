"""Tables and progress for the commands. Cells are plain text, never markup."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from hme_cvx.text import printable


def print_table(
    header: Sequence[object], rows: Iterable[Sequence[object]], *, text_columns: int = 1
) -> None:
    """Print a table whose first ``text_columns`` are set left and the rest right."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, name in enumerate(header):
        justify = "left" if index < text_columns else "right"
        table.add_column(Text(printable(name)), justify=justify, overflow="fold")  # type: ignore[arg-type]
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = 1000  # a pipe gets each row on one line
    console.print(table)


@contextmanager
def progress(message: str) -> Iterator[Callable[[str], None]]:
    """Show a spinner on standard error, and give a function that changes its message."""
    with Console(stderr=True).status(Text(printable(message))) as status:
        yield lambda news: status.update(Text(printable(news)))
