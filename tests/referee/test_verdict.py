"""Verdicts, against errors that are known in closed form or measured in plain numpy."""

from math import log

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp, softmax

from hme_cvx import ConvergenceError, InputError, Problem, solve
from hme_cvx.referee import judge, measure, suite
from validation.peers import faulty
from validation.random_problems import random_problem


def problem_of(name):
    return suite.case(name).problem


def scaled(problem, scale):
    return problem.with_widths(
        class_widths=scale * problem.class_widths, group_widths=scale * problem.group_widths
    )


@pytest.mark.parametrize("heads", [0.5, 0.69, 0.7001, 0.9])
def test_a_coins_error_is_its_relative_entropy(heads):
    verdict = judge(problem_of("coin"), coef=[log(heads / (1 - heads))])
    error = 0.7 * log(0.7 / heads) + 0.3 * log(0.3 / (1 - heads))
    assert verdict.error_at_least <= error <= verdict.error_at_most
    assert verdict.status == ("optimal" if error < 1e-6 else "suboptimal")
    if not verdict:
        assert verdict.error_at_least == pytest.approx(error, abs=1e-9)
        assert verdict.distances["a"] == pytest.approx(abs(heads - 0.7), abs=1e-6)


@pytest.mark.parametrize(
    ("densities", "status", "condition"),
    [
        ([0.4, 0.6], "optimal", None),
        ([0.3, 0.7], "suboptimal", "slackness"),
        ([0.5, 0.5], "infeasible", "feasibility"),
        ([0.8, 1.2], "infeasible", "distribution"),
        ([-0.1, 1.1], "infeasible", "distribution"),
        ([0.0, 0.0], "infeasible", "distribution"),
        ([1e308, 1e308], "infeasible", "distribution"),
    ],
)
def test_densities_are_judged_as_they_stand(densities, status, condition):
    verdict = judge(problem_of("coin-with-width"), densities=densities)
    assert verdict.status == status
    assert [one.name for one in verdict.conditions[:1]] == [condition] * (condition is not None)


def test_densities_that_regress_to_the_right_coefficients_still_fail():
    problem = problem_of("die")
    densities = solve(problem).densities * [0, 1, 1, 0, 1, 1]
    assert not judge(problem, densities=densities / densities.sum())


@pytest.mark.parametrize("seed", range(12))
def test_the_error_is_bracketed_tightly_on_awkward_problems(seed):
    problem = random_problem(seed, max_points=60, max_features=5, max_classes=4)
    best, rng = solve(problem, tol=1e-10), np.random.default_rng(seed)
    for noise in (1e-7, 1e-4, 0.1):
        own, shared = (
            part * (1 + noise * rng.normal(size=part.shape))
            for part in (best.class_coef, best.group_coef)
        )
        w = np.vstack([own, shared]) * problem.row_importance[:, None]
        coef = own + problem.shares.T @ w[problem.n_classes :] / problem.importance[:, None]
        fits = np.vecdot(coef, problem.means) - logsumexp(coef @ np.asarray(problem.features).T, 1)
        error = best.objective - (problem.importance @ fits - np.sum(problem.widths * np.abs(w)))
        verdict = judge(problem, coef=coef, group_coef=shared, explain=False)
        assert verdict.error_at_least - 1e-9 <= error <= verdict.error_at_most + 1e-9
        assert verdict.status == ("optimal" if error <= 1e-6 else "suboptimal")


def test_a_loose_bound_is_not_blamed_on_the_solver(monkeypatch):
    real = measure.certify

    def loose(*args, **answer):
        certificate = real(*args, **answer)
        object.__setattr__(certificate, "upper", certificate.upper + 1)
        return certificate

    monkeypatch.setattr(measure, "certify", loose)
    problem = problem_of("tree")
    assert judge(problem, coef=solve(problem).coef).status == "optimal"
    assert judge(problem, densities=solve(problem).densities).status == "optimal"

    def gives_up(*_):
        raise ConvergenceError("no answer")

    monkeypatch.setattr(measure, "reference", gives_up)
    assert judge(problem, coef=solve(problem).coef).status == "undecided"


def test_a_limit_gets_no_hint_to_enlarge_its_coefficients():
    verdict = judge(problem_of("coin-all-heads"), coef=[13.0])
    assert not verdict.passed
    assert not verdict.hints


def test_the_worst_class_and_feature_are_named():
    problem = problem_of("no-groups")
    coef = solve(problem).coef.copy()
    coef[1, 2] += 2
    verdict = judge(problem, coef=coef)
    assert max(verdict.distances, key=verdict.distances.get) == "b"
    assert (verdict.conditions[0].row, verdict.conditions[0].feature) == ("b", "f2")
    assert "class 'b', 'f2'" in str(verdict)
    assert verdict.width_scale is None
    assert not verdict.hints


@pytest.mark.parametrize("form", ["coef", "densities"])
@pytest.mark.parametrize("scale", [0, 0.5, 2**0.5, 2])
@pytest.mark.parametrize("name", ["lasso", "overlap-importance", "gaussian-tree", "ball"])
def test_a_clash_of_conventions_gives_its_constant(name, scale, form):
    answer = {form: getattr(solve(scaled(problem_of(name), scale)), form)}
    verdict = judge(problem_of(name), answer)
    assert not verdict.passed
    assert verdict.width_scale == pytest.approx(scale, rel=1e-3)
    assert "every width multiplied by" in str(verdict)


@pytest.mark.parametrize(
    ("solver", "name", "hint"),
    [
        (faulty.wrong_sign, "lasso", "sign of coef"),
        (faulty.base_two, "die", "powers of 2"),
        (lambda p: {"coef": solve(p).coef / np.log(10)}, "tree", "powers of 10"),
        (faulty.standardised_coef, "units", "standard deviation"),
        (lambda p: {"coef": solve(p).coef * np.std(p.features, 0, ddof=1)}, "die", "standardised"),
        (lambda p: {"coef": solve(p).coef * p.features.ranges}, "units", "range"),
        (faulty.unnormalised_densities, "tree", "sum to 1"),
        (faulty.dropped_group, "overlap", "without the constraints of 'second'"),
        (faulty.unscaled_group_coef, "tree", "fault is in group_coef"),
        (faulty.base_ignored, "base-weights", "without the base weights"),
        (lambda p: {"coef": solve(p).coef.T}, "no-groups", "transposed"),
        (lambda p: {"coef": solve(p).coef * p.importance[:, None]}, "tree", "importance"),
        (
            lambda p: {"coef": 0 * p.means, "densities": solve(p).densities},
            "tree",
            "densities alone",
        ),
        (lambda p: {"coef": solve(p).coef, "densities": [1 / 6] * 6}, "die", "coefficients alone"),
    ],
)
def test_the_usual_mistakes_are_recognised(solver, name, hint):
    verdict = suite.case(name).run(solver)
    assert not verdict.passed
    assert hint in verdict.hints[0]


@pytest.mark.parametrize("name", ["coin-with-width", "die-low", "repeated-records", "lasso"])
def test_a_random_error_gets_no_hint(name):
    problem, rng = problem_of(name), np.random.default_rng(0)
    best = solve(problem).coef
    for _ in range(20):
        assert not judge(problem, coef=best * rng.uniform(0.3, 2, best.shape)).hints


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        ({"coef": [40.0]}, "limit"),
        ({"coef": [5.0]}, "suboptimal"),
        ({"densities": [0, 0, 0, 0, 0, 1]}, "limit"),
        ({"coef": [0], "densities": [0, 0, 0, 0, 0, 1]}, "limit"),
        ({"coef": [0], "support": [0, 0, 0, 0, 0, 1]}, "limit"),
        ({"coef": [0], "support": [0, 0, 0, 0, 1, 1]}, "infeasible"),
        ({"coef": [0], "support": [0] * 6}, "infeasible"),
        ({"coef": [0], "direction": {"class_coef": [1]}}, "limit"),
        ({"coef": [0], "direction": {"class_coef": [-1]}}, "infeasible"),
        ({"coef": [0], "direction": {"class_coef": [1]}, "support": [1] * 6}, "invalid"),
        ({"status": "infeasible"}, "invalid"),
        ({"status": "infeasible", "direction": {"class_coef": [1]}}, "invalid"),
        ({"status": "failed"}, "invalid"),
    ],
)
def test_answers_to_a_limit(answer, status):
    assert judge(problem_of("die-six"), answer).status == status


def test_a_steep_optimum_is_no_limit():
    problem = problem_of("die-steep")
    assert judge(problem, solve(problem)).status == "optimal"
    assert not judge(problem, coef=[0], direction={"class_coef": [1]})


def test_answers_to_an_infeasible_problem():
    problem = problem_of("die-seven")
    assert judge(problem, status="infeasible").status == "rightly infeasible"
    for answer in ({"coef": [50]}, {"densities": softmax(50 * np.arange(6))}):
        assert judge(problem, answer).status == "infeasible"


def test_parts_that_do_not_add_up_fail():
    best = solve(problem_of("tree"))
    parts = {"coef": best.coef, "group_coef": best.group_coef, "class_coef": best.class_coef + 1}
    assert judge(best.problem, parts).status == "invalid"


def test_a_price_on_a_dropped_constraint_is_named():
    best = solve(problem_of("dropped-constraint"))
    assert judge(best.problem, class_coef=best.class_coef + np.array([1e-13, 0, 0]))
    verdict = judge(best.problem, coef=best.coef + np.array([0.01, 0, 0]))
    assert verdict.error_at_least == np.inf
    assert any(one.feature == "f0" and one.size == np.inf for one in verdict.conditions)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"coef": [np.nan]}, "coef"),
        ({"coef": [1], "tol": 0}, "tol"),
        ({"answer": np.zeros(1)}, "answer"),
        ({"answer": {"coef": [1]}, "coef": [1]}, "not both"),
        ({"coeff": [1]}, "coeff"),
    ],
)
def test_bad_arguments_are_named(arguments, named):
    with pytest.raises(InputError, match=named):
        judge(problem_of("die"), **arguments)


def test_labelled_tables_are_matched_by_name():
    problem = suite.case("two-birds").problem
    coef = solve(problem).coef
    frame = pd.DataFrame(coef, index=problem.classes, columns=problem.feature_names)
    assert judge(problem, coef=frame.iloc[::-1, ::-1]).passed
    die = Problem.from_means(np.arange(1.0, 7)[:, None], [4.5], class_widths=0)
    assert judge(die, coef={0: [0.371049]}).passed
