"""The optimality conditions that an answer breaks, worst first."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.certificate import Certificate
from hme_cvx.problem import Problem
from hme_cvx.problem.densities import distribution_errors
from hme_cvx.witness import constraints

MOST_OF_A_KIND = 3

Name = Literal["distribution", "feasibility", "slackness", "stationarity"]


class Condition(NamedTuple):
    """One broken condition.

    Attributes
    ----------
    name
        Which condition.
    row
        The class or group.
    feature
        The feature, or "" for a condition on the whole row.
    size
        a share of the feature's range, a probability, or nats for the last two kinds.
    text
        a sentence for the reader.
    """

    name: Name
    row: str
    feature: str
    size: float
    text: str


def distribution_faults(problem: Problem, densities: Floats, tol: float) -> list[Condition]:
    sizes = distribution_errors(problem, densities)
    found = []
    for kind, index in _worst(sizes, tol):
        size, name = float(sizes[kind, index]), problem.classes[index]
        fault = (
            f"a sum that is {size:.3g} away from 1",
            f"negative entries that add up to {-size:.3g}",
            f"mass {size:.3g} on points where its base weight is 0",
        )[kind]
        text = f"the density of class {name!r} has {fault}"
        found.append(Condition("distribution", name, "", size, text))
    return found


def broken_conditions(own: Certificate, tol: float) -> list[Condition]:
    """From an answer's residuals r, and its coefficients as prices w."""
    problem, residuals = own.problem, own.residuals
    excess = constraints.excess(problem, residuals)
    parts = np.concatenate([own.class_coef, own.group_coef])
    sizes: dict[Name, Floats] = {"feasibility": excess / problem.features.units}
    name: Name = "stationarity" if problem.constraint == "gaussian" else "slackness"
    sizes[name] = _wasted(problem, parts, residuals) * (excess == 0)
    rows = problem.classes + problem.groups
    found = []
    for name, table in sizes.items():
        for row, column in _worst(table, tol):
            feature = problem.feature_names[column]
            place = f"{'class' if row < problem.n_classes else 'group'} {rows[row]!r}, {feature!r}"
            r, width, part = (each[row, column] for each in (residuals, problem.widths, parts))
            facts = f"the mean is off by {r:+.6g} and the width is {width:.6g}"
            if name == "feasibility":
                text = f"{place}: constraint broken: {facts}"
            elif name == "slackness":
                text = f"{place}: a coefficient of {part:+.4g} where no constraint calls for it: "
                text += facts
            else:
                text = f"{place}: the mean is off by {r:+.6g}, but its coefficient of {part:+.4g} "
                text += f"is optimal only at {-width * part:+.6g}"
            found.append(Condition(name, rows[row], feature, float(table[row, column]), text))
    return found


def _wasted(problem: Problem, parts: Floats, residuals: Floats) -> Floats:
    """Each entry's share of the duality gap, where its constraint is met."""
    importance = problem.row_importance[:, None]
    finite = np.isfinite(problem.widths)
    widths = np.where(finite, problem.widths, 0.0)
    if problem.constraint == "gaussian":
        gaps = (residuals + widths * parts) ** 2 / np.where(widths > 0, 2 * widths, np.inf)
    else:
        costs = widths * np.abs(parts)
        if constraints.is_ellipsoidal(problem):
            costs = costs**2 / (np.linalg.norm(costs, axis=1, keepdims=True) + 1e-300)
        gaps = costs + parts * residuals
    return np.where(finite | (parts == 0), importance * gaps, np.inf)


def _worst(sizes: Floats, tol: float) -> Iterator[tuple[int, int]]:
    for flat in np.argsort(-sizes, axis=None, kind="stable")[:MOST_OF_A_KIND].tolist():
        if sizes.flat[flat] > tol:
            yield divmod(flat, sizes.shape[1])
