"""The suite's small optima to 25 decimals, by mpmath alone, to confirm our own proofs.

Nothing here calls our solvers or our certificate. Newton's method follows a smoothed Q′ as the
smoothing vanishes. Then the exact Q′ at its coefficients, and P′ at their densities, must agree to
1e-27 while the densities meet every constraint to 1e-28 of each feature's range.
"""

from decimal import Decimal
from itertools import product
from typing import NamedTuple

import numpy as np
from mpmath import mp, mpf

DECIMALS = 25
WORKING_DIGITS = 200
N_SMOOTHINGS = 36  # it falls tenfold this many times; an ill-conditioned problem needs twice that
MOST_COEFFICIENTS, MOST_PROBABILITIES = 30, 200

exact = np.vectorize(lambda number: mpf(float(number)), otypes=[object])


class Proof(NamedTuple):
    """``status`` is as a verdict's. For an infeasible problem the bounds are infinite."""

    status: str
    lower: mpf
    upper: mpf

    @property
    def digits(self) -> str:
        if mp.isinf(self.lower):
            return "Infinity"
        with mp.workdps(WORKING_DIGITS):
            return f"{Decimal(f'{int(mp.nint(self.lower * 10**DECIMALS))}e-{DECIMALS}'):f}"


def is_small(problem) -> bool:
    n_probabilities = problem.n_classes * problem.n_points
    return problem.widths.size <= MOST_COEFFICIENTS and n_probabilities <= MOST_PROBABILITIES


class Exact:
    """A problem's doubles as exact numbers, with means and shares worked out afresh."""

    def __init__(self, problem):
        f, counts = exact(np.asarray(problem.features)), exact(problem.counts)
        means = exact(problem.means)
        for y, rows in enumerate(problem.records or ()):
            means[y] = f[rows].sum(axis=0) / len(rows) if len(rows) else f[0]
        unit = np.array([span or mpf(1) for span in f.max(axis=0) - f.min(axis=0)])
        self.centred = [(f - row) / unit for row in means]
        self.family = problem.constraint
        self.widths = exact(problem.widths) / unit ** (2 if self.family == "gaussian" else 1)
        self.c = exact(problem.importance) / exact(problem.importance).sum()
        members = np.vstack([np.eye(len(means)), problem.hierarchy.membership]).astype(int)
        self.A = np.array([row * counts / (row @ counts or 1) for row in members])
        self.c_rows = members @ self.c
        shape = problem.n_classes, problem.n_points
        self.q0 = exact(np.ones(shape) if problem.base is None else np.asarray(problem.base))
        self.entries = [tuple(at) for at in np.argwhere(np.isfinite(problem.widths)).tolist()]
        # The entries that share a norm: one each for a box, a whole row for a ball.
        blocks = {}
        for index, (row, column) in enumerate(self.entries):
            if self.widths[row, column]:
                key = row if self.family in ("ball", "ellipsoid") else (row, column)
                blocks.setdefault(key, []).append(index)
        self.blocks = list(blocks.values())
        self.beta = np.array([self.widths[at] for at in self.entries])
        self.row_c = np.array([self.c_rows[row] for row, _ in self.entries])

    def gibbs(self, w):
        """The densities, and minus the log likelihood."""
        table = np.zeros(self.widths.shape, dtype=object)
        for at, value in zip(self.entries, w, strict=True):
            table[at] = value
        densities, loss = [], 0
        for f, q0, c, pull in zip(self.centred, self.q0, self.c, self.A.T @ table, strict=True):
            mass = q0 * np.array([mp.exp(mp.fdot(point, pull) / c) for point in f])
            densities.append(mass / mass.sum())
            loss += c * mp.log(mass.sum())
        return densities, loss

    def residuals(self, densities):
        table = self.A @ np.array([p @ f for p, f in zip(densities, self.centred, strict=True)])
        return np.array([table[at] for at in self.entries])

    def curvature(self, densities):
        result = np.zeros((len(self.entries),) * 2, dtype=object)
        for y, (p, f) in enumerate(zip(densities, self.centred, strict=True)):
            spread = (f - p @ f).T
            covariance = [[mp.fdot(u, v) / self.c[y] for v in spread] for u in spread * p]
            reach = [(i, self.A[k, y], j) for i, (k, j) in enumerate(self.entries) if self.A[k, y]]
            for (i, share, j), (other, other_share, k) in product(reach, reach):
                result[i, other] += share * other_share * covariance[j][k]
        return result

    def smoothed_penalty(self, w, mu):
        """Its value, gradient and Hessian. The ridge keeps a limit's coefficients finite."""
        stiffness = mu + (self.beta / self.row_c if self.family == "gaussian" else 0 * self.beta)
        value, gradient, hessian = stiffness @ w**2 / 2, stiffness * w, np.diag(stiffness)
        for block in self.blocks if self.family != "gaussian" else ():
            # ‖β∘w‖ behind a logarithmic barrier, with the barrier's own variable minimised out.
            squares = self.beta[block] ** 2
            pull = squares * w[block]
            root = mp.sqrt(mu**2 + pull @ w[block])
            value += root - mu * mp.log(mu + root)
            gradient[block] += pull / (mu + root)
            bend = np.diag(squares) - np.outer(pull, pull) / (root * (mu + root))
            hessian[np.ix_(block, block)] += bend / (mu + root)
        return value, gradient, hessian

    def bounds(self, w):
        """Q′ at w, P′ at its densities, the most that those break a constraint, and they."""
        densities, loss = self.gibbs(w)
        r = self.residuals(densities)
        upper = mp.fsum(
            c * p * mp.log(p / q)
            for c, row, base in zip(self.c, densities, self.q0, strict=True)
            for p, q in zip(row, base, strict=True)
            if p
        )
        lower, broken = -loss, [abs(one) for one in r[self.beta == 0]]
        for block in self.blocks:
            beta = self.beta[block]
            if self.family == "gaussian":
                lower -= mp.fsum(beta * w[block] ** 2 / self.row_c[block]) / 2
                upper += mp.fsum(self.row_c[block] * r[block] ** 2 / beta) / 2
            else:
                lower -= mp.norm(beta * w[block])
                broken.append((mp.norm(r[block] / beta) - 1) * max(beta))
        return lower, upper, max(broken, default=0), densities


def _centre(data: Exact, w, mu, enough):
    """Damped Newton steps on the smoothed loss, until a step promises less than ``enough``."""
    for _ in range(200):
        densities, loss = data.gibbs(w)
        penalty, gradient, hessian = data.smoothed_penalty(w, mu)
        gradient += data.residuals(densities)
        hessian += data.curvature(densities)
        step = np.array(list(mp.lu_solve(hessian.tolist(), gradient.tolist())))
        promise, length = gradient @ step, mpf(1)
        if promise < enough:
            return w
        while True:
            trial = w - length * step
            reached = data.gibbs(trial)[1] + data.smoothed_penalty(trial, mu)[0]
            if reached <= loss + penalty - length * promise / 4:
                break
            length /= 2
        w = trial
    raise ArithmeticError("Newton's method did not settle")


def prove(problem, last=N_SMOOTHINGS) -> Proof:
    with mp.workdps(WORKING_DIGITS):
        data = Exact(problem)
        # No densities have more relative entropy than this, so a Q′ above it proves infeasibility.
        ceiling = max(-mp.log(weight) for weight in data.q0.ravel() if weight)
        w = exact(np.zeros(len(data.entries)))
        for power in range(1, last + 1):
            mu = mpf(10) ** -power
            before = w
            w = _centre(data, w, mu, mu**2 if power == last else mu / 100)
            lower, upper, broken, densities = data.bounds(w)
            if lower > ceiling and data.family != "gaussian":
                return Proof("rightly infeasible", mp.inf, mp.inf)
            if 8 < power < last:  # the path is by now nearly straight in mu
                w = _ahead(data, before, w, mu / 10)
        if abs(upper - lower) > 1e-27 or broken > 1e-28:
            raise ArithmeticError(f"gap {mp.nstr(upper - lower)}, violation {mp.nstr(broken)}")
        vanished = (np.array(densities) < 1e-27) & (data.q0 > 0)
        return Proof("limit" if vanished.any() else "optimal", lower, upper)


def _ahead(data: Exact, before, w, mu):
    """Start the next stage with each coefficient that is falling with mu ten times smaller."""
    falling = np.array([abs(now) < abs(then) / 3 for then, now in zip(before, w, strict=True)])
    guess = np.where(falling, w / 10, w)
    return min(w, guess, key=lambda at: data.gibbs(at)[1] + data.smoothed_penalty(at, mu)[0])
