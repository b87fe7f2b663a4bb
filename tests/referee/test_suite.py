"""The suite passes right solvers, fails wrong ones, and agrees with mpmath."""

import shutil
import subprocess
from decimal import Decimal
from functools import partial

import mpmath
import numpy as np
import pytest

from hme_cvx import InputError, solve
from hme_cvx.referee import suite, write_answer
from validation import confirm_suite, prove_suite
from validation.common import ROOT
from validation.peers import faulty
from validation.peers.in_r import r_version


@pytest.mark.parametrize("case", suite.cases(), ids=str)
def test_our_default_method_passes(case):
    assert case.check(solve).status == case.expected


@pytest.mark.parametrize("method", ["primal", "dual"])
@pytest.mark.parametrize(
    "case", suite.cases(without=["large", "realistic", "ill-conditioned"]), ids=str
)
def test_our_conic_methods_pass(case, method):
    assert case.check(partial(solve, method=method, tol=1e-6)).status == case.expected


@pytest.mark.parametrize("case", suite.cases("ill-conditioned"), ids=str)
def test_a_conic_method_passes_or_gives_up(case):
    verdict = case.run(partial(solve, method="dual", tol=1e-6))
    assert verdict.passed or "gave up" in verdict.summary


@pytest.mark.parametrize("case", suite.cases("gentle"), ids=str)
def test_sequential_update_passes_the_gentle_ones(case):
    case.check(partial(solve, method="sequential", tol=1e-6))


@pytest.mark.parametrize("case", suite.cases(without="infeasible"), ids=str)
def test_our_bounds_hold_the_stored_optimum(case):
    bounds = solve(case.problem).certificate
    assert Decimal(bounds.lower) <= case.optimum <= Decimal(bounds.upper)


@pytest.mark.parametrize("case", suite.cases(without="large"), ids=str)
def test_every_small_case_is_proved_to_the_stored_digits(case):
    assert prove_suite.optimum_of(case.problem)[0] == case.optimum


@pytest.mark.parametrize(
    "name", ["die", "units", "mean-outside-the-hull", "edge", "group-conflict", "gaussian", "ball"]
)
def test_mpmath_finds_the_stored_digits(name):
    case = suite.case(name)
    proof = confirm_suite.prove(case.problem)
    assert proof.status == case.expected
    assert prove_suite.agree(Decimal(proof.digits), case.optimum)


def test_stored_digits_match_closed_forms():
    with mpmath.workdps(60):
        for name, margins in {"coin": ["0.7"], "independence": ["0.25", "0.625"]}.items():
            shares = [share for p in map(mpmath.mpf, margins) for share in (p, 1 - p)]
            optimum = mpmath.mpf(str(suite.case(name).optimum))
            assert abs(sum(p * mpmath.log(p) for p in shares) - optimum) < 1e-50


def test_the_suite_has_every_kind():
    assert len({case.name for case in suite.cases()}) == len(suite.cases()) >= 40
    assert len(suite.cases("one-class")) >= len(suite.cases()) / 3
    kinds = "textbook tree overlap importance zero-widths limit infeasible scaled collinear wide"
    assert all(len(suite.cases(kind)) >= 3 for kind in kinds.split())


@pytest.mark.parametrize("case", suite.cases("groups"), ids=str)
def test_groups_matter_wherever_there_are_any(case):
    without = case.problem.with_widths(class_widths=case.problem.class_widths, group_widths=np.inf)
    assert not case.run(lambda _: solve(without), explain=False)


@pytest.mark.parametrize("solver", faulty.FAULTY)
def test_a_faulty_solver_fails(solver):
    verdicts = (case.run(solver, explain=False) for case in suite.cases())
    failure = next(verdict for verdict in verdicts if not verdict.passed)
    assert failure.status in ("suboptimal", "infeasible") or "has a solution" in failure.summary


def test_the_share_factor_hides_unless_importance_is_unlike_the_counts():
    for case in suite.cases("groups", without=["limit", "infeasible", "class-with-no-records"]):
        verdict = case.run(faulty.missing_share_factor, explain=False)
        assert verdict.passed == ("importance" not in case.tags), case


def test_check_raises_with_the_report():
    with pytest.raises(AssertionError, match=r"(?s)die: Jaynes.*suboptimal.*sign"):
        suite.case("die").check(faulty.wrong_sign)
    with pytest.raises(AssertionError, match="coef must be finite"):
        suite.case("die").check(lambda problem: {"coef": [np.nan]})


def test_the_first_version_keeps_its_cases():
    assert len(suite.cases(version=1)) == 65
    assert not set(suite.cases("plain")) & set(suite.cases("ill-conditioned"))
    with pytest.raises(InputError, match="version must be"):
        suite.cases(version=suite.VERSION + 1)


def test_a_scorecard_counts_at_each_accuracy(tmp_path):
    def nearly(problem):  # An error of δ in λ costs about δ² var / 2, and the variance is 2.3.
        return {"coef": solve(problem, tol=1e-12).coef + 1e-4, "seconds": 2.5}

    cases = suite.cases(["die", "die-low"])
    write_answer(cases[0].problem, nearly(cases[0].problem), tmp_path / "die.json")
    timed, filed = suite.scorecard(nearly, cases), suite.scorecard(tmp_path, cases)
    assert timed.n_passed == {1e-3: 2, 1e-6: 2, 1e-9: 0}
    assert filed.n_passed == {1e-3: 1, 1e-6: 1, 1e-9: 0}
    assert (filed.seconds, set(timed.seconds)) == ({"die": 2.5}, {"die", "die-low"})
    assert "version 1" in str(filed)


# For each subtle bug, the only hint that would be right.
RIGHT_HINTS = {
    **dict.fromkeys(["dedup", "unique_rows", "drop_last_point", "chunk8192", "float32"]),
    **dict.fromkeys(["nonneg", "cap20", "prune"]),
    "width_unscaled": "widths were in standard deviations",
    "ddof": "every width multiplied by 1.0",
    "glmnet_norm": "every width multiplied by 0.97",
    "log2": "powers of 2",
    "unscale": "standardised features",
}


@pytest.mark.parametrize("bug", RIGHT_HINTS)
def test_plain_problems_catch_a_subtle_bug_with_no_wrong_hint(subtle_solver, bug):
    verdicts = [case.run(subtle_solver(bug)) for case in suite.cases("plain")]
    assert not all(verdicts)
    hints = [hint for verdict in verdicts for hint in verdict.hints]
    assert bool(hints) == bool(RIGHT_HINTS[bug])
    assert all(RIGHT_HINTS[bug] in hint for hint in hints)


def test_clipping_scores_at_30_is_harmless(subtle_solver):
    # About the records' means, no optimal score exceeds ln N, and one below −30 has no mass.
    for case in suite.cases("plain"):
        assert case.run(subtle_solver(None))
        assert case.run(subtle_solver("clip"))


def test_an_unknown_name_is_refused():
    for choose in (suite.cases, suite.case):
        with pytest.raises(InputError, match="'dice'"):
            choose("dice")


@pytest.mark.parametrize(
    ("program", "script", "tag"),
    [("node", "solver.mjs", "gentle"), ("Rscript", "solver.R", "plain")],
)
def test_a_solver_in_another_language(tmp_path, program, script, tag):
    if not (shutil.which("node") if program == "node" else r_version("jsonlite")):
        pytest.skip(f"needs {program} on the PATH, and R needs jsonlite")
    problems, answers, cases = tmp_path / "problems", tmp_path / "answers", suite.cases(tag)
    suite.export(problems, cases)
    subprocess.run(
        [program, ROOT / "examples" / script, problems, answers], check=True, timeout=120
    )
    assert all(suite.score(answers, cases).values())
