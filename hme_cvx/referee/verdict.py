"""The result of judging an answer, and the report that it prints."""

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
MAX_CLASSES_SHOWN = 3


@dataclass(frozen=True, repr=False)
class Verdict:
    """The result of ``judge``. It is true if the answer passes, and prints as a report.

    Attributes
    ----------
    status : str
        "optimal", "limit" and "rightly infeasible" pass. "suboptimal", "infeasible", "invalid",
        "undecided" and "missing" do not, though "undecided" is no finding against the solver.
    summary : str
        The finding, in a sentence.
    tol : float
        The largest error that passes.
    error_at_least, error_at_most : float
        Proved bounds on the answer's error. The error of coefficients is V* − Q′. That of densities
        is P′ − V*, or the least relative entropy that their distance from the optimum implies if
        that is more.
    violation : float
        For densities, a lower bound on their largest violation of a constraint, as a fraction of
        the feature's range, or on the probability by which they miss being distributions if that is
        more. It is 0 for coefficients.
    lower, upper : float
        Proved bounds on the optimum V*; −∞ and ∞ if none were found.
    distances : dict of str to float
        For each class, the total variation between the answer's density and the reference
        solution's. If no reference solution was needed, it is an upper bound on the total variation
        from the optimal density. It is empty if the answer was not measured.
    conditions : tuple of Condition
        For a failing answer, the optimality conditions that it breaks most, up to three of each
        kind. Each has a ``name``, a ``row`` (the class or group), a ``feature``, a ``size``, and a
        ``text`` that describes it.
    width_scale : float or None
        A factor by which to multiply every width so that a failing answer passes, if one was found.
    hints : tuple of str
        The usual mistake that explains a failing answer, if one does so beyond chance.
    is_adjusted : bool
        Whether the verdict is about the adjusted problem, in which a linear relation that holds to
        within the rounding of the data is taken to be exact.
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
        """Whether the status is "optimal", "limit" or "rightly infeasible"."""
        return self.status in PASSING

    def __bool__(self) -> bool:
        return self.passed

    def as_dict(self) -> dict[str, Any]:
        """Convert the verdict to plain data, as ``hme-cvx certify --json`` prints it.

        Returns
        -------
        dict
            ``passed`` and every attribute, with each condition as a dictionary.
        """
        conditions = [condition._asdict() for condition in self.conditions]
        return {"passed": self.passed} | asdict(self) | {"conditions": conditions}

    def __repr__(self) -> str:
        lines = [f"{self.status}: {self.summary}"]
        if self.upper - self.lower < inf:
            lines.append(f"  the optimum is between {self.lower:.12g} and {self.upper:.12g}")
        if self.is_adjusted:
            lines.append("  a linear relation that holds but for rounding was taken to be exact")
        if self.distances and not self.passed:
            worst = sorted(self.distances.items(), key=lambda pair: -pair[1])[:MAX_CLASSES_SHOWN]
            listed = ", ".join(f"{name!r} {distance:.3g}" for name, distance in worst)
            lines.append(f"  furthest from the optimal density, in total variation: {listed}")
        lines += [f"  {condition.text}" for condition in self.conditions]
        lines += [f"  hint: {hint}" for hint in self.hints]
        return "\n".join(map(printable, lines))
