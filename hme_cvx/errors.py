"""The errors that callers catch."""

from __future__ import annotations

from typing import Any


class InputError(ValueError):
    """An argument or a file is wrong. The message names the argument, or the file and place."""


class InfeasibleError(InputError):
    """No densities meet the constraints.

    Attributes:
        conflicts: the constraints that clash, as (class or group name, feature name).
        direction: the evidence, a ``Direction`` along which Q′ grows without bound.
        slope: Q′'s growth for each unit along ``direction``; positive.
    """

    def __init__(
        self,
        message: str,
        conflicts: tuple[tuple[str, str], ...] = (),
        direction: Any = None,
        slope: float = 0.0,
    ) -> None:
        super().__init__(message)
        self.conflicts = conflicts
        self.direction = direction
        self.slope = slope


class ConvergenceError(RuntimeError):
    """A method could not certify the tolerance.

    Attributes:
        solution: the best ``Solution`` found, or None if the solver gave no answer.
        gap: that answer's certified gap; infinite without an answer.
    """

    def __init__(self, message: str, solution: Any = None) -> None:
        super().__init__(message)
        self.solution = solution
        self.gap: float = float("inf") if solution is None else solution.certificate.gap
