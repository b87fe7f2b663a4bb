"""Find evidence that no densities meet the constraints: a direction along which Q′ is unbounded.

The slope along each direction is bounded by the trusted ``certificate.bounds.slope_lower_bound``.
"""

import numpy as np

from hme_cvx.arrays import Floats, frozen
from hme_cvx.certificate.bounds import slope_lower_bound
from hme_cvx.errors import InfeasibleError
from hme_cvx.problem import Problem
from hme_cvx.problem.answer import Direction
from hme_cvx.witness import constraints
from hme_cvx.witness.face import as_direction, normalised, rounding_slope
from hme_cvx.witness.hull import Hull

MAX_TRIES = 50  # the number of out-of-range means to test


def raise_if_unbounded(problem: Problem, direction: Direction) -> None:
    """Raise ``InfeasibleError`` if Q′ is proved to grow along ``direction``, beyond rounding."""
    parts = np.concatenate(direction)
    slope = slope_lower_bound(problem, parts)
    if slope > rounding_slope(problem, parts * problem.row_importance[:, None]):
        raise infeasible_error(problem, parts, slope)


def proves_infeasible(problem: Problem, direction: Direction) -> bool:
    """Tell whether ``direction`` proves that no densities meet the constraints exactly as given."""
    return slope_lower_bound(problem, normalised(problem, direction)) > 0


def infeasible_error(
    problem: Problem, parts: Floats, slope: float, advice: str = ""
) -> InfeasibleError:
    """Build the error that names the constraints which have a non-zero entry in ``parts``."""
    rows, columns = parts.nonzero()
    names = problem.classes + problem.groups
    pairs = tuple((names[r], problem.feature_names[c]) for r, c in zip(rows, columns, strict=True))
    listed = [
        f"{'class' if row < problem.n_classes else 'group'} {name!r} on {feature!r}"
        for row, (name, feature) in zip(rows[:10], pairs, strict=False)
    ]
    more = f" and {len(pairs) - 10} more" if len(pairs) > 10 else ""
    return InfeasibleError(
        "no densities have these means within these widths. "
        f"The constraints that cannot be met together: {', '.join(listed)}{more}{advice}",
        pairs,
        Direction(*np.split(frozen(parts), [problem.n_classes])),
        slope,
        advice=advice,
    )


def refuse_out_of_range(problem: Problem) -> None:
    """Raise ``InfeasibleError`` if a mean is further outside its feature's range than its width."""
    summary, ranges = problem.features.summary, problem.features.ranges
    has_mass = problem.row_counts[:, None] > 0
    below = constraints.residuals(problem, summary.lowest)
    above = -constraints.residuals(problem, summary.highest)
    beyond = (np.maximum(below, above) > constraints.hard_widths(problem)) & has_mass
    for row, column in np.argwhere(beyond)[:MAX_TRIES]:
        multipliers = np.zeros(beyond.shape)
        multipliers[row, column] = np.sign(above - below)[row, column] / (ranges[column] or 1.0)
        raise_if_unbounded(problem, as_direction(problem, multipliers))


def refuse_outside_hull(hull: Hull, minus_slope: Floats) -> None:
    """Raise ``InfeasibleError`` if a linear program finds a direction of positive slope.

    ``minus_slope`` holds the coefficients of the negated slope in the hull's variables.
    """
    # A budget on Σ|t| makes the evidence sparse, so that it names few constraints.
    budget = np.concatenate([np.ones(2 * len(hull.rows)), np.zeros(len(hull.classes))])
    result = hull.minimise(minus_slope, budget, 1.0, 1.0)
    if result is not None and result.fun < 0:
        solution = np.where(result.x > 1e-12, result.x, 0.0)
        raise_if_unbounded(hull.problem, as_direction(hull.problem, hull.multipliers(solution)))
