"""The feature operator against its formulas, written out one column at a time."""

import numpy as np
import pytest

from hme_cvx import Problem
from hme_cvx.modeling.data.tables import read_csv
from hme_cvx.modeling.data.variables import Variable, read_values
from hme_cvx.modeling.features import Kind, Term, TermFeatures, Terms
from hme_cvx.modeling.features.candidates import candidates
from hme_cvx.modeling.features.maxent import (
    autofeature,
    maxent_candidates,
    maxent_clamped,
    maxent_knots,
    maxent_widths,
)

VARIABLES = (Variable("a"), Variable("b"), Variable("soil", ("clay", "peat", "sand")))


def by_formula(terms, values):
    columns = []
    for kind, first, second, lo, hi in terms.listed():
        v, u = values[first], values[second]
        if kind in (Kind.CATEGORY, Kind.THRESHOLD):
            columns.append(v == lo if kind == Kind.CATEGORY else v > lo)
            continue
        top = {
            Kind.LINEAR: v - lo,
            Kind.HINGE: np.maximum(0, v - lo),
            Kind.REVERSE_HINGE: np.maximum(0, hi - v),
        }.get(kind, (v - terms.shifts[first]) * (u - terms.shifts[second]) - lo)
        columns.append(top / (hi - lo))
    return np.array(columns, dtype=float)


@pytest.fixture
def values():
    rng = np.random.default_rng(0)
    return np.array([rng.normal(5, 2, 300), rng.integers(0, 9, 300), rng.integers(0, 3, 300)])


@pytest.mark.parametrize("source", ["ours", "maxent", "knots on points and outside", "hinges"])
def test_operator_matches_formulas(values, source):
    rng = np.random.default_rng(1)
    terms = {
        "ours": candidates(VARIABLES, values, "lqpht", 7),
        "hinges": candidates(VARIABLES[:2], values[:2], "h", 1),
        "maxent": maxent_candidates(VARIABLES, values, values[:, :30], "lqpht", [2]),
        "knots on points and outside": Terms.of(
            VARIABLES,
            [
                Term(kind, 1, 1, lo, lo + 3)
                for kind in (Kind.HINGE, Kind.REVERSE_HINGE, Kind.THRESHOLD)
                for lo in (-5.0, 0.0, 2.0, 2.0, 8.0, 11.0)
            ],
        ),
    }[source]
    terms = terms[rng.permutation(len(terms))]
    features, table = TermFeatures(terms, values), by_formula(terms, values)
    coef, weights = rng.normal(size=(3, len(terms))), rng.random((3, 300))
    for rows in (slice(None), slice(40, 170)):
        assert features.scores(coef, rows) == pytest.approx(coef @ table[:, rows], abs=1e-11)
        moments = features.moments(weights[:, rows], rows)
        assert moments == pytest.approx(weights[:, rows] @ table[:, rows].T, abs=1e-11)
    chosen, rows = np.array([3, 0, 2]), np.array([5, 5, 200])
    assert features.columns(chosen, rows) == pytest.approx(table[chosen][:, rows], abs=1e-15)
    expected = [table.min(axis=1), table.max(axis=1), table.mean(axis=1), table.var(axis=1)]
    assert np.array(features.summary) == pytest.approx(np.array(expected), abs=1e-13)


def test_our_features_ignore_units_and_offsets(values):
    values[0] = values[0].round(3)
    moved = values * [[1e3], [1e-6], [1]] + [[1e12], [0], [0]]
    plain, far = (candidates(VARIABLES, v, "lqp", 0).evaluate(v) for v in (values, moved))
    assert far == pytest.approx(plain, abs=1e-12)
    assert (plain.min(axis=1) == 0).all()
    assert (plain.max(axis=1) == 1).all()


def test_names():
    values = np.array([[0.0, 4.0], [1.0, 1.0], [0.0, 2.0]])
    assert candidates(VARIABLES, values, "lqpht", 1).names == (
        *("a", "a^2", "soil=clay", "soil=sand"),
        *("hinge(a>2)", "hinge(a<2)", "step(a>2)"),
    )


def test_maxent_merges_values_that_differ_by_rounding():
    assert maxent_knots(np.array([1.25, 2.5, 2.5000001, 3.75])).tolist() == [1.875, 3.125]


def test_maxent_clamps_variables_before_squaring():
    terms = Terms.of(
        VARIABLES[:1], [Term(Kind.LINEAR, 0, 0, -1, 3), Term(Kind.QUADRATIC, 0, 0, 0, 9)]
    )
    assert maxent_clamped(terms, np.array([[-2.0, 5.0]])).tolist() == [[0, 1], [1 / 9, 1]]


@pytest.mark.parametrize(
    ("run", "name", "letters", "n_candidates", "gain"),
    [
        ("c_defaults", "awt22", "auto", 13, 0.089786557796),
        ("c_defaults", "awt27", "auto", 12072, 0.871504914046),
        ("c_defaults", "awt01", "auto", 12736, 0.523967515741),
        ("d_all_features", "awt31", "lqpht", 16349, 0.867162256923),
        ("d_all_features", "awt01", "lqpht", 18657, 0.561103580207),
        ("e_categorical", "nsw36", "lq", 25, 2.077049121734),
    ],
)
def test_maxents_own_gain_is_reproduced(maxent_runs, run, name, letters, n_candidates, gain):
    samples, background = (
        read_csv(maxent_runs / "inputs" / f"{name[:3]}_{part}.csv")
        for part in ("samples", "background")
    )
    variables = [Variable(column) for column in background.names[3:]]
    records = read_values(samples, variables)[:, np.array(samples.labels("species")) == name]
    values = np.hstack([read_values(background, variables), records])
    letters = autofeature("lqph", records.shape[1]) if letters == "auto" else letters
    terms = maxent_candidates(variables, values, records, letters, [12] * (name[:3] == "nsw"))
    assert len(terms) == n_candidates
    rows = np.arange(2000, values.shape[1])
    features = TermFeatures(terms, values)
    problem = Problem.from_samples(features, {name: rows}, widths=maxent_widths(terms, letters))

    coef = np.zeros((1, len(terms)))
    labels = np.array([java_name(term, variables) for term in terms.listed()])
    for line in (maxent_runs / run / f"{name}.lambdas").read_text().splitlines()[:-4]:
        label, weight, lo, hi = line.split(", ")
        if float(weight):
            if "<" in label:
                lo = hi = label[1:].split("<")[0]
                label = "<" + label[:-1].split("<")[1]
            distance = abs(terms.lo - float(lo)) + abs(terms.hi - float(hi))
            coef[0, np.where(labels == label, distance, np.inf).argmin()] = float(weight)
    scores = features.scores(coef)[0]
    penalty = problem.widths[0] @ abs(coef[0])
    found = scores[rows].mean() - np.log(np.exp(scores).mean()) - penalty
    assert found == pytest.approx(gain, abs=1e-11)


def java_name(term, variables):
    v, u = variables[term.first].name, variables[term.second].name
    return [v, f"{v}^2", f"{v}*{u}", f"({v}={term.lo})", f"'{v}", f"`{v}", f"<{v}"][term.kind]
