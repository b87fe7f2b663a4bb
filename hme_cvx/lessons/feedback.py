"""How an exercise responds to an attempt."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from math import prod
from typing import Any

import numpy as np

from hme_cvx.arrays import Floats


class WrongError(Exception):
    """The attempt is wrong. The message is a hint."""


class NotTriedError(Exception):
    """The learner has not yet replaced the dots."""


@dataclass(frozen=True, repr=False)
class Feedback:
    """A sentence that a notebook shows as it is."""

    text: str

    def __repr__(self) -> str:
        return self.text


def exercise(check: Callable[[Any], None]) -> Callable[[Any], Feedback]:
    """Turn a function that raises on a wrong attempt into one that gives feedback."""

    @wraps(check)
    def respond(attempt: Any) -> Feedback:
        try:
            with np.errstate(all="ignore"):
                check(_tried(attempt))
        except NotTriedError:
            return Feedback("Not tried yet: replace the dots with your answer.")
        except WrongError as hint:
            return Feedback(f"✗ Not yet. {hint}")
        return Feedback("✓ Right.")

    return respond


def require(holds: object, hint: str) -> None:
    if not holds:
        raise WrongError(hint)


def result_of(function: Any, *arguments: Any) -> Any:
    """Call the learner's function. Its own errors pass through, with their traceback."""
    require(callable(function), "The answer should be a function.")
    result = _tried(function(*arguments))
    require(result is not None, "The function returned None. Does every branch end in a return?")
    return result


def numbers(value: Any, shape: tuple[int, ...] | None = ()) -> Floats:
    """Read an attempt as an array of this shape, or of any shape if that is None.

    Extra axes of length 1 are dropped, since the library returns a row for each class.
    """
    require(not hasattr(value, "probabilities"), "This is a whole result. Use its .probabilities.")
    try:
        array = np.asarray(value, dtype=float)
    except (TypeError, ValueError):
        raise WrongError(f"The answer should be made of numbers, and this is {value!r}.") from None
    require(value is not None, "The answer should be made of numbers, and this is None.")
    if shape is None:
        return array
    wanted = f"{prod(shape)} numbers" if shape else "one number"
    is_right_shape = array.squeeze().shape == shape
    require(is_right_shape, f"The answer should be {wanted}, and this has the shape {array.shape}.")
    return array.squeeze()


def compare(function: Any, arguments: Sequence[Any], expected: Any, hint: str) -> None:
    """Require the learner's function to give ``expected`` for these arguments."""
    shown = ", ".join(str(np.asarray(argument).tolist()) for argument in arguments)
    try:
        found = numbers(result_of(function, *arguments), np.shape(expected))
    except (ValueError, ArithmeticError) as error:
        raise WrongError(f"For ({shown}) it raises the error {error!r}. {hint}") from None
    require(
        np.allclose(found, expected, atol=1e-4),
        f"For ({shown}) it gives {found.round(4)}, not {np.round(expected, 4)}. {hint}",
    )


def _tried(value: Any) -> Any:
    if value is ...:
        raise NotTriedError
    return value
