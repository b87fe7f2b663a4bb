"""The conic solvers behind ``solve``: their order, their failures and their evidence."""

from importlib.util import find_spec

import cvxpy as cp
import numpy as np
import pytest

import hme_cvx
from hme_cvx import examples
from hme_cvx.convex import conic
from validation.conditions import slope

pytestmark = pytest.mark.parametrize("method", ["primal", "dual"])
FIRST = "ECOS" if find_spec("ecos") else "Clarabel"


def after_each_solve(monkeypatch, tamper):
    real = cp.Problem.solve

    def solve(program, **options):
        real(program, **options)
        tamper(program, options["solver"])

    monkeypatch.setattr(cp.Problem, "solve", solve)


def give_up(names):
    def tamper(_, solver):
        if solver in names:
            raise cp.SolverError

    return tamper


def test_ecos_goes_first_where_it_is_installed(method):
    assert hme_cvx.solve(examples.birds(), method).status.startswith(FIRST)


def test_clarabel_serves_alone_without_ecos(method, monkeypatch):
    monkeypatch.setattr(conic, "find_spec", lambda _: None)
    assert hme_cvx.solve(examples.birds(), method).status.startswith("Clarabel")


def test_clarabel_takes_over_when_ecos_gives_up(method, monkeypatch):
    after_each_solve(monkeypatch, give_up({"ECOS"}))
    assert hme_cvx.solve(examples.birds(), method).status.startswith("Clarabel")


def test_giving_up_names_the_solver_its_status_and_the_way_out(method, monkeypatch):
    after_each_solve(monkeypatch, give_up({"ECOS", "CLARABEL"}))
    with pytest.raises(hme_cvx.ConvergenceError, match=f"{FIRST}: solver_error.*newton") as caught:
        hme_cvx.solve(examples.birds(), method)
    assert caught.value.solution is None


@pytest.mark.parametrize("factor", [1.05, np.nan])
def test_a_claim_of_success_is_not_believed(method, factor, monkeypatch):
    def tamper(program, _):
        for variable in program.variables():
            powers = np.arange(variable.size).reshape(variable.shape) % 2
            variable.save_value(variable.value * factor**powers)

    after_each_solve(monkeypatch, tamper)
    with pytest.raises(hme_cvx.ConvergenceError, match=f"{FIRST}: optimal") as caught:
        hme_cvx.solve(examples.birds(), method)
    assert caught.value.gap > 1e-6


def test_coefficients_are_exactly_zero_where_nothing_binds(method):
    problem = examples.birds()
    solution = hme_cvx.solve(problem, method)
    own = solution.densities @ np.asarray(problem.features) - problem.means
    slack = np.abs(np.vstack([own, problem.shares @ own])) < 0.999 * problem.widths
    assert slack.any()
    assert ((np.vstack([solution.class_coef, solution.group_coef]) == 0) == slack).all()


@pytest.mark.parametrize("radius", [0.11, 0.141])
def test_a_ball_that_misses_a_corner_is_refuted(method, radius):
    """The square's corner is √0.02 = 0.1414 from the means, and inside the ball's box."""
    square = [[0, 0], [0, 1], [1, 0], [1, 1]]
    means = {"near": [0.5, 0.5], "far": [1.1, 1.1]}
    problem = hme_cvx.Problem.from_means(square, means, class_widths=radius, constraint="ball")
    with pytest.raises(hme_cvx.InfeasibleError, match="'far'") as caught:
        hme_cvx.solve(problem, method)
    assert set(caught.value.conflicts) == {("far", "f0"), ("far", "f1")}
    assert slope(problem, caught.value.direction) > 0
    assert hme_cvx.solve(problem.with_widths(class_widths=0.15), method).densities[1, 3] > 0.98
