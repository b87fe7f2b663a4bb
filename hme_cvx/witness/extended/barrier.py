"""Newton's method on Q′ in extended precision, along the central path of a logarithmic barrier.

The function minimised is −Q′ with two changes, both of which vanish with the barrier parameter μ.
Each norm in the penalty is smoothed by the barrier. A ridge μ² ‖w‖² / 2 keeps the minimum unique
and finite, even for a limit or for dependent features. Here w = c · (v, η), for features that are
measured from each class's means and scaled into [−1, 1].
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from flint import arb, arb_mat, ctx

from hme_cvx.arrays import Exact, Mask
from hme_cvx.witness.constraints import is_ellipsoidal
from hme_cvx.witness.extended.rational import Rational, array

MAX_STEPS = 400  # for one value of μ
BISECTIONS = 24
FEWEST_ENTERING = 8  # at least this many of a row's violated constraints may enter at once

# Numbers are FLINT's balls, of which only the midpoints matter. A power of a ball that contains 0
# is NaN, so anything that may be 0 is squared by np.square, which multiplies.
reals: Callable[[Any], Exact] = np.vectorize(arb, otypes=[object])
_midpoints: Callable[[Exact], Exact] = np.vectorize(arb.mid, otypes=[object])


class UnboundedError(ArithmeticError):
    """Q′ seems to grow without bound along the direction in ``args[0]``."""


def _matrix(table: Exact) -> Any:
    return arb_mat(*table.shape, table.ravel().tolist())


def _product(left: Any, vector: Exact) -> Exact:
    return array(left * _matrix(vector[:, None]))[:, 0]


def _gibbs(logs: Exact) -> tuple[Exact, Any]:
    """Return the density proportional to exp(logs), and the logarithm of its normaliser."""
    top = logs.max()
    shifted, mass = logs - top, np.zeros(len(logs), dtype=object)
    significant = shifted > -ctx.prec
    mass[significant] = np.exp(shifted[significant])
    total = mass.sum()
    return mass / total, top + arb(total).log()


class Barrier:
    """The smoothed problem at the working precision, and the current multipliers.

    Attributes
    ----------
    multipliers : ndarray of shape (n_rows, n_features)
        The current w. Newton steps change it only on ``working``.
    working : ndarray of bool, shape (n_rows, n_features)
        The working set, which is the entries that are being solved for.
    unit : ndarray of shape (n_features,)
        The scale by which each feature is divided.
    importance : ndarray of shape (n_rows, 1)
        The importance c of each row.
    steps : int
        The number of Newton steps taken so far.
    """

    def __init__(self, data: Rational, parts: Exact) -> None:
        problem = self.problem = data.problem
        centred = [data.features[row] - a for row, a in zip(data.space, data.means, strict=True)]
        sizes = np.max([np.abs(table).max(axis=0) for table in centred], axis=0)
        self.unit = reals(np.where(sizes > 0, sizes, 1))
        self._tables = [reals(table) / self.unit for table in centred]
        self._matrices = [_matrix(table) for table in self._tables]
        self._log_base = [np.zeros(len(table), dtype=object) for table in centred]
        if problem.base is not None:
            given = problem.base.as_given()[problem.base.row_of]
            ratios = [[q.as_integer_ratio() for q in row[row > 0].tolist()] for row in given]
            self._log_base = [np.log([arb(n) / d for n, d in row]) for row in ratios]
        self._shares, self.importance = reals(data.shares), reals(data.importance)[:, None]
        self._is_gaussian = problem.constraint == "gaussian"
        self._is_ellipsoidal = is_ellipsoidal(problem)
        self._widths = reals(data.widths) / self.unit ** (2 if self._is_gaussian else 1)
        self._smoothed = (problem.widths > 0) & ~data.dropped & (not self._is_gaussian)
        self.multipliers = _midpoints(reals(parts) * self.unit * self.importance)
        self.working = ~data.dropped & ~self._smoothed
        self._admit(self._smoothed & (parts != 0))
        self._has_left = np.zeros(parts.shape, dtype=bool)
        self.steps = 0

    def as_parts(self, multipliers: Exact) -> Exact:
        """Convert scaled multipliers to parts in the user's units."""
        return multipliers / self.unit / self.importance

    def densities(self) -> list[Exact]:
        """Compute each class's Gibbs density on its own sample space."""
        return [_gibbs(logs)[0] for logs in self.logs(self.multipliers)]

    def scores(self, multipliers: Exact) -> list[Exact]:
        """Compute the scores λ·(f − a) for each class."""
        coef = array(_matrix(self._shares.T) * _matrix(multipliers))
        coef = coef / self.importance[: len(coef)]
        return [_product(*pair) for pair in zip(self._matrices, coef, strict=True)]

    def logs(self, multipliers: Exact) -> list[Exact]:
        """Compute the logarithm of each class's unnormalised density."""
        return [s + base for s, base in zip(self.scores(multipliers), self._log_base, strict=True)]

    def centre(self, mu: Any, tol: Any) -> None:
        """Minimise for this μ, until the squared Newton decrement is below ``tol``.

        Raises
        ------
        UnboundedError
            If the problem appears to be infeasible.
        ArithmeticError
            If Newton's method or its line search does not converge.
        """
        for _ in range(MAX_STEPS):
            logs = self.logs(self.multipliers)
            densities, log_norms = zip(*map(_gibbs, logs), strict=True)
            self._refuse_if_unbounded(log_norms)
            pairs = zip(densities, self._matrices, strict=True)
            moments = np.array([array(_matrix(p[None]) * table)[0] for p, table in pairs])
            residuals = array(_matrix(self._shares) * _matrix(moments))
            gradient = residuals + self._penalty_gradient(self.multipliers, mu)
            self._hessian = self._curvature(densities, moments, mu)
            step = self._solve(-gradient)
            decrement = -(gradient * step).sum()
            if not decrement < tol:
                length = self._line_search(logs, step, decrement, mu)
                self.multipliers = _midpoints(self.multipliers + length * step)
                self.steps += 1
            elif not self._admit_violated(residuals):
                return
        raise ArithmeticError("Newton's method did not settle")

    def predict(self, mu: Any, factor: Any) -> None:
        """Extrapolate w to the barrier parameter ``factor · mu``, just after centring for ``mu``.

        An entry that appears to be slack leaves the working set, but only once, which prevents
        cycling. The prediction is discarded unless it lowers the objective.
        """
        tangent = self._solve(self._mu_derivative(mu))
        squares = self._block_sums(np.square(self.multipliers))
        # A slack constraint's multiplier is in proportion to μ, and a binding one's is constant.
        powers = self._block_sums(self.multipliers * tangent) / np.where(squares > 0, squares, 1)
        powers = np.where(self._smoothed & (powers > 0.05), powers, 0).astype(float).clip(0, 1)
        leaving = (powers > 0.95) & ~self._has_left
        guess = np.where(leaving, arb(0), self.multipliers * factor ** reals(powers))
        if self._value(guess, mu * factor) < self._value(self.multipliers, mu * factor):
            self.multipliers = _midpoints(guess)
            self.working &= ~leaving
            self._has_left |= leaving

    def tangent(self, mu: Any) -> Exact:
        """Compute −dw / d ln μ, just after centring. For a limit, this is its direction."""
        return self._solve(2 * mu**2 * self.multipliers - self._mu_derivative(mu))

    def _solve(self, right: Exact) -> Exact:
        """Solve Newton's equations on the working set, with the most recent Hessian."""
        result = np.full(right.shape, arb(0), dtype=object)
        if self.working.any():
            column = _matrix(right[self.working][:, None])
            result[self.working] = array(self._hessian.solve(column, algorithm="approx"))[:, 0]
        return result

    def _block_sums(self, table: Exact) -> Exact:
        """Sum the entries that share a norm: one entry for a box, and a row for an ellipsoid."""
        if not self._is_ellipsoidal:
            return table
        return np.broadcast_to((table * self._smoothed).sum(axis=1, keepdims=True), table.shape)

    def _roots(self, multipliers: Exact, mu: Any) -> Exact:
        """Compute √(μ² + ‖β∘w‖²). The smoothed norm is this root less μ ln(μ + root)."""
        return np.sqrt(self._block_sums(np.square(self._widths * multipliers)) + mu**2)  # type: ignore[no-any-return]

    def _quadratic(self, mu: Any) -> Exact:
        """Return the curvature of the Gaussian terms and the ridge."""
        return self._widths / self.importance * self._is_gaussian + mu**2  # type: ignore[no-any-return]

    def _penalty_gradient(self, multipliers: Exact, mu: Any) -> Exact:
        smoothed = self._widths**2 / (mu + self._roots(multipliers, mu)) * self._smoothed
        return (self._quadratic(mu) + smoothed) * multipliers  # type: ignore[no-any-return]

    def _mu_derivative(self, mu: Any) -> Exact:
        """Compute minus the derivative of the smoothed norms' gradient with respect to ln μ."""
        roots = self._roots(self.multipliers, mu)
        return self._widths**2 * self.multipliers * mu / (roots * (mu + roots)) * self._smoothed  # type: ignore[no-any-return]

    def _value(self, multipliers: Exact, mu: Any) -> Any:
        """Evaluate the smoothed objective."""
        log_norms = [_gibbs(logs)[1] for logs in self.logs(multipliers)]
        roots = self._roots(multipliers, mu)
        sharing = np.maximum(self._block_sums(self._smoothed.astype(int)), 1).astype(object)
        norms = (roots - mu * np.log(mu + roots)) / sharing * self._smoothed
        penalty = (norms + self._quadratic(mu) * np.square(multipliers) / 2).sum()
        return self.importance[: len(log_norms), 0] @ log_norms + penalty

    def _curvature(self, densities: tuple[Exact, ...], moments: Exact, mu: Any) -> Any:
        """Compute the Hessian of the smoothed objective on the working set."""
        rows, columns = self.working.nonzero()
        hessian = np.full((len(rows), len(rows)), arb(0), dtype=object)
        for index, density in enumerate(densities):
            entries = np.flatnonzero(self._shares[rows, index] > 0)
            used, slots = np.unique(columns[entries], return_inverse=True)
            if len(used):
                points = np.flatnonzero(density > 0)
                centred = self._tables[index][np.ix_(points, used)] - moments[index, used]
                weighted = centred.T * (density[points] / self.importance[index, 0])
                covariance = array(_matrix(weighted).mid() * _matrix(centred).mid())
                shares = self._shares[rows[entries], index]
                block = covariance[np.ix_(slots, slots)] * shares * shares[:, None]
                hessian[np.ix_(entries, entries)] += block
        roots, squares = self._roots(self.multipliers, mu), self._widths**2 * self._smoothed
        diagonal = self._quadratic(mu) + squares / (mu + roots)
        hessian[np.diag_indices(len(rows))] += diagonal[self.working]
        rank_one = (squares * self.multipliers / ((mu + roots) * np.sqrt(roots)))[self.working]
        blocks = rows if self._is_ellipsoidal else np.arange(len(rows))
        first, second = (blocks[:, None] == blocks).nonzero()
        hessian[first, second] -= rank_one[first] * rank_one[second]
        return _matrix(hessian)

    def _line_search(self, logs: list[Exact], step: Exact, decrement: Any, mu: Any) -> Any:
        """Find a step length near the minimum along ``step``, from the directional derivative."""
        changes = self.scores(step)

        def slope(length: Any) -> Any:
            total = (self._penalty_gradient(self.multipliers + length * step, mu) * step).sum()
            for start, change, c in zip(logs, changes, self.importance[:, 0], strict=False):
                total += c * (_gibbs(start + length * change)[0] @ change)
            return total / decrement

        found = slope(length := arb(1))
        # A slightly longer step would undo the quadratic convergence of the other coordinates.
        if abs(found) < 0.1 or found < 0 < slope(4 * length):
            return length
        # Bracket the minimum, whose distance can be wrong by any number of orders of magnitude.
        ratio, is_short = arb(2) if found < 0 else arb(0.5), found < 0
        while (slope(length * ratio) < 0) == is_short:
            length *= ratio
            ratio *= ratio
            if not abs(length.log()) < ctx.prec:
                raise ArithmeticError("the line search found no minimum")
        short, long = (length, length * ratio) if is_short else (length * ratio, length)
        for _ in range(BISECTIONS):
            middle = (short * long).sqrt().mid()
            if not (found := slope(middle)) < 0:
                long = middle
            elif (short := middle) * 2 > long and found > -0.2:
                break
        return short

    def _admit(self, entries: Mask) -> None:
        """Add entries to the working set. An ellipsoid's entries enter as a whole row."""
        if self._is_ellipsoidal:
            entries = entries.any(axis=1, keepdims=True) & self._smoothed
        self.working |= entries

    def _admit_violated(self, residuals: Exact) -> bool:
        """Add each row's most violated entries to the working set, and tell whether any exist."""
        outside = self._smoothed & ~self.working
        ratios = residuals / np.where(outside, self._widths, 1) * outside
        usage = self._block_sums(np.square(ratios))
        violated = outside & (usage > 1)
        ranks = np.argsort(np.argsort(-usage.astype(float), axis=1), axis=1)
        quota = np.maximum(self.working.sum(axis=1, keepdims=True) // 2, FEWEST_ENTERING)
        self._admit(violated & (ranks < quota))
        return bool(violated.any())

    def _refuse_if_unbounded(self, log_norms: tuple[Any, ...]) -> None:
        """Raise ``UnboundedError`` if Q′ has a positive asymptotic slope along w.

        A feasible problem has V* ≤ Σ c max(−ln q0), so the slope is tested only once the likelihood
        has passed that value.
        """
        importance = self.importance[: len(log_norms), 0]
        floors = [base.min() for base in self._log_base]
        if self.problem.records is not None or not importance @ log_norms < importance @ floors:
            return
        direction = self.multipliers * ((self.problem.widths == 0) | self._smoothed)
        costs = np.abs(self._widths * direction)
        if self._is_ellipsoidal:
            costs = np.array([arb(row @ row).nonnegative_part().sqrt() for row in costs])
        if importance @ [scores.max() for scores in self.scores(direction)] + costs.sum() < 0:
            raise UnboundedError(direction)
