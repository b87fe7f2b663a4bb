"""The ``Solution`` that ``solve`` returns, which is an answer together with its certificate."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hme_cvx.arrays import Floats, Mask, Name, frozen
from hme_cvx.certificate import Certificate, Proof
from hme_cvx.display import MAX_COLUMNS, Report, Shown, Table, first_rows, signed
from hme_cvx.explanation import Explanation
from hme_cvx.messages import counted, shortened
from hme_cvx.problem import Problem
from hme_cvx.problem.answer import Direction


class Step(NamedTuple):
    """True bounds on the optimum after one step of a method.

    Attributes
    ----------
    iteration : int
        The number of steps taken.
    lower, upper : float
        The certified bounds on V* at that step.
    """

    iteration: int
    lower: float
    upper: float


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Shown):
    """A certified answer, with both its densities and its coefficients, in the user's units.

    If the constraints force some probabilities to 0, the solution is a *limit*. Each density is
    then the Gibbs density of ``coef`` on that class's ``support``, and 0 elsewhere.

    Attributes
    ----------
    certificate : Certificate
        The proved bounds on the optimal value, and on this answer's distance from the optimum.
    method : str
        The name of the method that found it.
    iterations : int
        The number of steps that the method took.
    status : str
        The method's own report, if it made one. The certificate does not depend on it.
    history : tuple of Step
        The ``(iteration, lower, upper)`` of each step if ``solve`` had ``record=True``, and
        otherwise empty.
    """

    certificate: Certificate
    method: str
    iterations: int = 0
    status: str = ""
    history: tuple[Step, ...] = ()

    @property
    def problem(self) -> Problem:
        """The problem that was solved."""
        return self.certificate.problem

    @property
    def coef(self) -> Floats:
        """Each class's coefficients λ, shape (n_classes, n_features)."""
        return self.certificate.coef

    @property
    def class_coef(self) -> Floats:
        """The part of λ that no group supplies, shape (n_classes, n_features).

        At the optimum it is 0 wherever the class's own constraint does not bind.
        """
        return self.certificate.class_coef

    @property
    def group_coef(self) -> Floats:
        """Each group's coefficients η, shape (n_groups, n_features).

        At the optimum they are 0 wherever the group's constraint does not bind.
        """
        return self.certificate.group_coef

    @property
    def objective(self) -> float:
        """The optimal value V* of P′ and Q′, to within the certificate's gap.

        For the method ``"primal"``, this is P′ at the densities, clipped to the certified bounds.
        For the others it is the lower bound, which is Q′ at the coefficients.
        """
        bounds = self.certificate
        if self.method != "primal":
            return bounds.lower
        return min(max(bounds.objective, bounds.lower), bounds.upper)

    @property
    def proof(self) -> Proof | None:
        """The exact proof if extended precision was needed, and otherwise None.

        If there is one, ``coef`` holds its coefficients rounded to doubles.
        """
        witness = self.certificate.witness
        return witness if isinstance(witness, Proof) else None

    @property
    def log_normalizers(self) -> Floats:
        """Each class's ln Z = ln Σ q0 exp(λ·f), summed over its support, shape (n_classes,)."""
        return self.certificate.log_normalizers

    @property
    def divergences(self) -> Floats:
        """Each class's Σ p ln(p / q0), shape (n_classes,). If q0 is 1, it is minus the entropy."""
        return self.certificate.divergences

    @property
    def is_limit(self) -> bool:
        """Whether the constraints force some probabilities to 0, so that no finite λ is optimal."""
        return self.direction is not None

    @property
    def direction(self) -> Direction | None:
        """For a limit, the direction in which the coefficients go to infinity; otherwise None."""
        return self.certificate.direction

    @cached_property
    def support(self) -> Mask:
        """Whether each density is positive at each point, shape (n_classes, n_points)."""
        support = self.certificate.candidate.support
        return frozen(self.problem.sample_space()) if support is None else support

    @cached_property
    def densities(self) -> Floats:
        """The densities p(x | y), shape (n_classes, n_points). They are computed on first use."""
        return frozen(self.certificate.densities())

    def density(self, name: Name) -> Floats:
        """Compute one class's density, without computing the others.

        Parameters
        ----------
        name : str or int
            The class's name. A number is read as a name, and not as a position.

        Returns
        -------
        ndarray of shape (n_points,)
            The probability of each point.

        Raises
        ------
        InputError
            If the problem has no such class.
        """
        index = self.problem.hierarchy.index(name)
        return self.certificate.densities(slice(index, index + 1))[0]  # type: ignore[no-any-return]

    def explain(self) -> Explanation:
        """Find which constraints bind, and what each class's groups add to its coefficients.

        Returns
        -------
        Explanation
            These facts as data. It prints as tables.
        """
        return Explanation(self)

    def _report(self) -> Report:
        problem, shown = self.problem, slice(MAX_COLUMNS)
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
        if problem.n_features > MAX_COLUMNS:
            caption += f" (the first {MAX_COLUMNS} of {problem.n_features:,} features)"
        header = ("", "", *map(shortened, problem.feature_names[shown]))
        listing = Table(rows, header, caption, text_columns=2, left_out=len(coef) - len(rows))
        return Report("Solution", [Table(facts, text_columns=2), listing])
