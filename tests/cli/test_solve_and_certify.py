"""``hme-cvx solve`` and ``hme-cvx certify``."""

import json
from pathlib import Path

import pytest

from hme_cvx import Problem
from hme_cvx.cli import main
from hme_cvx.referee import suite, write_problem


@pytest.fixture(autouse=True)
def problems(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    suite.export(".", suite.cases(["tree", "edge", "die-seven"]))


def run(line):
    return main(line.split())


@pytest.mark.parametrize("method", ["newton", "primal", "dual", "sequential"])
@pytest.mark.parametrize(("name", "status"), [("tree", "optimal"), ("edge", "limit")])
def test_an_answer_is_written_and_passes(capsys, method, name, status):
    assert run(f"solve {name}.json --method {method} --tol 1e-6 --out a.json") == 0
    capsys.readouterr()
    assert run(f"certify {name}.json a.json --json") == 0
    verdict = json.loads(capsys.readouterr().out)
    assert verdict["status"] == json.loads(Path("a.json").read_text())["status"] == status
    assert verdict["lower"] <= suite.case(name).optimum <= verdict["upper"]


def test_an_iteration_limit_is_reported_and_can_be_raised(capsys):
    Path("a.json").write_text("earlier")
    assert run("solve tree.json --max-iter 2 --out a.json") == 1
    message = capsys.readouterr().err
    assert "gap of" in message
    assert "tolerance 1e-08" in message
    assert Path("a.json").read_text() == "earlier"
    assert run("solve tree.json --max-iter 200 --out a.json") == 0


def test_a_loose_tolerance_does_not_pass_a_tight_one(capsys):
    assert run("solve tree.json --method sequential --tol 1e-2 --out a.json") == 0
    assert run("certify tree.json a.json") == 1
    assert "(tolerance 1e-06)" in capsys.readouterr().out
    assert run("certify tree.json a.json --tol 1e-2") == 0


@pytest.mark.parametrize("field", ["coef", "class_coef", "group_coef", "densities"])
def test_a_claim_of_success_counts_for_nothing(field):
    run("solve tree.json --densities --out a.json")
    answer = json.loads(Path("a.json").read_text())
    answer[field][0][0] += 0.1
    Path("a.json").write_text(json.dumps(answer))
    assert run("certify tree.json a.json") == 1


def test_an_infeasible_problem_leaves_its_evidence(capsys):
    assert run("solve die-seven.json --out a.json") == 2
    assert "class 'a' on 'f0'" in capsys.readouterr().err
    assert run("certify die-seven.json a.json") == 0


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("solve absent.json --out a.json", "absent.json"),
        ("solve tree.json --out tree.json", "also uses it as another file"),
        ("solve tree.json --out nowhere/a.json", "nowhere"),
        ("certify tree.json tree.json", "tree.json: format"),
        ("certify tree.json tree.json --tol -1", "tol"),
    ],
)
def test_bad_input_exits_with_2(capsys, line, named):
    assert run(line) == 2
    assert named in capsys.readouterr().err


def test_names_cannot_act_on_the_terminal(capsys):
    problem = Problem.from_samples([[0], [1]], {"\x1b[2J": [1, 1, 0]}, class_widths=0)
    write_problem(problem, "p.json")
    Path("a.json").write_text('{"coef": 3}')
    assert run("certify p.json a.json") == 1
    assert "\x1b" not in capsys.readouterr().out
