"""The errors that callers catch."""

from __future__ import annotations

from typing import Any


class InputError(ValueError):
    """An argument or a file is wrong. The message names the argument, or the file and place."""


class InfeasibleError(InputError):
    """No densities meet the constraints.

    Attributes
    ----------
    conflicts
        The constraints that clash, as (class or group name, feature name).
    direction
        The evidence, a ``Direction`` along which Q′ grows without bound.
    slope
        At most Q′'s growth for each unit along ``direction``; positive.
    proof
        An exact ``Proof`` if double precision was not enough, and otherwise None.
        ``direction`` is then the rounding of its direction.
    """

    def __init__(
        self,
        message: str,
        conflicts: tuple[tuple[str, str], ...] = (),
        direction: Any = None,
        slope: float = 0.0,
        proof: Any = None,
    ) -> None:
        super().__init__(message)
        self.conflicts = conflicts
        self.direction = direction
        self.slope = slope
        self.proof = proof


class ConvergenceError(RuntimeError):
    """A method could not certify the tolerance.

    Attributes
    ----------
    solution
        The best ``Solution`` found, or None if the solver gave no answer.
    gap
        That answer's certified gap; infinite without an answer.
    """

    def __init__(self, message: str, solution: Any = None) -> None:
        super().__init__(message)
        self.solution = solution
        self.gap: float = float("inf") if solution is None else solution.certificate.gap


class StalledError(ConvergenceError):
    """A method can get no further in double precision, so more digits may help."""


class CertificateError(RuntimeError):
    """The certificate contradicts itself, which means a fault in hme-cvx or in a ``Features``."""
