"""Small pieces of messages, and the warning that carries them in Python."""

import warnings
from collections.abc import Iterable


class DataWarning(UserWarning):
    """Rows or columns were left out, or need a second look. The command line prints the same."""


def warn(notes: Iterable[str]) -> None:
    """Pass notes on to the code that called a public method."""
    for note in notes:
        warnings.warn(note, DataWarning, stacklevel=3)


def counted(number: int, noun: str) -> str:
    """``1 row``, ``2,000 rows``."""
    return f"{number:,} {noun}{'' if number == 1 or noun.endswith('s') else 's'}"


def quoted(names: Iterable[object]) -> str:
    """``'a', 'b'``."""
    return ", ".join(repr(str(name)) for name in names)
