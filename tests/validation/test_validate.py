"""The quick checks of the theory pass, and each fails when the solver is wrong."""

import numpy as np
import pytest

import hme_cvx
from validation import checking, validate

every_check = pytest.mark.parametrize("check", validate.CHECKS, ids=lambda check: check.__name__)


@pytest.fixture(autouse=True)
def results(tmp_path, monkeypatch):
    monkeypatch.setattr(checking, "RESULTS", tmp_path)
    return tmp_path


@every_check
def test_the_quick_check_passes_and_writes_nothing(check, results):
    assert check.run(quick=True) == []
    assert not list(results.iterdir())


@every_check
def test_a_fast_solver_that_widens_the_constraints_fails_it(check, monkeypatch):
    real = hme_cvx.solve

    def solve(problem, method=None, **options):
        if method in (None, "newton"):
            own, shared = 4 * problem.class_widths, 4 * problem.group_widths
            problem = problem.with_widths(class_widths=own, group_widths=shared)
        return real(problem, method, **options)

    monkeypatch.setattr(hme_cvx, "solve", solve)
    assert any("control" not in failure for failure in check.run(quick=True))


@pytest.mark.parametrize(("failures", "status"), [([], 0), (["too far"], 1)])
def test_any_failure_sets_the_exit_status(failures, status, monkeypatch, capsys):
    for check in validate.CHECKS:
        monkeypatch.setattr(check, "run", lambda quick: [])
    monkeypatch.setattr(validate.figure3, "run", lambda quick: failures)
    assert checking.main(validate.run, validate.__doc__, ["--quick"]) == status
    assert ("figure3: too far" in capsys.readouterr().err) == bool(failures)


def test_draws_of_infinite_relative_entropy_are_counted_and_not_averaged_away():
    lone_records = validate.figure3.simulate(1, 3, quick=True)
    assert np.isposinf(lone_records.entropies).all()
    fits = validate.figure3.simulate(10, 20, quick=True)
    fits.entropies[0] = lone_records.entropies[0]
    cells = validate.figure3.tables({10: fits})[0].splitlines()[2].strip("| ").split(" | ")
    assert cells[1:3] == ["20", "1"]
    assert cells[-2:] == ["∞", "∞"]
