"""The working set: the entries of w that are solved for, when there are many features.

With box constraints, most multipliers are usually 0 at the optimum. So the solver works on the
entries that are nonzero and those whose constraints are most violated, and holds the rest at 0.
``loop`` chooses the set again until no constraint outside it is violated.
"""

import numpy as np

from hme_cvx.arrays import Floats, Indices, Mask
from hme_cvx.problem.checks import check_size
from hme_cvx.solvers.newton import tuning
from hme_cvx.solvers.newton.layout import Layout
from hme_cvx.solvers.newton.scaled import Scaled

NARROW = 128  # up to this many features, the whole system is cheap enough to need no working set
MAX_COVARIANCE_ENTRIES = 200_000_000  # the classes' covariances then take 1.6 GB


def whole(scaled: Scaled, shared: Mask | None = None) -> Layout:
    """Give every class every feature, with the group entries ``shared`` or all the free ones."""
    check_slots(*scaled.means.shape)
    return Layout(scaled, None, ~scaled.fixed[scaled.n_classes :] if shared is None else shared)


def violations(scaled: Scaled, moments: Floats) -> Floats:
    """Compute |r| − β for every entry, with minus infinity for one that is fixed at 0."""
    return np.where(scaled.fixed, -np.inf, np.abs(scaled.residuals(moments)) - scaled.widths)


def choose(scaled: Scaled, multipliers: Floats, excess: Floats) -> Layout:
    """Choose a working set, given the table of multipliers and each entry's violation ``excess``.

    Each row keeps its nonzero entries, and those whose penalty has no kink. It then adds the most
    violated of the others. A class also gets every feature that one of its groups uses.
    """
    n_classes, n_features = scaled.means.shape
    kept = (multipliers != 0) | ((scaled.widths == 0) & ~scaled.fixed)
    rank = ranks(excess, kept)
    shared = kept[n_classes:].copy()
    violated = ((excess > 0) & ~kept).sum(axis=1)
    sizes = _enlarged(shared.sum(axis=1), violated[n_classes:])
    for row, own_ranks, size in zip(shared, rank[n_classes:], sizes, strict=True):
        row[own_ranks.argsort()[:size]] = True
    shared &= ~scaled.fixed[n_classes:]
    if scaled.is_crowded:
        shared = _fewer(shared, kept[n_classes:], excess[n_classes:], scaled.widths[n_classes:])
    covered = scaled.problem.shares.T @ shared > 0
    own = (kept[:n_classes] & ~covered).sum(axis=1)
    n_slots = int((covered.sum(axis=1) + _enlarged(own, violated[:n_classes])).max())
    if n_slots >= n_features:
        return whole(scaled, shared)
    check_slots(n_classes, n_slots)
    # Layout needs the features that a class's groups use to come first, and in order.
    rank = np.where(covered, np.arange(n_features) - n_features - 100.0, rank[:n_classes])
    columns = np.argpartition(rank, n_slots, axis=1)[:, :n_slots]
    order = np.take_along_axis(rank, columns, axis=1).argsort(axis=1)
    return Layout(scaled, np.take_along_axis(columns, order, axis=1), shared)


def _fewer(shared: Mask, kept: Mask, excess: Floats, widths: Floats) -> Mask:
    """Keep only the most violated of the groups' new entries, and some for every feature.

    Groups that overlap are violated together, and a few of them can mend the rest.
    """
    ratios = np.where(shared & ~kept, excess / (widths + 1e-300), -np.inf)
    n_new = (tuning.NEW_GROUP_ENTRIES + int(kept.sum()) // 2) // shared.shape[1] + 1
    least = np.sort(ratios, axis=0)[-min(n_new, len(ratios))]
    return np.asarray(kept | (ratios >= np.maximum(least, -tuning.NEARLY_VIOLATED)))


def ranks(excess: Floats, kept: Mask) -> Floats:
    """Rank each row's entries, lowest first: the ``kept`` ones, the peaks, and then the rest.

    Neighbouring features, such as hinges at adjacent knots, tend to be nearly collinear. So a
    *peak*, which is more violated than its two neighbours, comes before any entry that is not one.
    """
    peaks = excess > 0
    peaks[:, 1:] &= excess[:, 1:] >= excess[:, :-1]
    peaks[:, :-1] &= excess[:, :-1] > excess[:, 1:]
    # The arctangent varies by less than 4, so it only orders the entries within each kind.
    return -(np.arctan(excess) + 4 * (peaks + 2 * kept))  # type: ignore[no-any-return]


def _enlarged(in_use: Indices, violated: Indices) -> Indices:
    """Choose each row's new number of entries, from how many are in use and how many violated.

    A row grows by at most half its size plus a constant. It also grows by at most twice its number
    of violated constraints plus a constant, so it stays small once few are violated.
    """
    most = in_use // 2 + tuning.NEW_ENTRIES
    return in_use + np.minimum(most, 2 * violated + tuning.SPARE_ENTRIES)


def check_slots(n_classes: int, n_slots: int) -> None:
    """Refuse a layout whose covariances would need too much memory."""
    size = n_classes * n_slots**2
    advice = "Use fewer features, or positive box widths, which leave most features out."
    check_size("classes × (features in use)²", size, MAX_COVARIANCE_ENTRIES, advice)
