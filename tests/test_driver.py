import pickle
import subprocess
import sys
from dataclasses import replace

import pytest

from hme_cvx import ConvergenceError, InfeasibleError, InputError, examples, solve
from hme_cvx.solvers import newton


def test_a_method_that_claims_success_is_not_believed(monkeypatch):
    answer = next(newton.iterate(examples.birds(), newton.loop.Request()))
    boast = replace(answer, class_coef=answer.class_coef + 0.01, status="optimal")
    monkeypatch.setattr(newton, "iterate", lambda *_: iter([boast]))
    with pytest.raises(ConvergenceError) as caught:
        solve(examples.birds())
    assert caught.value.gap > 1e-5
    assert caught.value.solution.status == "optimal"


@pytest.mark.parametrize(
    "options",
    [
        {"method": "simplex"},
        {"method": ["newton"]},
        {"tol": 0},
        {"tol": float("nan")},
        {"max_iter": 0},
        {"max_iter": 2.5},
        {"start": "cold"},
        {"progress": True},
    ],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(InputError, match=f"^{next(iter(options))} must be"):
        solve(examples.birds(), **options)


def test_one_density_is_that_row_of_all():
    solution = solve(examples.birds())
    assert solution.density("sunbird") == pytest.approx(solution.densities[1])
    with pytest.raises(InputError, match="'dodo' is not one of"):
        solution.density("dodo")


def test_errors_keep_their_evidence_between_processes():
    with pytest.raises(ConvergenceError) as short:
        solve(examples.birds(), max_iter=1)
    assert pickle.loads(pickle.dumps(short.value)).gap == short.value.gap
    with pytest.raises(InfeasibleError) as infeasible:
        solve(examples.die(7))
    assert pickle.loads(pickle.dumps(infeasible.value)).conflicts == (("die", "face"),)


def test_importing_loads_nothing_heavy():
    code = "import sys, hme_cvx.cli, hme_cvx.driver; print(*{n.split('.')[0] for n in sys.modules})"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "numpy" in loaded
    assert not loaded & {"scipy", "cvxpy", "pandas", "sklearn", "matplotlib", "rich"}
