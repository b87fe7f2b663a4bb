"""For a wide problem, the entries of w that are worth solving for."""

import numpy as np

from hme_cvx.arrays import Floats, Indices, Mask
from hme_cvx.problem.checks import check_size
from hme_cvx.solvers.newton.layout import Layout
from hme_cvx.solvers.newton.scaled import Scaled

NARROW = 128  # up to this many features, choosing among them costs more than it saves
MAX_COVARIANCE_ENTRIES = 200_000_000


def whole(scaled: Scaled, shared: Mask | None = None) -> Layout:
    """Every class's every feature, with the ``shared`` group entries or all of them."""
    _check(scaled, scaled.means.shape[1])
    return Layout(scaled, None, ~scaled.fixed[scaled.n_classes :] if shared is None else shared)


def violations(scaled: Scaled, moments: Floats) -> Floats:
    """|r| − B for every entry; minus infinity for one that is fixed."""
    return np.where(scaled.fixed, -np.inf, np.abs(scaled.residuals(moments)) - scaled.widths)


def choose(scaled: Scaled, multipliers: Floats, excess: Floats) -> Layout:
    """The entries in use, and in each row those whose constraints are most violated."""
    n_classes, n_features = scaled.means.shape
    kept = (multipliers != 0) | ((scaled.widths == 0) & ~scaled.fixed)
    # Neighbouring hinges say nearly the same, so the peak of each run of violations goes first.
    padded = np.pad(excess, ((0, 0), (1, 1)), constant_values=-np.inf)
    peaks = (excess > 0) & (excess >= padded[:, :-2]) & (excess > padded[:, 2:])
    # Low ranks go first: kept, then peaks, then the rest. An arctangent spans less than one tier.
    rank = -(np.arctan(excess) + 4 * (peaks + 2 * kept))

    shared = kept[n_classes:].copy()
    violated = ((excess > 0) & ~kept).sum(axis=1)
    sizes = _with_room(shared.sum(axis=1), violated[n_classes:])
    for row, ranks, size in zip(shared, rank[n_classes:], sizes, strict=True):
        row[ranks.argsort()[:size]] = True
    shared &= ~scaled.fixed[n_classes:]
    covered = scaled.problem.shares.T @ shared > 0
    own = (kept[:n_classes] & ~covered).sum(axis=1)
    n_slots = int((covered.sum(axis=1) + _with_room(own, violated[:n_classes])).max())
    if n_slots >= n_features:
        return whole(scaled, shared)
    _check(scaled, n_slots)
    # Before them all, and in the features' order, go those that a class's groups use.
    rank = np.where(covered, np.arange(n_features) - n_features - 100.0, rank[:n_classes])
    columns = np.argpartition(rank, n_slots, axis=1)[:, :n_slots]
    order = np.take_along_axis(rank, columns, axis=1).argsort(axis=1)
    return Layout(scaled, np.take_along_axis(columns, order, axis=1), shared)


def _with_room(in_use: Indices, violated: Indices) -> Indices:
    return in_use + np.minimum(in_use // 2 + 20, 2 * violated + 8)


def _check(scaled: Scaled, n_slots: int) -> None:
    check_size(
        "classes × (features in use)²",
        scaled.n_classes * n_slots**2,
        MAX_COVARIANCE_ENTRIES,
        "Use fewer features, or positive box widths, which leave most features out.",
    )
