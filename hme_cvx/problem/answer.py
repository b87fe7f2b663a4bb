"""What passes between the driver, a method and the certificate."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from hme_cvx.arrays import Floats


class Direction(NamedTuple):
    """A ray in coefficient space: the evidence for a limit, or for infeasibility.

    Attributes
    ----------
    class_coef
        Each class's own part, shape (n_classes, n_features).
    group_coef
        η, shape (n_groups, n_features).
    """

    class_coef: Floats
    group_coef: Floats


@dataclass(frozen=True, eq=False)
class Answer:
    """A candidate, in the user's units and not yet believed.

    Attributes
    ----------
    class_coef
        Each class's own part u / c, shape (n_classes, n_features).
    group_coef
        η, shape (n_groups, n_features).
    densities
        Shape (n_classes, n_points), from a method that finds them directly.
    iterations
        Steps taken so far.
    ready
        False for an iterate that is shown only so that its bounds can be recorded.
    status
        What the method says of itself, such as ``"ECOS: optimal"``.
    worth_repair
        False if another step costs less than tightening the upper bound would.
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
    """What the driver asks of a method.

    A method is a function ``(problem, request)`` that yields ``Answer``s until the driver has
    certified one or it has no more to try. One that gives up may raise ``ConvergenceError`` to
    say why.

    Attributes
    ----------
    tol
        The gap that the driver will accept.
    max_iter
        The most steps to take; None for the method's own limit.
    start
        Coefficients to start from.
    every_step
        Also yield each iterate, with ``ready`` false.
    progress
        To be called now and then with the step count and an estimate of the gap.
    has_interior
        False if it may be that no densities meet the inequalities with room to spare.
    """

    tol: float = 1e-8
    max_iter: int | None = None
    start: Answer | None = None
    every_step: bool = False
    progress: Callable[[int, float], object] | None = None
    has_interior: bool = True
