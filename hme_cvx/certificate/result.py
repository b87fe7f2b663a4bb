"""The ``Certificate``, which records what the check has proved about an answer."""

from __future__ import annotations

from dataclasses import dataclass
from math import inf, nextafter
from typing import NamedTuple

import numpy as np

from hme_cvx.arrays import ALL, Floats
from hme_cvx.certificate.ball import Ball, Interval, exact
from hme_cvx.certificate.constraints import Constraints
from hme_cvx.certificate.proof import Proof
from hme_cvx.certificate.sums import Space
from hme_cvx.certificate.witness import Candidate, Witness
from hme_cvx.display import Report, Shown, Table
from hme_cvx.messages import shortened
from hme_cvx.problem import Problem
from hme_cvx.problem.answer import Direction


class Enclosures(NamedTuple):
    """Proved bounds on the candidate's own values, which are needed to show that it is wrong.

    Attributes
    ----------
    likelihood : tuple of (float, float)
        Bounds on Q′ without its penalty, at the candidate's coefficients and on its support.
    dual : tuple of (float, float)
        The same with the penalty.
    objective : tuple of (float, float)
        Bounds on the objective of P′ at the candidate's densities, feasible or not.
    residuals : Ball of shape (n_rows, n_features)
        The residuals of those densities.
    repair_errors : ndarray of shape (n_rows, n_features)
        The rounding error in the residuals of the witness's densities, after their corrections.
    """

    likelihood: Interval
    dual: Interval
    objective: Interval
    residuals: Ball
    repair_errors: Floats


@dataclass(frozen=True, eq=False, repr=False)
class Certificate(Shown):
    """A proof that ``lower`` ≤ V* ≤ ``upper``, where V* = min Σ c(y) Σ p ln(p / q0).

    Both bounds cover every rounding error. A bound that could not be shown is infinite. A *row* is
    a class or a group, and tables of rows list the classes first.

    Attributes
    ----------
    problem : Problem
        The problem whose optimum is V*.
    lower : float
        A lower bound on V*, from the dual objective Q′ at the witness's coefficients.
    upper : float
        An upper bound on V*, from the primal objective P′ at the witness's densities, after they
        are made feasible.
    distances : ndarray of shape (n_classes,)
        An upper bound on the total variation between each of the answer's densities and the optimal
        one.
    adjustments : ndarray of shape (n_rows, n_features)
        How far each constraint was relaxed because a linear relation holds only to within the
        rounding of the data. Both bounds are for the relaxed problem.
    objective : float
        The primal objective at the answer's densities, whether or not they are feasible.
    residuals : ndarray of shape (n_rows, n_features)
        The feature means of the answer's densities, less their targets.
    divergences : ndarray of shape (n_classes,)
        The relative entropy Σ p ln(p / q0) of each of the answer's densities.
    has_interior : bool
        Whether the feasible densities that were found rule out a limit.
    class_coef : ndarray of shape (n_classes, n_features)
        Each class's own part of λ, which is inferred if the answer did not give it.
    group_coef : ndarray of shape (n_groups, n_features)
        The groups' coefficients η, which are inferred if the answer did not give them.
    coef : ndarray of shape (n_classes, n_features)
        The coefficients λ of the Gibbs densities.
    log_normalizers : ndarray of shape (n_classes,)
        ln Σ q0 exp(λ·f) for each class, summed over its support.
    enclosures : Enclosures
        Proved bounds on the answer's own dual objective, primal objective and residuals.
    candidate : Candidate
        The answer that was checked.
    witness : Witness or Proof
        The evidence for the bounds. It is an exact ``Proof`` if double precision was not enough,
        and the densities and coefficients are then the proof's, rounded to doubles.
    direction : Direction or None
        For a limit, the direction that exposes its support.
    estimate : float
        The part of ``upper`` that is not proved, which is always 0.
    """

    problem: Problem
    lower: float
    upper: float
    distances: Floats
    adjustments: Floats
    objective: float
    residuals: Floats
    divergences: Floats
    has_interior: bool
    class_coef: Floats
    group_coef: Floats
    coef: Floats
    log_normalizers: Floats
    enclosures: Enclosures
    candidate: Candidate
    witness: Witness | Proof
    direction: Direction | None = None
    estimate: float = 0.0

    @property
    def gap(self) -> float:
        """``upper − lower``, rounded up, which is the most by which either bound can miss V*."""
        gap = self.upper - self.lower
        is_exact = self.upper - gap == self.lower and self.lower + gap == self.upper
        return gap if is_exact else nextafter(gap, inf)

    @property
    def is_adjusted(self) -> bool:
        """Whether the bounds are for the problem with ``adjustments``, not the one as given."""
        return bool(self.adjustments.any())

    @property
    def violation(self) -> float:
        """The answer's largest violation of a constraint, as a fraction of the feature's range."""
        return self.violation_bounds(exact(self.residuals))[0]

    def violation_bounds(self, residuals: Ball | None = None) -> Interval:
        """Bound the true ``violation`` from both sides, allowing for rounding.

        Parameters
        ----------
        residuals : Ball of shape (n_rows, n_features), optional
            An enclosure of the residuals to measure. By default they are the answer's.

        Returns
        -------
        low, high : float
            The least and the most that the violation can be.
        """
        with np.errstate(all="ignore"):
            return Constraints(self.problem).violation(residuals or self.enclosures.residuals)

    def densities(self, classes: slice = ALL) -> Floats:
        """Compute the answer's densities, which are those that ``distances`` is about.

        Parameters
        ----------
        classes : slice, optional
            A non-empty range of consecutive classes. By default, all of them.

        Returns
        -------
        ndarray of shape (n_selected_classes, n_points)
            A new array with one density in each row.
        """
        if self.candidate.densities is not None:
            return self.candidate.densities[classes].copy()
        centred = isinstance(self.witness, Witness) and self.witness.centred
        coef = Constraints(self.problem).coef(self.candidate.parts)
        with np.errstate(all="ignore"):
            found = Space(self.problem, centred).densities(coef, self.candidate.support, classes)
            return np.concatenate([part for _, part in found])

    def _report(self) -> Report:
        furthest = int(self.distances.argmax())
        distance = f"at most {self.distances[furthest]:.1e} in total variation"
        facts = [
            ("lower bound", f"{self.lower:.12g}"),
            ("upper bound", f"{self.upper:.12g}"),
            ("gap", f"{self.gap:.1e}"),
            ("violation", f"{self.violation:.1e} of a feature's range"),
            ("distance to optimum", f"{distance} ({shortened(self.problem.classes[furthest])})"),
        ]
        return Report("Certificate", [Table(facts + self._remarks(), text_columns=2)])

    def _remarks(self) -> list[tuple[str, str]]:
        """List the report's extra lines for an adjustment, an exact proof or a limit."""
        relaxed = f"constraints relaxed by up to {self.adjustments.max():.1e}"
        remarks = [("adjusted", f"{relaxed}, for rounding in the data")] * self.is_adjusted
        if isinstance(self.witness, Proof):
            remarks += [("exact proof", "doubles were not enough, so λ is only a rounding")]
        if self.direction is not None:
            remarks += [("limit", "some probabilities are 0, and λ holds only on the other points")]
        return remarks
