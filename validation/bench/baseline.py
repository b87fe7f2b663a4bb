"""The fastest peer we know: scipy's L-BFGS-B on Q′, with w split into two signed parts."""

import time

import numpy as np
from scipy.optimize import Bounds, minimize


class Stop(Exception):
    pass


def lbfgsb(problem, optimum, tol=1e-6, deadline=np.inf):
    """Seconds and evaluations until Q′ is within ``tol`` of a known optimum, and whether it got
    there. Being told the optimum favours it: it has no certificate of its own."""
    began = time.perf_counter()
    features = np.asarray(problem.features)
    centre = features.mean(axis=0)
    by_feature = np.ascontiguousarray((features - centre).T)
    means = problem.means - centre
    importance = problem.importance[:, None]
    rows = np.vstack([np.eye(problem.n_classes), problem.shares])
    scale = np.sqrt(problem.row_importance[:, None]) / features.std(axis=0)
    costs = (problem.widths * scale).ravel()
    scores = np.empty((problem.n_classes, problem.n_points))
    evaluations = 0

    def value_and_gradient(parts):
        nonlocal evaluations
        evaluations += 1
        positive, negative = parts.reshape(2, -1)
        coef = rows.T @ (scale * (positive - negative).reshape(scale.shape)) / importance
        np.matmul(coef, by_feature, out=scores)
        peak = scores.max(axis=1, keepdims=True)
        np.exp(np.subtract(scores, peak, out=scores), out=scores)
        totals = scores.sum(axis=1, keepdims=True)
        loss = np.sum(importance * (np.log(totals) + peak)) - np.sum(importance * coef * means)
        if -loss - costs @ np.abs(positive - negative) >= optimum - tol:
            raise Stop(True)
        if time.perf_counter() - began > deadline:
            raise Stop(False)
        gradient = (scale * (rows @ (scores @ by_feature.T / totals - means))).ravel()
        value = loss + costs @ (positive + negative)
        return value, np.concatenate([costs + gradient, costs - gradient])

    options = {"maxcor": 20, "maxiter": 10**7, "maxfun": 10**7, "ftol": 0, "gtol": 0}
    reached = False
    try:
        minimize(
            value_and_gradient,
            np.zeros(2 * costs.size),
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(0, np.inf),
            options=options,
        )
    except Stop as stop:
        reached = stop.args[0]
    return time.perf_counter() - began, evaluations, reached
