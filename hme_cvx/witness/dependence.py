"""Find which entries are linear combinations of the others, on the points that have mass.

An entry's function is its feature times the class's share of its row. Constants within a class do
not matter, so each function is measured from its value at the class's reference point. A
rank-revealing QR factorisation on a sample of points proposes the combinations. Points that
contradict them are added to the sample, and the factorisation is repeated.
"""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from hme_cvx.arrays import Exact, Floats, Indices, Mask, blocks
from hme_cvx.certificate.relations import SINGLE
from hme_cvx.problem import Problem
from hme_cvx.problem.exact import LARGEST_WHOLE
from hme_cvx.witness.constraints import EPSILON, row_shares

NOISE = 64  # a remainder within this many rounding errors may really be 0
MAX_ROUNDS = 30  # of adding counterexamples to the sample
MAX_EXACT_RANK = 100  # a combination of more entries is found only in floating point


class Entries(NamedTuple):
    """Some entries, given by their rows and columns, and a reference point for each class."""

    problem: Problem
    rows: Indices
    columns: Indices
    references: Indices

    def differences(self, pairs: Indices) -> tuple[Floats, Floats]:
        """Evaluate each entry's function at ``pairs``, less its value at the reference point.

        Returns that table, of shape (n_pairs, n_entries), and an estimate of its rounding error.
        """
        classes, points = np.divmod(pairs, self.problem.n_points)
        table, noise = _differences(self.problem, self.columns, points, self.references[classes])
        shares = row_shares(self.problem, classes, self.rows)
        return table * shares, noise * shares


def _differences(
    problem: Problem, columns: Indices, points: Indices, references: Indices
) -> tuple[Floats, Floats]:
    """Return features at ``points`` less those at ``references``, and their error estimates."""
    features, origin = problem.features, problem.features.origin[columns]
    here, there = (features.columns(columns, at).T for at in (points, references))
    table, sizes = here - there, np.abs(here + origin) + np.abs(there + origin)
    units = np.where(features.single[columns], SINGLE, 1)
    is_whole = (here == np.rint(here)).all(axis=0) & (origin == np.rint(origin))
    is_small = sizes.max(axis=0) < LARGEST_WHOLE / units
    is_exact = (is_whole & is_small) | (features.exact is not None)
    return table, EPSILON * np.where(is_exact, np.abs(table), sizes * units)


class Dependence:
    """A split of some entries into independent ones and possibly dependent ones.

    The pivoting favours the ``preferred`` entries, so that they tend to be the independent ones.

    Attributes
    ----------
    pairs : ndarray of int
        The sample on which the split was made, as increasing flat indices into the masses.
    kept : ndarray of int
        The indices of entries that are independent by a wide margin over rounding.
    others : ndarray of int
        The indices of the remaining entries, which may be combinations of ``kept``.
    """

    def __init__(self, entries: Entries, masses: Floats, classes: Indices, preferred: Mask) -> None:
        self.entries = entries
        self._preference = np.where(preferred, 1.0, 0.01)
        self.pairs = _sample(masses, classes, 4 * len(entries.rows) + 64, entries.references)
        self._split()
        for _ in range(MAX_ROUNDS if len(self.others) else 0):
            extra = self._counterexamples(masses, classes)
            if not len(extra):
                break
            self.pairs = np.union1d(self.pairs, extra)
            self._split()

    def combinations(self, place: int) -> Iterator[Exact]:
        """Yield guesses at ``others[place]`` as a combination of ``kept``, the exact ones first."""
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
        """Split the entries by pivoted QR, and estimate the combinations and their errors."""
        from scipy.linalg import qr, solve_triangular

        table, noise = self.entries.differences(self.pairs)
        # Scale the rows and the columns so that the rounding is about 1 everywhere.
        sizes = (noise / (noise.max(axis=0) + 1e-300)).max(axis=1, keepdims=True)
        table, noise = (part / np.where(sizes > 0, sizes, 1.0) for part in (table, noise))
        floor = EPSILON**2 * self.entries.problem.features.ranges[self.entries.columns] + 1e-150
        self._scales = np.where(noise.any(axis=0), noise.max(axis=0), floor)
        self._table, noise_norm = table / self._scales, len(table) ** 0.5
        triangle, order = qr(self._table * self._preference, mode="r", pivoting=True)
        triangle = triangle[: len(order)] / self._preference[order]
        rank = _leading(np.abs(triangle.diagonal()) > noise_norm)
        inverse = solve_triangular(triangle[:rank, :rank], np.eye(rank)) if rank else np.eye(0)
        # Each column of the inverse is a combination's coefficients divided by its remainder.
        rank = _leading(NOISE * noise_norm * np.abs(inverse).sum(axis=0) < 1)
        inverse = inverse[:rank, :rank]
        self.kept, self.others = order[:rank], order[rank:]
        self._coef = inverse @ triangle[:rank, rank:]
        remainders = 4 * noise_norm * (1 + np.abs(self._coef).sum(axis=0))
        self._errors = np.outer(np.linalg.norm(inverse, axis=1), remainders)

    def _counterexamples(self, masses: Floats, classes: Indices) -> Indices:
        """Find the pair that most contradicts each combination, unless it is in the sample."""
        problem, rows, columns, references = self.entries
        used, slots = np.unique(columns, return_inverse=True)
        combinations, errors = np.zeros((2, len(columns), len(self.others)))
        combinations[self.kept], errors[self.kept] = -self._coef, self._errors
        combinations[self.others] = np.eye(len(self.others))
        worst, found = np.zeros(len(self.others)), np.full(len(self.others), -1)
        for index in classes:
            # Turn each combination of entries into a combination of this class's features.
            shares = row_shares(problem, np.array([index]), rows) / self._scales
            gather = (slots[:, None] == np.arange(len(used))).T * shares
            coef, sizes, error = gather @ combinations, gather @ abs(combinations), gather @ errors
            points = masses[index].nonzero()[0]
            if problem.features.is_sparse:
                points = _suspects(problem, used, coef, masses[index], references[index])
            for block in blocks(len(points), len(used), 1 << 20):
                table, noise = _differences(problem, used, points[block], references[[index]])
                remainders = abs(table @ coef) - NOISE * noise @ sizes - abs(table) @ error
                remainders *= np.sqrt(masses[index, points[block], None])
                pairs = index * problem.n_points + points[block][remainders.argmax(axis=0)]
                found = np.where(remainders.max(axis=0) > worst, pairs, found)
                worst = np.maximum(worst, remainders.max(axis=0))
        return np.setdiff1d(found[found >= 0], self.pairs)

    def _exactly(self, chosen: Indices, other: int) -> list[Fraction] | None:
        """Express ``other`` exactly in the ``chosen`` entries on the sample, or return None."""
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
        table *= row_shares(problem, classes, rows[places]) > 0
        found = solve_exactly(table[:, :-1], table[:, -1:])
        if found is None or len(found[0]) < len(chosen):
            return None
        return list(map(fraction, found[1][:, 0]))

    def _by_least_squares(self, chosen: Indices, other: int) -> list[float]:
        """Express entry ``other`` in the ``chosen`` entries by least squares on the sample."""
        sizes = np.linalg.norm(self._table[:, chosen], axis=0)
        design, coef = self._table[:, chosen] / sizes, np.zeros(len(chosen))
        for _ in range(2):  # the second pass is iterative refinement
            coef += np.linalg.lstsq(design, self._table[:, other] - design @ coef, 1e-30)[0]
        return list(coef / sizes * self._scales[other] / self._scales[chosen])


def _suspects(
    problem: Problem, used: Indices, coef: Floats, masses: Floats, reference: int
) -> Indices:
    """Find where each combination seems least constant, without making a sparse table dense."""
    features, combinations = problem.features, np.zeros((coef.shape[1], problem.n_features))
    combinations[:, used] = coef.T
    levels, found = features.scores(combinations, slice(reference, reference + 1)), [[reference]]
    for block in blocks(problem.n_points, len(combinations), 1 << 20):
        remainders = abs(features.scores(combinations, block) - levels) * np.sqrt(masses[block])
        found.append(block.start + remainders.argmax(axis=1))
    points = np.unique(np.concatenate(found))
    return points[masses[points] > 0]  # type: ignore[no-any-return]


def _leading(holds: Mask) -> int:
    """Count the true values before the first false one."""
    return int(np.append(holds, False).argmin())


def _sample(masses: Floats, classes: Indices, size: int, references: Indices) -> Indices:
    """Draw about ``size`` pairs in proportion to their mass, taking all of a small support."""
    each, pairs = size // len(classes) + 2, []
    quantiles = np.random.default_rng(0).random(each)
    for index in classes:
        points = masses[index].nonzero()[0]
        if len(points) > each:
            totals = masses[index, points].cumsum()
            drawn = points[totals.searchsorted(quantiles * totals[-1])]
            points = np.union1d(drawn, references[index])
        pairs.append(index * masses.shape[1] + points)
    return np.concatenate(pairs)
