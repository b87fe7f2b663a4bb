import pickle
import re

import numpy as np
import pandas as pd
import pytest

from hme_cvx import InputError, Problem, widths

FEATURES = np.array([[0.0, 5.0], [1.0, 3.0], [2.0, 4.0], [4.0, 0.0]])
SAMPLES = {"a": [0, 1, 1], "b": [3]}
GROUPS = {"g": ["a", "b"]}


def build(features=FEATURES, samples=SAMPLES, **options):
    return Problem.from_samples(features, samples, **{"groups": GROUPS, **options})


def test_repeats_count_and_shares_follow_the_counts_not_the_importance():
    problem = build(importance={"b": 9, "a": 1})
    assert problem.means == pytest.approx(np.array([[2 / 3, 11 / 3], [4, 0]]))
    assert problem.importance.tolist() == [0.1, 0.9]
    assert problem.shares.tolist() == [[0.75, 0.25]]


@pytest.mark.parametrize(
    ("rule", "formula"),
    [
        (None, lambda f: 0.3 * np.sqrt((f.var(0) + FEATURES.var(0) / len(f)) / len(f))),
        (widths.section6(0.5), lambda f: 0.5 * f.std(0) / np.sqrt(len(f))),
        (widths.section6(1, min_sd=1.5), lambda f: f.std(0).clip(1.5) / np.sqrt(len(f))),
        (widths.theorem3(0.1), lambda f: np.sqrt(np.log(120) / 2 / len(f)) * np.array([4, 5])),
    ],
)
def test_rules_match_their_formulas_on_the_pooled_records(rule, formula):
    expected = [formula(FEATURES[rows]) for rows in ([0, 1, 1], [3], [0, 1, 1, 3])]
    assert build(widths=rule).widths == pytest.approx(np.array(expected), abs=1e-15)


def test_one_value_gives_exactly_that_mean_and_no_variance():
    problem = Problem.from_samples(
        [[0.1], [0.1], [0.1], [0.7]],
        {"a": [0, 1, 2], "b": [0] * 7},
        groups=GROUPS,
        widths=widths.section6(),
    )
    assert problem.means.tolist() == [[0.1], [0.1]]
    assert not problem.widths.any()


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (0.5, [[0.5, 0.5], [0.5, 0.5]]),
        ([[1], [2]], [[1, 1], [2, 2]]),
        ([[1, 2]], [[1, 2], [1, 2]]),
        ({"b": [3, np.inf], "a": 1}, [[1, 1], [3, np.inf]]),
        (pd.Series({"b": 2, "a": 1}), [[1, 1], [2, 2]]),
        (pd.DataFrame([[3, 4], [1, 2]], index=["b", "a"]), [[1, 2], [3, 4]]),
    ],
)
def test_forms_of_widths(given, expected):
    assert build(class_widths=given).class_widths.tolist() == expected


def test_labelled_tables_are_matched_by_name_not_by_place():
    frame = pd.DataFrame(FEATURES, columns=["rain", "heat"])
    swapped = pd.DataFrame({"heat": [4, 2], "rain": [3, 1]}, index=["b", "a"])
    assert build(frame, class_widths=swapped).class_widths.tolist() == [[1, 2], [3, 4]]
    problem = Problem.from_means(frame, swapped, class_widths=1)
    assert (problem.classes, problem.means.tolist()) == (("b", "a"), [[3, 4], [1, 2]])
    numbered = build(samples={7: [0], 3: [1]}, groups=None, importance=pd.Series({3: 3, 7: 1}))
    assert numbered.importance.tolist() == [0.25, 0.75]


def test_a_rule_fills_in_the_classes_that_a_mapping_leaves_out():
    problem = build(widths=widths.safe(), class_widths={"a": 0})
    assert problem.class_widths.tolist() == [[0, 0], build().class_widths[1].tolist()]


def test_given_means_and_variances_make_the_same_problem():
    sampled = build()
    means = dict(zip(sampled.classes, sampled.means, strict=True))
    given = Problem.from_means(
        FEATURES, means, counts=[3, 1], variances=sampled.variances, groups=GROUPS
    )
    assert np.array_equal(given.widths, sampled.widths)


def test_it_keeps_its_own_copy_to_the_last_bit_and_cannot_be_changed():
    features = FEATURES / 7 + [1e9, -3.3]
    expected = features.copy()
    problem = build(features)
    features[:] = 0
    assert np.array_equal(problem.features, expected)
    with pytest.raises(ValueError, match="read-only"):
        problem.means[0] = 0
    assert np.array_equal(pickle.loads(pickle.dumps(problem)).widths, problem.widths)


def test_equal_rows_of_base_are_kept_once():
    problem = build(base=np.array([[1, 2, 0, 4.0]] * 2))
    assert problem.base.weights.shape == (1, 4)
    assert np.asarray(problem.base).shape == (2, 4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": [[0, 1], [np.nan, 1], [2, 2], [3, 3]]}, "features[1, 0] is nan"),
        ({"features": [0, 1, 2, 3]}, "features must have shape"),
        ({"features": [["x"]]}, "features must be an array of real numbers"),
        ({"features": [[0, 1], [2]]}, "features must be an array of real numbers"),
        ({"features": FEATURES * 1j}, "features must be an array of real numbers"),
        ({"feature_names": ["x"]}, "feature_names has 1 names"),
        ({"samples": {}}, "samples must map"),
        ({"samples": {"a": [4], "b": [0]}}, "samples['a'][0] is 4"),
        ({"samples": {"a": [-1], "b": [0]}}, "samples['a'][0] is -1"),
        ({"samples": {"a": [0.5], "b": [0]}}, "samples['a'][0] is 0.5"),
        ({"samples": {"a": [True, False], "b": [0]}}, "samples['a'] must be a flat list"),
        ({"samples": {"a": [], "b": [0]}}, "class 'a' has no records in samples"),
        ({"groups": {"g": ["a", "c"]}}, "groups['g'] has the unknown class 'c'"),
        ({"groups": {"g": []}}, "groups['g'] is empty"),
        ({"groups": {"g": "ab"}}, "groups['g'] must be a list"),
        ({"class_widths": -1}, "class_widths must be zero or more"),
        ({"group_widths": np.nan}, "group_widths must be a number"),
        ({"class_widths": [1, 2]}, "class_widths is one-dimensional"),
        ({"class_widths": np.ones((3, 2))}, "class_widths must have shape (2, 2)"),
        ({"class_widths": {"a": 1}}, "class_widths has no value for 'b'"),
        ({"class_widths": {"a": 1, "b": 1, "c": 1}}, "class_widths has the unknown name 'c'"),
        ({"widths": 0.1}, "widths must be a rule"),
        ({"widths": widths.safe}, "widths must be a rule"),
        ({"importance": [1, 0]}, "importance must be positive"),
        ({"importance": [1, 2, 3]}, "importance must have shape (2,)"),
        ({"base": [1, 1, 1]}, "base must have shape (4,)"),
        ({"base": [1, 1, -1, 1]}, "base[2] is -1"),
        ({"base": [1, 1, 1, 0]}, "base is 0 at row 3, where 'b' has a record"),
        ({"constraint": "cone"}, "constraint must be one of"),
        ({"constraint": "gaussian"}, "has no default rule"),
        ({"constraint": "ball", "class_widths": [[1, 2]], "group_widths": 1}, "one radius"),
    ],
)
def test_a_bad_argument_is_named(options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        build(**options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"means": [[1, 2, 3]]}, "means must have shape (1, 2)"),
        ({"means": {"a": [1, np.inf]}}, "means['a'] must be finite"),
        ({"counts": [-1]}, "counts must be zero or more"),
        ({"class_widths": None}, "needs the records' variances"),
    ],
)
def test_bad_means_are_named(options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        Problem.from_means(FEATURES, **{"means": [1, 2], "class_widths": 1, **options})


@pytest.mark.parametrize("rule", [widths.safe, widths.section6, widths.theorem3])
@pytest.mark.parametrize("value", [-1, np.nan, "1"])
def test_a_rule_checks_its_argument(rule, value):
    with pytest.raises(InputError, match=r"beta|delta"):
        rule(value)


def test_a_problem_past_the_limit_is_refused_with_both_numbers():
    with pytest.raises(InputError, match="2,100,000,000, over the limit of 2,000,000,000"):
        Problem.from_samples(np.zeros((1_000_000, 1)), {index: [0] for index in range(2100)})


def test_counts_may_name_the_rows_of_means_or_be_one_number():
    features, means = [[0.0], [1.0]], [[0.2], [0.6]]
    named = Problem.from_means(features, means, counts={"b": 3, "a": 4}, class_widths=0)
    assert (named.classes, named.counts.tolist()) == (("b", "a"), [3, 4])
    numbered = Problem.from_means(features, means, counts={1: 3, 0: 4}, class_widths=0)
    assert (numbered.classes, numbered.counts.tolist()) == (("0", "1"), [4, 3])
    assert Problem.from_means(features, means, counts=5, class_widths=0).counts.tolist() == [5, 5]


@pytest.mark.parametrize(
    "given",
    [
        {"base": ([1, 2], [3])},
        {"base": [[[1], 2], [3]]},
        {"feature_names": 3},
        {"constraint": np.ones(3)},
        {"importance": [1e308, 1e308]},
        {"importance": [1e-300, 1e90]},
        {"counts": [1e308, 1e308]},
        {"means": [[1e200], [0]]},
    ],
)
def test_ragged_and_extreme_arguments_are_named(given):
    with pytest.raises(InputError, match=next(iter(given))):
        Problem.from_means([[0.0], [1.0]], **{"means": [[0.2], [0.6]], "class_widths": 0} | given)
