"""A certified answer."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hme_cvx.arrays import Floats, Mask, frozen
from hme_cvx.certificate import Certificate, Proof
from hme_cvx.display import MOST_COLUMNS, Report, Shown, Table, first_rows, signed
from hme_cvx.explanation import Explanation
from hme_cvx.messages import counted, shortened
from hme_cvx.problem import Problem
from hme_cvx.problem.answer import Direction


class Step(NamedTuple):
    """True bounds on the optimum after one step of a method."""

    iteration: int
    lower: float
    upper: float


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Shown):
    """Both sides of an answer, densities and coefficients, in the user's units.

    For a limit, each density is the Gibbs density of ``coef`` on that class's ``support`` alone.

    Attributes
    ----------
    certificate
        How far it can be from the optimum.
    method
        The method that found it.
    iterations
        The steps that it took.
    status
        What the method said of itself, which counts for nothing.
    history
        The bounds after each step, if ``solve`` was asked to record them.
    """

    certificate: Certificate
    method: str
    iterations: int = 0
    status: str = ""
    history: tuple[Step, ...] = ()

    @property
    def problem(self) -> Problem:
        return self.certificate.problem

    @property
    def coef(self) -> Floats:
        """λ, shape (n_classes, n_features)."""
        return self.certificate.coef

    @property
    def class_coef(self) -> Floats:
        """Each class's own part of λ, u / c: zero where its own constraint does not bind."""
        return self.certificate.class_coef

    @property
    def group_coef(self) -> Floats:
        """η, shape (n_groups, n_features): zero where the group's constraint does not bind."""
        return self.certificate.group_coef

    @property
    def objective(self) -> float:
        """V*, the least Σ c(y) Σ p ln(p / q0), to within the certificate's gap."""
        bounds = self.certificate
        # P′ and Q′ each err on their own side, and Q′ only to second order.
        if self.method != "primal":
            return bounds.lower
        return min(max(bounds.objective, bounds.lower), bounds.upper)

    @property
    def proof(self) -> Proof | None:
        """The exact proof, if double precision was not enough; ``coef`` is then its rounding."""
        witness = self.certificate.witness
        return witness if isinstance(witness, Proof) else None

    @property
    def log_normalizers(self) -> Floats:
        """ln Σ q0 exp(λ·f) for each class, over its support."""
        return self.certificate.log_normalizers

    @property
    def divergences(self) -> Floats:
        """Σ p ln(p / q0) for each class: minus its entropy, when q0 is 1."""
        return self.certificate.divergences

    @property
    def is_limit(self) -> bool:
        """Whether the constraints force some probabilities to 0, so that no finite λ is optimal."""
        return self.direction is not None

    @property
    def direction(self) -> Direction | None:
        """For a limit, the ray along which the coefficients run off."""
        return self.certificate.direction

    @cached_property
    def support(self) -> Mask:
        """Where each density is positive, shape (n_classes, n_points)."""
        support = self.certificate.candidate.support
        return frozen(self.problem.sample_space()) if support is None else support

    @cached_property
    def densities(self) -> Floats:
        """p(x | y), shape (n_classes, n_points). Computed when first asked for."""
        return frozen(self.certificate.densities())

    def density(self, name: Any) -> Floats:
        """One class's density, shape (n_points,), without computing the others."""
        index = self.problem.hierarchy.index(name)
        return self.certificate.densities(slice(index, index + 1))[0]  # type: ignore[no-any-return]

    def explain(self) -> Explanation:
        """Which constraints bind, at what price, and what each class takes from its groups."""
        return Explanation(self)

    def _report(self) -> Report:
        problem, shown = self.problem, slice(MOST_COLUMNS)
        facts = [
            ("method", f"{self.method}, {counted(self.iterations, 'step')}"),
            ("objective", f"{self.objective:.10g}"),
            ("certified gap", f"{self.certificate.gap:.1e}"),
            *self.certificate._remarks(),
        ]
        coef = np.vstack([self.coef[:, shown], self.group_coef[:, shown]])
        labels = first_rows(problem.classes, problem.groups)
        rows = [(*label, *map(signed, coef[row])) for row, label in labels.items()]
        caption = "λ for each class" + (", and η for each group" if problem.n_groups else "")
        if problem.n_features > MOST_COLUMNS:
            caption += f" (the first {MOST_COLUMNS} of {problem.n_features:,} features)"
        header = ("", "", *map(shortened, problem.feature_names[shown]))
        listing = Table(rows, header, caption, text_columns=2, left_out=len(coef) - len(rows))
        return Report("Solution", [Table(facts, text_columns=2), listing])
