"""Solvers with one deliberate fault each. The suite is worth only as much as it catches."""

from dataclasses import replace

import numpy as np

from hme_cvx import ConvergenceError, InfeasibleError, solve
from hme_cvx.referee import Submission


def _rewidened(problem, class_widths, group_widths):
    return problem.with_widths(class_widths=class_widths, group_widths=group_widths)


def _coef_of(problem):
    """λ alone, so that nothing but the fault gives the answer away."""
    solution = solve(problem)
    return {"coef": solution.coef, "direction": solution.direction}


def wrong_sign(problem):
    """λ has the wrong sign."""
    answer = _coef_of(problem)
    return answer | {"coef": -answer["coef"]}


def missing_share_factor(problem):
    """η enters λ without π̃(y|k) / c(y|k)."""
    solution = solve(problem)
    reached = problem.hierarchy.membership & (problem.counts > 0)
    coef = solution.class_coef + reached.T @ solution.group_coef
    return {"coef": coef, "group_coef": solution.group_coef, "direction": solution.direction}


def shares_from_importance(problem):
    """A group's members are weighted by importance, not by their counts."""
    return _coef_of(replace(problem, counts=problem.importance * (problem.counts > 0)))


def importance_ignored(problem):
    """Importance is taken from the counts."""
    weights = problem.counts + (problem.counts == 0)
    return _coef_of(replace(problem, importance=weights / weights.sum()))


def unnormalised_densities(problem):
    """Each density is scaled to a largest value of 1."""
    densities = solve(problem).densities
    return {"densities": densities / densities.max(axis=1, keepdims=True)}


def joint_densities(problem):
    """It returns c(y) p(x|y) in place of p(x|y)."""
    return {"densities": solve(problem).densities * problem.importance[:, None]}


def doubled_widths(problem):
    """Every width is doubled."""
    return _coef_of(_rewidened(problem, 2 * problem.class_widths, 2 * problem.group_widths))


def zero_widths_floored(problem):
    """No width is less than a thousandth of its feature's range."""
    widths = np.maximum(problem.widths, 1e-3 * problem.features.ranges)
    if problem.constraint != "box":
        widths = problem.widths
    return _coef_of(_rewidened(problem, *np.split(widths, [problem.n_classes])))


def early_stop(problem):
    """It stops after two steps and claims success."""
    try:
        return solve(problem, max_iter=2)
    except ConvergenceError as error:
        if error.solution is None:
            raise
        return error.solution


def dropped_group(problem):
    """The last group is left out."""
    widths = problem.group_widths.copy()
    widths[-1:] = np.inf
    return _coef_of(_rewidened(problem, problem.class_widths, widths))


def unscaled_group_coef(problem):
    """It returns θ = c(k) η in place of η."""
    solution = solve(problem)
    theta = solution.group_coef * problem.group_importance[:, None]
    return {"coef": solution.coef, "group_coef": theta, "direction": solution.direction}


def base_ignored(problem):
    """Base weights are left out."""
    return _coef_of(replace(problem, base=None))


def standardised_coef(problem):
    """λ is left in the units of the standardised features."""
    answer = _coef_of(problem)
    return answer | {"coef": answer["coef"] * np.sqrt(problem.features.summary.variance)}


def base_two(problem):
    """λ is for powers of 2."""
    answer = _coef_of(problem)
    return answer | {"coef": answer["coef"] / np.log(2)}


def small_coef_dropped(problem):
    """A coefficient below 1e-8 is set to 0, whatever its feature's units."""
    answer = _coef_of(problem)
    return answer | {"coef": answer["coef"] * (np.abs(answer["coef"]) > 1e-8)}


def _on_points(problem, kept):
    """Solve on some of the points, with the same means."""
    support = np.zeros((problem.n_classes, problem.n_points), dtype=bool)
    support[:, kept] = True
    return _coef_of(replace(problem, records=None).restricted(support))


def repeated_points_merged(problem):
    """Points with the same features count once."""
    return _on_points(problem, np.unique(problem.features, axis=0, return_index=True)[1])


def first_block_only(problem):
    """Only the first 8,192 points are read."""
    return _on_points(problem, slice(8192))


def capped_limit(problem):
    """At a limit, it goes only five units along the direction."""
    solution = solve(problem)
    if not solution.is_limit:
        return solution
    ray = np.concatenate(solution.direction)
    ray *= 5 / np.abs(ray * problem.features.ranges).max()
    parts = np.concatenate([solution.class_coef, solution.group_coef]) + ray
    return {"class_coef": parts[: problem.n_classes], "group_coef": parts[problem.n_classes :]}


def blind_to_infeasibility(problem):
    """It returns λ = 0 where there is no solution."""
    try:
        return solve(problem)
    except InfeasibleError:
        return {"coef": np.zeros(problem.means.shape)}


def limit_called_infeasible(problem):
    """It calls every limit infeasible."""
    solution = solve(problem)
    return Submission("infeasible") if solution.is_limit else solution


FAULTY = (
    wrong_sign,
    missing_share_factor,
    shares_from_importance,
    importance_ignored,
    unnormalised_densities,
    joint_densities,
    doubled_widths,
    zero_widths_floored,
    early_stop,
    dropped_group,
    unscaled_group_coef,
    base_ignored,
    standardised_coef,
    base_two,
    small_coef_dropped,
    repeated_points_merged,
    first_block_only,
    capped_limit,
    blind_to_infeasibility,
    limit_called_infeasible,
)
