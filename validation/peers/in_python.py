"""Our four methods, general solvers at their default settings, and the peers on PyPI."""

from functools import partial

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import logsumexp, softmax

import hme_cvx
from validation.peers.entrant import GAVE_UP, Entrant, installed, is_species_model, timed


def ours(method, problem):
    try:
        return hme_cvx.solve(problem, method, tol=1e-6)
    except hme_cvx.InfeasibleError as error:
        return {"status": "infeasible", "direction": error.direction}
    except hme_cvx.ConvergenceError:
        return GAVE_UP


def conic(solver, problem):
    import cvxpy as cp

    primal = hme_cvx.convex.Primal(problem)
    try:
        primal.program.solve(solver=solver)
    except cp.SolverError:
        return GAVE_UP
    if primal.program.status == cp.INFEASIBLE:
        return {"status": "infeasible"}
    return {"densities": primal.densities} if primal.program.status == cp.OPTIMAL else GAVE_UP


def lbfgsb(problem):
    """Q′ on standardised features, with w split in two. Unlike the speed baseline, which is
    told the optimum, it stops by scipy's own rule."""
    features = np.asarray(problem.features)
    centre, spread = features.mean(axis=0), features.std(axis=0)
    spread[spread == 0] = 1
    f, means = (features - centre) / spread, (problem.means - centre) / spread
    rows, c = np.vstack([np.eye(problem.n_classes), problem.shares]), problem.importance[:, None]
    widths = np.tile((problem.widths / spread).ravel(), 2)
    costs = np.where(np.isinf(widths), 0, widths)
    log_base = 0 if problem.base is None else problem.base.log()

    def coef(parts):
        return rows.T @ np.subtract(*parts.reshape(2, len(rows), -1)) / c

    def loss(parts):
        scores = coef(parts) @ f.T + log_base
        value = c[:, 0] @ (logsumexp(scores, axis=1) - np.vecdot(coef(parts), means))
        residuals = (rows @ (softmax(scores, axis=1) @ f - means)).ravel()
        return value + costs @ parts, costs + np.concatenate([residuals, -residuals])

    bounds = Bounds(0, np.where(np.isinf(widths), 0, np.inf))
    result = minimize(loss, 0 * costs, jac=True, method="L-BFGS-B", bounds=bounds)
    return {"coef": coef(result.x) / spread} if result.success else GAVE_UP


def maxentropy(problem):
    """It has no status, so returning counts as its claim."""
    from maxentropy import MinDivergenceModel

    prior = None if problem.base is None else lambda _: problem.base.log()[0]
    points = np.arange(problem.n_points)
    model = MinDivergenceModel(np.asarray(problem.features).T, points, prior_log_pdf=prior)
    if problem.constraint == "gaussian":
        model.sigma2 = 1 / problem.widths[0]
    try:
        return {"coef": model.fit(problem.means).params}
    except (ValueError, ArithmeticError):
        return GAVE_UP


def maxentropy_takes(case):
    equalities = not case.problem.widths.any()
    return "one-class" in case.tags and (equalities or "gaussian" in case.tags) and solvable(case)


def elapid(problem):
    from elapid import MaxentModel

    features, records = np.asarray(problem.features), problem.records[0]
    present = np.repeat([1, 0], [len(records), len(features)])
    model = MaxentModel(feature_types=["linear"], transform="raw", random_state=0)
    model.fit(np.vstack([features[records], features]), present)
    raw = model.predict(features)
    return {"densities": raw / raw.sum()}


def solvable(case):
    """A solver that has no way to say "infeasible" is not asked to."""
    return "infeasible" not in case.tags


def tagged(*tags):
    return lambda case: bool(case.tags & {*tags})


def anything(case):
    return True


ENTRANTS = (
    *(
        Entrant(f"hme-cvx {method}", installed("hme-cvx"), takes, timed(partial(ours, method)))
        for method, takes in (
            ("newton", tagged("box", "gaussian")),
            ("primal", anything),
            ("dual", anything),
            ("sequential", tagged("box")),
        )
    ),
    Entrant(
        "scipy L-BFGS-B",
        installed("scipy"),
        lambda case: "box" in case.tags and solvable(case),
        timed(lbfgsb),
    ),
    *(
        Entrant(name, installed(name), anything, timed(partial(conic, name.upper())))
        for name in ("ECOS", "Clarabel", "SCS")
    ),
    Entrant("maxentropy", installed("maxentropy"), maxentropy_takes, timed(maxentropy)),
    Entrant(
        "elapid",
        installed("elapid"),
        is_species_model,
        timed(elapid),
        aim="logistic regression with one ℓ1 penalty of its own for all features",
    ),
)
