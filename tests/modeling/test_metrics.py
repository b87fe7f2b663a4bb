"""What Maxent's users report, against calculations by hand."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import spearmanr
from sklearn.inspection import permutation_importance
from sklearn.metrics import roc_auc_score, roc_curve

import hme_cvx
from hme_cvx import HierarchicalMaxentCV, InputError, plot
from hme_cvx.modeling.evaluation.metrics import Ranking
from tests.modeling.synthetic import COVARIATES, fit, make_sites, make_study, sample_space


def boyce_by_hand(records, points):
    low, high = min(*records, *points), max(*records, *points)
    width, pairs = (high - low) / 10, []
    for step in range(101):
        start = low + step * (high - low - width) / 100
        end = high if step == 100 else start + width
        found, expected = (np.mean((start <= one) & (one <= end)) for one in (records, points))
        if expected:
            pairs.append((start, round(found / expected, 9)))
    return spearmanr(pairs).statistic


@pytest.mark.parametrize("power", [0.3, 1, 3])
def test_boyce_index(power):
    rng = np.random.default_rng(0)
    points, records, repeats = (
        rng.random(500) ** 2,
        rng.random(60) ** power,
        rng.integers(1, 4, 500),
    )
    assert Ranking(points).boyce(records, np.asarray) == pytest.approx(
        boyce_by_hand(records, points)
    )
    weighted = Ranking(points, repeats).boyce(records, np.asarray)
    assert weighted == pytest.approx(boyce_by_hand(records, points.repeat(repeats)))


def test_thresholds_of_a_small_case():
    records, ranking = np.array([5.5, 1.5, *np.arange(7.5, 15)]), Ranking(np.arange(1.0, 11))
    chosen = records[ranking.thresholds(records)]
    # At 8.5, 7 of 10 records are in and 8 of 10 points are out; at 7.5, 8 and 7.
    assert chosen[:2].tolist() == [1.5, 5.5]
    assert set(chosen[2:]) <= {7.5, 8.5, 9.5, 10.5}
    assert ranking.area(chosen[:2]) == pytest.approx([0.9, 0.5])


def test_thresholds_agree_with_scikit_learns_roc_curve(study, folder):
    presences, background = study
    model = fit(*study)
    folder.fit(*study, "--thresholds thresholds.csv")
    table = model.thresholds()
    assert_allclose(pd.read_csv("thresholds.csv").iloc[:, 2:], table.iloc[:, 2:])
    records = model.predict(presences[presences.species == "wren"])[:, 3]
    points = model.predict(sample_space(presences, background))[:, 3]
    areas, hits, cuts = roc_curve(
        np.arange(len(points) + 40) < 40, [*records, *points], drop_intermediate=False
    )
    at_records = np.isin(cuts, records)
    balanced = cuts[at_records][abs(hits - 1 + areas)[at_records].argmin()]
    own = table[table.species == "wren"]
    expected = [*np.sort(records)[[0, 4]], balanced, cuts[(hits - areas).argmax()]]
    assert_allclose(own.threshold, expected, rtol=2**-23)
    # A map holds single precision, and must not lose the record that set the threshold.
    assert (np.float32(expected).astype(float) >= own.threshold).all()
    assert_allclose(own.omission, [np.mean(records < cut) for cut in own.threshold])
    assert_allclose(own.area, [np.mean(points >= cut) for cut in own.threshold])


def test_held_out_boyce_and_omission():
    presences, background = make_study((60,))
    train, test = presences[:35], presences[35:]
    search = HierarchicalMaxentCV(betas=[0.3], cv=[(np.arange(35), np.arange(35, 60))], tol=1e-11)
    found = search.fit(presences, background=background).cv_results_.iloc[0]
    model = fit(train, background, tol=1e-11, output="log")
    logs = [model.predict(one)[:, 0] for one in (test, sample_space(presences, background))]
    typical = np.average(logs[1], weights=np.exp(logs[1]))
    cloglog = (1 - np.exp(-np.exp(one - typical)) for one in logs)
    assert found.boyce == pytest.approx(boyce_by_hand(*cloglog), abs=1e-3)
    cuts = np.sort(model.predict(train)[:, 0])[[0, 3]]
    omission = found[["omission_minimum_presence", "omission_tenth_percentile"]]
    assert omission.tolist() == [np.mean(logs[0] < cut) for cut in cuts]


def test_a_surveys_boyce_index(study, folder):
    folder.fit(*study)
    sites = make_sites(300, seed=4)
    found, cloglog = sites.temp + sites.rain % 4 > 8, folder.predict(sites).owl
    folder.write(survey=pd.DataFrame({"owl": found}))
    folder.run("evaluate model.json sites.csv --survey survey.csv --out scores.csv")
    assert pd.read_csv("scores.csv").boyce[0] == pytest.approx(
        boyce_by_hand(cloglog[found], cloglog)
    )


def test_permutation_importance_agrees_with_scikit_learns(folder):
    presences, background = (t.assign(level=7) for t in make_study((150,), n_sites=600))
    model, space = fit(presences, background), sample_space(presences, background).assign(level=7)

    def training_auc(_, X, is_record):
        scores = model.predict(X)[:, 0]
        return roc_auc_score(np.arange(900) < 150, [*scores[is_record], *scores])

    is_record = np.arange(750) >= 600
    falls = permutation_importance(
        model, space, is_record, scoring=training_auc, n_repeats=30, random_state=0
    ).importances_mean
    ours = model.permutation_importance(200)
    assert list(ours) == [*COVARIATES, "level"]
    assert_allclose(ours.iloc[0], 100 * falls / falls.sum(), atol=2.5)
    assert ours.level.tolist() == [0]
    folder.fit(presences, background, "--permutation-importance shares.csv")
    assert_allclose(pd.read_csv("shares.csv", index_col=0), model.permutation_importance())


def similarity_by_hand(value, reference):
    percent, low, high = 100 * np.mean(reference < value), reference.min(), reference.max()
    if percent in (0, 100):
        return 100 * (value - low if percent == 0 else high - value) / (high - low)
    return 2 * min(percent, 100 - percent)


@pytest.mark.parametrize(("n_sites", "error"), [(200, 1e-9), (5000, 0.2)])
def test_mess(folder, n_sites, error):
    presences, background = make_study(n_sites=n_sites)
    space = sample_space(presences, background)
    sites = pd.concat(
        [make_sites(100, seed=8) * 1.5 - [2, 500], space.agg(["min", "max"]), space[:9]]
    )
    expected = [
        min(similarity_by_hand(row[name], space[name]) for name in COVARIATES)
        for _, row in sites.iterrows()
    ]
    assert min(expected) < -10 < 50 < max(expected)
    assert_allclose(
        fit(presences, background).predict(sites, output="mess")[:, 0], expected, atol=error
    )
    folder.fit(presences, background)
    assert_allclose(folder.predict(sites, "--output mess").mess, expected, atol=error)


def test_a_model_of_the_first_release_plots_but_has_no_mess():
    kept = Path(__file__).parent / "model_files"
    model, sites = hme_cvx.load(kept / "version1.json"), pd.read_csv(kept / "version1.csv")
    curve = plot.response_curves(model, model.species[0]).axes[0].lines[-1]
    values = np.repeat(model.typical[:, None], 301, axis=1)
    values[0] = curve.get_xdata()
    assert_allclose(curve.get_ydata(), model.predict_values(values, "cloglog", True)[:, 0])
    assert plot.hierarchy_effects(model).axes
    assert plot.prediction_map(model, sites, model.species[0], x="temp", y="rain").axes
    with pytest.raises(InputError, match="fit it again"):
        model.predict(sites, output="mess")


def test_the_curves_have_error_bars(study):
    search = HierarchicalMaxentCV(betas=[0.2, 1], cv=3).fit(study[0], background=study[1])
    bars = plot.cross_validation_curves(search).axes[0].collections[0].get_segments()
    assert_allclose(np.ptp(bars, axis=1)[:, 1], 2 * search.cross_validation_.standard_error()[0])
