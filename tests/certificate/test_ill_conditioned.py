"""Problems on which plain floating point gives false bounds, each with its right result."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy.special import xlogy

from hme_cvx import (
    ConvergenceError,
    HierarchicalMaxent,
    InfeasibleError,
    Problem,
    certify,
    examples,
    extended,
    maxent,
    prove,
    solve,
    widths,
)
from hme_cvx.referee import judge, read_answer, write_answer


def holds(certificate, optimum, slack=1e-14):
    return certificate.lower - slack <= optimum <= certificate.upper + slack


def status(problem, **answer):
    return judge(problem, **answer, explain=False).status


def skewed(n_near=None, **options):
    x = np.r_[0, 1, 2, 3, np.linspace(1e5, 1e6, 10)][:n_near]
    records = [0] * 3 + [1] * 10 + [2] * 10 + [3] * 3
    return Problem.from_samples(np.c_[x, x * x], {"a": records}, **options)


def quartic(centre=0, degree=4):
    records = {"a": np.repeat(range(5), [1, 6, 1, 7, 1])}
    powers = np.vander(3000 + np.arange(5) - centre, degree + 1, increasing=True)[:, 1:]
    return Problem.from_samples(powers, records, class_widths=0)


@pytest.mark.parametrize(
    ("options", "optimum", "slack"),
    [
        ({"widths": widths.section6()}, -1.38307, 5e-6),
        ({"class_widths": 0}, -1.23335132294881, 1e-13),
    ],
)
def test_a_skewed_feature_and_its_square(options, optimum, slack):
    problem, near = skewed(**options), solve(skewed(4, **options), tol=1e-11)
    solution, right = solve(problem), np.c_[near.densities, np.zeros((1, 10))]
    assert holds(solution.certificate, optimum, slack)
    assert not solution.is_limit
    assert solution.densities == pytest.approx(right, abs=1e-6)
    assert status(problem, densities=right) == "optimal"
    assert status(problem, coef=0.9 * near.coef) == "suboptimal"


@pytest.mark.parametrize(("power", "count"), [(32, 103), (36, 130), (40, 1000)])
def test_nearly_collinear_columns_leave_only_the_records_density(power, count):
    right = np.array([100, count, 100]) / (200 + count)
    records = {"a": np.repeat(range(3), [100, count, 100])}
    problem = Problem.from_samples([[0, 0], [1, 1 + 2.0**-power], [2, 2]], records, class_widths=0)
    solution = solve(problem)
    assert holds(solution.certificate, xlogy(right, right).sum())
    assert not solution.certificate.is_adjusted
    assert solution.densities[0] == pytest.approx(right, abs=1e-9)
    assert status(problem, densities=[right]) == "optimal"


def test_high_powers_of_whole_numbers():
    problem = quartic()
    assert holds(solve(problem).certificate, -1.2493432310675610414)
    assert status(problem, densities=[np.array([1, 6, 1, 7, 1]) / 16]) == "optimal"
    assert status(problem, densities=solve(quartic(3002, 3)).densities) == "suboptimal"


def test_degree_four_moments_of_years():
    years, records = np.arange(1990, 2021), {"a": np.random.default_rng(0).choice(31, 50)}
    raw, centred = (
        solve(Problem.from_samples(np.vander(x, 5)[:, :4], records, class_widths=0), tol=tol)
        for x, tol in ((years, 1e-8), (years - 2005, 1e-11))
    )
    assert holds(raw.certificate, centred.objective, 1e-11)


@pytest.mark.parametrize(
    ("size", "share", "verdict"),
    [
        (1e6, 1, "optimal"),
        (1e10, 1, "optimal"),
        (1e10, 0.98, "suboptimal"),
        (1e14, 0, "suboptimal"),
    ],
)
def test_coefficients_that_cancel_between_offset_features(size, share, verdict):
    x, records = np.arange(11.0), {"a": [0, 1, 1, 2, 3, 5, 7]}
    best = solve(Problem.from_samples(x[:, None], records, class_widths=0), tol=1e-12)
    problem = Problem.from_samples(np.c_[1000 + x, x], records, class_widths=0)
    coef = [[-size, size + share * best.coef.item()]]
    assert holds(certify(problem, coef=coef), best.objective, 1e-12)
    assert status(problem, coef=coef) == verdict


@pytest.mark.parametrize(("width", "size"), [(1e-5, 1e7), (1e-3, 4e8)])
def test_a_direction_with_a_part_that_cancels_is_refused(width, size):
    x = np.arange(11)
    features = np.c_[x % 2 + 100, x % 2 + 100, x > 1]
    problem = Problem.from_samples(features, {"a": [0, 1]}, class_widths={"a": [0, 0, width]})
    direction = np.array([[size, -size, -1.0]])
    certificate = certify(problem, coef=[[0, 0, 0]], direction=(direction, None))
    assert certificate.direction is None
    assert certificate.lower <= (1 - width) * np.log((1 - width) / 2) + width * np.log(width / 9)
    assert not judge(problem, coef=[[0, 0, 0]], direction={"class_coef": direction}).passed


@pytest.mark.parametrize("width", [np.inf, 1e8, 1e9, 1e12, 1e20])
def test_a_huge_width_does_not_fail_the_optimal_coefficients(width):
    rng = np.random.default_rng(0)
    problem = Problem.from_samples(
        rng.normal(size=(30, 3)),
        {name: rng.choice(30, 8) for name in "abc"},
        groups={"all": list("abc"), "bc": list("bc"), "ab": list("ab")},
        class_widths=[[width], [0.1], [0.1]],
        group_widths=0.02,
    )
    coef = solve(problem, tol=1e-11).coef
    assert status(problem, coef=coef) == "optimal"
    assert status(problem, coef=1.1 * coef) == "suboptimal"


def test_a_huge_width_does_not_hide_a_limit():
    faces = np.arange(1.0, 7.0)
    solution = solve(Problem.from_means(np.c_[faces, faces % 2], [6, 0], class_widths=[[0, 1e16]]))
    assert solution.is_limit
    assert solution.proof is None


@pytest.mark.parametrize("seed", range(10))
def test_the_primal_objective_lies_within_the_bounds(seed):
    rng = np.random.default_rng(seed)
    x = np.round(np.exp(rng.normal(3, 2.5, 20)))
    records = {"a": rng.integers(0, 20, 3)}
    problem = Problem.from_samples(np.c_[x, x * x], records, widths=widths.section6())
    try:
        solution = solve(problem, "primal")
    except ConvergenceError as error:
        solution = error.solution
    assert holds(solution.certificate, solution.objective, 0)


@pytest.mark.parametrize("sigma", [1.5, 2, 2.5])
def test_a_lognormal_covariate_and_its_square_are_certified(sigma):
    rng = np.random.default_rng(0)
    x = np.round(np.exp(rng.normal(4, sigma, 2000)))
    records = {"a": rng.choice(np.flatnonzero(x <= 5), 30)}
    problem = Problem.from_samples(np.c_[x, x * x], records, widths=widths.section6())
    # The far points get no mass, so the problem without them has the same optimum.
    near = solve(problem.restricted(x[None] < 100), tol=1e-10)
    assert holds(solve(problem).certificate, near.objective, 1e-10)


@pytest.mark.parametrize("seed", range(25))
def test_base_weights_that_span_three_hundred_orders(seed):
    rng = np.random.default_rng(seed)
    features, records = rng.integers(0, 8, (20, 4)), {"a": rng.integers(0, 20, 7)}
    base = 10.0 ** rng.uniform(-300, 0, 20)
    problem = Problem.from_samples(features, records, base=base, class_widths=0)
    assert holds(solve(problem).certificate, float(prove(problem, 20).lower), 1e-12)


def test_a_large_problem_that_cannot_be_decided_says_so(monkeypatch):
    monkeypatch.setattr(extended, "SMALL_ENTRIES", 0)
    problem = quartic()
    with pytest.raises(ConvergenceError) as caught:
        solve(problem)
    assert holds(caught.value.solution.certificate, -1.2493432310675610414)
    assert status(problem, densities=solve(quartic(3002, 3)).densities) == "undecided"


def test_an_answer_file_keeps_the_proof_that_its_coefficients_are_rounded_from(tmp_path):
    problem = quartic()
    solution = solve(problem)
    assert solution.proof.lower <= Decimal(solution.certificate.upper)
    write_answer(problem, solution, tmp_path / "answer.json")
    answer = read_answer(problem, tmp_path / "answer.json")
    assert answer.proof == solution.proof.fields
    assert judge(problem, answer).status == "optimal"
    # A proof vouches only for its own coefficients.
    assert status(problem, coef=0 * answer.coef, proof=answer.proof) == "suboptimal"


def related(kind, n_points=60):
    """Two free features, and a third that follows from them but for rounding."""
    x, y = np.random.default_rng(0).normal(size=(2, n_points))
    if kind == "single":
        x, y = x.astype("f4"), y.astype("f4")
    x = x + 1e6 if kind == "offset" else x
    return np.c_[x, y, x - y if kind == "single" else 0.1 * x]


@pytest.mark.parametrize("groups", [{}, {"all": ["a", "b"]}])
@pytest.mark.parametrize("kind", ["tenth", "offset", "single"])
def test_a_relation_that_holds_but_for_rounding_is_taken_as_exact(kind, groups):
    data = {"samples": {"a": range(20), "b": range(30, 45)}, "groups": groups}
    both, free = (
        solve(Problem.from_samples(table, **data, class_widths=0, group_widths=0))
        for table in (related(kind), related(kind)[:, :2])
    )
    assert both.certificate.is_adjusted
    assert not free.certificate.is_adjusted
    assert both.objective == pytest.approx(free.objective, abs=1e-8)
    assert judge(both.problem, both).is_adjusted


def test_the_same_numbers_in_double_precision_are_no_relation():
    problem = Problem.from_samples(
        related("single").astype(float), {"a": range(20)}, class_widths=0
    )
    certificate = solve(problem).certificate
    assert not certificate.is_adjusted
    assert holds(certificate, float(prove(problem, 20).lower))


@pytest.mark.parametrize(("ulps", "is_adjusted"), [(4, True), (200, False)])
def test_only_sixteen_units_in_the_last_place_are_forgiven(ulps, is_adjusted):
    x = np.array([1.1, 1.3, 1.5, 1.7, 1.9])
    other = x + np.spacing(x) * ulps * np.array([0, 1, 0, 0, 0])
    problem = Problem.from_samples(np.c_[x, other], {"a": [0, 1, 1, 1, 2, 3, 4]}, class_widths=0)
    solution = solve(problem)
    assert solution.certificate.is_adjusted == is_adjusted
    assert (solution.densities[0, 1] == pytest.approx(3 / 7)) != is_adjusted


def test_a_relation_among_whole_numbers_must_be_exact():
    x = 2.0**50 * np.arange(1, 6)
    features = np.c_[x, x + np.array([0, 1, 0, 0, 0])]
    solution = solve(Problem.from_samples(features, {"a": [0, 1, 1, 1, 2, 3, 4]}, class_widths=0))
    assert not solution.certificate.is_adjusted
    assert solution.densities[0, 1] == pytest.approx(3 / 7)


@pytest.mark.parametrize(
    ("shares", "is_adjusted"),
    [([0.1, 0.2, 0.7], True), (np.float32([0.1, 0.2, 0.7]), True), (["0.1", "0.2", "0.7"], False)],
)
def test_shares_that_must_sum_to_one(shares, is_adjusted):
    solution = maxent(np.eye(3), shares)
    assert solution.certificate.is_adjusted == is_adjusted
    assert solution.densities[0] == pytest.approx([0.1, 0.2, 0.7], abs=1e-6)


@pytest.mark.parametrize("last", [0.7 + 1e-13, Fraction(7, 10) + Fraction(1, 10**30)])
def test_shares_that_miss_one_by_more_than_their_rounding_are_infeasible(last):
    shares = [0.1, 0.2, last] if isinstance(last, float) else ["0.1", "0.2", last]
    with pytest.raises(InfeasibleError, match="linear relation"):
        maxent(np.eye(3), shares)


def test_a_die_whose_width_reaches_six_but_for_rounding():
    problem = examples.die(6.2, width=0.2)
    solution = solve(problem)
    assert solution.certificate.is_adjusted
    assert solution.density("die").tolist() == [0, 0, 0, 0, 0, 1]
    # The doubles nearest to 6.2 and 0.2 are a hair more than 6 apart.
    assert prove(problem).is_infeasible
    assert judge(problem, status="infeasible").passed
    assert not solve(examples.die("6.2", width="0.2")).certificate.is_adjusted


def test_an_answer_may_be_optimal_with_the_exception_or_without_it():
    x = np.float32(2000 + np.arange(15))
    problem = Problem.from_samples(np.c_[x, x**2, x**3], {"a": [3, 4, 11, 12]}, class_widths=0)
    adjusted, exact = solve(problem), prove(problem, 20)
    assert "adjusted" in repr(adjusted)
    assert float(exact.lower) - adjusted.objective > 0.1
    assert judge(problem, adjusted).passed
    assert judge(problem, densities=exact.densities).passed
    assert status(problem, coef=0 * adjusted.coef) == "suboptimal"


def test_a_model_is_refused_if_its_rounded_coefficients_would_not_be_optimal():
    x, noise = np.random.default_rng(0).uniform(1, 2, (2, 12))
    sites = pd.DataFrame({"rain": x, "copy": x + 1e-13 * noise})
    records = sites.iloc[[0, 0, 0, 1, 2, 2, 3, 4, 5, 6]]
    with pytest.raises(ConvergenceError, match="more digits than a model's coefficients"):
        HierarchicalMaxent("l", beta=0, tol=1e-10).fit(records, ["owl"] * 10, background=sites)
