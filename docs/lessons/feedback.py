"""How an exercise answers an attempt."""

from dataclasses import dataclass
from functools import wraps

import numpy as np


class WrongError(Exception):
    """The attempt is wrong. The message is a hint."""


class NotTriedError(Exception):
    """The learner has not yet replaced the dots."""


@dataclass(frozen=True, repr=False)
class Feedback:
    text: str

    def __repr__(self):
        return self.text


def exercise(check):
    """Make a function that raises on a wrong attempt give feedback instead."""

    @wraps(check)
    def respond(attempt):
        try:
            with np.errstate(all="ignore"):
                check(_tried(attempt))
        except NotTriedError:
            return Feedback("Not tried yet: replace the dots with your answer.")
        except WrongError as hint:
            return Feedback(f"✗ Not yet. {hint}")
        return Feedback("✓ Right.")

    return respond


def require(holds, hint):
    if not holds:
        raise WrongError(hint)


def result_of(function, *arguments):
    """What the learner's function returns. Its own errors pass through, with their traceback."""
    require(callable(function), "The answer is a function.")
    return _tried(function(*arguments))


def numbers(value, shape=()):
    """An attempt as an array of this shape, or of any shape if that is None."""
    try:
        array = np.asarray(value, dtype=float)
    except (TypeError, ValueError):
        raise WrongError(f"The answer is made of numbers, and this is {value!r}.") from None
    if shape is not None:
        wanted = f"{shape[0]} numbers" if shape else "one number"
        require(array.shape == shape, f"The answer is {wanted}, and this has shape {array.shape}.")
    return array


def compare(function, arguments, expected, hint):
    """Require the learner's function to give ``expected`` for these arguments."""
    shown = ", ".join(str(np.asarray(argument).tolist()) for argument in arguments)
    found = numbers(result_of(function, *arguments), np.shape(expected))
    require(
        np.allclose(found, expected, atol=1e-4),
        f"For ({shown}) it gives {found.round(4)}, not {np.round(expected, 4)}. {hint}",
    )


def _tried(value):
    if value is None or value is ...:
        raise NotTriedError
    return value
