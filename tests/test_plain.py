"""``maxent`` as a tool: its forms of input, its result and its errors."""

from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.optimize import brentq
from scipy.sparse import csr_array
from scipy.special import softmax

from hme_cvx import InfeasibleError, InputError, Problem, maxent, prove

FACES = [1, 2, 3, 4, 5, 6]
WORDS = ["one", "two", "three", "four", "five", "six"]
SQUARES = [face**2 for face in FACES]
MOMENTS = {"face": FACES, "square": SQUARES}
ROLLS = [4, 5, 4, 5, 3, 5]


def die(mean):
    coef = brentq(lambda coef: softmax(coef * np.array(FACES)) @ FACES - mean, -9, 9)
    return pytest.approx(softmax(coef * np.array(FACES)), abs=1e-6)


@pytest.mark.parametrize(
    ("constraints", "mean"),
    [
        ({"lower": 4}, 4),
        ({"lower": 3}, 3.5),
        ({"upper": 2.1}, 2.1),
        ({"lower": 4.1, "upper": 4.7}, 4.1),
        ({"lower": [-np.inf], "upper": [3]}, 3),
        ({"lower": -1e300, "upper": 1e300}, 3.5),
        ({"lower": 5, "upper": 5}, 5),
        ({"means": 4.5, "widths": 0.25}, 4.25),
        ({"observations": ROLLS}, 26 / 6),
        ({"observations": np.array(ROLLS, dtype=float), "widths": [0.1]}, 26 / 6 - 0.1),
        ({"observations": pl.Series(ROLLS)}, 26 / 6),
        ({"observations": [4.5, 5.25]}, 4.875),
        ({"rows": ROLLS}, 32 / 6),
        ({"samples": [0, 4, 5]}, 4),
    ],
)
def test_each_way_to_constrain_a_die(constraints, mean):
    fit = maxent(FACES, **constraints)
    assert fit.probabilities == die(mean)
    assert fit.means == pytest.approx([mean])


def test_bounds_are_not_rounded():
    problem = maxent(FACES, lower=4.1, upper=4.7).problem
    centre, width = (Fraction(problem.as_given(name).item()) for name in ("means", "widths"))
    assert (centre - width, centre + width) == (Fraction(4.1), Fraction(4.7))
    one_sided, fixed = (
        prove(maxent(FACES, **{way: "4.1"}).problem, 40) for way in ("lower", "means")
    )
    assert abs(one_sided.lower - fixed.lower) < 1e-39


def test_a_bound_at_the_edge_is_a_limit():
    assert maxent(FACES, lower=6).probabilities.tolist() == [0, 0, 0, 0, 0, 1]
    assert not maxent(FACES, upper=6).is_limit


def test_equalities_beside_bounds():
    fit = maxent(MOMENTS, {"face": 4}, upper={"square": 17})
    assert fit.probabilities == pytest.approx(maxent(MOMENTS, [4, 17]).probabilities, abs=1e-6)
    assert maxent(MOMENTS, {"face": 4, "square": None}).probabilities == die(4)
    assert maxent(MOMENTS, [4, None], upper=[None, 30]).probabilities == die(4)


@pytest.mark.parametrize(
    ("features", "options"),
    [
        (MOMENTS, {"outcomes": WORDS}),
        (MOMENTS | {"word": WORDS}, {"outcomes": "word"}),
        (pd.DataFrame(MOMENTS, index=WORDS), {}),
        (pl.DataFrame({"word": WORDS} | MOMENTS), {"outcomes": "word"}),
        (csr_array(np.c_[FACES, SQUARES]), {"outcomes": np.array(WORDS), "feature_names": MOMENTS}),
    ],
)
def test_labels_and_tables(features, options):
    seen = pd.DataFrame({"note": "x", "square": np.square(ROLLS), "face": ROLLS})
    for constraints in (
        {"means": {"square": 116 / 6, "face": 26 / 6}},
        {"means": seen[["square", "face"]].mean()},
        {"observations": [WORDS[roll - 1] for roll in ROLLS]},
        {"observations": seen},
        {"observations": seen[["square", "face"]].to_dict("records")},
        {"observations": csr_array(seen[["face", "square"]].to_numpy())},
        {"means": pl.DataFrame({"square": np.square(ROLLS), "face": ROLLS}).mean()},
        {"means": seen[["square", "face"]].mean().to_frame()},
    ):
        fit = maxent(features, **constraints, **options)
        assert (fit.outcomes, fit.problem.feature_names) == (WORDS, ("face", "square"))
        assert fit.means == pytest.approx([26 / 6, 116 / 6])


def test_the_result_prints_what_a_reader_wants():
    fit = maxent({"face": FACES}, 4.5)
    assert fit.entropy == pytest.approx(1.613581, abs=1e-6)
    assert fit.probability(6) == fit.densities[0, 5]
    assert all(part in str(fit) for part in ("0.3475", "1.613581", "face", "4.5"))
    marked = maxent([0, 1], 0.5, outcomes=["<b>", "\x1b[2J"])
    assert "<b>" not in marked._repr_html_()
    assert "\x1b" not in str(marked)
    assert len(str(maxent(np.arange(1e4), 10)).splitlines()) < 35


@pytest.mark.parametrize("order", [[0, 1, 2], [2, 1, 0], [1, 0, 2]])
@pytest.mark.parametrize("other", [[0, 1, 2], [1, 2, 0]])
def test_a_series_goes_by_the_tables_index(order, other):
    people = pd.DataFrame({"id": [1, 2, 0], "x": [0, 0, 1], "w": [1, 3, 2]})
    table, apart = people.iloc[order], people.iloc[other]
    expected = pytest.approx(np.array([0.125, 0.375, 0.5])[order])
    assert maxent(table[["x"]], 0.5, base=apart.w).probabilities == expected
    assert maxent(table[["id", "x"]], 0.5, base=apart.w, outcomes="id").probabilities == expected
    assert maxent(table, 0.5, base="w", outcomes="id").probabilities == expected
    assert maxent({"x": table.x, "w": apart.w}, 0.5, base="w").probabilities == expected
    assert maxent(table[["x"]], 0.5, outcomes=apart.id).outcomes == table.id.tolist()
    assert maxent({"x": table.x, "w": apart.w}, [0.5, 2.25]).probabilities == expected


def test_faces_name_the_outcomes_whatever_the_index():
    counts = pd.Series([6, 6, 6, 1, 2, 3, 4, 5]).value_counts()
    by_position = maxent(FACES, 4.5, base=[1, 1, 1, 1, 1, 3]).probabilities
    for base in (counts, counts.to_dict()):
        assert maxent(FACES, 4.5, base=base).probabilities == pytest.approx(by_position)
    fit = maxent(pd.DataFrame({"face": FACES}).iloc[::-1], observations=ROLLS)
    assert (fit.means, fit.outcomes) == (pytest.approx([26 / 6]), FACES[::-1])
    sixes = maxent({"face": FACES, "six": np.equal(FACES, 6)}, [4.5, 0.25])
    assert sixes.probability(6) == pytest.approx(0.25)
    assert maxent(np.linspace(0, 1, 11), 0.5).probability(0.3) == pytest.approx(1 / 11)


def test_base_weights_go_by_label():
    fit = maxent([0, 1, 2], 0.6, outcomes=list("abc"), base={"c": 1, "a": 1, "b": 2})
    assert fit.probabilities == pytest.approx([0.49, 0.42, 0.09])


@pytest.mark.parametrize("features", [FACES, MOMENTS, np.c_[SQUARES, FACES], [1, 3, 3, 4, 5, 5]])
def test_samples_that_could_be_values_are_refused(features):
    with pytest.raises(InputError, match=r"observations=\[4, 5, 4, 5, 3, 5\] or rows=\[4, 5,"):
        maxent(features, samples=ROLLS)


def test_samples_are_taken_where_both_readings_agree():
    assert maxent([0, 1], samples=[1, 1, 0, 1]).probability(1) == pytest.approx(0.75)
    assert maxent([1, 0], samples=[1, 0]).probability(1) == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("features", "arguments", "error", "message"),
    [
        (FACES, {"means": 7}, InfeasibleError, "the mean cannot be 7: 7 is outside 1 to 6"),
        (FACES, {"lower": 7}, InfeasibleError, "at least 7: 7 is outside 1 to 6"),
        (FACES, {"upper": -50}, InfeasibleError, "at most -50: -50 is outside 1 to 6"),
        (FACES, {"means": 5, "base": [1, 1, 1, 1, 0, 0]}, InfeasibleError, "1 to 4, the range"),
        (
            MOMENTS,
            {"means": [4, 15]},
            InfeasibleError,
            "'face' is 4, and the mean of 'square' is 15",
        ),
        (np.c_[FACES, SQUARES], {"means": [4, 40]}, InfeasibleError, "column 1 cannot be 40"),
        (FACES, {"observations": [1, 7]}, InputError, "7 is outside 1 to 6"),
        (FACES, {"observations": []}, InputError, "one or more"),
        (FACES, {"observations": [1, np.nan]}, InputError, "observations must be finite"),
        (FACES, {"observations": ["ten"], "outcomes": WORDS}, InputError, "'ten' is not one of"),
        (MOMENTS, {"observations": [1, 4]}, InputError, "more than one feature"),
        (FACES, {"observations": [6], "base": [1] * 5 + [0]}, InputError, "which was observed"),
        (FACES, {"samples": [6]}, InputError, "as observations="),
        (FACES, {"lower": 5, "upper": 4}, InputError, "at least 5 and at most 4"),
        (FACES, {"lower": np.nan}, InputError, "lower must be a number"),
        (FACES, {"means": 4, "lower": 3}, InputError, "both a value in means and a bound"),
        (FACES, {"rows": [1], "lower": 3}, InputError, "rows and lower or upper"),
        (FACES, {"means": [3, 4]}, InputError, "2 numbers for 1 feature"),
        (MOMENTS, {"means": 4}, InputError, "1 number for 2 features"),
        (MOMENTS, {"means": {"face": 4}}, InputError, "no value for 'square'"),
        (MOMENTS, {"lower": {"fase": 4}}, InputError, "unknown name 'fase'"),
        (FACES, {"means": 4, "outcomes": WORDS[:5]}, InputError, "5 labels for 6"),
        (FACES, {"means": 4, "base": [0] * 6}, InputError, "at least one outcome"),
        (FACES, {"means": 4, "base": [1, 1]}, InputError, "2 weights for 6 outcomes"),
        (FACES, {"means": 4, "base": {1: 2}}, InputError, "do not both have 2"),
        (FACES, {"means": 4, "outcomes": set(WORDS)}, InputError, "in the order"),
        (FACES, {"observations": pd.Series(ROLLS).value_counts()}, InputError, "value_counts"),
        ([FACES, SQUARES], {"means": [4, 18]}, InputError, "a row for each outcome"),
        (pd.DataFrame({"sex": ["f", "m"]}), {"means": 0.5}, InputError, "'sex' .* indicators"),
        (pl.DataFrame({"age": [1, None]}), {"means": 1}, InputError, "missing value .* 'age'"),
        (FACES, {"means": 4, "widths": -1}, InputError, "^widths must be zero or more"),
    ],
)
def test_errors_use_the_callers_terms(features, arguments, error, message):
    with pytest.raises(error, match=message) as raised:
        maxent(features, **arguments)
    assert not any(word in str(raised.value) for word in ("class", "'p'", "f0"))


def test_one_class_takes_a_flat_list_of_widths():
    table = np.c_[FACES, SQUARES]
    assert Problem.from_means(table, [4, 18], class_widths=[0.1, 2]).widths.tolist() == [[0.1, 2]]
    with pytest.raises(InputError, match="one-dimensional"):
        Problem.from_means(table, [[4, 18], [3, 11]], class_widths=[0.1, 2])
