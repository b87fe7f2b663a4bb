import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score

from hme_cvx import HierarchicalMaxentCV
from tests.modeling.conftest import folder, study  # noqa: F401
from tests.modeling.synthetic import grouped, make_sites

# ruff: noqa: F811


def test_cross_validation_matches_the_estimator(study, folder):
    presences, background = grouped(study[0]), study[1]
    folder.write(po=presences, bg=background)
    options = "--group group --betas 0.2,1 --folds 3 --out cv.csv --plot cv.svg"
    printed = folder.run(f"evaluate po.csv bg.csv {options}")
    model = HierarchicalMaxentCV(betas=[0.2, 1], hierarchy="group", cv=3)
    expected = model.fit(presences, background=background).cv_results_
    pd.testing.assert_frame_equal(pd.read_csv("cv.csv"), expected)
    assert f"{expected.log_likelihood[:4].mean():.4f}" in printed
    assert "<svg" in (folder.path / "cv.svg").read_text(encoding="utf-8")


@pytest.fixture
def survey(study, folder):
    folder.fit(*study)
    sites = make_sites(60, seed=4).assign(siteid=range(60))
    noise = np.random.default_rng(0).normal(0, 3, 60)
    survey = sites[["siteid"]].assign(wren=(sites.temp + noise > 5).astype(int), fern=0, yeti=1)
    folder.write(sites=sites, survey=survey)
    return survey


def test_survey_auc(folder, survey):
    printed = folder.run("evaluate model.json sites.csv --survey survey.csv --out auc.csv")
    expected = roc_auc_score(survey.wren, folder.predict(pd.read_csv("sites.csv")).wren)
    assert_allclose(pd.read_csv("auc.csv").auc, [np.nan, expected])
    assert f"mean AUC {expected:.4f} over 1 species" in printed


def test_a_survey_of_other_sites_is_refused(folder, survey):
    for wrong, message in (
        (survey[::-1], "line 2, column 'siteid' differs"),
        (survey[1:], "has 59"),
        (survey.assign(wren=3), "'3' is not 0 or 1"),
        (survey[["yeti"]], "none of the model's species"),
    ):
        folder.write(survey=wrong)
        assert message in folder.run("evaluate model.json sites.csv --survey survey.csv", 2)


def test_options_of_the_other_mode_are_refused(folder, survey):
    assert "--survey" in folder.run("evaluate model.json sites.csv", 2)
    assert "--without applies only with" in folder.run("evaluate po.csv bg.csv --without all", 2)
    command = "evaluate model.json sites.csv --survey survey.csv --target-group"
    assert "--target-group applies only without" in folder.run(command, 2)


def test_a_survey_column_serves_one_species_and_the_others_are_counted(study, folder):
    presences, sites = study
    folder.fit(presences.replace({"owl": "sp1-1", "wren": "sp11"}), sites)
    folder.write(survey=sites.assign(sp11=(sites.temp > 5).astype(int)))
    printed = folder.run("evaluate model.json survey.csv --survey survey.csv")
    assert "over 1 species" in printed
    assert "no column for 3 species" in printed


def test_a_survey_may_round_the_coordinates_but_not_move_the_rows(study, folder):
    folder.fit(*study)
    sites = study[1].assign(x=study[1].temp / 7, y=study[1].rain / 7)
    survey = sites[["x", "y"]].round(2).assign(owl=(sites.temp > 5).astype(int))
    folder.write(sites=sites, survey=survey, moved=survey[::-1])
    folder.run("evaluate model.json sites.csv --survey survey.csv")
    assert "same order" in folder.run("evaluate model.json sites.csv --survey moved.csv", 2)
