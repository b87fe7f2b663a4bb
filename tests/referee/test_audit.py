"""The audit, against Maxent's own runs and against its rules written out separately."""

import shutil

import pytest

from hme_cvx import InputError
from hme_cvx.referee.java import audit
from hme_cvx.referee.java.options import Options, parse_options
from tests.referee import mock_maxent
from validation import audits

LQ = audits.LQ
RUNS = {
    "": {},
    "nohinge": {"letters": "lq"},
    "-h -q": {"letters": "l"},
    "nolinear noquadratic": {"letters": "h"},
    "-A threshold": {"letters": "lqpht"},
    "threshold=TRUE lq2lqptThreshold=12 hingethreshold=50": {"letters": "lqpt"},
    "l2lqthreshold=30": {"letters": "lh"},
    "-b 2.5": {"multiplier": 2.5},
    "-A threshold -t so beta_lqp=0.2 beta_hinge=0.9 beta_threshold=0.4 beta_categorical=0.1": {
        "letters": "lqpht",
        "categorical": ["soil"],
        "betas": {"l": 0.2, "h": 0.9, "t": 0.4, "c": 0.1},
    },
    "beta_lqp=-1 outputformat=raw": {"categorical": ["soil"]},
    "-N temp": {"used": ("rain", "soil")},
    "noremoveduplicates": {"repeats": True},
    "addallsamplestobackground": {"add": "all"},
    "-d -A togglelayertype=soil": {"add": "none", "letters": "lqph", "categorical": ["soil"]},
    "addsamplestobackground=false doclamp=false -b 3": {"add": "", "clamp": False, "multiplier": 3},
}


@pytest.mark.parametrize("options", RUNS)
def test_each_option_rebuilds_the_same_problem(tmp_path, options):
    run = mock_maxent.run(tmp_path, shrink=0.9, **RUNS[options])
    result = audit(*run.files, options)
    assert result.problem.n_features == run.n_candidates
    assert result.gain == pytest.approx(run.gain, abs=1e-11)
    assert result.optimal_gain == pytest.approx(run.optimal_gain, abs=1e-8)
    assert result.results_file == tmp_path / "maxentResults.csv"
    assert not result.passed


@pytest.mark.parametrize("run", audits.RUNS)
def test_maxents_own_runs(maxent_runs, run):
    known = {key[1]: row for key, row in audits.expected(maxent_runs).items() if key[0] == run}
    assert len(known) >= 2
    for species, row in known.items():
        result = audit(*audits.files(maxent_runs, run, species), audits.RUNS[run][1])
        assert audits.miss(result, row) < 1e-8
        assert result.passed == (row.optimal_gain - row.gain <= 1e-6)
        assert result.results_file is not None


def test_an_optimal_run_passes_and_says_what_it_left_out(tmp_path):
    result = audit(*mock_maxent.run(tmp_path).files)
    assert result.passed
    assert result.notes == (
        "left out 1 sample with a missing value",
        "left out 1 sample with repeated coordinates",
        "left out 1 background row with a missing value",
    )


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
    ("made_with", "options", "message"),
    [
        ({"multiplier": 2}, "", "Regularized training gain stored .* betamultiplier=2,"),
        ({"add": "none"}, "", "addsamplestobackground=false"),
        ({"add": "all"}, "", "addallsamplestobackground"),
        ({"repeats": True}, "", "removeduplicates"),
        ({}, "nohinge", r"line \d+: this hinge feature .* hinge=true"),
        ({}, "-t soil", "togglelayertype reaches 'soil'"),
        ({}, "-N te", "togglelayerselected reaches 'temp'"),
        ({}, "nolinear noquadratic nohinge", "no features"),
    ],
)
def test_wrong_options_are_found_out(tmp_path, made_with, options, message):
    with pytest.raises(InputError, match=message):
        audit(*mock_maxent.run(tmp_path, **made_with).files, options)


def test_a_class_that_leaves_no_trace_is_pointed_out(tmp_path):
    result = audit(*mock_maxent.run(tmp_path, "lq").files)
    assert not result.passed
    assert 'hinge=false" to options=' in result.notes[-1]


def test_a_knot_from_other_data_names_its_line(tmp_path):
    samples, background, model = mock_maxent.run(tmp_path).files
    model.write_text("'rain, 1e-12, 3.25, 13.0\n" + model.read_text())
    with pytest.raises(InputError, match="line 1: this hinge feature is not among"):
        audit(samples, background, model)


def test_a_renamed_model_needs_its_species(tmp_path):
    samples, background, model = mock_maxent.run(tmp_path).files
    renamed = model.rename(tmp_path / "model.lambdas")
    with pytest.raises(InputError, match="species="):
        audit(samples, background, renamed)
    assert audit(samples, background, renamed, species="Fagus alba").passed


def test_a_loss_with_no_minimum_fails(tmp_path):
    paths = [tmp_path / name for name in ("s.csv", "b.csv", "a.lambdas")]
    paths[0].write_text("species,x,y,u,v\na,0,0,1,1\na,1,0,1,1\n")
    paths[1].write_text("species,x,y,u,v\nb,0,0,0,0\nb,0,0,1,0\nb,0,0,0,1\n")
    paths[2].write_text(
        "u, 0.0, 0.0, 1.0\nv, 0.0, 0.0, 1.0\nlinearPredictorNormalizer, 0.0\n"
        "densityNormalizer, 3.0\nnumBackgroundPoints, 3\nentropy, 1.0986122886681098\n"
    )
    result = audit(*paths, "noaddsamplestobackground")
    assert (result.optimal_gain, result.passed) == (float("inf"), False)


def test_maxents_own_command_line_is_understood():
    line = (
        r'nowarnings noprefixes -E "" -E awt01 "outputdirectory=C:\my runs" -e layers.csv -r -a -z '
        "responsecurves replicates=1 randomtestpoints=0 logistic nodoclamp -m 5000 -n -1 -p -p"
    )
    assert parse_options(line) == Options(prefixes=False, doclamp=False, nodata=-1)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("replicates=5", "replicates"),
        ("-X 25", "randomtestpoints"),
        ("allowpartialdata", "allowpartialdata"),
        ("biasfile=effort.asc", "biasfile"),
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
