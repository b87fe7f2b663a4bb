"""Try witnesses for a candidate, cheapest first, until the check gives a small enough gap."""

from dataclasses import replace
from math import inf

import numpy as np

from hme_cvx.arrays import Floats, frozen
from hme_cvx.certificate import Certificate, check
from hme_cvx.certificate.witness import Candidate, Correction, Match, Witness
from hme_cvx.problem import Problem
from hme_cvx.witness import constraints
from hme_cvx.witness.corrections import equalities, find_corrections
from hme_cvx.witness.densities import Densities
from hme_cvx.witness.face import Face, far_along
from hme_cvx.witness.feasible import feasible_point, mixed
from hme_cvx.witness.tilt import tilts

SMALL_TABLE = 1 << 22  # classes × points; up to here a tilt is stored as masses, which rounds less
NEGLIGIBLE = 1e-18  # a smaller mass is set to 0, since it is too small to correct an equality
MARGIN = 3  # a repair aims this many rounding errors inside each width
NEAR_EDGE = 1e-6  # a residual within this fraction of its width counts as at the edge


def best_certificate(
    problem: Problem,
    candidate: Candidate,
    exposed: Face | None,
    tol: float | None,
    is_thorough: bool = True,
) -> Certificate:
    """Certify a candidate, trying witnesses until the gap is at most ``tol`` or none are left.

    Parameters
    ----------
    problem : Problem
        The problem, on its whole sample space.
    candidate : Candidate
        The answer to certify.
    exposed : Face or None
        For a limit, the face on which the answer lies.
    tol : float or None
        The gap that is small enough. Infinity accepts any finite upper bound, and None stops after
        the first witness.
    is_thorough : bool
        For given means, whether to fall back on holding inequalities at their edges and on a linear
        program, if nothing else gives an upper bound. For records, whether to look for relations
        among the equalities.

    Returns
    -------
    Certificate
        The one with the smallest gap among those that were tried.
    """
    with np.errstate(all="ignore"):  # an overflow gives a witness that the check refuses
        search = _Search(problem, candidate, exposed, inf if tol is None else tol)
        search.is_quick = not is_thorough and problem.records is not None
        if not search.offer(search.start) and tol is not None:
            last = search.tilt() if tol < inf else search.start
            if not search.is_done and (is_thorough or problem.records is not None):
                search.fall_back(last)
    return search.best if exposed is None else replace(search.best, direction=exposed.direction)


class _Search:
    """The state of the search for one candidate's witness.

    Attributes
    ----------
    witness : Witness
        The lower bound's part of the witness, to which each try adds its own densities.
    space : Problem
        The problem, restricted to its support if it is a limit.
    start : Densities
        The candidate's densities on that support.
    held : ndarray of bool, shape (n_rows, n_features)
        The entries that corrections are to meet exactly.
    sides : ndarray of int, shape (n_rows, n_features)
        The multiple of its width at which each entry is held.
    best, last : Certificate
        The best certificate so far, and the most recent one.
    """

    best: Certificate
    is_quick = False

    def __init__(
        self, problem: Problem, candidate: Candidate, exposed: Face | None, tol: float
    ) -> None:
        self.problem, self.candidate, self.tol = problem, candidate, tol
        self.witness, self.space = Witness(candidate.parts), problem
        self.held, self.sides = equalities(problem), np.zeros(problem.widths.shape, dtype=np.intp)
        self._multipliers = candidate.parts * problem.row_importance[:, None]
        coef, given = constraints.total_coef(problem, self._multipliers), candidate.densities
        if exposed is not None:
            self.witness = Witness(far_along(problem, candidate.parts, exposed), centred=True)
            self.space = problem.restricted(exposed.support)
            if given is not None and (given * exposed.support).any(axis=1).all():
                given = given * exposed.support
            # By complementary slackness, an inequality that a level direction uses is at its edge.
            signs = np.sign(np.concatenate(exposed.direction)).astype(np.intp)
            self.sides = -signs * (problem.widths > 0)
            self.held = self.held | (self.sides != 0)
        self.start = Densities(self.space, coef if given is None else 0 * coef, given)
        self._is_first = True

    @property
    def is_done(self) -> bool:
        return self.best.upper < inf and self.best.gap <= self.tol

    def offer(self, densities: Densities) -> bool:
        """Check a witness with these densities, and tell whether the search is done."""
        is_plain = self.space is self.problem and not self.held.any()
        if is_plain and densities is self.start:
            return self._try(self.witness._replace(masses=self.candidate.densities))
        if is_plain and densities.start is None and not self._is_small:
            return self._try(self.witness._replace(coef=densities.coef))
        return self._offer_masses(densities.table())

    def tilt(self) -> Densities:
        """Offer successive tilts towards the active constraints, and return the last one."""
        hard, margins = constraints.hard_widths(self.problem), self._margins()
        # A width that is within rounding of 0 can only be met as an equality.
        narrow = (hard > 0) & (hard < 2 * margins) & (self.sides == 0)
        self.held = self.held | narrow
        widths = np.where(narrow, 0.0, self.problem.widths)
        for one in self._corrections:
            if isinstance(one, Correction):  # dependent entries would only fit rounding error
                widths[one.rows[len(one.basis) :], one.columns[len(one.basis) :]] = inf
        space, last = replace(self.space, widths=frozen(widths)), self.start
        start = replace(last, problem=space)
        if self._is_small:
            start = Densities(space, 0 * start.coef, start.table())
        if narrow.any() and self.offer(start):
            return start
        for last in tilts(start, self._multipliers, margins * (self.sides == 0)):
            before = self.last.upper
            if self.offer(last) or (self._was_corrected and abs(self.last.upper - before) < 1e-12):
                break
        return last

    def fall_back(self, last: Densities) -> None:
        """Resort to densities that are feasible, however far they are from the optimum."""
        if self.problem.records is not None:  # the check mixes in the records by itself
            if self.held.any() or self.best.upper == inf:
                self._try(self.witness)
            return
        if self.best.upper < inf:
            return
        masses, hard = last.table(), constraints.hard_widths(self.problem)
        # Without a Slater point, some inequalities can be met only by holding them at their edges.
        residuals = constraints.residuals(self.problem, self.problem.features.moments(masses))
        edge = ~self.held & (hard < inf) & np.isclose(np.abs(residuals), hard, NEAR_EDGE, 0)
        if edge.any() and self._offer_at_edges(masses, np.sign(residuals) * edge):
            return
        inside = feasible_point(self.space, masses)
        if inside is None:
            return
        for outside in (masses,) if last is self.start else (masses, self.start.table()):
            self._offer_masses(mixed(self.problem, outside, inside, self._margins()))
        if self.best.upper == inf:
            self._offer_masses(inside)

    @property
    def _is_small(self) -> bool:
        return self.problem.n_classes * self.problem.n_points <= SMALL_TABLE

    @property
    def _was_corrected(self) -> bool:
        """Whether the last try had corrections, or needed none.

        Otherwise its bound is that of the records alone, and cannot show whether the tilts have
        converged.
        """
        return bool(self._corrections) or not self.held.any()

    def _margins(self) -> Floats:
        """Estimate how far inside each width a residual must be for the check to accept it."""
        enclosures = self.last.enclosures
        errors = np.fmax(enclosures.residuals.rad, enclosures.repair_errors)
        margins: Floats = MARGIN * np.nan_to_num(errors)
        if not self._is_small:  # rounding in the scores moves the moments too
            error = min(enclosures.likelihood[1] - enclosures.likelihood[0], 1e-6)
            margins = margins + MARGIN * error * np.sqrt(self.problem.features.summary.variance)
        return margins

    def _offer_at_edges(self, masses: Floats, sides: Floats) -> bool:
        """Offer ``masses`` with more entries held at their edges, for this try only."""
        before = self.held, self.sides
        self.held, self.sides = self.held | (sides != 0), self.sides + sides.astype(np.intp)
        is_done = self._offer_masses(masses)
        self.held, self.sides = before
        return is_done

    def _offer_masses(self, masses: Floats) -> bool:
        """Offer ``masses``, together with corrections for any held entries."""
        corrections: tuple[Correction | Match, ...] = ()
        if self.held.any() and np.isfinite(masses).all():
            masses = np.where(masses > NEGLIGIBLE, masses, 0.0)
            problem, parts = self.problem, self.witness.parts
            found = find_corrections(problem, masses, self.held, self.sides, parts, self.is_quick)
            corrections = tuple(found)
        return self._try(self.witness._replace(masses=masses, corrections=corrections))

    def _try(self, witness: Witness) -> bool:
        """Run the check, keep the best certificate, and tell whether the search is done."""
        self.last = check(self.problem, self.candidate, witness)
        self._corrections = witness.corrections
        if self._is_first or _rank(self.last) < _rank(self.best):
            self.best, self._is_first = self.last, False
        return self.is_done


def _rank(certificate: Certificate) -> tuple[float, float]:
    return certificate.gap, certificate.upper
