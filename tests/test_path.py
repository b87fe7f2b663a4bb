"""A path gives what separate solves give, and its shared check is as strict as the single one."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from hme_cvx import CertificateError, InputError, Problem, examples, solve, solve_path, widths
from hme_cvx.certificate import check
from hme_cvx.certificate.bounds import check_together
from hme_cvx.certificate.witness import Candidate, Witness
from hme_cvx.solvers.newton import tuning
from validation.bench.growth import hinges_and_thresholds, linear_and_quadratic
from validation.random_problems import harsh_problem, random_problem

SCALES = [1, 300, 0.5, 3, 3, 10, 0.7, 2]


def with_own_spaces():
    build = linear_and_quadratic(800, 3, 3, ())
    base = np.random.default_rng(0).random((3, 800)) * (np.arange(800) % 3 != np.c_[0:3])
    for row, records in zip(base, build().records, strict=True):
        row[records] = 1
    return build(base=base)


@pytest.mark.parametrize(
    "build",
    [
        linear_and_quadratic(2000, 4, 1, ()),
        linear_and_quadratic(2000, 4, 7, ()),
        linear_and_quadratic(2000, 4, 7, (1, 2)),
        hinges_and_thresholds(1500, 3, 10),
        with_own_spaces,
        examples.birds,
        *(lambda seed=seed: random_problem(seed) for seed in range(6)),
        *(lambda seed=seed: harsh_problem(seed) for seed in range(6)),
    ],
)
def test_a_path_agrees_with_separate_solves(build):
    problem = build()
    for scale, solution in zip(SCALES, solve_path(problem, SCALES), strict=True):
        assert_allclose(solution.problem.widths, scale * problem.widths)
        assert solution.certificate.gap <= 1e-8
        assert solution.objective == pytest.approx(solve(solution.problem).objective, abs=2e-8)


def test_a_coin_follows_its_closed_form_down_to_an_equality():
    problem = Problem.from_samples([[0], [1]], {"coin": [1, 1, 1, 0]}, class_widths=0.01)
    scales = np.arange(40)
    found = [one.density("coin")[1] for one in solve_path(problem, scales, tol=1e-10)]
    assert_allclose(found, np.maximum(0.75 - 0.01 * scales, 0.5), atol=1e-8)


def test_rules_may_drop_a_constraint_along_the_way():
    problem = linear_and_quadratic(2000, 3, 6, ())()
    first = np.arange(6) == 0
    rules = [widths.safe(0.5), lambda rows: np.where(first, np.inf, widths.safe(0.4)(rows))]
    for rule, solution in zip(rules, solve_path(problem, rules), strict=True):
        assert solution.objective == pytest.approx(solve(problem.with_widths(rule)).objective)


def test_neighbouring_scales_take_fewer_steps_than_cold_starts():
    problem = linear_and_quadratic(3000, 5, 8, ())()
    path = solve_path(problem, np.geomspace(2, 1, 20))
    assert np.mean([one.iterations for one in path]) < 0.6 * solve(problem).iterations


def test_answers_that_fail_their_check_are_solved_again(monkeypatch):
    problem = linear_and_quadratic(2000, 4, 2, ())()
    expected = [one.objective for one in solve_path(problem, SCALES)]
    monkeypatch.setattr(tuning, "MAX_ACTIVE_SET_STEPS", 2)
    assert_allclose([one.objective for one in solve_path(problem, SCALES)], expected, atol=2e-8)


def test_the_shared_check_gives_the_single_bounds_for_right_and_wrong_answers():
    problem = with_own_spaces()
    problems = [problem.scaled(scale) for scale in (1, 3, 9)]
    right = [solve(one).class_coef for one in problems]
    for parts, passes in ((right, True), (right[1:] + right[:1], False)):
        for one, table, found in zip(problems, parts, check_together(problems, parts), strict=True):
            alone = check(one, Candidate(table), Witness(table))
            assert_allclose([found.lower, found.upper], [alone.lower, alone.upper], atol=1e-9)
            assert (found.gap <= 1e-8) == passes
    other = replace(problem, records=problem.records[::-1])
    with pytest.raises(CertificateError, match="differ in their data"):
        check_together([problem, other], right[:2])


@pytest.mark.parametrize("scales", [[], 3, "12", [1, -1], [np.nan], [np.inf], ["1"], [[1, 2]]])
def test_wrong_scales_are_refused(scales):
    with pytest.raises(InputError, match="scale"):
        solve_path(examples.birds(), scales)
