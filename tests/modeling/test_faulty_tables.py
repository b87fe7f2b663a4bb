"""Tables as databases, GIS programs and R write them give the clean fit, or name the doubt."""

import csv
import errno
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_info, threadpool_limits

import hme_cvx
from hme_cvx import HierarchicalMaxent, HierarchicalMaxentCV, InputError
from hme_cvx.modeling import DataWarning, SpeciesKFold
from hme_cvx.modeling.data.tables import read_csv
from tests.modeling.synthetic import COVARIATES, fit, make_sites, make_study

FAULTS = Path(__file__).parent / "faults"
CLEAN, WITHOUT_TWO_ROWS = [0.056, 0.270, 0.651], [0.059, 0.286, 0.655]


@pytest.fixture
def files(folder):
    shutil.copytree(FAULTS, folder.path, dirs_exist_ok=True)
    return folder


def predicted(files, fit_arguments, sites="sites.csv", options=""):
    files.printed = files.run(f"fit {fit_arguments} --out model.json")
    files.run(f"predict model.json {sites} --out out.csv {options}")
    return pd.read_csv(files.path / "out.csv").iloc[:, 0]


@pytest.mark.parametrize(
    "arguments",
    [
        "clean_p.csv clean_b.csv",
        "gbif_swallow_p.tsv clean_b.csv",
        "gbif_quote_p.tsv clean_b.csv",
        "gbif_absent_p.csv clean_b.csv",
        "date_p.csv clean_b.csv",
        "writetable_p.txt writetable_b.txt",
        "first_column_p.csv clean_b.csv --species scientificName",
        "swd_spanish_p.csv swd_spanish_b.csv --coordinates Longitud,Latitud",
    ],
)
def test_the_clean_fit(files, arguments):
    assert_allclose(predicted(files, arguments), CLEAN, atol=6e-4)
    assert hme_cvx.load("model.json").n_records.tolist() == [12]
    assert "covariates: temp, rain\n" in files.printed
    assert ("8 records whose occurrenceStatus is ABSENT" in files.printed) == (
        "absent" in arguments
    )


def test_fit_states_how_it_took_the_columns(files):
    predicted(files, "clean_p.csv clean_b.csv")
    assert "species column: species\ncoordinates: x, y\ncovariates: temp, rain" in files.printed


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("first_column_p.csv clean_b.csv", "--species"),
        ("first_column_p.csv swd_spanish_b.csv", "--species"),
        ("first_column_rownames_p.csv clean_b.csv", "--species"),
        ("swd_spanish_p.csv swd_spanish_b.csv", "'Longitud', 'Latitud' may be coordinates"),
    ],
)
def test_a_doubt_is_named(files, arguments, cause):
    assert cause in files.run(f"fit {arguments} --out model.json", 2)


@pytest.mark.parametrize(
    ("code", "options"),
    [
        *((code, "") for code in ("-32768", "65535", "3.4e38", "9.97e36", "<Null>", "-1.7e+308")),
        ("-1.7e+308", "--nodata -1.7e+308"),
        ("-999", "--nodata -999"),
        ("-9999", "--nodata -999"),
    ],
)
def test_codes_for_no_data(files, code, options):
    for name in ("b", "sites"):
        text = (FAULTS / f"nodata_int16_{name}.csv").read_text().replace("-32768", code)
        files.write(**{name: text})
    found = predicted(files, f"clean_p.csv b.csv {options}")
    assert_allclose(found, [WITHOUT_TWO_ROWS[0], np.nan, WITHOUT_TWO_ROWS[2]], atol=6e-4)
    assert "2 background rows with a missing value" in files.printed


@pytest.mark.parametrize("column", ["temp", "rain"])
def test_a_code_that_may_be_real_is_refused_by_name(files, column):
    background = pd.read_csv("clean_b.csv")
    background.loc[3, column] = -999
    files.write(b=background)
    cause = f"b.csv, line 5, column '{column}': -999 stands apart"
    assert cause in files.run("fit clean_p.csv b.csv --out model.json", 2)
    predicted(files, "clean_p.csv clean_b.csv")
    assert cause in files.run("predict model.json b.csv --out out.csv", 2)
    predicted(files, "clean_p.csv b.csv --nodata none")
    assert -999 in hme_cvx.load("model.json").lowest


def test_a_value_like_a_code_among_its_neighbours_is_real(study):
    presences, background = study
    background.loc[:1, "rain"] = 999, 65535
    background.loc[2:9, "rain"] = np.linspace(10_000, 60_000, 8)
    assert not fit(presences, background).notes_


def test_a_database_export_has_numbers_of_its_own(files):
    extra = {"year": range(2000, 2012), "licence": "CC0", "issue": "ROUNDED", "taxonKey": 7}
    files.write(po=pd.read_csv("date_p.csv").assign(**extra))
    assert_allclose(predicted(files, "po.csv clean_b.csv"), CLEAN, atol=6e-4)


@pytest.mark.parametrize("marks", [(1, 0), ("present", "absent")])
def test_a_column_that_may_mark_absences_is_refused(study, marks):
    presences = study[0].assign(seen=np.resize(marks, len(study[0])))
    with pytest.raises(InputError, match=r"'seen' may mark some rows as absences.*ignore="):
        fit(presences, study[1])
    assert_array_equal(fit(presences, study[1], ignore="seen").coef_, fit(*study).coef_)


def test_row_names_and_stray_quotes_are_told_from_other_faults(files):
    table = pd.read_csv("clean_b.csv")
    names = table.set_axis(map(str, range(1, 41)))
    for separator in " ,":
        text = names.to_csv(sep=separator, index_label=False, quoting=csv.QUOTE_NONNUMERIC)
        files.write(b=text)
        assert_array_equal(read_csv("b.csv", ["temp"]).numbers("temp"), table.temp)
    files.write(
        b="id,temp\n1,12,5\n2,13,5\n",
        c=(FAULTS / "gbif_swallow_p.tsv").read_text().replace(",", "").replace("\t", ","),
    )
    with pytest.raises(InputError, match="expected 2 fields"):
        read_csv("b.csv", ["temp"])
    with pytest.raises(InputError, match="line 4: check the quotation marks"):
        read_csv("c.csv", ["temp"])
    files.write(b='temp\tnote\n1\t"two\nlines"\n2\tone\n')
    assert read_csv("b.csv", ["temp"]).labels("note") == ["two lines", "one"]


def test_a_recorded_site_in_the_background_counts_once(files):
    raw = predicted(files, "uniform_p.csv uniform_b.csv", "uniform_b.csv", "--output raw")
    assert_allclose(raw, 1 / 20)


def test_names_that_r_has_changed_are_matched(files):
    files.run("fit dots_p.csv clean_b.csv --out model.json")
    assert "Tyto alba" in files.run("evaluate model.json dots_survey.csv --survey dots_survey.csv")


def test_a_category_without_records_has_no_feature_under_maxents_widths(files):
    tables = "unseen_category/s.csv unseen_category/b.csv"
    options = "--widths maxent --features l --categorical soil --tol 1e-11"
    found = predicted(files, f"{tables} {options}", "unseen_category/b.csv")
    assert_allclose(found, pd.read_csv("unseen_category/owl.csv").iloc[:, 2], atol=1e-4)


def test_a_huge_unused_cell(files):
    files.write(sites=pd.read_csv("sites.csv").assign(geometry="1 2," * 100_000))
    assert_allclose(predicted(files, "clean_p.csv clean_b.csv"), CLEAN, atol=6e-4)


def test_a_variable_named_like_a_feature(study):
    model = fit(*(table.rename(columns={"rain": "temp^2"}) for table in study))
    assert list(model.coefficients()) == ["temp", "(temp^2)", "temp^2", "(temp^2)^2"]


def as_enum(table):
    return pl.DataFrame(table.to_dict("list")).with_columns(
        pl.col("soil").cast(str).cast(pl.Enum(["0", "1", "2"]))
    )


def as_dictionary(table):
    columns = {name: pa.array(table[name].tolist()) for name in table}
    return pa.table(columns | {"soil": columns["soil"].dictionary_encode()})


@pytest.mark.parametrize("convert", [as_enum, as_dictionary])
def test_the_categories_of_polars_and_arrow(study, convert):
    tables = [table.assign(soil=(table.rain % 3).astype(int)) for table in study]
    expected = fit(*tables, categorical="soil").predict(tables[1])
    assert_array_equal(fit(*map(convert, tables)).predict(convert(tables[1])), expected)


def test_long_ids_with_gaps_stay_apart(study):
    ids = pd.array([2**60 + row % 2 for row in range(86)] + [None] * 200, dtype="Int64")
    rows = pd.concat(study)[COVARIATES]
    for X, y in ((rows, pd.Series(ids)), (rows.assign(species=ids), "species")):
        assert list(map(int, HierarchicalMaxent().fit(X, y).species_)) == [2**60, 2**60 + 1]


def test_a_background_that_scikit_learn_would_slice_is_refused():
    presences, background = make_study((40,), n_sites=40)
    arguments = HierarchicalMaxent(), presences[COVARIATES], presences.species
    with pytest.raises(InputError, match="as many rows as X"):
        cross_val_score(
            *arguments, cv=KFold(2), params={"background": background}, error_score="raise"
        )
    assert fit(presences, background).solution_.problem.n_points == 80


def test_the_pipeline_scores_the_same_with_metadata_routing(study):
    rows = pd.concat(study, ignore_index=True)
    arguments = (
        make_pipeline(StandardScaler(), HierarchicalMaxent()),
        rows[COVARIATES],
        rows.species,
    )
    expected = cross_val_score(*arguments, cv=SpeciesKFold(2))
    with sklearn.config_context(enable_metadata_routing=True):
        assert_array_equal(cross_val_score(*arguments, cv=SpeciesKFold(2), params={}), expected)
    assert np.isfinite(expected).all()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("backend", ["threading", "multiprocessing"])
def test_joblibs_other_backends(backend):
    presences, background = make_study(n_sites=2000)
    search = HierarchicalMaxentCV(betas=[0.1, 0.3, 1], cv=4)
    expected = search.fit(presences, background=background).best_score_
    with threadpool_limits(2, "blas"), joblib.parallel_config(backend, n_jobs=2):
        before = threadpool_info()
        assert search.fit(presences, background=background).best_score_ == pytest.approx(expected)
        assert threadpool_info() == before


def test_a_full_disk_replaces_no_file_and_names_the_users(study, folder, monkeypatch):
    def no_room(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    folder.fit(*study, "--coefficients coef.csv")
    before = {path.name: path.read_bytes() for path in folder.path.iterdir()}
    for method, name in (("write_text", "coef.csv"), ("write_bytes", "model.json")):
        with monkeypatch.context() as patch:
            patch.setattr(Path, method, no_room)
            printed = folder.run(
                "fit po.csv bg.csv --beta 2 --out model.json --coefficients coef.csv", 2
            )
        assert f"No space left on device: '{name}'" in printed
        assert {path.name: path.read_bytes() for path in folder.path.iterdir()} == before


def test_a_read_only_output_is_kept(study, folder):
    folder.fit(*study)
    (folder.path / "model.json").chmod(0o444)
    assert "model.json: it is read-only" in folder.fit(*study, status=2)


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals and /dev/stdin")
def test_termination_leaves_no_draft(study, folder):
    folder.fit(*study)
    words = ["-m", "hme_cvx", "predict", "model.json", "/dev/stdin", "--out", "out.csv"]
    with subprocess.Popen([sys.executable, *words], stdin=subprocess.PIPE) as command:
        while not list(folder.path.glob(".draft*")) and command.poll() is None:
            time.sleep(0.01)
        command.send_signal(signal.SIGTERM)
        assert command.wait() == 143
    assert {path.name for path in folder.path.iterdir()} == {"po.csv", "bg.csv", "model.json"}


def test_sites_outside_the_training_range_are_counted_for_each_variable(study, folder):
    sites = make_sites(50, seed=3).assign(temp=np.linspace(4, 53, 50), rain=1000)
    with pytest.warns(DataWarning) as caught:
        fit(*study).predict(sites)
    folder.fit(*study)
    folder.predict(sites)
    for text in (" ".join(str(one.message) for one in caught), folder.printed):
        assert "temp is outside its training range, 0.03 to 9.97, at 44 of 50 sites" in text
        assert "rain is" not in text
    files = FAULTS / "unseen_category"
    folder.write(sites=pd.read_csv(files / "b.csv").assign(temp=300))
    assert "-0.6 to 24.4, at 300 of 300" in folder.run(
        f"predict {files}/owl.lambdas sites.csv --out o.csv"
    )


@pytest.mark.parametrize("marks", [(1, 0), (True, False), ("yes", "no")])
@pytest.mark.parametrize("in_background", [None, 1])
def test_a_column_of_outcomes_is_refused(marks, in_background):
    presences, background = make_study()
    sites = background.assign(pa=np.nan if in_background is None else marks[in_background])
    with pytest.raises(InputError, match="'pa' may mark some rows as absences"):
        fit(presences.assign(pa=np.resize(marks, len(presences))), sites)


def test_absences_are_dropped_when_the_background_has_a_status_too():
    presences, background = make_study()
    export = pd.concat(
        [presences.assign(occurrenceStatus="PRESENT"), presences.assign(occurrenceStatus="ABSENT")]
    )
    model = fit(export, background.assign(occurrenceStatus=np.resize(["PRESENT", "ABSENT"], 200)))
    assert_array_equal(model.coef_, fit(presences, background).coef_)


@pytest.mark.parametrize("name", ["Unnamed: 0", "...1", "X", "index"])
def test_the_row_names_of_a_subset_are_not_fitted(name):
    tables, rng = make_study(), np.random.default_rng(0)
    for table in tables:
        table.insert(0, name, np.sort(rng.choice(9000, len(table), replace=False)))
    assert fit(*tables).covariates_ == COVARIATES


@pytest.mark.parametrize("separator", [",", "\t"])
def test_row_names_may_be_words(folder, separator):
    lines = ['"species","temp"', '"a","owl",1.5', '"b","owl",2.5']
    (folder.path / "r.txt").write_text("\n".join(lines).replace(",", separator))
    table = read_csv("r.txt")
    assert (table.labels("species"), table.numbers("temp").tolist()) == (["owl"] * 2, [1.5, 2.5])


def test_a_score_uses_the_effort_at_its_own_records():
    presences, background = make_study([40])
    train, test = presences[:30].assign(effort=2.0), presences[30:]
    model = fit(train, background.assign(effort=2.0), weights="effort")
    space = pd.concat([background, presences])[COVARIATES]
    effort, scores = np.repeat([2.0, 50.0], [230, 10]), model.predict(space, output="log")[:, 0]
    expected = scores[-10:].mean() - np.log(np.average(np.exp(scores), weights=effort))
    assert model.score(test.assign(effort=50.0)) == pytest.approx(expected)


def test_species_folds_keep_groups_together_and_need_them_for_coordinates():
    presences, _ = make_study()
    places = presences[COVARIATES].set_axis(["lon", "lat"], axis=1)
    with pytest.raises(InputError, match="which records share a cell"):
        next(SpeciesKFold(2).split(places, presences.species))
    groups = np.arange(len(presences)) % 7
    for train, test in SpeciesKFold(2).split(places, presences.species, groups):
        assert not {*groups[train]} & {*groups[test]}
