"""``hme-cvx prove`` and ``hme-cvx verify``."""

import json
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pytest

from hme_cvx.certificate import checker
from hme_cvx.cli import main
from hme_cvx.referee import suite


@pytest.fixture(autouse=True)
def problems(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    suite.export(".", suite.cases(["tree", "edge", "die-seven", "ball"]))


def run(line):
    return main(line.split())


@pytest.mark.parametrize("name", ["tree", "edge", "die-seven", "ball"])
def test_the_command_and_the_lone_checker_verify_a_proof(name, capsys):
    assert run(f"prove {name}.json --digits 30 --out proof.json") == 0
    capsys.readouterr()
    assert run(f"verify {name}.json proof.json") == 0
    printed = capsys.readouterr().out
    lower, upper = map(Decimal, json.loads(printed).values())
    assert lower <= suite.case(name).optimum <= upper
    assert run("verify --source") == 0
    Path("checker.py").write_text(capsys.readouterr().out, "utf-8")
    command = [sys.executable, "-I", "-S", "checker.py", f"{name}.json", "proof.json"]
    assert subprocess.check_output(command, text=True) == printed


def test_an_answer_file_becomes_a_proof_of_its_error(capsys):
    Path("zero.json").write_text(json.dumps({"coef": [[0] * 3] * 4}))
    assert run("prove tree.json --answer zero.json --out proof.json") == 0
    assert "the answer's error is from" in capsys.readouterr().out
    assert run("verify tree.json proof.json") == 0
    error = suite.case("tree").optimum + Decimal(24).ln()
    assert abs(Decimal(json.loads(capsys.readouterr().out)["error_lower"]) - error) < 1e-25


@pytest.mark.parametrize("widths", [[["0"]], 0])
def test_a_problem_written_by_hand(widths, capsys):
    fields = {"feature_names": ["x"], "features": [[0], [1]], "classes": ["a"], "means": [["1/3"]]}
    Path("coin.json").write_text(json.dumps(fields | {"class_widths": widths}))
    assert run("prove coin.json --out proof.json") == run("verify coin.json proof.json") == 0
    out, err = capsys.readouterr()
    assert '"lower": "-0.63651416829481281845042382261707465926382380158' in out
    assert ("hme-cvx read it" in err) == (widths == 0)


@pytest.mark.parametrize("text", ["", "[]", "{", "[" * 100_000, '{"format": 1, "format": 1}', None])
def test_a_malformed_or_foreign_proof_exits_with_one(text, capsys):
    if text is None:
        assert run("prove ball.json --out proof.json") == 0
    else:
        Path("proof.json").write_text(text)
    assert run("verify tree.json proof.json") == 1
    assert "'proof.json' is refused" in capsys.readouterr().err


def test_an_oversized_proof_is_not_read(capsys):
    with Path("proof.json").open("wb") as file:
        file.truncate(checker.MAX_BYTES + 1)
    assert run("verify tree.json proof.json") == 1
    assert "the file is over" in capsys.readouterr().err


@pytest.mark.parametrize(
    "line",
    [
        "verify tree.json",
        "verify tree.json absent.json",
        "verify absent.json tree.json",
        "prove tree.json --digits 0",
        "prove tree.json --out tree.json",
        "prove tree.json --out absent/proof.json",
    ],
)
def test_bad_input_exits_with_two(line, capsys):
    assert run(line) == 2
    assert capsys.readouterr().err
