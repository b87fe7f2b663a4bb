"""The records that pass between the driver and a method: a ``Request`` in, and ``Answer``s out.

A ``Direction`` is defined here too, because the driver and the certificate both use one.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from hme_cvx.arrays import Floats


class Direction(NamedTuple):
    """A direction in the space of coefficients: the evidence for a limit, or for infeasibility.

    For a limit, Q′ never falls along it. For an infeasible problem, Q′ grows without bound.

    Attributes
    ----------
    class_coef : ndarray of shape (n_classes, n_features)
        The change in each class's own part of λ.
    group_coef : ndarray of shape (n_groups, n_features)
        The change in η.
    """

    class_coef: Floats
    group_coef: Floats


@dataclass(frozen=True, eq=False)
class Answer:
    """A solution that a method proposes, in the user's units. It has not been certified yet.

    Attributes
    ----------
    class_coef : ndarray of shape (n_classes, n_features)
        Each class's own part of λ.
    group_coef : ndarray of shape (n_groups, n_features)
        The groups' coefficients η.
    densities : ndarray of shape (n_classes, n_points) or None
        The densities, if the method finds them directly. None stands for the Gibbs densities of
        the coefficients.
    iterations : int
        The number of steps taken so far.
    ready : bool
        False for an intermediate iterate, whose bounds the driver records but never returns as
        the solution.
    status : str
        The method's own report, such as ``"ECOS: optimal"``.
    worth_repair : bool
        Whether the driver should search for feasible densities near these, if that is needed to
        tighten the upper bound. A method passes False if another step would cost less.
    """

    class_coef: Floats
    group_coef: Floats
    densities: Floats | None = None
    iterations: int = 0
    ready: bool = True
    status: str = ""
    worth_repair: bool = True


@dataclass(frozen=True, eq=False)
class Request:
    """The options that the driver passes to a method. ``hme_cvx.driver`` explains what a method is.

    Attributes
    ----------
    tol : float
        The largest gap that the driver will accept.
    max_iter : int or None
        The most steps to take, or None for the method's own default.
    start : Answer or None
        The coefficients to start from.
    every_step : bool
        Whether to yield the intermediate iterates too, with ``ready=False``.
    progress : callable or None
        A function to call now and then with the step count and an estimate of the gap.
    has_interior : bool
        Whether some densities are assumed to meet every inequality strictly (Slater's condition).
        If False, a method must not narrow the widths, since that could make the problem infeasible.
    """

    tol: float = 1e-8
    max_iter: int | None = None
    start: Answer | None = None
    every_step: bool = False
    progress: Callable[[int, float], object] | None = None
    has_interior: bool = True
