"""What the referee says of an answer."""

from dataclasses import asdict, dataclass, field
from math import inf
from typing import Any, Literal

from hme_cvx.messages import printable
from hme_cvx.referee.conditions import Condition

Status = Literal[
    "optimal",
    "limit",
    "rightly infeasible",
    "suboptimal",
    "infeasible",
    "invalid",
    "undecided",
    "missing",
]
PASSING = ("optimal", "limit", "rightly infeasible")
WORST_CLASSES = 3


@dataclass(frozen=True, repr=False)
class Verdict:
    """The result of ``judge``. ``print`` it for a report.

    Attributes
    ----------
    status
        One of the ``Status`` words. The first three pass.
    summary
        The finding, in a sentence.
    tol
        The error allowed.
    error_at_least
        Proved of the answer: V* − Q′ for coefficients, P′ − V* for densities.
    error_at_most
        likewise.
    violation
        The most by which given densities break a constraint.
    lower
        a bound on the optimum V*.
    upper
        likewise.
    distances
        By class, the total variation from the optimal density: measured against our
        solution if one was needed, and otherwise an upper bound.
    conditions
        The worst of the optimality conditions that are broken.
    width_scale
        The answer would be optimal with every width multiplied by this.
    hints
        Changes that were tried and would make it pass.
    is_adjusted
        Whether the verdict is about the problem with a linear relation taken as exact,
        because it holds to within the rounding of the data.
    """

    status: Status
    summary: str
    tol: float
    error_at_least: float = 0.0
    error_at_most: float = inf
    violation: float = 0.0
    lower: float = -inf
    upper: float = inf
    distances: dict[str, float] = field(default_factory=dict)
    conditions: tuple[Condition, ...] = ()
    width_scale: float | None = None
    hints: tuple[str, ...] = ()
    is_adjusted: bool = False

    @property
    def passed(self) -> bool:
        return self.status in PASSING

    def __bool__(self) -> bool:
        return self.passed

    def as_dict(self) -> dict[str, Any]:
        """Plain data, as ``hme-cvx certify --json`` prints it."""
        conditions = [condition._asdict() for condition in self.conditions]
        return {"passed": self.passed} | asdict(self) | {"conditions": conditions}

    def __repr__(self) -> str:
        lines = [f"{self.status}: {self.summary}"]
        if self.upper - self.lower < inf:
            lines.append(f"  the optimum is between {self.lower:.12g} and {self.upper:.12g}")
        if self.is_adjusted:
            lines.append("  a linear relation that holds but for rounding was taken to be exact")
        if self.distances and not self.passed:
            worst = sorted(self.distances.items(), key=lambda pair: -pair[1])[:WORST_CLASSES]
            listed = ", ".join(f"{name!r} {distance:.3g}" for name, distance in worst)
            lines.append(f"  furthest from the optimal density, in total variation: {listed}")
        lines += [f"  {condition.text}" for condition in self.conditions]
        lines += [f"  hint: {hint}" for hint in self.hints]
        return "\n".join(map(printable, lines))
