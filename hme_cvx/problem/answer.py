"""What a method hands to the certificate."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from hme_cvx.arrays import Floats


class Direction(NamedTuple):
    """A ray in coefficient space: the evidence for a limit, or for infeasibility.

    Attributes:
        class_coef: each class's own part, shape (n_classes, n_features).
        group_coef: η, shape (n_groups, n_features).
    """

    class_coef: Floats
    group_coef: Floats


@dataclass(frozen=True, eq=False)
class Answer:
    """A candidate, in the user's units and not yet believed.

    Attributes:
        class_coef: each class's own part u / c, shape (n_classes, n_features).
        group_coef: η, shape (n_groups, n_features).
        densities: shape (n_classes, n_points), from a method that finds them directly.
        iterations: steps taken so far.
        ready: false for an iterate that is shown only so that its bounds can be recorded.
        status: what the method says of itself, such as ``"ECOS: optimal"``.
    """

    class_coef: Floats
    group_coef: Floats
    densities: Floats | None = None
    iterations: int = 0
    ready: bool = True
    status: str = ""
