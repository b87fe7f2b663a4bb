"""``hme-cvx suite``."""

import json
from pathlib import Path

import jsonschema
import pytest

from hme_cvx.cli import main

CHOSEN = "--only coin,die,die-six,die-seven"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return lambda line: (main(line.split()), "".join(capsys.readouterr()))


def test_export_solve_and_score(run):
    assert run(f"suite export problems {CHOSEN}")[0] == 0
    Path("answers").mkdir()
    for path in Path("problems").iterdir():
        run(f"solve {path} --out answers/{path.name}")
    status, text = run(f"suite score answers {CHOSEN}")
    assert (status, "4 of 4 pass" in text) == (0, True)

    Path("answers/coin.json").unlink()
    Path("answers/die.json").write_text('{"coef": [-0.371049]}')
    Path("answers/die-six.json").write_text('{"coef": [')
    status, text = run(f"suite score answers {CHOSEN}")
    assert status == 1
    assert all(part in text for part in ("1 of 4 pass", "missing", "sign", "die-six.json: line 1"))
    report = json.loads(run(f"suite score answers {CHOSEN} --json")[1])
    assert [one["passed"] for one in report["verdicts"].values()] == [False, False, False, True]


def test_list_and_schema(run):
    assert "Jaynes" in run("suite list --only textbook --without limit")[1]
    listed = json.loads(run("suite list --json")[1])["cases"]
    assert listed[0]["optimum"].startswith("-0.610864302")
    for kind in ("problem", "answer"):
        jsonschema.Draft202012Validator.check_schema(json.loads(run(f"suite schema {kind}")[1]))


@pytest.mark.parametrize("line", ["score .", "score nowhere", "list --only dice"])
def test_nothing_to_score_is_bad_input(run, line):
    assert run(f"suite {line}")[0] == 2
