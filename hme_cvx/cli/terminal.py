"""Tables and progress for the commands. Cells are plain text, never markup."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text

from hme_cvx.display import Table
from hme_cvx.messages import printable


def print_table(
    header: Sequence[object], rows: Iterable[Sequence[object]], *, text_columns: int = 1
) -> None:
    """Print a table whose first ``text_columns`` are set left and the rest right."""
    head, *body = ([printable(cell) for cell in row] for row in (header, *rows))
    print(Table(body, head, text_columns=text_columns).as_text())


@contextmanager
def progress(message: str) -> Iterator[Callable[[str], None]]:
    """Show a spinner on standard error, and give a function that changes its message."""
    with Console(stderr=True).status(Text(printable(message))) as status:
        yield lambda news: status.update(Text(printable(news)))
