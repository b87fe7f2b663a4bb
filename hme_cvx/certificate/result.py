"""The certificate: what a check has proved about an answer."""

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
    """Proved bounds on the answer's own values, which a verdict against it needs.

    Attributes
    ----------
    likelihood
        Q′ without its penalty, on the answer's support.
    dual
        Q′ there.
    objective
        P′ at the answer's densities, feasible or not.
    residuals
        Their r.
    repair_errors
        The rounding in the r of the witness's densities, once they are corrected.
    """

    likelihood: Interval
    dual: Interval
    objective: Interval
    residuals: Ball
    repair_errors: Floats


@dataclass(frozen=True, eq=False, repr=False)
class Certificate(Shown):
    """Proof that ``lower`` ≤ V* ≤ ``upper``, where V* = min Σ c(y) Σ p ln(p / q0).

    Both bounds cover every rounding error. A bound that could not be shown is infinite.

    Attributes
    ----------
    problem
        The problem that it is about.
    lower
        At most Q′ at the witness's coefficients.
    upper
        At least P′ at the witness's densities, after they are made feasible.
    distances
        For each class, a bound on the total variation from the answer's density to
        the optimal one.
    adjustments
        How far each constraint was relaxed because a linear relation holds only to
        within rounding, shape (n_rows, n_features). Both bounds are for the relaxed problem.
    objective
        P′ at the answer's densities as they stand, feasible or not.
    residuals
        Their r, for classes and then groups, shape (n_rows, n_features).
    divergences
        Their Σ p ln(p / q0) for each class.
    has_interior
        Whether the feasible densities that were found rule out a limit.
    class_coef
        Each class's own part of λ; inferred if it was not given.
    group_coef
        η; inferred if it was not given.
    coef
        λ.
    log_normalizers
        ln Σ q0 exp(λ·f) for each class, over its support.
    enclosures
        Bounds on the answer's own Q′, P′ and r.
    candidate
        The answer.
    witness
        The evidence for the bounds: an exact ``Proof`` if double precision was not
        enough. The densities then come from it, and the coefficients are its rounding.
    direction
        For a limit, the direction that exposes its support.
    estimate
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
        """``upper − lower``, rounded up: the most by which either bound can miss the optimum."""
        gap = self.upper - self.lower
        is_exact = self.upper - gap == self.lower and self.lower + gap == self.upper
        return gap if is_exact else nextafter(gap, inf)

    @property
    def is_adjusted(self) -> bool:
        """Whether the bounds are for the problem with ``adjustments``, not the one as given."""
        return bool(self.adjustments.any())

    @property
    def violation(self) -> float:
        """The most by which the answer's densities break a constraint, over the feature's range."""
        return self.violation_bounds(exact(self.residuals))[0]

    def violation_bounds(self, residuals: Ball | None = None) -> Interval:
        """The least and the most that ``violation`` can be, given the rounding in ``residuals``."""
        with np.errstate(all="ignore"):
            return Constraints(self.problem).violation(residuals or self.enclosures.residuals)

    def densities(self, classes: slice = ALL) -> Floats:
        """The answer's densities of some classes, which are those that ``distances`` is about."""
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
        relaxed = f"constraints relaxed by up to {self.adjustments.max():.1e}"
        remarks = [("adjusted", f"{relaxed}, for rounding in the data")] * self.is_adjusted
        if isinstance(self.witness, Proof):
            remarks += [("exact proof", "doubles were not enough, so λ is only a rounding")]
        if self.direction is not None:
            remarks += [("limit", "some probabilities are 0, and λ holds only on the other points")]
        return remarks
