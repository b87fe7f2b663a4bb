"""Corrections: proof that densities near the witness's meet the held entries exactly.

Masses that are doubles can rarely meet an equality, so the check proves that a small change of them
does. The change is confined to a set S of (class, point) pairs, and is built from these parts:

- g_i is the function of entry i. At a pair it is the entry's feature at that point, times the
  class's share of the entry's row. It is centred within each class, over S.
- r_i is the entry's residual, less the value at which it is to be held.
- v = p / c is each pair's probability over its class's importance.
- M = Σ_S v g gᵀ is the entries' weighted covariance.

The change Δp = −v g·M⁻¹r keeps each class's total, because g is centred, and it removes r. The
check encloses Δp in balls, and accepts it if abs(Δp) < p.
"""

from typing import Any, NamedTuple

import numpy as np

from hme_cvx.arrays import ALL, Floats, Indices, Mask
from hme_cvx.certificate.ball import GROW, TINY, Ball, exact, stacked
from hme_cvx.certificate.constraints import Constraints
from hme_cvx.certificate.relations import relaxation
from hme_cvx.certificate.sums import Sums
from hme_cvx.certificate.witness import Correction, Match, require


class Corrected(NamedTuple):
    """What is known about the densities after their corrections.

    Attributes
    ----------
    residuals : Ball of shape (n_classes, n_features)
        Each class's residual.
    divergences : Ball of shape (n_classes,)
        Only the upper end is meaningful. It bounds each class's Σ p ln(p / q0).
    held : ndarray of bool, shape (n_rows, n_features)
        The entries that are met by an exact argument, up to their ``relaxations``.
    at_edge : ndarray of bool, shape (n_rows, n_features)
        The held entries that are at the edge of their widths rather than at 0.
    relaxations : ndarray of shape (n_rows, n_features)
        How far a held entry's absolute residual can exceed the size at which it is held.
    """

    residuals: Ball
    divergences: Ball
    held: Mask
    at_edge: Mask
    relaxations: Floats


class _Change:
    """An enclosure of ``ratios`` = Δp / p on some ``pairs``, as ``patterns @ transform @ amounts``.

    The factors are kept apart so that sums over the points can be taken before the uncertain
    ``amounts`` enter. Terms that cancel then also cancel in the error bound.
    """

    def __init__(self, pairs: Indices, patterns: Ball, transform: Ball, amounts: Ball) -> None:
        self.patterns, self.transform, self.amounts = patterns, transform, amounts
        self.pairs, self.ratios = pairs, patterns @ (transform @ amounts)


def corrected(
    constraints: Constraints,
    masses: Floats | None,
    sums: Sums,
    own: Ball,
    corrections: tuple[Correction | Match, ...],
) -> Corrected:
    """Check the corrections, and enclose their effects on the residuals and the relative entropies.

    ``sums`` and ``own`` are the sums and the classes' residuals for ``masses`` before correction.

    Raises
    ------
    InvalidWitnessError
        If a correction is invalid, or if two of them involve the same class.
    """
    problem, shape = constraints.problem, constraints.problem.widths.shape
    held, at_edge = np.zeros(shape, dtype=bool), np.zeros(shape, dtype=bool)
    result = Corrected(own.copy(), sums.divergences.copy(), held, at_edge, np.zeros(shape))
    if problem.records is not None and not problem.widths.all():
        for column in np.flatnonzero((problem.widths == 0).any(0) & (problem.features.ranges == 0)):
            values = problem.features.as_given(np.array([column]))
            held[:, column] = (values == values[0, 0]).all()  # a constant feature has r = 0
    if not corrections:
        return result
    require(masses is not None, "a correction needs masses")
    assert masses is not None
    residuals, support = constraints.residuals(own), masses > 0
    is_taken = np.zeros(problem.n_classes, dtype=bool)
    for one in corrections:
        rows = np.array([one.row]) if isinstance(one, Match) else one.rows
        require(rows.min() >= 0 and problem.row_counts[rows].all(), "a row has no records")
        group_rows = rows[rows >= problem.n_classes] - problem.n_classes
        involved: Any = constraints.members[group_rows].any(axis=0)
        involved[rows[rows < problem.n_classes]] = True
        require(not (is_taken & involved).any(), "two corrections share a class")
        is_taken |= involved
        change: _Change | None
        if isinstance(one, Match):
            change = _matching_change(constraints, masses[one.row], sums.totals[one.row], one)
            held[one.row, one.columns] = True
        else:
            change = _linear_change(constraints, masses, sums.totals, residuals, one)
            require(involved[one.pairs // problem.n_points].all(), "a pair is in another class")
            _hold(constraints, result, support, sums.abs_moments, one)
        if change is not None:
            _apply(constraints, result, masses, sums.totals, change)
    # A group's residual is an average of its members', so it is held if theirs are held at 0.
    classes, groups = slice(problem.n_classes), slice(problem.n_classes, None)
    members = constraints.members
    follows = ~(members @ ~(held & ~at_edge)[classes]) & ~held[groups]
    averages = constraints.shares.high * members @ result.relaxations[classes] * GROW
    averages += TINY * (members @ (result.relaxations[classes] > 0))
    follows &= (averages == 0) | (problem.widths[groups] == 0)
    held[groups] |= follows
    result.relaxations[groups][follows] = averages[follows]
    return result


def _shares(constraints: Constraints, rows: Indices, classes: Indices) -> Ball:
    """Enclose each class's share of each row, in shape (len(classes), len(rows))."""
    n_classes = constraints.problem.n_classes
    shares, is_group = exact((classes[:, None] == rows).astype(float)), rows >= n_classes
    shares[:, is_group] = constraints.shares[np.ix_(rows[is_group] - n_classes, classes)].T
    return shares


def _linear_change(
    constraints: Constraints, masses: Floats, totals: Ball, residuals: Ball, one: Correction
) -> _Change | None:
    """Enclose the Δp that moves the independent entries, if there are any, to their targets."""
    problem, rank = constraints.problem, len(one.basis)
    is_aligned = one.rows.shape == one.columns.shape == one.sides.shape == (len(one.rows),)
    require(is_aligned and rank <= len(one.rows), "the entries are misshapen")
    require(np.isin(one.sides, (-1, 0, 1)).all(), "a side is not −1, 0 or 1")
    require(problem.records is None or not one.sides.any(), "records are never at an edge")
    if not rank:
        return None
    require(one.basis.shape == (rank, rank) and one.basis.dtype == float, "the basis is misshapen")
    require(np.diff(one.pairs, prepend=-1).min() > 0, "the pairs are not in increasing order")
    rows, columns, sides = one.rows[:rank], one.columns[:rank], one.sides[:rank]
    classes, points = np.divmod(one.pairs, problem.n_points)
    counts = np.unique(classes, return_counts=True)[1]
    values = Ball.rounded(problem.features.columns(columns, points))
    values = values * _shares(constraints, rows, classes).T
    v = exact(masses[classes, points]) / totals[classes] / constraints.importance[classes]
    centres = (values * v).sums(counts) / v.sums(counts)
    values = exact(one.basis) @ (values - centres[:, np.arange(len(counts)).repeat(counts)])
    # In this basis ‖M − I‖∞ ≤ defect < 1/2, so M⁻¹r is within 2 × defect × ‖r‖∞ of r.
    defect = ((values * v) @ values.T - np.eye(rank)).magnitude.sum(axis=1).max() * GROW
    require(defect < 0.5, "the constraints are too nearly dependent")
    targets = Ball.rounded(sides * np.where(sides, constraints.hard_widths[rows, columns], 0.0))
    offsets = residuals[rows, columns] - targets
    error = 2 * GROW * defect * (exact(one.basis) @ offsets).magnitude.max() + TINY
    change = _Change(
        one.pairs,
        -values.T / constraints.importance[classes, None],
        exact(np.hstack([one.basis, np.eye(rank)])),
        stacked(offsets, Ball(np.zeros(rank), np.full(rank, error))),
    )
    require((change.ratios.magnitude < 1).all(), "the correction would empty a point")
    return change


def _hold(
    constraints: Constraints, result: Corrected, support: Mask, abs_moments: Floats, one: Correction
) -> None:
    """Check the relations of a correction's dependent entries, and mark all its entries as held."""
    rank, entries = len(one.basis), (one.rows, one.columns, one.sides)
    require(one.relations.shape == (len(one.rows) - rank, rank), "the relations are misshapen")
    result.held[one.rows, one.columns] = True
    result.at_edge[one.rows[one.sides != 0], one.columns[one.sides != 0]] = True
    for at, coef in enumerate(one.relations, rank):
        rows, columns, sides = (np.append(part[:rank], part[at]) for part in entries)
        found = relaxation(constraints.problem, (rows, columns, sides), coef, support, abs_moments)
        result.relaxations[rows[-1], columns[-1]] += found


def _matching_change(constraints: Constraints, masses: Floats, total: Ball, one: Match) -> _Change:
    """Enclose the Δp that gives each cell its share of the records.

    A cell is a set of points that have mass and agree exactly on the matched features.
    """
    problem = constraints.problem
    require(problem.records is not None and one.row < problem.n_classes, "there are no records")
    assert problem.records is not None
    records, points = problem.records[one.row], masses.nonzero()[0]
    cell_of: dict[tuple[object, ...], int] = {}
    values = problem.features.as_given(one.columns, np.concatenate([points, records])).T.tolist()
    cells = np.array([cell_of.setdefault(tuple(point), len(cell_of)) for point in values])
    cells, recorded = cells[: len(points)], cells[len(points) :]
    require(set(recorded) == set(cells), "the records are unlike the points that have mass")
    order = cells.argsort(kind="stable")
    present = exact(masses[points[order]]).sums(np.bincount(cells)) / total
    wanted = Ball.rounded(np.bincount(recorded, minlength=len(cell_of)) / len(records))
    ratios, pairs = (wanted / present - 1.0)[cells, None], one.row * problem.n_points + points
    return _Change(pairs, ratios, exact(np.ones((1, 1))), exact(np.ones(1)))


def _apply(
    constraints: Constraints, result: Corrected, masses: Floats, totals: Ball, change: _Change
) -> None:
    """Add to ``result`` the effects of Δp, which sums to 0 within each class."""
    problem, ratios = constraints.problem, change.ratios
    classes, points = np.divmod(change.pairs, problem.n_points)
    pair_masses = exact(masses[classes, points])
    logs = constraints.log_ratios(pair_masses, classes, points)
    values = stacked(Ball.rounded(problem.features.columns(ALL, points)), logs[None])
    densities = pair_masses / totals[classes]
    patterns = change.patterns * densities[:, None]
    changed, counts = np.unique(classes, return_counts=True)
    # KL(p + Δp ‖ q0) = KL(p ‖ q0) + Σ Δp ln(p / q0) + KL(p + Δp ‖ p), and the last is at most χ².
    chi_squares = (ratios * ratios * densities).sums(counts)
    for at, (index, end, count) in enumerate(zip(changed, counts.cumsum(), counts, strict=True)):
        own = slice(end - count, end)
        effects = values[:, own] @ patterns[own] @ change.transform @ change.amounts
        result.residuals[index] = result.residuals[index] + effects[:-1]
        result.divergences[index] = result.divergences[index] + effects[-1] + chi_squares[at]
