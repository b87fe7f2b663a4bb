"""Our four methods, general solvers at their default settings, and the peers on PyPI."""

import warnings
from functools import partial

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.sparse import csc_matrix
from scipy.special import logsumexp, softmax

import hme_cvx
from hme_cvx.referee import cone_program
from validation.peers.entrant import GAVE_UP, Entrant, installed, is_species_model, timed

SCS_SECONDS = 10  # otherwise its 100,000 iterations can take many minutes


def ours(method, problem):
    try:
        return hme_cvx.solve(problem, method)
    except hme_cvx.InfeasibleError as error:
        return {"status": "infeasible", "direction": error.direction}
    except hme_cvx.ConvergenceError:
        return GAVE_UP


def conic(solver, problem):
    import cvxpy as cp

    primal = hme_cvx.convex.Primal(problem)
    try:
        primal.program.solve(
            solver=solver, **{"time_limit_secs": SCS_SECONDS} if solver == "SCS" else {}
        )
    except cp.SolverError:
        return GAVE_UP
    if primal.program.status == cp.INFEASIBLE:
        return {"status": "infeasible"}
    return {"densities": primal.densities} if primal.program.status == cp.OPTIMAL else GAVE_UP


def raw_conic(solver, problem):
    """Call a conic solver directly on the cone program, and hand in its primal vector."""
    program = cone_program(problem)
    status, primal = RAW_CONIC[solver](program.c, csc_matrix(program.A), program.b, program.cones)
    return {"optimal": {"primal": primal}, "infeasible": {"status": status}}.get(status, GAVE_UP)


def _scs(c, A, b, cones):
    import scs

    result = scs.solve({"c": c, "A": A, "b": b}, cones, verbose=False, time_limit_secs=SCS_SECONDS)
    return {"solved": "optimal"}.get(status := result["info"]["status"], status), result["x"]


def clarabel_result(c, A, b, cones):
    import clarabel

    listed = [clarabel.ZeroConeT(cones["z"]), clarabel.NonnegativeConeT(cones["l"])]
    listed += [*map(clarabel.SecondOrderConeT, cones["q"])]
    listed += [clarabel.ExponentialConeT()] * cones["ep"]
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    no_squares = csc_matrix((len(c), len(c)))
    return clarabel.DefaultSolver(no_squares, c, A, b, listed, settings).solve()


def _clarabel(c, A, b, cones):
    result = clarabel_result(c, A, b, cones)
    return {"Solved": "optimal", "PrimalInfeasible": "infeasible"}.get(str(result.status)), result.x


def _ecos(c, A, b, cones):
    """ECOS takes the equalities apart, and swaps the last two rows of an exponential cone."""
    import ecos

    z, rows = cones["z"], np.arange(len(b))
    rows[-3 * cones["ep"] :] = rows[-3 * cones["ep"] :].reshape(-1, 3)[:, [0, 2, 1]].ravel()
    sizes = {"l": cones["l"], "q": cones["q"], "e": cones["ep"]}
    result = ecos.solve(c, A[rows[z:]], b[rows[z:]], sizes, A[:z], b[:z], verbose=False)
    return {0: "optimal", 1: "infeasible"}.get(result["info"]["exitFlag"]), result["x"]


RAW_CONIC = {"ECOS": _ecos, "Clarabel": _clarabel, "SCS": _scs}


def poisson_lasso(problem):
    """Lay the classes out as Poisson regressions on standardised features."""
    features = np.asarray(problem.features)
    sd, n = features.std(axis=0), problem.n_points
    sd[sd == 0] = 1
    table = np.asfortranarray((features - features.mean(axis=0)) / sd)
    responses = [np.bincount(rows, minlength=n) * n / len(rows) for rows in problem.records]
    return table, np.array(responses), problem.widths / sd, sd


def glum(problem):
    """A warning that it did not converge counts as giving up."""
    from glum import GeneralizedLinearRegressor
    from sklearn.exceptions import ConvergenceWarning

    table, (response,), (widths,), sd = poisson_lasso(problem)
    model = GeneralizedLinearRegressor(family="poisson", alpha=1, l1_ratio=1, P1=widths)
    with warnings.catch_warnings():
        warnings.simplefilter("error", ConvergenceWarning)
        try:
            return {"coef": model.fit(table, response).coef_ / sd}
        except (ConvergenceWarning, ValueError, np.linalg.LinAlgError):
            return GAVE_UP


def adelie(problem):
    """It follows a short path down to the widths, and gives up by leaving the path unfinished."""
    import adelie

    table, (response,), (widths,), sd = poisson_lasso(problem)
    path, family = np.geomspace(100, 1, 10), adelie.glm.poisson(response)
    options = {"lmda_path": path, "early_exit": False, "progress_bar": False}
    betas = adelie.grpnet(table, family, penalty=widths, **options).betas.toarray()
    return {"coef": betas[-1] / sd} if len(betas) == len(path) else GAVE_UP


def lasso_takes(case):
    """One class's records, with finite box widths and no base weights."""
    return {"one-class", "box"} <= case.tags and not case.tags & {
        "means",
        "base",
        "infinite-widths",
    }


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
    from maxentropy.utils import DivergenceError

    prior = None if problem.base is None else lambda _: problem.base.log()[0]
    points = np.arange(problem.n_points)
    model = MinDivergenceModel(np.asarray(problem.features).T, points, prior_log_pdf=prior)
    if problem.constraint == "gaussian":
        model.sigma2 = 1 / problem.widths[0]
    try:
        return {"coef": model.fit(problem.means).params}
    except (ValueError, ArithmeticError, DivergenceError):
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


def is_not_large(case):
    """Conic solvers take minutes on 100,000 points."""
    return "large" not in case.tags


ENTRANTS = (
    *(
        Entrant(f"hme-cvx {method}", installed("hme-cvx"), takes, timed(partial(ours, method)))
        for method, takes in (
            ("newton", tagged("box", "gaussian")),
            ("primal", is_not_large),
            ("dual", is_not_large),
            ("sequential", lambda case: "box" in case.tags and is_not_large(case)),
        )
    ),
    Entrant(
        "scipy L-BFGS-B",
        installed("scipy"),
        lambda case: "box" in case.tags and solvable(case),
        timed(lbfgsb),
    ),
    *(
        Entrant(f"{name}, {data}", installed(name), is_not_large, timed(solver))
        for name in RAW_CONIC
        for data, solver in (
            ("rescaled", partial(conic, name.upper())),
            ("raw", partial(raw_conic, name)),
        )
    ),
    Entrant("glum", installed("glum"), lasso_takes, timed(glum)),
    Entrant("adelie", installed("adelie"), lasso_takes, timed(adelie)),
    Entrant("maxentropy", installed("maxentropy"), maxentropy_takes, timed(maxentropy)),
    Entrant(
        "elapid",
        installed("elapid"),
        is_species_model,
        timed(elapid),
        aim="logistic regression with one ℓ1 penalty of its own for all features",
    ),
)
