"""Exact proofs, against closed forms in mpmath; and the checker, against edited proofs."""

import ast
import copy
import json
import sys
from decimal import Decimal
from fractions import Fraction
from functools import cache
from pathlib import Path

import mpmath
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hme_cvx import InputError, Problem, Proof, examples, prove, solve
from hme_cvx.certificate import checker
from hme_cvx.referee import (
    judge,
    read_answer,
    read_problem,
    read_proof,
    suite,
    write_problem,
    write_proof,
)
from validation.hostile import hostile_problem

KEPT = Path(__file__).parents[1] / "referee" / "files"
COIN = [[0], [1]]


@pytest.fixture(autouse=True)
def many_digits():
    with mpmath.workdps(350):
        yield


def real(value):
    top, bottom = Fraction(value).as_integer_ratio()
    return mpmath.mpf(top) / bottom


def negentropy(*shares):
    return sum(real(share) * mpmath.log(real(share)) for share in shares)


def assert_encloses(proof, optimum, digits=50):
    assert real(proof.lower) <= optimum <= real(proof.upper)
    assert proof.gap <= Decimal(10) ** -digits


@pytest.mark.parametrize("digits", [1, 8, 50, 300])
@pytest.mark.parametrize("third", [Fraction(1, 3), "1/3", 1 / 3, "0.3", Decimal("0.3"), 0.3])
def test_a_coin_is_enclosed_for_the_number_exactly_as_given(third, digits):
    proof = prove(Problem.from_means(COIN, [third], class_widths=0), digits)
    share = Fraction(third)
    assert_encloses(proof, negentropy(share, 1 - share), digits)
    assert proof.exact_densities.tolist() == [[1 - share, share]]


def test_coefficients_and_densities_have_the_digits_too():
    proof = prove(examples.die(), 50)

    def gibbs(coef):
        masses = [mpmath.exp(coef * face) for face in range(1, 7)]
        return [mass / sum(masses) for mass in masses]

    root = mpmath.findroot(lambda coef: mpmath.fdot(gibbs(coef), range(1, 7)) - 4.5, 0.4)
    assert abs(real(proof.coef[0, 0]) - root) < 1e-50
    assert (
        max(abs(real(p) - q) for p, q in zip(proof.densities[0], gibbs(root), strict=True)) < 1e-50
    )


@pytest.mark.parametrize("family", ["box", "ball", "ellipsoid", "gaussian"])
def test_every_family_with_exact_features_widths_and_base(family):
    problem = Problem.from_means(
        [[0], ["1/3"]], ["0.3"], class_widths="1/30", base=["1/7", "1/7"], constraint=family
    )
    heads, cost = Fraction(4, 5), 0
    if family == "gaussian":  # the residual is −β λ
        root = mpmath.findroot(lambda p: mpmath.log(p / (1 - p)) + 10 * (p / 3 - real("0.3")), 0.7)
        heads, cost = Fraction(str(root)), 15 * (root / 3 - real("0.3")) ** 2
    assert_encloses(prove(problem), negentropy(heads, 1 - heads) + mpmath.log(7) + cost)


def test_importance_and_shares_are_normalised_exactly(tmp_path):
    samples = {"a": [0, 0, 1], "b": [0, 1, 1, 1, 1, 1, 1]}
    problem = Problem.from_samples(COIN, samples, class_widths=0)
    optimum = 3 * negentropy("1/3", "2/3") / 10 + 7 * negentropy("1/7", "6/7") / 10
    write_problem(problem, tmp_path / "p.json")
    for one in (problem, read_problem(tmp_path / "p.json")):
        assert_encloses(prove(one), optimum)
    groups = {"groups": {"all": ["a", "b"]}, "group_widths": 0}
    pooled = Problem.from_samples(COIN, samples, class_widths=np.inf, **groups)
    assert_encloses(prove(pooled), negentropy("3/10", "7/10"))


def test_whole_numbers_past_the_doubles_stay_exact():
    problem = Problem.from_means(np.array([[2**60], [2**60 + 3]]), [2**60 + 1], class_widths=0)
    assert_encloses(prove(problem), negentropy("1/3", "2/3"))
    assert solve(problem).densities[0] == pytest.approx([2 / 3, 1 / 3], abs=1e-6)


def test_an_exact_answer_is_not_rounded():
    proof = prove(suite.case("two-birds").problem, 60)
    for answer in (
        {"coef": proof.coef, "group_coef": proof.group_coef},
        {"densities": proof.exact_densities},
    ):
        again = prove(proof.problem, 60, answer=answer)
        assert again.error[1] < 1e-58 if "coef" in answer else again.distance[0] == 0
    with pytest.raises(InputError, match="sum to 1"):
        prove(examples.die(), answer={"densities": [0] * 6})


@pytest.mark.parametrize(
    "text", ["-1e-10000", Decimal("-1e-10000"), "-1e-400", "0.1_0", "0." + "3" * 5000]
)
def test_text_that_cannot_be_kept_exactly_is_refused(text):
    with pytest.raises(InputError, match="means"):
        Problem.from_means(COIN, [text], class_widths=0)


@pytest.mark.parametrize(("means", "radius"), [([0, 0], 0.1), ([-3, -4], 5)])
def test_a_ball_around_a_vertex_or_touching_it(means, radius):
    problem = Problem.from_means(
        [[0, 0], [3, 1], [1, 0]], means, class_widths=radius, constraint="ball"
    )
    assert prove(problem).gap < 1e-50


def test_whole_numbers_stay_exact_beside_a_column_of_floats():
    frame = pd.DataFrame({"time": 2**60 + np.arange(3), "other": 0.5})
    assert_encloses(prove(Problem.from_samples(frame, {"a": [2]}, class_widths=0)), 0)


def test_the_checker_refuses_a_problem_with_a_misspelt_field():
    fields = json.loads((KEPT / "v2-problem.json").read_bytes())
    with pytest.raises(ValueError, match="'Base'} are unknown"):
        checker.Problem(fields | {"Base": [[1, 2, 3, 4]]})


def test_a_limit_has_exact_zeros():
    proof = prove(suite.case("slanted-edge").problem, 300)
    assert proof.exact_densities.tolist() == [[0, 0, Fraction(3, 4), Fraction(1, 4), 0, 0]]
    assert_encloses(proof, negentropy("1/4", "3/4"), 300)


@pytest.mark.parametrize("mean", [7, 6 + Fraction(1, 10**40)])
def test_infeasibility_is_proved_however_slight(mean):
    proof = prove(examples.die(mean))
    assert proof.is_infeasible
    assert proof.lower == proof.upper == Decimal("Infinity")
    assert proof.coef[0, 0] > 0


def test_an_answers_error_is_enclosed():
    problem, coef = examples.coin(), 0.8
    heads = 1 / (1 + mpmath.exp(-real(coef)))
    error = (
        negentropy("0.7", "0.3")
        - real("0.7") * mpmath.log(heads)
        - real("0.3") * mpmath.log(1 - heads)
    )
    low, high = prove(problem, answer={"coef": [coef]}).error
    assert error - 1e-49 < real(low) <= error <= real(high) < error + 1e-49
    low, high = prove(problem, answer={"densities": [0.25, 0.75]}).distance
    assert Decimal("0.0499999999") < low <= Decimal("0.05") <= high < Decimal("0.0500000001")


@pytest.mark.parametrize("name", ["tree", "groups-only", "group-at-a-limit"])
def test_our_own_answers_can_be_proved(name):
    solution = solve(suite.case(name).problem)
    proof = prove(solution.problem, 20, answer=solution)
    assert (
        proof.distance[1] < 1e-4
        if solution.is_limit
        else proof.error[1] <= solution.certificate.gap
    )
    if not solution.is_limit:
        assert prove(solution.problem, 20, answer={"coef": solution.coef}).error[1] < 1e-8


@pytest.mark.parametrize("digits", [0, 2.5, "50", True, 10**6])
def test_bad_digits_are_named(digits):
    with pytest.raises(InputError, match="digits"):
        prove(examples.die(), digits)


def test_exact_data_and_single_precision_survive_a_file(tmp_path):
    exact = Problem.from_means(
        [["1/3"], [1]], ["0.7"], class_widths="0.01", counts="1/3", base=["0.1", 1]
    )
    single = Problem.from_means(np.float32([[0.1], [1]]), np.float32([0.7]), class_widths=0)
    for problem in (exact, single):
        write_problem(problem, tmp_path / "p.json")
        again = read_problem(tmp_path / "p.json")
        assert json.loads((tmp_path / "p.json").read_bytes())["version"] == 2
        assert again.features.single.tolist() == [problem is single]
        assert again.given.single_means == (problem is single)
        write_proof(proof := prove(problem), tmp_path / "proof.json")
        assert read_proof(again, tmp_path / "proof.json").upper == proof.upper


def test_files_of_each_released_version_still_open():
    problem = read_problem(KEPT / "v2-problem.json")
    assert problem.as_given("means")[0, 0] == Fraction(1, 3)
    assert problem.features.single.tolist() == [False, True]
    proof = read_proof(problem, KEPT / "v1-proof.json")
    assert proof.gap < 1e-20 < proof.error[0]
    assert judge(problem, read_answer(problem, KEPT / "v2-answer.json"), tol=1e-14).passed


def test_the_checker_is_short_and_stands_alone():
    source = Path(checker.__file__).read_text("utf-8")
    nodes = list(ast.walk(ast.parse(source)))
    imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    imported |= {name.name for node in nodes if isinstance(node, ast.Import) for name in node.names}
    assert {name.partition(".")[0] for name in imported} <= sys.stdlib_module_names
    assert len(source.splitlines()) <= 300


@cache
def proved(name):
    return prove(suite.case(name).problem, 12)


def places(value, path=()):
    """The path to everything in a document."""
    children = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value)
        if isinstance(value, list)
        else ()
    )
    for key, child in children:
        yield (*path, key)
        yield from places(child, (*path, key))


EDITED = [
    "die-low",
    "two-birds",
    "base-zeros",
    "edge",
    "gaussian",
    "ball",
    "die-seven",
    "groups-only",
]
cells = st.one_of(
    st.floats(),
    st.fractions().map(str),
    st.integers(-(10**40), 10**40).map(str),
    st.sampled_from(
        [None, True, [], {}, "", "Inf", "NaN", "1/0", "1e9999", "-1e-9999", "0", "٣", "1_0"]
    ),
)


@settings(max_examples=600)
@given(st.sampled_from(EDITED), st.booleans(), st.data())
def test_no_edit_of_a_proof_gives_a_false_bound(name, keep_claims, data):
    fields = copy.deepcopy(dict(proved(name).fields))
    if not keep_claims:
        fields = {key: value for key, value in fields.items() if key not in ("lower", "upper")}
    for _ in range(data.draw(st.integers(1, 3))):
        *path, last = data.draw(st.sampled_from(list(places(fields))))
        parent = fields
        for key in path:
            parent = parent[key]
        if data.draw(st.integers(0, 5)):
            parent[last] = data.draw(cells)
        else:
            del parent[last]
    try:
        proof = Proof.check(suite.case(name).problem, fields)
    except InputError:
        return
    optimum, slack = suite.case(name).optimum, Decimal("1e-50")
    assert (
        Fraction(proof.lower) <= Fraction(optimum) + Fraction(slack)
        if optimum.is_finite()
        else True
    )
    assert proof.upper >= optimum or Fraction(proof.upper) >= Fraction(optimum) - Fraction(slack)


@pytest.mark.parametrize(
    ("name", "change", "complaint"),
    [
        ("die", {"lower": "-1.6"}, "stated lower bound"),
        ("die", {"upper": "-1.7"}, "stated upper bound"),
        ("die", {"masses": [["1"] * 6]}, "break an equality"),
        ("die-low", {"masses": [["1"] * 6]}, "break a constraint"),
        ("ball", {"masses": [["1"] * 24]}, "break a constraint"),
        ("die", {"masses": [["-1", "0", "0", "3", "1", "1"]]}, "negative"),
        ("base-zeros", {"masses": [["1"] * 24]}, "where base is 0"),
        ("dropped-constraint", {"class_coef": [["1e-99", "0", "0"]]}, "infinite width"),
        ("die-seven", {"class_coef": [["-1"]]}, "no proof that none exist"),
        ("die", {"lowr": "0"}, "unknown"),
        ("die", {"answer": {"coef": [[1]]}}, "unknown"),
        ("die", {"version": 2}, "version 1"),
        ("die", {"digits": 10**9}, "digits"),
        ("die", {"class_coef": [["1e999999999"]]}, "not a number"),
        ("die", {"class_coef": [["9" * 10**6]]}, "longer than"),
        ("die", {"masses": [[f"1/{10**4000 + k}" + "7" * 9000 for k in range(6)]]}, "denominator"),
        ("die", {"masses": [["1"] * 10**6]}, "1 lists of 6"),
    ],
)
def test_a_wrong_proof_is_refused_with_its_cause(name, change, complaint):
    with pytest.raises(InputError, match=complaint):
        Proof.check(suite.case(name).problem, dict(proved(name).fields) | change)


def test_a_path_with_a_sharp_turn_is_followed_in_short_strides():
    assert prove(hostile_problem(4236), 24).gap < 1e-24
