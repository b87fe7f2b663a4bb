"""The estimator against hand-built problems and scikit-learn's conventions."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import logsumexp
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import hme_cvx
from hme_cvx import HierarchicalMaxent, HierarchicalMaxentCV, InputError
from hme_cvx.modeling import SpeciesKFold
from tests.modeling.synthetic import COVARIATES, fit, grouped, make_sites, sample_space

SITES = make_sites(7, seed=9)
GROUPS = {
    "all": ["fern", "moss", "owl", "wren"],
    "bird": ["owl", "wren"],
    "plant": ["fern", "moss"],
}


def stacked(presences, background):
    table = pd.concat([presences, background], ignore_index=True)
    return table[COVARIATES], table.species


def test_fit_matches_a_direct_penalised_likelihood(study):
    presences, background = study
    wrens = presences[presences.species == "wren"]
    space = sample_space(wrens, background).to_numpy()

    def features(values):
        unit = (values - space.min(axis=0)) / np.ptp(space, axis=0)
        return np.hstack([unit, unit**2])

    f, records = features(space), features(wrens[COVARIATES].to_numpy())
    widths = 0.3 * np.sqrt((records.var(axis=0) + f.var(axis=0) / 40) / 40)

    def loss(parts):
        coef = parts[:4] - parts[4:]
        return logsumexp(f @ coef) - records.mean(axis=0) @ coef + np.tile(widths, 2) @ parts

    parts = minimize(loss, np.zeros(8), bounds=[(0, None)] * 8, tol=1e-14).x
    scores = f @ (parts[:4] - parts[4:])
    raw = fit(wrens, background).predict(space, output="raw")[:, 0]
    assert_allclose(raw, np.exp(scores - logsumexp(scores)), atol=1e-5)


@pytest.mark.parametrize("without", [None, "all", "bird"])
def test_output_scales_follow_maxents_formulas(study, without):
    model = fit(grouped(study[0]), study[1], features="lqh", hierarchy="group", importance="equal")
    space = sample_space(*study)
    raw, log, logistic, cloglog = (
        model.predict(space, output=output, without=without)
        for output in ("raw", "log", "logistic", None)
    )
    odds = raw * np.exp(-(raw * np.log(raw)).sum(axis=0))
    assert_allclose(raw.sum(axis=0), 1)
    assert_allclose(log, np.log(raw))
    assert_allclose(logistic, odds / (1 + odds))
    assert_allclose(cloglog, 1 - np.exp(-odds), atol=1e-12)


@pytest.mark.parametrize(
    "importance", ["empirical", "equal", {"owl": 5, "wren": 1, "fern": 2, "moss": 1}]
)
def test_leaving_out_the_only_group_leaves_each_species_own_part(study, importance):
    model = fit(*study, hierarchy="all", importance=importance)
    assert model.group_coef_.any()
    scores = model.class_coef_ @ np.asarray(model.solution_.problem.features).T
    found = model.predict(model.solution_.problem.features.values.T, output="log", without="all")
    assert_allclose(found.T, scores - logsumexp(scores, axis=1, keepdims=True), atol=1e-10)


def test_importance_reaches_the_problem(study):
    given = pd.Series({"owl": 5, "wren": 1, "fern": 3, "moss": 1})
    assert_allclose(
        fit(*study, importance=given).solution_.problem.importance, [0.3, 0.1, 0.5, 0.1]
    )
    assert_allclose(fit(*study, importance="equal").solution_.problem.importance, 0.25)


def test_coefficient_table_adds_up(study):
    table = fit(grouped(study[0]), study[1], hierarchy="group").coefficients()
    assert list(table) == ["temp", "rain", "temp^2", "rain^2"]
    groups = table.loc["group"]
    total = groups.loc["all"] + groups.loc["bird"] + table.loc["own", "owl"]
    assert_allclose(table.loc["total", "owl"], total, atol=1e-12)


@pytest.mark.parametrize(
    "hierarchy",
    [
        "group",
        ["group"],
        GROUPS,
        pd.DataFrame({"species": [*GROUPS["all"], "yeti"], "kind": ["plant"] * 2 + ["bird"] * 3}),
        pd.DataFrame({"species": GROUPS["all"], "bird": [0, 0, 1, 1], "plant": [1, 1, 0, 0]}),
    ],
)
def test_every_way_to_give_groups(study, hierarchy):
    found = fit(grouped(study[0]), study[1], hierarchy=hierarchy).groups_
    assert {name: sorted(members) for name, members in found.items()} == GROUPS


def test_groups_may_overlap_and_share_names(study):
    table = pd.DataFrame(
        {
            "species": ["owl", "owl", "wren", "moss", "fern"],
            "g": ["bird", "all", "bird", "all", None],
        }
    )
    assert fit(*study, hierarchy=table).groups_ == {
        "all": GROUPS["all"],
        "g=all": ["owl", "moss"],
        "bird": ["owl", "wren"],
    }
    with pytest.raises(InputError, match="no row for 'fern'"):
        fit(*study, hierarchy=table[:4])
    presences = grouped(study[0])
    presences.loc[3, "group"] = "plant"
    with pytest.raises(InputError, match="row 3, column 'group': 'owl' is in 'plant'"):
        fit(presences, study[1], hierarchy="group")


def test_weights_undo_sampling_bias():
    """A species with no preferences, recorded where people looked, is fitted as flat."""
    background = pd.DataFrame({"temp": np.linspace(0, 1, 20_000)})
    effort = np.exp(3 * background.temp)
    quantiles = (effort.cumsum() / effort.sum()).searchsorted((np.arange(100) + 0.5) / 100)
    presences = background.iloc[quantiles].assign(species="a")
    assert fit(presences, background, features="l").coef_[0, 0] > 2.5
    by_column = fit(presences, background.assign(effort=effort), features="l", weights="effort")
    by_array = HierarchicalMaxent("l").fit(
        presences, background=background, background_weights=effort * 1e6
    )
    assert by_column.coef_[0, 0] == by_array.coef_[0, 0] == 0
    assert_allclose(by_column.predict([[0.3]]), 1 - np.exp(-1))


def test_target_group_space_is_the_groups_sites(study):
    presences = grouped(study[0])
    model = fit(presences, study[1], hierarchy="group", target_group="group")
    for group, columns in (("plant", [0, 1]), ("bird", [2, 3])):
        sites = presences[presences.group == group][COVARIATES].drop_duplicates()
        assert_allclose(model.predict(sites, output="raw")[:, columns].sum(axis=0), 1)
    alone = fit(*study, hierarchy={"owls": ["owl"]}, target_group=True)
    assert_allclose(alone.predict(presences.drop_duplicates(COVARIATES), output="raw").sum(0), 1)


def test_arrays_frames_files_and_unlabelled_background_agree(study, folder):
    presences, background = study
    expected = fit(*study).predict(SITES)
    X, y = presences[COVARIATES], presences.species
    folder.write(po=presences, bg=background)
    for model in (
        HierarchicalMaxent().fit(X, list(y), background=background.to_numpy()),
        HierarchicalMaxent().fit(X.to_numpy(), y, background=background.to_numpy()),
        HierarchicalMaxent().fit(*stacked(*study)),
        HierarchicalMaxent().fit("po.csv", background="bg.csv"),
        pickle.loads(pickle.dumps(fit(*study))),
    ):
        assert_array_equal(model.predict(SITES.to_numpy()), expected)
        assert list(model.species_) == GROUPS["all"]


def test_numbered_species_sort_by_value(study):
    X, y = stacked(*study)
    numbers = y.map({"owl": 10, "wren": 2, "fern": 1, "moss": 33})
    model = HierarchicalMaxent(hierarchy={"birds": [2, 10]}).fit(X, numbers)
    assert model.classes_.tolist() == [1, 2, 10, 33]
    assert model.n_records_.tolist() == [6, 40, 10, 30]
    assert model.feature_names_in_.tolist() == COVARIATES


def test_a_prediction_does_not_depend_on_the_other_rows(study):
    model, sites = fit(*study, features="lqpht"), make_sites(2000, seed=3)
    together = model.predict(sites)
    for rows in (slice(0, 1), slice(767, 770), slice(5, 1900)):
        assert_array_equal(model.predict(sites[rows]), together[rows])


@pytest.mark.parametrize("kind", [HierarchicalMaxent, HierarchicalMaxentCV])
def test_scikit_learn_conventions(kind):
    model = kind(features="lqh", hierarchy=GROUPS)
    assert clone(model).get_params() == model.get_params()
    for check in (
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_set_params,
        estimator_checks.check_parameters_default_constructible,
    ):
        check(kind.__name__, kind())
    with pytest.raises(NotFittedError):
        model.predict(SITES)


def test_grid_search_over_a_pipeline_matches_our_cross_validation(study):
    X, y = stacked(*study)
    keep = y.isna() | y.isin(["owl", "wren", "moss"])  # counts that five folds divide
    X, y = X[keep], y[keep]
    search = GridSearchCV(
        make_pipeline(StandardScaler(), HierarchicalMaxent(hierarchy="all")),
        {"hierarchicalmaxent__beta": [0.2, 2.0]},
        cv=SpeciesKFold(5),
    ).fit(X, y)
    ours = HierarchicalMaxentCV(betas=[0.2, 2.0], hierarchy="all").fit(X, y)
    assert_allclose(
        search.cv_results_["mean_test_score"], ours.cross_validation_.mean()[1], atol=1e-4
    )


def test_target_groups_take_tapered_widths(study):
    default, plain = (
        fit(*study, target_group=True, **options).solution_.problem.widths
        for options in ({}, {"widths": "safe", "beta": 0.5})
    )
    assert_allclose(default / plain, (100 / np.array([[6], [30], [10], [40]])) ** 0.25 * np.ones(4))


def test_a_rule_can_be_given(study):
    by_rule = fit(*study, widths=hme_cvx.widths.safe(0.7))
    assert_array_equal(by_rule.coef_, fit(*study, beta=0.7).coef_)


@pytest.mark.parametrize(
    "wrong",
    [
        {"features": "lx"},
        {"features": ""},
        {"beta": -1},
        {"beta": np.nan},
        {"widths": "tight"},
        {"n_knots": 0},
        {"importance": "fair"},
        {"importance": {"owl": 1}},
        {"output": "cumulative"},
        {"target_group": "group"},
        {"ignore": ["height"]},
        {"categorical": [1.5]},
        {"weights": [1, 2]},
        {"nodata": "x"},
        {"hierarchy": 3},
        {"tol": -1},
    ],
    ids=str,
)
def test_bad_parameters_are_named(study, wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        fit(*study, **wrong)


def test_bad_arguments_are_named(study):
    presences, background = study
    X, y, model = presences[COVARIATES], presences.species, HierarchicalMaxent()
    for arguments, message in (
        ({"X": X, "y": y}, "no background"),
        ({"X": X, "y": y[1:], "background": background}, "y has 85 labels"),
        ({"X": X, "y": y.where(y != "fern"), "background": background}, "row 50.*no species"),
        ({"X": X.temp, "y": y, "background": background}, "X must be"),
        ({"X": X, "y": y, "background": background[:0]}, "background has no rows"),
        ({"X": X, "y": y, "background": np.ones((5, 3))}, "background has 3"),
        ({"X": X, "y": y, "background": background, "background_weights": [1]}, "_weights"),
    ):
        with pytest.raises(InputError, match=message):
            model.fit(**arguments)
    with pytest.raises(InputError, match="X has 5 columns"):
        fit(*study).predict(np.ones((2, 5)))
    with pytest.raises(InputError, match="no group 'all'"):
        fit(*study).predict(SITES, without="all")


def test_a_background_given_to_score_keeps_its_weights(study):
    presences, background = study
    weighted = background.assign(effort=background.temp + 1)
    by_column = fit(presences, weighted, weights="effort")
    expected = by_column.score(presences)
    assert by_column.score(presences, background=weighted) == expected
    given = {"background": background, "background_weights": weighted.effort}
    by_array = HierarchicalMaxent().fit(presences, **given)
    assert by_array.score(presences, **given) == expected
    with pytest.raises(InputError, match="needs them too"):
        by_array.score(presences, background=background)


@pytest.mark.parametrize(
    ("y", "message"), [(None, "species as y"), (list("aabbc"), "only 4 records")]
)
def test_the_splitter_makes_no_empty_fold(y, message):
    with pytest.raises(InputError, match=message):
        next(SpeciesKFold(5).split(np.zeros((5, 1)), y))
