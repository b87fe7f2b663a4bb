"""The exceptions that the package raises.

Every other layer imports this module, so it cannot import the types of the results that some
exceptions carry. Their docstrings give those types.
"""

from typing import Any


class InputError(ValueError):
    """An argument or a file is wrong. The message names the argument, or the file and place."""


class InfeasibleError(InputError):
    """No densities meet the constraints. This can happen only if means were given without records.

    Attributes
    ----------
    conflicts : tuple of (str, str)
        The constraints that cannot be met together, each as the name of a class or group and the
        name of a feature.
    direction : Direction
        The evidence: a pair ``(class_coef, group_coef)`` along which Q′ grows without bound.
    slope : float
        A positive lower bound on the rate at which Q′ grows far along ``direction``.
    proof : Proof or None
        An exact proof, if double precision was not enough. ``direction`` is then the proof's
        direction rounded to doubles.
    advice : str
        The end of the message, if it suggests a cause such as rounded means; otherwise empty.
    """

    def __init__(
        self,
        message: str,
        conflicts: tuple[tuple[str, str], ...] = (),
        direction: Any = None,
        slope: float = 0.0,
        proof: Any = None,
        advice: str = "",
    ) -> None:
        super().__init__(message)
        self.conflicts = conflicts
        self.direction = direction
        self.slope = slope
        self.proof = proof
        self.advice = advice


class ConvergenceError(RuntimeError):
    """A method could not find an answer whose certified gap is within the tolerance.

    Attributes
    ----------
    solution : Solution or None
        The best answer found, whose bounds are still true, or None if there was no answer.
    gap : float
        That answer's certified gap, or infinity if there was no answer.
    """

    def __init__(self, message: str, solution: Any = None) -> None:
        super().__init__(message)
        self.solution = solution
        self.gap: float = float("inf") if solution is None else solution.certificate.gap


class StalledError(ConvergenceError):
    """A method can get no further in double precision, so more digits may help."""


class CertificateError(RuntimeError):
    """A certificate contradicts itself, so hme-cvx or a subclass of ``Features`` has a fault."""
