"""A fault outside the certificate may cost an answer, but never gives a false one."""

from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

import mpmath
import numpy as np
import pytest

from hme_cvx import CertificateError, ConvergenceError, Problem, certify, prove, solve
from hme_cvx.certificate import check, sums
from hme_cvx.certificate.ball import FUNCTION_UNITS, UNIT, Ball
from hme_cvx.certificate.bounds import slope_lower_bound
from hme_cvx.certificate.constraints import Constraints
from hme_cvx.certificate.relations import relaxation
from hme_cvx.certificate.witness import Candidate, Correction, InvalidWitnessError, Match, Witness
from hme_cvx.modeling.data.variables import Variable
from hme_cvx.modeling.features import Kind, Term, TermFeatures, Terms
from hme_cvx.problem import DenseFeatures
from hme_cvx.problem.exact import fractions
from hme_cvx.referee import judge, suite
from hme_cvx.solvers.newton.scaled import Scaled
from hme_cvx.witness import constraints, face, infer, search
from hme_cvx.witness.extended import search as extended
from validation import soundness
from validation.random_problems import harsh_problem

NAMES = [
    "die",
    "tree",
    "indicators",
    "group-equalities",
    "edge",
    "die-width-to-the-edge",
    "gaussian",
]
every_case = pytest.mark.parametrize("case", [suite.case(name) for name in NAMES], ids=str)


def assert_true(certificate, optimum):
    assert certificate.lower <= optimum <= certificate.upper


def assert_nothing_false(problem, optimum, densities):
    """Solve, certify and judge, allowing any of them to give up."""
    with suppress(ConvergenceError):
        solution = solve(problem)
        assert_true(solution.certificate, optimum)
        apart = np.abs(solution.densities - densities).sum(axis=1) / 2
        assert (apart <= solution.certificate.distances + 1e-12).all()
    assert_true(certify(problem, coef=0 * problem.means), optimum)
    assert not judge(problem, coef=0 * problem.means, explain=False).passed
    assert judge(problem, densities=densities, explain=False).status not in (
        "suboptimal",
        "infeasible",
    )


def times(factor):
    return lambda real: lambda *args, **options: real(*args, **options) * factor


FAULTS = {
    "the solver's residuals": (Scaled, "residuals", times(0.5)),
    "the solver's answer": (
        Scaled,
        "answer",
        lambda real: (
            lambda self, weights, *args, **options: real(self, 0.9 * weights, *args, **options)
        ),
    ),
    "scores": (DenseFeatures, "scores", times(1.01)),
    "moments": (DenseFeatures, "moments", times(0.99)),
    "the search's residuals": (constraints, "residuals", times(0.0)),
    "the search's λ": (constraints, "total_coef", times(2.0)),
    "the split of λ": (infer, "group_coef_from_coef", times(-1.0)),
    "the way to a limit": (search, "far_along", times(3.0)),
    "the support": (face, "ON_FACE", lambda _: 0.3),
    "the level of a direction": (face, "LEVEL", lambda _: 10.0),
    "no corrections": (search, "find_corrections", lambda _: lambda *_: ()),
    "unrepaired masses": (extended, "feasible_masses", lambda _: lambda data, masses: masses),
}


@every_case
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_the_solver_the_search_or_the_features(case, fault, monkeypatch):
    densities = prove(case.problem, 20).densities.astype(float)
    owner, name, spoil = FAULTS[fault]
    monkeypatch.setattr(owner, name, spoil(getattr(owner, name)))
    assert_nothing_false(replace(case.problem), case.optimum, densities)


def spoiled(witness, problem, rng):
    """The witness with one of its parts changed at random."""

    def noisy(table):
        return table * (1 + 10.0 ** rng.uniform(-12, 0) * rng.normal(size=table.shape))

    def changed(one):
        if isinstance(one, Match) or rng.random() < 0.2:
            return Match(
                rng.integers(problem.n_classes), np.arange(rng.integers(problem.n_features) + 1)
            )
        rank = rng.integers(len(one.basis) + 1)
        guesses = np.zeros((len(one.rows) - rank, rank), dtype=object) + int(rng.integers(2))
        return [
            one._replace(basis=noisy(one.basis)),
            one._replace(sides=rng.integers(-1, 2, len(one.sides))),
            one._replace(pairs=rng.permutation(one.pairs)[: rng.integers(1, len(one.pairs) + 1)]),
            one._replace(pairs=one.pairs[::2]),
            one._replace(relations=noisy(one.relations)),
            Correction(
                one.rows, one.columns, one.sides, one.pairs, one.basis[:rank, :rank], guesses
            ),
        ][rng.integers(6)]

    masses = rng.random((problem.n_classes, problem.n_points))
    if witness.masses is not None and rng.random() < 0.7:
        masses = noisy(witness.masses) * (rng.random(masses.shape) < rng.choice([0.7, 1]))
    return [
        witness._replace(parts=noisy(witness.parts)),
        witness._replace(masses=masses),
        witness._replace(masses=masses, corrections=tuple(map(changed, witness.corrections))),
        witness._replace(corrections=tuple(map(changed, witness.corrections))),
        witness._replace(corrections=2 * witness.corrections),
    ][rng.integers(5)]


@every_case
def test_any_witness_gives_true_bounds(case):
    good, rng = solve(case.problem).certificate, np.random.default_rng(0)
    tried = [
        check(case.problem, good.candidate, spoiled(good.witness, case.problem, rng))
        for _ in range(150)
    ]
    for certificate in tried:
        assert_true(certificate, case.optimum)
    assert any(one.gap > 1e-3 for one in tried)


def test_a_fault_inside_the_certificate_makes_its_bounds_cross(monkeypatch):
    monkeypatch.setattr(Constraints, "penalty", times(0.5)(Constraints.penalty))
    with pytest.raises(CertificateError, match="is above the upper bound"):
        solve(suite.case("tree").problem)


def test_the_hostile_problems_get_nothing_false():
    assert soundness.run(quick=True) == []


def test_the_hostile_problems_catch_a_bound_that_ignores_rounding(monkeypatch):
    monkeypatch.setattr(Ball, "ends", property(lambda self: (float(self.mid),) * 2))
    monkeypatch.setattr("hme_cvx.certificate.bounds.refuse_if_crossed", lambda *_: None)
    monkeypatch.setattr("hme_cvx.referee.judging.refuse_if_crossed", lambda *_: None)
    assert any("false lower" in one for seed in range(8) for one in soundness.trial(seed)[1])


def hinges(shift=0.0):
    values = np.random.default_rng(0).lognormal(size=(1, 600))
    knots, top = np.quantile(values, np.arange(1, 10) / 10) + shift, values.max()
    terms = [Term(Kind.HINGE, 0, 0, knot, top) for knot in knots]
    terms += [Term(Kind.REVERSE_HINGE, 0, 0, values.min(), knot) for knot in knots]
    terms += [Term(Kind.THRESHOLD, 0, 0, knot, knot) for knot in knots]
    return TermFeatures(Terms.of([Variable("x")], terms), values)


def hinge_problem(shift):
    """Hinges whose quick sums put the knots ``shift`` away from where their columns have them."""
    features, wrong = hinges(), hinges(shift)
    records = {"a": np.argsort(features.values[0])[100:200:3]}
    problem = Problem.from_samples(features, records)
    features._bins, features._located = wrong._bins, wrong._located
    return problem


def test_shifted_knots_do_not_change_the_certified_objective():
    optimum = solve(hinge_problem(0), tol=1e-10).objective
    assert solve(hinge_problem(0.05)).objective == pytest.approx(optimum, abs=1e-8)


def test_shifted_knots_raise_where_a_huge_table_is_summed_by_its_own_moments(monkeypatch):
    expected = solve(hinge_problem(0)).objective
    monkeypatch.setattr(sums, "HUGE_TABLE", 0)
    assert solve(hinge_problem(0)).objective == pytest.approx(expected, abs=1e-8)
    with pytest.raises(CertificateError, match="moments disagree"):
        solve(hinge_problem(0.05))


def test_hinges_keep_their_promise_about_moments():
    features, rng = hinges(), np.random.default_rng(1)
    scales, count = features.moment_scales()
    weights = rng.random((5, len(features))) ** np.array([[1], [10], [100], [1000], [0]])
    errors = fractions(features.moments(weights)) - fractions(weights) @ fractions(
        features.columns().T
    )
    allowed = (len(features) + count) * UNIT * scales * weights.sum(axis=1, keepdims=True)
    assert errors.any()
    assert (abs(errors) <= allowed).all()


@pytest.mark.parametrize("name", ["exp", "log"])
def test_numpy_is_as_accurate_as_the_analysis_assumes(name):
    logs = np.concatenate(
        [np.random.default_rng(0).uniform(-end, end, 1000) for end in (1e-6, 1, 700)]
    )
    points = logs if name == "exp" else np.exp(logs)
    with mpmath.workdps(40):
        for point, value in zip(points, getattr(np, name)(points), strict=True):
            assert abs(value / getattr(mpmath, name)(point) - 1) < FUNCTION_UNITS * UNIT


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize(
    "operation",
    [
        lambda x, y: x + y,
        lambda x, y: x - y,
        lambda x, y: x * y,
        lambda x, y: x / y,
        lambda x, y: x @ y.T,
    ],
    ids="+-*/@",
)
def test_a_ball_holds_the_exact_result(operation, seed):
    rng = np.random.default_rng(seed)
    mids = rng.normal(size=(2, 3, 7)) * 10.0 ** rng.uniform(-150, 150, (2, 3, 1))
    rads = np.abs(mids) * rng.choice([0, 1e-16, 0.1])
    x, y = fractions(mids) + fractions(rads) * rng.choice([-1, 1], mids.shape)
    found = operation(Ball(mids[0], rads[0]), Ball(mids[1], rads[1]))
    truth = operation(x, y)
    for ball, exact in ((found, truth), (found.sum(), truth.sum(axis=1))):
        assert (abs(fractions(ball.mid) - exact) <= fractions(ball.rad)).all()
    runs = found.sums(np.array([1, found.mid.shape[1] - 1]))
    assert abs(Fraction(runs.mid[0, 1]) - truth[0, 1:].sum()) <= runs.rad[0, 1]


def test_infeasibility_on_a_wrongly_guessed_support_is_not_believed():
    faces = np.arange(1.0, 7)
    problem = Problem.from_means(
        np.c_[faces, faces % 2], [6 - 2e-12, 0], class_widths=[[0, 0.5]], constraint="ellipsoid"
    )
    assert_true(solve(problem).certificate, prove(problem, 30).lower)
    assert not judge(problem, status="infeasible").passed


def test_a_misshapen_witness_is_refused():
    problem, zeros = suite.case("no-groups").problem, np.zeros((3, 3))
    with pytest.raises(CertificateError, match="wrong shape"):
        check(problem, Candidate(zeros), Witness(zeros, coef=np.ones((1, 3))))


def test_huge_coefficients_cannot_pass_off_a_feature_as_rounding():
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 2, 12).astype("f4")
    features = np.c_[x, x * np.float32(0.1), (x > 1.5).astype("f4")]
    problem = Problem.from_samples(features, {"a": range(5)}, class_widths=0)
    coef = np.array([-(10**8) * Fraction(float(np.float32(0.1))), 10**8], dtype=object)
    entries = np.zeros(3, dtype=int), np.arange(3), np.zeros(3, dtype=int)
    with pytest.raises(InvalidWitnessError, match="mostly error"):
        relaxation(problem, entries, coef, np.ones((1, 12), dtype=bool), np.ones((1, 3)))


def test_good_coefficients_do_not_carry_densities_that_are_not_theirs():
    problem = Problem.from_means(
        np.arange(1.0, 7)[:, None], [4.5], class_widths=0, base=[1e-300] + [1] * 5
    )
    best = solve(problem)
    moved = (1 - 6e-4) * best.densities + 6e-4 * np.eye(6)[0]
    assert judge(problem, coef=best.coef, densities=best.densities).passed
    assert not judge(problem, coef=best.coef, densities=moved).passed


def test_a_direction_with_subnormal_parts_proves_nothing_false():
    rng = np.random.default_rng(0)
    for _ in range(100):
        x, y, z = rng.integers(2**20, 2**21, 3)
        points = np.array(
            [[0, z * a, z * b, -x * a - y * b] for a, b in rng.integers(2**27, 2**28, (2, 2))]
        )
        features = np.vstack([points, -points.sum(axis=0)]) * 2.0**200
        problem = Problem.from_means(
            features, [0] * 4, class_widths=0
        )  # met by the uniform density
        assert slope_lower_bound(problem, np.array([[1, x * 5e-324, y * 5e-324, z * 5e-324]])) <= 0


@pytest.mark.parametrize("seed", range(12))
def test_the_paths_for_large_problems_give_true_bounds(seed, monkeypatch):
    problem = harsh_problem(seed, max_points=150, max_features=5, max_classes=3)
    monkeypatch.setattr(sums, "SHORTEST_BLOCK", 7)
    monkeypatch.setattr(sums, "FEATURES_AT_ONCE", 2)
    monkeypatch.setattr(search, "SMALL_TABLE", 0)
    best, optimum = solve(problem), prove(problem, 20).lower
    nearby = certify(problem, class_coef=1.001 * best.class_coef, group_coef=best.group_coef)
    for certificate in (best.certificate, nearby):
        assert certificate.is_adjusted or certificate.lower <= optimum <= certificate.upper
    assert best.is_limit or nearby.gap < 0.01
