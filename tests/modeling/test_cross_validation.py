"""Cross-validation against separate fits and scikit-learn's AUC."""

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp
from sklearn.metrics import roc_auc_score

from hme_cvx import HierarchicalMaxentCV, InputError
from hme_cvx.modeling import SpeciesKFold
from hme_cvx.modeling.evaluation.metrics import auc
from tests.modeling.synthetic import COVARIATES, fit, grouped, make_study, sample_space


def test_auc_with_ties_and_weights():
    rng = np.random.default_rng(0)
    positives, negatives, weights = rng.integers(2, 9, 30), rng.integers(0, 7, 50), rng.random(50)
    truth, scores = np.arange(80) < 30, np.r_[positives, negatives]
    assert auc(positives, negatives) == pytest.approx(roc_auc_score(truth, scores))
    weighted = roc_auc_score(truth, scores, sample_weight=np.r_[np.ones(30), weights])
    assert auc(positives, negatives, weights) == pytest.approx(weighted)


def test_folds_spread_each_species_and_keep_the_background():
    y = np.array(["one", *["two"] * 2, *["many"] * 11, None, None])
    splits = list(SpeciesKFold(3).split(y, y))
    times_held_out = np.bincount(np.concatenate([test for _, test in splits]))
    assert times_held_out.tolist() == [0, *[1] * 13, 3, 3]
    for train, test in splits:
        assert set(y[train]) == set(y)
        assert (y[test] == "many").sum() in (3, 4)


@pytest.mark.parametrize("target_group", [False, "group"])
def test_scores_equal_those_of_fits_that_never_saw_the_held_out_records(target_group):
    presences, background = make_study((1, 20, 4, 12))
    presences = grouped(presences)
    presences.loc[5, "rain"] = 9000  # would move the scaling and the knots if it leaked
    options = {"features": "lqh", "n_knots": 3, "hierarchy": "group", "target_group": target_group}
    model = HierarchicalMaxentCV(betas=[1.0, 0.3], cv=3, tol=1e-10, **options)
    scores = model.fit(presences, background=background).cross_validation_

    results = []
    for train, test in SpeciesKFold(3).split(presences, presences.species):
        fold = fit(presences.iloc[train], background, beta=0.3, output="log", tol=1e-10, **options)
        for _, record in presences.iloc[test].iterrows():
            space = sample_space(presences, background)
            if target_group:
                space = presences[presences.group == record.group][COVARIATES].drop_duplicates()
            points = np.vstack([record[COVARIATES].to_numpy(float), space])
            own, *others = fold.predict(points)[:, list(fold.species_).index(record.species)]
            gain = own - logsumexp(others) + np.log(len(others))
            rank = np.mean(own > np.array(others)) + np.mean(own == np.array(others)) / 2
            results.append((record.species, gain, rank))
    expected = pd.DataFrame(results).groupby(0).mean().reindex(model.species_)
    assert scores.hierarchies == ("none", "all", "all+group")
    assert_allclose(scores.log_likelihood[2, 0], expected[1], atol=1e-3)
    assert_allclose(scores.auc[2, 0], expected[2], atol=0.02)
    assert np.isnan(scores.log_likelihood[:, :, 2]).all()


def test_the_best_beta_is_refitted_and_others_are_compared(study):
    birds = {"birds": ["owl", "wren"]}
    model = HierarchicalMaxentCV(betas=[0.2, 30], hierarchy="all", hierarchies={"b": birds}, cv=2)
    model.fit(study[0], background=study[1])
    assert model.beta_ == 0.2
    assert_allclose(model.coef_, fit(*study, hierarchy="all", beta=0.2).coef_)
    results = model.cv_results_
    assert list(results.hierarchy.unique()) == ["none", "all", "b"]
    assert_allclose(
        results[results.beta == 30][["log_likelihood", "auc"]], [[0, 0.5]] * 12, atol=1e-12
    )


def test_folds_in_parallel_give_the_same_scores(study):
    serial, parallel = (
        HierarchicalMaxentCV(betas=[0.3], cv=2, n_jobs=n_jobs).fit(study[0], background=study[1])
        for n_jobs in (1, 2)
    )
    assert parallel.best_score_ == pytest.approx(serial.best_score_, abs=1e-6)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [({"cv": 1}, "folds"), ({"betas": []}, "betas"), ({"scoring": "r2"}, "scoring")],
)
def test_bad_parameters(study, wrong, message):
    with pytest.raises(InputError, match=message):
        HierarchicalMaxentCV(**wrong).fit(study[0], background=study[1])


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::DeprecationWarning")
def test_folds_on_a_local_dask_cluster_give_the_same_scores(study):
    distributed = pytest.importorskip("distributed")
    presences, background = study
    search = HierarchicalMaxentCV(betas=[0.1, 1], hierarchy="all", cv=3)
    expected = search.fit(presences, background=background).cv_results_
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with distributed.Client(**options) as client, joblib.parallel_config("dask"):
        found = search.set_params(n_jobs=-1).fit(presences, background=background).cv_results_
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    assert_allclose(found.log_likelihood, expected.log_likelihood, atol=1e-9)
