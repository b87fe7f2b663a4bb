"""Inputs that trip other maxent tools, through the estimator and the command line."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hme_cvx
from hme_cvx import ConvergenceError, InputError
from hme_cvx.modeling import DataWarning
from hme_cvx.problem.answer import Answer
from tests.modeling.synthetic import fit, make_sites, make_study, sample_space

SITES = make_sites(5, seed=9)


def with_soil(table, labels):
    return table.assign(soil=np.array(labels)[(table.rain > 1000).astype(int)])


@pytest.mark.parametrize("mark", [np.nan, -9999])
def test_missing_values_in_training_are_left_out_and_counted(study, folder, mark):
    presences, background = study
    expected = fit(presences.drop([1, 4]), background.drop([0, 7, 9])).predict(SITES)
    presences.loc[[1, 4], "rain"] = background.loc[[0, 7, 9], "temp"] = mark
    with pytest.warns(DataWarning) as caught:
        model = hme_cvx.HierarchicalMaxent().fit(presences, background=background)
    assert_array_equal(model.predict(SITES), expected)
    for text in (" ".join(str(w.message) for w in caught), folder.fit(presences, background)):
        assert "2 records of owl" in text
        assert "3 background rows" in text
    assert_array_equal(folder.predict(SITES), expected)


def test_the_nodata_code_can_change_and_the_model_remembers_it(study, folder):
    presences, background = study
    background.loc[0, "temp"] = -1
    assert "1 background row" in folder.fit(presences, background, "--nodata -1")
    assert folder.predict(background).iloc[0].isna().all()


def test_a_species_with_no_complete_record_is_named(study):
    presences, background = study
    presences.loc[presences.species == "fern", "rain"] = np.nan
    with pytest.raises(InputError, match="'fern' has no usable record: each lacks 'rain'"):
        fit(presences, background)


@pytest.mark.parametrize("n_species", [1, 4])
def test_a_missing_value_in_prediction_keeps_its_row(folder, n_species):
    study = make_study((10, 40, 6, 30)[:n_species])
    model, sites = fit(*study, features="lqh"), SITES.copy()
    expected = model.predict(sites)
    sites.loc[1, "rain"] = expected[1] = np.nan
    with pytest.warns(DataWarning, match="1 row with a missing value"):
        assert_array_equal(model.predict(sites), expected)
    folder.fit(*study, "--features lqh")
    assert_array_equal(folder.predict(sites), expected)
    assert "1 row with a missing value" in folder.printed


def test_a_constant_covariate_changes_nothing(study):
    constant = fit(*(table.assign(level=7) for table in study), features="lqpht")
    expected = fit(*study, features="lqpht").predict(SITES)
    assert_array_equal(constant.predict(SITES.assign(level=[7, 7, 0, 9, 7])), expected)


def test_a_single_covariate(study):
    model = fit(*(table.drop(columns="rain") for table in study), features="lqpht")
    assert model.certificate_.gap <= 1e-8
    warm, cold = model.predict([[7.0], [1.0]])[:, -1]
    assert warm > cold


def test_words_fit_as_codes_do(study, folder):
    words = fit(*(with_soil(table, ["dry sand", "peat"]) for table in study))
    codes = fit(*(with_soil(table, [3, 10]) for table in study), categorical="soil")
    expected = codes.predict(with_soil(SITES, [3.0, 10.0]))
    assert_array_equal(words.predict(with_soil(SITES, ["dry sand", "peat"])), expected)
    assert {"soil=dry sand", "soil=peat"} < set(words.coefficients())
    folder.fit(*(with_soil(table, [3, 10]) for table in study), "--categorical soil")
    assert_array_equal(folder.predict(with_soil(SITES, [3, 10])), expected)


def test_an_unseen_category_has_no_effect(study):
    presences, background = study
    background["soil"] = ["a", "b"] * 100
    model = fit(presences.assign(soil=["a"] * 80 + ["b"] * 6), background, output="log")
    site = SITES.iloc[[0] * 4].assign(soil=list("abcc"))
    with pytest.warns(DataWarning, match="soil is 'c' in 2 rows"):
        a, b, c, _ = model.predict(site)
    effects = model.coefficients().loc["total"]
    assert effects[["soil=a", "soil=b"]].any(axis=None)
    assert_allclose(a - c, effects["soil=a"], atol=1e-12)
    assert_allclose(b - c, effects["soil=b"], atol=1e-12)
    assert_array_equal(model.predict(site[:2]), [a, b])


def test_columns_are_matched_by_name(study, folder):
    folder.fit(*study)
    expected = folder.predict(SITES)
    assert folder.predict(SITES[["rain", "temp"]].assign(id=range(5))).equals(expected)
    folder.write(sites=SITES.set_axis(["x", "y"], axis=1))
    printed = folder.run("predict model.json sites.csv --out out.csv", 2)
    assert "sites.csv has no column 'temp', 'rain'" in printed


def test_names_that_differ_only_by_case_are_different_columns(study):
    tables = [table.rename(columns={"temp": "T", "rain": "t"}) for table in study]
    assert fit(*tables, ignore="t").get_feature_names_out().tolist() == ["T", "T^2"]
    with pytest.raises(InputError, match="no column 't'"):
        fit(*tables).predict({"T": [1.0]})


def test_coordinates_never_stand_in_for_covariates(study, folder):
    presences, background = study
    presences.columns = ["species", "x", "y"]
    background[["x", "y"]] = background.to_numpy()
    assert "po.csv has no values of 'temp', 'rain'" in folder.fit(presences, background, status=2)


def test_a_covariate_absent_from_the_background_is_not_dropped(study, folder):
    assert "bg.csv has no values of 'rain'" in folder.fit(study[0], study[1][["temp"]], status=2)


def test_decimal_commas(study, folder):
    folder.fit(*(table.to_csv(index=False, sep=";", decimal=",") for table in study))
    assert_array_equal(folder.predict(SITES), fit(*study).predict(SITES))
    lines = study[0].to_csv(index=False).split("\n")
    lines[3] = lines[3].replace(".", ",", 1)
    printed = folder.fit("\n".join(lines), study[1], status=2)
    assert "po.csv, line 4: expected 3 fields, as in the header on line 1, but found 4" in printed


def test_presences_outside_the_background():
    background = pd.DataFrame({"temp": range(11)})
    presences = pd.DataFrame({"species": ["a", "a", "b"], "temp": [12, 13, 14]})
    model = fit(presences, background)
    assert model.certificate_.gap <= 1e-8
    assert "temp separates all presences from the background" in model.notes_[0]
    space = sample_space(presences, background, ["temp"])
    assert_allclose(model.predict(space, output="raw").sum(axis=0), 1, rtol=1e-12)


@pytest.mark.parametrize("widths", ["safe", "section6", "maxent"])
def test_rare_species(widths):
    presences, background = make_study((1, 2, 9, 200))
    presences.iloc[2] = presences.iloc[1]
    model = fit(presences, background, hierarchy="all", widths=widths)
    assert (model.solution_.problem.widths > 0).all()
    assert np.isfinite(model.coef_).all()
    assert model.certificate_.gap <= 1e-8


def test_repeated_records_count_unless_asked(study, folder):
    temp = [5, 5, 5, 5, 2, 8, 5, 1]
    presences = pd.DataFrame({"species": list("aaaaaabb"), "temp": temp, "rain": 900})
    model = fit(presences, study[1])
    assert (model.n_records_.tolist(), model.n_sites_.tolist()) == ([6, 2], [3, 2])
    assert np.bincount(model.solution_.problem.records[0]).max() == 4
    assert fit(presences, study[1], one_per_site=True).n_records_.tolist() == [3, 2]
    assert ["a", "6", "3"] in [
        line.split()[:3] for line in folder.fit(presences, study[1]).split("\n")
    ]
    apart = presences.assign(x=[0, 0, 1, 2, 3, 4, 0, 5], y=0)
    assert fit(apart, study[1], one_per_site=True).n_records_.tolist() == [3, 2]


@pytest.mark.parametrize("features", ["lq", "lqpht"])
def test_prediction_beyond_the_training_range(study, features):
    presences, background = study
    background.loc[:1, "temp"] = 0, 10
    model = fit(presences, background, features=features, output="log")
    sites = pd.DataFrame({"temp": [-50, 0, 4, 10, 50, -25], "rain": 1000})
    clamped, free = model.predict(sites), model.predict(sites, clamp=False)
    assert_array_equal(clamped[[0, 4]], clamped[[1, 3]])
    assert_array_equal(free[1:4], clamped[1:4])
    if features == "lq":
        parabola = np.polyfit(sites.temp[1:4], free[1:4], 2)
        assert_allclose(free, np.vander(sites.temp, 3) @ parabola, rtol=1e-8)


def test_no_finite_optimum_names_its_feature(study):
    presences, background = study
    with pytest.raises(InputError, match=r"no finite coefficients.*extreme of 'temp'"):
        fit(presences.assign(temp=10.0), background, features="l", beta=0)


def test_a_fit_that_stops_short_fails_and_writes_nothing(study, folder):
    with pytest.raises(ConvergenceError):
        fit(*study, max_iter=2)
    assert "1e-08" in folder.fit(*study, "--max-iter 2", status=1)
    assert not (folder.path / "model.json").exists()
    folder.fit(*study, "--max-iter 200")
    loose, tight = fit(*study, tol=1e-2).certificate_, fit(*study).certificate_
    assert tight.lower - loose.lower <= loose.gap + 1e-12 <= 1e-2


def test_a_solver_that_claims_success_is_not_believed(study, folder, monkeypatch):
    best = fit(*study)
    boast = Answer(best.class_coef_ * 1.2, best.group_coef_, status="optimal")
    monkeypatch.setattr("hme_cvx.solvers.newton.iterate", lambda problem, request: iter([boast]))
    assert "gap" in folder.fit(*study, status=1)


def test_extreme_units():
    def rescaled(table):
        return table.assign(temp=table.temp * 1e6 + 1e12, rain=table.rain * 1e-6)

    study = make_study((20, 30, 40), n_sites=2000)
    expected = fit(*study, features="lqph", tol=1e-10).predict(SITES)
    model = fit(*map(rescaled, study), features="lqph", tol=1e-10)
    assert_allclose(model.predict(rescaled(SITES)), expected, atol=1e-4)


def test_a_large_background_is_used_whole_in_little_memory():
    rng = np.random.default_rng(0)
    background, records = rng.random((50_000, 5)), rng.beta(2, 4, (300, 5))
    tracemalloc.start()
    model = hme_cvx.HierarchicalMaxent().fit(records, np.arange(300) % 10, background=background)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert model.solution_.problem.n_points == 50_300
    assert model.certificate_.gap <= 1e-8
    assert peak < 25 * 50_300 * 10 * 8


def test_ids_flags_and_coordinates_are_never_fitted(study, folder):
    presences, background = study
    rng = np.random.default_rng(0)
    extras = [
        table.assign(
            siteid=start + np.arange(len(table)),
            Longitude=rng.random(len(table)),
            Latitude=rng.random(len(table)),
            occ=flag,
            kind=["random", "seen"][flag],
            ticket=[f"t{start + row}" for row in range(len(table))],
        )
        for table, start, flag in ((presences, 1, 1), (background, 5000, 0))
    ]
    printed = folder.fit(extras[0].to_csv(), extras[1].assign(remarks="checked"))
    for note in (
        "siteid, ticket (an id)",
        "Longitude, Latitude (coordinates)",
        "occ, kind (a flag",
    ):
        assert note in printed
    assert_array_equal(folder.predict(SITES), fit(*study).predict(SITES))
    assert "covariates: temp, Latitude" in folder.fit(*extras, "--covariates temp,Latitude")


@pytest.mark.parametrize("presence_ids", [range(86), range(900, 1158, 3), range(0, 172, 2)])
def test_a_sequence_under_any_name_is_refused(study, folder, presence_ids):
    tables = study[0].assign(tag=presence_ids), study[1].assign(tag=range(200))
    assert "'tag' counts up row by row, like an id. --ignore" in folder.fit(*tables, status=2)
    folder.fit(*tables, "--ignore tag")


@pytest.mark.parametrize("name", ["x", "humid", "index", "elevation"])
def test_real_covariates_with_suspect_names_are_kept(study, folder, name):
    tables = [table.assign(**{name: (table.rain * 10).astype(int)}) for table in study]
    assert f"covariates: temp, {name}" in folder.fit(*tables, "--ignore rain")


def test_numbers_with_units_are_not_taken_for_categories(study, folder):
    tables = [table.assign(rain=table.rain.astype(str) + " mm") for table in study]
    assert "mm' is not a number" in folder.fit(*tables, status=2)


@pytest.mark.parametrize("region", ["AWT", "NSW"])
def test_real_files_need_no_ignore(nceas, folder, region):
    files = [f"{nceas}/{region}train_{part}.csv" for part in ("po", "bg")]
    folder.run(f"fit {' '.join(files)} --species spid --features l --out model.json")
    names = [variable.name for variable in hme_cvx.load("model.json").variables]
    assert names == list(pd.read_csv(files[1], nrows=0))[6:]
