"""Which of some constraints are linear combinations of the others, on the points that have mass."""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from hme_cvx.arrays import Exact, Floats, Indices, Mask, blocks
from hme_cvx.certificate.relations import SINGLE
from hme_cvx.problem import Problem
from hme_cvx.problem.exact import LARGEST_WHOLE
from hme_cvx.witness.constraints import EPSILON

NOISE = 64  # a remainder within so many rounding errors may be nothing but rounding
MAX_ROUNDS = 30  # of adding points that the sample missed
MAX_EXACT_RANK = 100


class Entries(NamedTuple):
    """Constraints, by their rows and features, and each class's reference point."""

    problem: Problem
    rows: Indices
    columns: Indices
    references: Indices

    def reach(self, classes: Indices) -> Floats:
        """Each class's share of each entry's row, shape (len(classes), n_entries)."""
        reach: Floats = (classes[:, None] == self.rows).astype(float)
        groups = self.rows - self.problem.n_classes
        reach[:, groups >= 0] = self.problem.shares[np.ix_(groups[groups >= 0], classes)].T
        return reach

    def differences(self, pairs: Indices) -> tuple[Floats, Floats]:
        """Each entry's function less its value at the reference, and the rounding in that."""
        classes, points = np.divmod(pairs, self.problem.n_points)
        table, noise = _differences(self.problem, self.columns, points, self.references[classes])
        reach = self.reach(classes)
        return table * reach, noise * reach


def _differences(
    problem: Problem, columns: Indices, points: Indices, references: Indices
) -> tuple[Floats, Floats]:
    """Features at some points less those at their references, and the rounding in that."""
    features, origin = problem.features, problem.features.origin[columns]
    here, there = (features.columns(columns, at).T for at in (points, references))
    table, sizes = here - there, np.abs(here + origin) + np.abs(there + origin)
    units = np.where(features.single[columns], SINGLE, 1)
    is_exact = (here == np.rint(here)).all(axis=0) & (origin == np.rint(origin))
    is_exact = (is_exact & (sizes.max(axis=0) < LARGEST_WHOLE / units)) | (
        features.exact is not None
    )
    return table, EPSILON * np.where(is_exact, np.abs(table), sizes * units)


class Dependence:
    """A sample of points that spans the entries, and the entries split by it.

    Attributes
    ----------
    pairs
        The sample, as increasing flat indices into classes by points.
    kept
        The places of entries that are independent beyond doubt.
    others
        The places of those that may be combinations of ``kept``.
    """

    def __init__(self, entries: Entries, masses: Floats, classes: Indices, preferred: Mask) -> None:
        self.entries = entries
        self._preference = np.where(preferred, 1.0, 0.01)
        self.pairs = _sample(masses, classes, 4 * len(entries.rows) + 64, entries.references)
        self._split()
        for _ in range(MAX_ROUNDS if len(self.others) else 0):
            missed = self._missed(masses, classes)
            if not len(missed):
                break
            self.pairs = np.union1d(self.pairs, missed)
            self._split()

    def combinations(self, place: int) -> Iterator[Exact]:
        """Guesses at ``others[place]`` as a combination of ``kept``, the exact ones first."""
        is_needed = np.abs(self._coef[:, place]) > self._errors[:, place]
        choices = [is_needed] if is_needed.all() else [is_needed, np.ones_like(is_needed)]
        for find in (self._exactly, self._by_least_squares):
            for chosen in choices:
                found = find(self.kept[chosen], self.others[place]) if chosen.any() else []
                if found is not None:
                    coef = np.zeros(len(chosen), dtype=object)
                    coef[chosen] = found
                    yield coef

    def _split(self) -> None:
        from scipy.linalg import qr, solve_triangular

        table, noise = self.entries.differences(self.pairs)
        # Scale the rows and the columns so that the rounding is about 1 everywhere.
        sizes = (noise / (noise.max(axis=0) + 1e-300)).max(axis=1, keepdims=True)
        table, noise = (part / np.where(sizes > 0, sizes, 1.0) for part in (table, noise))
        unseen = EPSILON**2 * self.entries.problem.features.ranges[self.entries.columns] + 1e-150
        self._scales = np.where(noise.any(axis=0), noise.max(axis=0), unseen)
        self._table, level = table / self._scales, len(table) ** 0.5
        triangle, order = qr(self._table * self._preference, mode="r", pivoting=True)
        triangle = triangle[: len(order)] / self._preference[order]
        rank = _leading(np.abs(triangle.diagonal()) > level)
        inverse = solve_triangular(triangle[:rank, :rank], np.eye(rank)) if rank else np.eye(0)
        # A column of the inverse holds a combination's coefficients over what it leaves.
        rank = _leading(NOISE * level * np.abs(inverse).sum(axis=0) < 1)
        inverse = inverse[:rank, :rank]
        self.kept, self.others = order[:rank], order[rank:]
        self._coef = inverse @ triangle[:rank, rank:]
        remainders = 4 * level * (1 + np.abs(self._coef).sum(axis=0))
        self._errors = np.outer(np.linalg.norm(inverse, axis=1), remainders)

    def _missed(self, masses: Floats, classes: Indices) -> Indices:
        """For each supposed combination, the point that tells most against it."""
        problem, _, columns, references = self.entries
        used, slots = np.unique(columns, return_inverse=True)
        combinations, errors = np.zeros((2, len(columns), len(self.others)))
        combinations[self.kept], errors[self.kept] = -self._coef, self._errors
        combinations[self.others] = np.eye(len(self.others))
        worst, found = np.zeros(len(self.others)), np.full(len(self.others), -1)
        for index, reach in zip(classes, self.entries.reach(classes) / self._scales, strict=True):
            # Each feature's part in each combination, for this class.
            gather = (slots[:, None] == np.arange(len(used))).T * reach
            coef, sizes, doubts = gather @ combinations, gather @ abs(combinations), gather @ errors
            points = masses[index].nonzero()[0]
            for block in blocks(len(points), len(used), 1 << 20):
                table, noise = _differences(problem, used, points[block], references[[index]])
                remainders = abs(table @ coef) - NOISE * noise @ sizes - abs(table) @ doubts
                remainders *= np.sqrt(masses[index, points[block], None])
                pairs = index * problem.n_points + points[block][remainders.argmax(axis=0)]
                found = np.where(remainders.max(axis=0) > worst, pairs, found)
                worst = np.maximum(worst, remainders.max(axis=0))
        return np.setdiff1d(found[found >= 0], self.pairs)

    def _exactly(self, chosen: Indices, other: int) -> list[Fraction] | None:
        from hme_cvx.witness.extended.rational import fraction, rational, solve_exactly

        if len(chosen) > MAX_EXACT_RANK:
            return None
        problem, rows, columns, references = self.entries
        places = np.append(chosen, other)
        classes, points = np.divmod(self.pairs, problem.n_points)
        here, there = (
            rational(problem.features.as_given(columns[places], at).T)
            for at in (points, references[classes])
        )
        table = here - there
        if (rows[places] >= problem.n_classes).any():
            counts = rational(problem.as_given("counts"))
            totals = np.concatenate([counts, problem.hierarchy.membership.astype(object) @ counts])
            table *= counts[classes, None] / totals[rows[places]]
        table *= self.entries.reach(classes)[:, places] > 0
        found = solve_exactly(table[:, :-1], table[:, -1:])
        if found is None or len(found[0]) < len(chosen):
            return None
        return list(map(fraction, found[1][:, 0]))

    def _by_least_squares(self, chosen: Indices, other: int) -> list[float]:
        sizes = np.linalg.norm(self._table[:, chosen], axis=0)
        design, coef = self._table[:, chosen] / sizes, np.zeros(len(chosen))
        for _ in range(2):  # the second pass removes the first one's rounding
            coef += np.linalg.lstsq(design, self._table[:, other] - design @ coef, 1e-30)[0]
        return list(coef / sizes * self._scales[other] / self._scales[chosen])


def _leading(holds: Mask) -> int:
    """How many hold before the first that does not."""
    return int(np.append(holds, False).argmin())


def _sample(masses: Floats, classes: Indices, size: int, references: Indices) -> Indices:
    """About ``size`` points, drawn in proportion to their mass, or all if there are no more."""
    each, pairs = size // len(classes) + 2, []
    spread = np.random.default_rng(0).random(each)
    for index in classes:
        points = masses[index].nonzero()[0]
        if len(points) > each:
            totals = masses[index, points].cumsum()
            points = np.union1d(points[totals.searchsorted(spread * totals[-1])], references[index])
        pairs.append(index * masses.shape[1] + points)
    return np.concatenate(pairs)
