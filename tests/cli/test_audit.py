"""``hme-cvx audit``, and ``predict`` with Maxent's models."""

import json

import pandas as pd
import pytest

from hme_cvx.cli import main
from validation import audits
from validation.real_maxent import FIXTURES


def audit(files, *words):
    return main(["audit", *map(str, files), *words])


def one_model(name):
    return FIXTURES / "swd.csv", FIXTURES / "background.csv", FIXTURES / name / "owl.lambdas"


@pytest.mark.parametrize(
    ("name", "status", "verdicts"),
    [
        ("bootstrap", 0, ["passes", "passes"]),
        ("stopped", 1, ["fails"]),
        ("clock-seed", 2, ["cannot be verified"]),
    ],
)
def test_a_folder_gives_one_table_or_a_list(capsys, name, status, verdicts):
    assert audit([FIXTURES / name]) == status
    assert f"  {verdicts[0]}" in capsys.readouterr().out
    assert audit([FIXTURES / name], "--json") == status
    assert [report["verdict"] for report in json.loads(capsys.readouterr().out)] == verdicts


def test_one_models_report_states_the_options(capsys):
    assert audit(one_model("linear-and-quadratic")) == 0
    text = capsys.readouterr().out
    stated = "passes", "hinge=false", "betamultiplier=2", "categories of soil", "maxent.log"
    assert all(part in text for part in stated)


def test_json_and_the_tolerance(capsys):
    assert audit(one_model("stopped"), "--json") == 1
    facts = json.loads(capsys.readouterr().out)
    assert facts["excess"] == facts["optimal_gain"] - facts["gain"] > 0.1
    assert audit(one_model("stopped"), "--tol", "0.5") == 0


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        ([FIXTURES / "background.csv", *one_model("table")[1:]], "do not belong together"),
        (one_model("table")[:2], "one output folder"),
        (one_model("table")[2:], "is not a folder"),
        ([FIXTURES / "layers"], "no .lambdas file"),
    ],
)
def test_wrong_paths_exit_with_2(capsys, paths, message):
    assert audit(paths) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(("run", "status"), [("b_lq_tight", 0), ("f_lq_20_iterations", 1)])
def test_a_tight_run_passes_and_one_cut_off_fails(maxent_runs, run, status):
    assert audit(audits.files(maxent_runs, run, "awt01"), "--options", audits.LQ) == status


def test_predict_reproduces_a_clamped_projection(maxent_runs, tmp_path):
    folder, out = maxent_runs / "c_defaults", tmp_path / "out.csv"
    sites = maxent_runs / "inputs" / "awt_projection.csv"
    assert main(["predict", str(folder / "awt01.lambdas"), str(sites), "--out", str(out)]) == 0
    theirs = pd.read_csv(folder / "awt01_awt_projection.csv").iloc[:, 2].to_numpy()
    assert pd.read_csv(out)["awt01"].to_numpy() == pytest.approx(theirs, rel=2e-5)
