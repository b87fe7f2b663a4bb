"""Pieces of messages, and the warning that carries notes about the data to a Python caller."""

import warnings
from collections.abc import Iterable
from contextvars import ContextVar

ON_COMMAND_LINE = ContextVar("on_command_line", default=False)


class DataWarning(UserWarning):
    """Rows or columns were left out, or need a second look. The command line prints the same."""


def warn(notes: Iterable[str]) -> None:
    """Pass notes on to the code that called a public method."""
    for note in notes:
        warnings.warn(note, DataWarning, stacklevel=3)


def option(argument: str, flag: str = "") -> str:
    """Name an option as the caller would write it: ``n_knots=`` in Python, or its ``flag``."""
    return flag or f"--{argument.replace('_', '-')}" if ON_COMMAND_LINE.get() else f"{argument}="


def printable(text: object) -> str:
    """Write out control characters, so that a terminal cannot act on them."""
    return "".join(
        char if char.isprintable() else char.encode("unicode_escape").decode() for char in str(text)
    )


def shortened(text: object, longest: int = 40) -> str:
    """Make a user's name for something printable, and short enough for a cell or a label."""
    shown = printable(str(text)[: longest + 1])
    return shown if len(shown) <= longest else shown[: longest - 1] + "…"


def counted(number: int, noun: str) -> str:
    """Write a count with its noun, such as ``1 row`` or ``2,000 rows``."""
    return f"{number:,} {noun}{'' if number == 1 or noun.endswith('s') else 's'}"


def quoted(names: Iterable[object]) -> str:
    """List names in quotation marks, such as ``'a', 'b'``."""
    return ", ".join(repr(str(name)) for name in names)
