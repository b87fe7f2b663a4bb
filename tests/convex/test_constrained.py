"""Users' own constraints on the moments."""

import cvxpy as cp
import numpy as np
import pytest
from scipy.special import softmax

import hme_cvx
from hme_cvx import examples
from hme_cvx.convex import solve_constrained
from validation.small_problems import small_problem


def test_an_added_bound_gives_the_known_die_in_the_users_units():
    answer = solve_constrained(examples.die(3.5, width=2), lambda moments: [moments >= 4.5])
    assert answer.moments.item() == pytest.approx(4.5)
    assert answer.objective == pytest.approx(-1.613581, abs=1e-6)
    assert answer.coef.item() == pytest.approx(0.371049, abs=1e-5)
    assert not answer.is_certified
    assert answer.certificate is None
    assert "Uncertified" in repr(answer)


def test_a_ball_written_by_hand_is_the_certified_ball():
    ball = examples.birds(grouped=False, class_widths=0.03, constraint="ball")
    free = examples.birds(grouped=False, class_widths=np.inf)
    answer = solve_constrained(free, lambda m: cp.norm(m - free.means, axis=1) <= 0.03)
    assert answer.densities == pytest.approx(hme_cvx.solve(ball).densities, abs=1e-5)


@pytest.mark.parametrize("family", ["box", "gaussian"])
def test_no_constraints_change_nothing(family):
    problem = small_problem(family, "own spaces", 0)
    answer, best = solve_constrained(problem, lambda _: []), hme_cvx.solve(problem)
    assert answer.objective == pytest.approx(best.objective, abs=1e-7)
    assert answer.group_coef == pytest.approx(best.group_coef, abs=1e-3)


def test_lambda_prices_a_constraint_between_classes():
    problem = examples.birds(widths=hme_cvx.widths.safe(2))
    answer = solve_constrained(problem, lambda m: [m[0, 0] >= m[1, 0] + 0.05])
    assert answer.moments[0, 0] == pytest.approx(answer.moments[1, 0] + 0.05)
    gibbs = softmax(answer.coef @ np.asarray(problem.features).T, axis=1)
    assert answer.densities == pytest.approx(gibbs, abs=1e-6)


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        ([], "must be a function"),
        (lambda m: [True], "gave a bool"),
        (lambda m: None, "gave a NoneType"),
        (lambda m: [cp.square(m) >= 1], "not convex"),
        (lambda m: [m >= 5], "cannot be met"),
    ],
)
def test_bad_constraints_are_named(constraints, message):
    with pytest.raises(hme_cvx.InputError, match=f"constraints.*{message}"):
        solve_constrained(examples.die(4.5, width=0.1), constraints)
