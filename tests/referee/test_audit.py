"""The audit, against real runs of Java Maxent. ``validation.real_maxent`` made those in maxent/."""

import re
import shutil

import numpy as np
import pytest

from hme_cvx import InputError
from hme_cvx.referee.java import audit, audit_folder
from hme_cvx.referee.java.conventions import java_text
from hme_cvx.referee.java.grids import draw_background, read_grid
from hme_cvx.referee.java.options import Options, parse_options
from validation import audits
from validation.real_maxent import FIXTURES, KEPT

LQ = audits.LQ
NOT_PASSING = {"stopped": False, "merged-knots": False, "clock-seed": None}


@pytest.fixture
def runs(tmp_path):
    """A copy of the runs and their inputs, which a test may damage."""
    return shutil.copytree(FIXTURES, tmp_path / "runs")


def files(runs, name):
    return runs / "swd.csv", runs / "background.csv", runs / name / "owl.lambdas"


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize("name", KEPT)
def test_each_run_gets_its_verdict_and_its_logged_gain(name):
    results = audit_folder(FIXTURES / name)
    assert len(results) == len(list((FIXTURES / name).glob("*.lambdas"))) > 0
    assert {result.passed for result in results} == {NOT_PASSING.get(name, True)}
    log = (FIXTURES / name / "maxent.log").read_text()
    for result in (one for one in results if one.passed is not None):
        logged = re.search(rf"(?s)\n{result.species}: \n.*?Resulting gain: (\S+)", log)[1]
        assert result.gain == pytest.approx(float(logged), abs=1e-9)
        assert result.release == KEPT[name][0]


FAULTS = {
    **{f"{name}/out": [True] for name in ("caret_in_name", "decimal_codes", "duplicate_key")},
    **{f"{name}/out": [True] for name in ("gis_nodata", "unseen_category", "windows_encoding")},
    "release_3.3.3k/out": [True],
    "release_3.4.1/out": [True],
    "merged_knots/out": [False],  # It stopped at Maxent's default threshold.
    **{f"rasters/{name}": [True] * 2 for name in ("plain", "sampled_background", "with_bias")},
    "rasters/replicates": [True] * 4,
    "rasters/stopped_early": [False] * 2,
}


@pytest.mark.parametrize("name", FAULTS)
def test_the_runs_that_were_once_misjudged(name):
    results = audit_folder(FIXTURES.with_name("awkward") / name)
    assert [result.passed for result in results] == FAULTS[name]


@pytest.mark.parametrize("run", audits.RUNS)
def test_maxents_own_runs(maxent_runs, run):
    known = {key[1]: row for key, row in audits.expected(maxent_runs).items() if key[0] == run}
    assert len(known) >= 2
    for species, row in known.items():
        result = audit(*audits.files(maxent_runs, run, species), audits.RUNS[run][1])
        assert audits.miss(result, row) < 1e-8
        assert result.passed == (row.optimal_gain - row.gain <= 1e-6)
        assert result.results_file is not None


def test_what_was_left_out_is_stated():
    (result,) = audit_folder(FIXTURES / "table")
    notes = " ".join(result.notes)
    assert "takes for duplicates" in " ".join(audit_folder(FIXTURES / "drawn")[0].notes)
    assert "background rows with a missing value" in notes
    assert "no line for 'close'" in notes


@pytest.mark.parametrize(
    ("name", "path", "old", "new", "reason"),
    [
        ("table", "table/maxent.log", "plots: false", "betamultiplier: 1.001", "a gain of"),
        ("table", "table/maxent.log", "plots: false", "polyhedral: true", "polyhedral"),
        ("table", "table/maxent.log", "version 3.4.4", "version 3.3.2", "from Maxent 3.3.2"),
        ("table", "table/maxent.log", "version 3.4.4", "version 3.4.1", "runs from"),
        ("table", "table/maxent.log", "Resulting gain", "Interrupted", "does not record"),
        ("table", "table/maxent.log", "file: swd.csv", "file: gone.csv", "gone.csv was not found"),
        ("table", "table/owl.lambdas", "entropy", "", "owl.lambdas, line"),
        ("table", "background.csv", ",2.0,", ",3.0,", "do not belong"),
        ("fixed-floor", "fixed-floor/maxent.log", "3.3.3k", "3.3.3e", "a gain of"),
        ("lower-floor", "lower-floor/maxent.log", "3.3.3a", "3.3.3k", "a gain of"),
        ("drawn", "drawn/maxent.log", "background: 60", "background: 61", "do not belong"),
        ("drawn", "bias.asc", " 1.", " 2.", "a gain of"),
        ("drawn", "layers/temp.asc", "xllcorner 100", "xllcorner 101", "the same cells"),
        ("drawn", "layers/temp.asc", "ncols 14", "ncols inf", "not a grid"),
        ("drawn", "layers/temp.asc", "nrows 10", "nrows 11", "cut short"),
        ("drawn", "drawn/maxent.log", "plots: false", "allowpartialdata: true", "at random"),
        ("bootstrap", "bootstrap/owl_0_samplePredictions.csv", "\n10", "\n11", "not among"),
    ],
)
def test_changed_files_cannot_be_verified_and_do_not_fail(runs, name, path, old, new, reason):
    edit(runs / path, old, new)
    result = audit_folder(runs / name)[0]
    assert (result.passed, result.verdict) == (None, "cannot be verified")
    assert reason in result.reason


@pytest.mark.parametrize(
    ("name", "needed"),
    [("single-precision", "samplePredictions"), ("listed", "backgroundPredictions")],
)
def test_a_missing_list_is_asked_for(runs, name, needed):
    (runs / name / f"owl_{needed}.csv").unlink()
    assert needed in audit_folder(runs / name)[0].reason


def test_inputs_are_found_after_a_move_or_can_be_given(runs, tmp_path):
    log = runs / "drawn" / "maxent.log"
    for name in ("sites.csv", "layers", "bias.asc", "drawn"):
        edit(log, f": {name}\n", f": C:\\My study\\{name}\n")
    assert all(result.passed for result in audit_folder(runs / "drawn"))
    away = shutil.move(runs / "drawn", tmp_path / "away")
    assert (
        "Give samples="
        in audit_folder(away, layers=runs / "layers", bias=runs / "bias.asc")[0].reason
    )
    moved = {"samples": runs / "sites.csv", "layers": runs / "layers", "bias": runs / "bias.asc"}
    (result,) = audit_folder(away, species="wren", **moved)
    assert (result.species, result.passed) == ("wren", True)


@pytest.mark.parametrize(
    ("path", "old", "new", "reason"),
    [
        ("null/owl.lambdas", "rain, 0.0, -", "rain, 0.0, -1", "'rain' runs from"),
        ("sites.csv", "wren", "owl", "samples, but these files give"),
        ("null/owl_sampleAverages.csv", "rain,false,", "rain,false,1", "samples' mean of 'rain'"),
    ],
)
def test_a_model_with_no_coefficients_still_needs_its_own_inputs(runs, path, old, new, reason):
    if path == "sites.csv":
        (runs / "null" / "owl_sampleAverages.csv").unlink()
    edit(runs / path, old, new)
    assert reason in audit_folder(runs / "null")[0].reason


def test_a_column_overrides_a_grid_only_by_its_exact_name(runs):
    lines = (runs / "sites.csv").read_text().splitlines()
    (runs / "sites.csv").write_text("\n".join([f"{lines[0]},Rain", *(f"{x},1" for x in lines[1:])]))
    assert all(result.passed for result in audit_folder(runs / "drawn"))


def test_a_model_from_an_earlier_run_is_listed(runs):
    shutil.copy(runs / "drawn" / "wren.lambdas", runs / "table")
    (runs / "table" / "._owl.lambdas").write_bytes(b"\0")
    (runs / "table" / "old.log").mkdir()
    assert [one.passed for one in audit_folder(runs / "table")] == [True, None]


def test_the_log_overrules_wrong_options():
    result = audit(*files(FIXTURES, "linear-and-quadratic"), "-b 5")
    assert result.passed
    assert "not those given" in result.notes[0]


@pytest.mark.parametrize(
    ("name", "options", "has_results", "passed"),
    [
        ("linear-and-quadratic", "nohinge -b 2", True, True),
        ("linear-and-quadratic", "nohinge -b 2", False, True),
        ("linear-and-quadratic", "nohinge", False, None),
        ("linear-and-quadratic", "-b 2", True, None),  # Hinges leave no trace when they are off.
        ("stopped", "nohinge", True, False),
        ("stopped", "", True, False),
        ("stopped", "nohinge", False, None),
    ],
)
def test_without_a_log_a_failure_must_be_certain(runs, name, options, has_results, passed):
    (runs / name / "maxent.log").unlink()
    if not has_results:
        (runs / name / "maxentResults.csv").unlink()
    assert audit(*files(runs, name), options).passed is passed


def test_another_background_reports_both_normalisers(maxent_runs, tmp_path):
    samples, background, model = audits.files(maxent_runs, "b_lq_tight", "awt27")
    lines = background.read_text().splitlines()
    (tmp_path / "other.csv").write_text("\n".join([*lines[:-1], lines[1]]))
    with pytest.raises(InputError, match=r"densityNormalizer stored [\d.]+, recomputed [\d.]+"):
        audit(samples, tmp_path / "other.csv", model, LQ)


def test_another_species_or_region_does_not_belong(maxent_runs, tmp_path):
    samples, background, model = audits.files(maxent_runs, "b_lq_tight", "awt27")
    with pytest.raises(InputError, match="do not belong together"):
        audit(samples, background, shutil.copy(model, tmp_path / "awt22.lambdas"), LQ)
    with pytest.raises(InputError, match="does not belong with"):
        audit(*audits.files(maxent_runs, "e_categorical", "nsw19")[:2], model, LQ)
    with pytest.raises(InputError, match="do not belong together"):
        audit(background, samples, model, LQ)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("linear-and-quadratic", "nohinge", "training gain stored .* betamultiplier=2,"),
        ("not-added", "", "addsamplestobackground=false"),
        ("table", "noremoveduplicates addallsamplestobackground", "removeduplicates"),
        ("table", "nohinge", r"line \d+: this hinge feature .* hinge=true"),
        ("table", "-t rain", "togglelayertype reaches 'rain'"),
        ("table", "-N te", "togglelayerselected reaches 'temp'"),
        ("table", "biasfile=effort.asc", "only with grids"),
    ],
)
def test_without_a_log_wrong_options_are_found_out(runs, name, options, message):
    (runs / name / "maxent.log").unlink()
    with pytest.raises(InputError, match=message):
        audit(*files(runs, name), options)


def test_a_knot_from_other_data_names_its_line(runs):
    samples, background, model = files(runs, "table")
    model.write_text("'rain, 1e-12, 3.25, 13.0\n" + model.read_text())
    with pytest.raises(InputError, match="line 1: this hinge feature is not among"):
        audit(samples, background, model)


def test_a_renamed_model_needs_its_species(runs):
    samples, background, model = files(runs, "table")
    renamed = model.rename(runs / "model.lambdas")
    with pytest.raises(InputError, match="species="):
        audit(samples, background, renamed)
    assert audit(samples, background, renamed, species="owl").passed


def test_a_loss_with_no_minimum_fails():
    (result,) = audit_folder(FIXTURES / "merged-knots")
    assert (result.optimal_gain, result.passed) == (float("inf"), False)


def test_the_formats_of_a_grid_agree(tmp_path):
    import rasterio.shutil

    frame, cells = read_grid(FIXTURES / "layers" / "rain.asc")
    text = (FIXTURES / "layers" / "rain.asc").read_text()
    (tmp_path / "commas.asc").write_text(text.replace(".", ",").replace("corner", "center"))
    rasterio.shutil.copy(FIXTURES / "layers" / "rain.asc", tmp_path / "rain.bil", driver="EHdr")
    for path in (FIXTURES / "rain.mxe", tmp_path / "commas.asc", tmp_path / "rain.bil"):
        assert read_grid(path)[0] == frame
        np.testing.assert_array_equal(read_grid(path)[1], cells)


def test_the_draw_is_javas():
    # These are from java.util.Random(0). So many cells make it redraw some biased numbers.
    assert draw_background(3_000_000, 4).tolist() == [1718438, 1999909, 2584831, 861284]


def test_numbers_are_written_as_java_writes_them():
    numbers = [12.0, -0.001, 0.00015, 1e7, -12345678.5, 0.0]
    assert [*map(java_text, numbers)] == [
        "12.0",
        "-0.001",
        "1.5E-4",
        "1.0E7",
        "-1.23456785E7",
        "0.0",
    ]


def test_maxents_own_command_line_is_understood():
    line = (
        r'nowarnings noprefixes -E "" -E awt01 "outputdirectory=C:\my runs" -r -a -z asc -MB 50 '
        "responsecurves replicates=1 logistic nodoclamp -m 5000 -n -1 -p -p minclamping "
        "parallelupdatefrequency=20"
    )
    assert parse_options(line) == Options(
        prefixes=False,
        doclamp=False,
        nodata=-1,
        outputdirectory=r"C:\my runs",
        maximumbackground=50,
    )


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("polyhedral", "polyhedral"),
        ("hinges=false", "hinges"),
        ("hinge=no", "hinge"),
        ("betamultiplier=nan", "betamultiplier"),
        ("betamultiplier=-1", "betamultiplier"),
        ("betamultiplier 2", "betamultiplier"),
        ("hingethreshold=1.5", "hingethreshold"),
        ("-b", "betamultiplier"),
        ("-Y", "-Y"),
    ],
)
def test_other_options_are_refused_by_name(text, named):
    with pytest.raises(InputError, match=named):
        parse_options(text)
