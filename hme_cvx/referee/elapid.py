"""Measure how far a fitted elapid model is from the maxent optimum on its own features."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from hme_cvx.arrays import Floats, Numbers
from hme_cvx.errors import InputError
from hme_cvx.problem import Problem
from hme_cvx.problem.checks import as_floats
from hme_cvx.referee.judging import judge
from hme_cvx.referee.reference import DEFAULT_TOL
from hme_cvx.referee.verdict import Verdict

_BETAS = ("beta_multiplier", "beta_lqp", "beta_threshold", "beta_hinge", "beta_categorical")


class ElapidModel(Protocol):
    """The parts of ``elapid.MaxentModel`` that are read."""

    preprocessor: Any
    transformer: Any
    beta_scores_: Any
    alpha_: float
    use_sklearn: bool


@dataclass(frozen=True, eq=False, repr=False)
class ElapidComparison:
    """The result of ``compare_elapid``, which prints as a report.

    Attributes
    ----------
    problem : Problem
        The maxent problem with the model's features.
    coef : ndarray of shape (1, n_features)
        The model's coefficients.
    verdict : Verdict
        The verdict on those coefficients as an answer to that problem.
    solves : str
        The different problem that elapid was solving.
    has_presences : bool
        Whether the presences had to be added to the background for maxent to have a solution.
    """

    problem: Problem
    coef: Floats
    verdict: Verdict
    solves: str
    has_presences: bool

    @property
    def excess(self) -> float:
        """A proved lower bound on how far the model's regularised gain is below the optimum."""
        return self.verdict.error_at_least

    @property
    def distance(self) -> float:
        """The total variation between the model's density and the optimal one."""
        return max(self.verdict.distances.values(), default=float("nan"))

    def __repr__(self) -> str:
        added = " and the presences, since maxent has no solution without them"
        space = f"the background{added * self.has_presences}"
        return (
            f"elapid solves a different problem: {self.solves}.\n"
            "Its distance from the maxent optimum is therefore no fault of its solver.\n"
            f"  regularised gain   {self.excess:.3g} below the optimum\n"
            f"  density            {self.distance:.3g} from the optimal one, in total variation\n"
            f"  sample space       {space}"
        )


def compare_elapid(
    model: ElapidModel, x: Numbers, y: Numbers, *, tol: float = DEFAULT_TOL
) -> ElapidComparison:
    """Compare a fitted elapid model with the maxent optimum.

    The maxent problem has the model's features, and elapid's own version of Maxent's widths. Its
    sample space is the model's background. If maxent has no solution there, the presences are added
    to it.

    Parameters
    ----------
    model : elapid.MaxentModel
        The model, fitted without sample weights.
    x : data frame or array_like of shape (n_sites, n_variables)
        The covariates that it was fitted to.
    y : array_like of shape (n_sites,)
        The labels that it was fitted to: 1 for a presence and 0 for the background.
    tol : float, default 1e-6
        The largest error for which the verdict is "optimal".

    Returns
    -------
    ElapidComparison
        The shortfall in gain, and the distance between the densities.

    Raises
    ------
    InputError
        If the model is not a fitted one, or was fitted to another background.
    """
    if getattr(model, "beta_scores_", None) is None:
        raise InputError("model must be a fitted elapid.MaxentModel")
    from elapid.features import compute_regularization

    prepared = x if model.preprocessor is None else model.preprocessor.transform(x)
    features = np.asarray(model.transformer.transform(prepared), dtype=float)
    labels, coef = as_floats("y", y).ravel(), np.asarray(model.beta_scores_, dtype=float)[None]
    if len(labels) != len(features) or set(labels) != {0, 1} or labels.sum() < 2:
        raise InputError("y must have a 0 or a 1 for each row of x, with at least two 1s and a 0")
    space, presences = features[labels == 0], features[labels == 1]
    if not np.isclose(-np.logaddexp.reduce(space @ coef[0]), model.alpha_, rtol=1e-6, atol=1e-6):
        raise InputError("x and y do not give this model's background. Give what it was fitted to")
    betas = {name: getattr(model, name) for name in _BETAS}
    widths = compute_regularization(labels, features, model.transformer.feature_names_, **betas)
    problem = Problem.from_means(space, {"species": presences.mean(axis=0)}, class_widths=widths)
    verdict = judge(problem, coef=coef, tol=tol, explain=False)
    if has_presences := verdict.status == "infeasible":
        records = {"species": len(space) + np.arange(len(presences))}
        problem = Problem.from_samples(np.vstack([space, presences]), records, class_widths=widths)
        verdict = judge(problem, coef=coef, tol=tol, explain=False)
    penalty = "one ℓ1 penalty for all features" if model.use_sklearn else "a path of penalties"
    solves = f"weighted logistic regression with {penalty}"
    return ElapidComparison(problem, coef, verdict, solves, has_presences)
