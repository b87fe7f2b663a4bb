"""List the optimality (Karush–Kuhn–Tucker) conditions that a failing answer breaks.

These explain a verdict, and have no part in reaching it. The largest few of each kind are listed.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.certificate import Certificate
from hme_cvx.problem import Problem
from hme_cvx.problem.densities import distribution_errors
from hme_cvx.witness import constraints

MAX_PER_KIND = 3

Kind = Literal["distribution", "feasibility", "slackness", "stationarity"]


class Condition(NamedTuple):
    """One optimality condition that an answer breaks.

    Attributes
    ----------
    name : {"distribution", "feasibility", "slackness", "stationarity"}
        The kind of condition: that a density is a probability distribution, that a constraint is
        met, complementary slackness, or its counterpart for Gaussian terms.
    row : str
        The name of the class or group.
    feature : str
        The name of the feature, or "" for a "distribution" condition.
    size : float
        How badly it is broken. This is a probability for "distribution", a fraction of the
        feature's range for "feasibility", and a term of the duality gap, in nats, otherwise.
    text : str
        A sentence that describes it.
    """

    name: Kind
    row: str
    feature: str
    size: float
    text: str


def distribution_faults(problem: Problem, densities: Floats, tol: float) -> list[Condition]:
    """List the ways in which densities miss being distributions by more than ``tol``."""
    sizes = distribution_errors(problem, densities)
    found = []
    for kind, index in _largest(sizes, tol):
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
    """List the constraints that an answer violates, then those whose multipliers are wrong.

    ``own`` is the answer's certificate. Its coefficients are the constraints' Lagrange multipliers,
    divided by the importance.
    """
    problem, residuals, parts = own.problem, own.residuals, own.candidate.parts
    excess = constraints.excess(problem, residuals)
    sizes: dict[Kind, Floats] = {"feasibility": excess / problem.features.units}
    name: Kind = "stationarity" if problem.constraint == "gaussian" else "slackness"
    sizes[name] = _gap_terms(problem, parts, residuals) * (excess == 0)
    rows = problem.classes + problem.groups
    found = []
    for name, table in sizes.items():
        for row, column in _largest(table, tol):
            feature = problem.feature_names[column]
            place = f"{'class' if row < problem.n_classes else 'group'} {rows[row]!r}, {feature!r}"
            r, width, part = (each[row, column] for each in (residuals, problem.widths, parts))
            facts = f"the mean is off by {r:+.6g} and the width is {width:.6g}"
            if name == "feasibility":
                text = f"{place}: constraint broken: {facts}"
                if constraints.is_ellipsoidal(problem):
                    text += ", in a constraint on all features together"
            elif name == "slackness":
                text = f"{place}: a coefficient of {part:+.4g} where no constraint calls for it: "
                text += facts
            else:
                text = f"{place}: the mean is off by {r:+.6g}, but its coefficient of {part:+.4g} "
                text += f"is optimal only at {-width * part:+.6g}"
            found.append(Condition(name, rows[row], feature, float(table[row, column]), text))
    return found


def _gap_terms(problem: Problem, parts: Floats, residuals: Floats) -> Floats:
    """Split the duality gap P′ − Q′ into one term for each constraint.

    For a box, a coefficient v and a residual r contribute c (β |v| + v r), which is 0 exactly when
    complementary slackness holds. A Gaussian term contributes c (r + β v)² / 2β. The penalty of a
    ball or an ellipsoid is shared among the features in proportion to (β v)².
    """
    importance = problem.row_importance[:, None]
    finite = np.isfinite(problem.widths)
    widths = np.where(finite, problem.widths, 0.0)
    if problem.constraint == "gaussian":
        gaps = (residuals + widths * parts) ** 2 / np.where(widths > 0, 2 * widths, np.inf)
    else:
        penalties = widths * np.abs(parts)
        if constraints.is_ellipsoidal(problem):
            penalties = penalties**2 / (np.linalg.norm(penalties, axis=1, keepdims=True) + 1e-300)
        gaps = penalties + parts * residuals
    return np.where(finite | (parts == 0), importance * gaps, np.inf)


def _largest(sizes: Floats, tol: float) -> Iterator[tuple[int, int]]:
    """Yield the row and column of the few largest entries above ``tol``, the largest first."""
    for flat in np.argsort(-sizes, axis=None, kind="stable")[:MAX_PER_KIND].tolist():
        if sizes.flat[flat] > tol:
            yield divmod(flat, sizes.shape[1])
