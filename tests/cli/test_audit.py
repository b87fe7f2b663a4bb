"""``hme-cvx audit``, and ``predict`` with Maxent's models."""

import json

import pandas as pd
import pytest

from hme_cvx.cli import main
from tests.referee import mock_maxent
from validation import audits


def audit(files, *words):
    return main(["audit", *map(str, files), *words])


def test_the_report_states_what_it_assumed(tmp_path, capsys):
    run = mock_maxent.run(tmp_path, "lq", categorical=["soil"], multiplier=2)
    assert audit(run.files, "--options", "hinge=false -b 2") == 0
    text = capsys.readouterr().out
    stated = "passes", "hinge=false", "betamultiplier=2", "categories of soil", "59 background rows"
    assert all(part in text for part in (*stated, "maxentResults.csv"))


def test_json_and_the_tolerance(tmp_path, capsys):
    run = mock_maxent.run(tmp_path, shrink=0.99)
    assert audit(run.files, "--json") == 1
    facts = json.loads(capsys.readouterr().out)
    expected = [run.gain, run.optimal_gain, run.optimal_gain - run.gain]
    found = [facts[key] for key in ("gain", "optimal_gain", "excess")]
    assert found == pytest.approx(expected, abs=1e-8)
    assert audit(run.files, "--tol", "0.01") == 0


def test_files_that_do_not_belong_together_exit_with_2(tmp_path, capsys):
    run = mock_maxent.run(tmp_path)
    run.files[1].write_text(run.files[1].read_text() + "background,0,0,1,1,1\n")
    assert audit(run.files) == 2
    assert "do not belong together" in capsys.readouterr().err


@pytest.mark.parametrize(("run", "status"), [("b_lq_tight", 0), ("f_lq_20_iterations", 1)])
def test_a_tight_run_passes_and_one_cut_off_fails(maxent_runs, run, status):
    assert audit(audits.files(maxent_runs, run, "awt01"), "--options", audits.LQ) == status


def test_predict_reproduces_a_clamped_projection(maxent_runs, tmp_path):
    folder, out = maxent_runs / "c_defaults", tmp_path / "out.csv"
    sites = maxent_runs / "inputs" / "awt_projection.csv"
    assert main(["predict", str(folder / "awt01.lambdas"), str(sites), "--out", str(out)]) == 0
    theirs = pd.read_csv(folder / "awt01_awt_projection.csv").iloc[:, 2].to_numpy()
    assert pd.read_csv(out)["awt01"].to_numpy() == pytest.approx(theirs, rel=2e-5)
