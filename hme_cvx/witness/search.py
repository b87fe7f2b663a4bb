"""Try witnesses for an answer, cheapest first, until the check accepts one that is tight enough."""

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

SMALL_TABLE = 1 << 22  # classes × points; a repair of fewer is written out, which rounds less
NEGLIGIBLE = 1e-18  # a mass that is dropped, since no equality can be corrected with it
MARGIN = 3  # rounding errors: how far inside a width a repair aims
NEAR_EDGE = 1e-6  # of a width


def best_certificate(
    problem: Problem,
    candidate: Candidate,
    exposed: Face | None,
    tol: float | None,
    is_thorough: bool = True,
) -> Certificate:
    """A certificate for ``candidate``, tightened until its gap is ``tol`` or stops falling.

    Parameters
    ----------
    exposed
        For a limit, the face on which the answer lies.
    tol
        Infinite to stop at any finite upper bound, or None to stop after one try.
    is_thorough
        For given means, use a linear program if nothing less gives an upper bound.
    """
    with np.errstate(all="ignore"):  # an overflow gives a witness that the check refuses
        search = _Search(problem, candidate, exposed, inf if tol is None else tol)
        if not search.offer(search.start) and tol is not None:
            last = search.tilt() if tol < inf else search.start
            if not search.is_done and (is_thorough or problem.records is not None):
                search.fall_back(last)
    return search.best if exposed is None else replace(search.best, direction=exposed.direction)


class _Search:
    """The witnesses tried for one answer.

    Attributes
    ----------
    held
        The entries that a correction is to meet exactly.
    sides
        The multiple of its width at which each is held.
    """

    best: Certificate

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
            # A direction that uses an inequality can be level only if that one is at its edge.
            signs = np.sign(np.concatenate(exposed.direction)).astype(np.intp)
            self.sides = -signs * (problem.widths > 0)
            self.held = self.held | (self.sides != 0)
        self.start = Densities(self.space, coef if given is None else 0 * coef, given)
        self._is_first = True

    @property
    def is_done(self) -> bool:
        return self.best.upper < inf and self.best.gap <= self.tol

    def offer(self, densities: Densities) -> bool:
        """Have some densities checked. True if the best certificate is now good enough."""
        is_plain = self.space is self.problem and not self.held.any()
        if is_plain and densities is self.start:
            return self._try(self.witness._replace(masses=self.candidate.densities))
        if is_plain and densities.start is None and not self._is_small:
            return self._try(self.witness._replace(coef=densities.coef))
        return self._offer_masses(densities.table())

    def tilt(self) -> Densities:
        """Move the densities onto their constraints. Returns the last that were tried."""
        hard, margins = constraints.hard_widths(self.problem), self._margins()
        # A width that is within rounding of 0 can only be met as an equality.
        narrow = (hard > 0) & (hard < 2 * margins) & (self.sides == 0)
        self.held = self.held | narrow
        widths = np.where(narrow, 0.0, self.problem.widths)
        for one in self._corrections:
            if isinstance(one, Correction):  # what is left of these is rounding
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
        """Use densities that are known to be feasible, however far they are from the optimum."""
        if self.problem.records is not None:  # the check mixes in the records by itself
            if self.held.any() or self.best.upper == inf:
                self._try(self.witness)
            return
        if self.best.upper < inf:
            return
        masses, hard = last.table(), constraints.hard_widths(self.problem)
        # Inequalities may leave no room at all, and must then be held at their edges.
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
        """Until the equalities are met, the bound is the records' own and shows no progress."""
        return bool(self._corrections) or not self.held.any()

    def _margins(self) -> Floats:
        enclosures = self.last.enclosures
        errors = np.fmax(enclosures.residuals.rad, enclosures.repair_errors)
        margins: Floats = MARGIN * np.nan_to_num(errors)
        if not self._is_small:  # rounding in the scores moves the moments too
            blur = min(enclosures.likelihood[1] - enclosures.likelihood[0], 1e-6)
            margins = margins + MARGIN * blur * np.sqrt(self.problem.features.summary.variance)
        return margins

    def _offer_at_edges(self, masses: Floats, sides: Floats) -> bool:
        before = self.held, self.sides
        self.held, self.sides = self.held | (sides != 0), self.sides + sides.astype(np.intp)
        is_done = self._offer_masses(masses)
        self.held, self.sides = before
        return is_done

    def _offer_masses(self, masses: Floats) -> bool:
        corrections: tuple[Correction | Match, ...] = ()
        if self.held.any() and np.isfinite(masses).all():
            masses = np.where(masses > NEGLIGIBLE, masses, 0.0)
            found = find_corrections(
                self.problem, masses, self.held, self.sides, self.witness.parts
            )
            corrections = tuple(found)
        return self._try(self.witness._replace(masses=masses, corrections=corrections))

    def _try(self, witness: Witness) -> bool:
        self.last = check(self.problem, self.candidate, witness)
        self._corrections = witness.corrections
        if self._is_first or _rank(self.last) < _rank(self.best):
            self.best, self._is_first = self.last, False
        return self.is_done


def _rank(certificate: Certificate) -> tuple[float, float]:
    return certificate.gap, certificate.upper
