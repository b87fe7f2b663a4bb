"""Each lesson runs in a real kernel, and each exercise tells right from wrong from untried."""

import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from hme_cvx import lessons
from hme_cvx.cli import main
from hme_cvx.lessons import checks

FOLDER = Path(lessons.__file__).parent
LESSONS = sorted(FOLDER.glob("*.ipynb"))

# For each check, mistakes that a learner might make.
WRONG = {
    "entropy": [
        "lambda p: -p @ np.log(p)",
        "lambda p: -p[p > 0] @ np.log2(p[p > 0])",
        "lambda p: p[p > 0] @ np.log(p[p > 0])",
        "lambda p: None",
        "lambda p: -sum(x * __import__('math').log(x) for x in p)",
    ],
    "gibbs": ["lambda f, c: np.exp(c * f) / np.exp(c * f).sum()", "lambda f, c: 1 / 6", "3"],
    "mirrored_die": ["0.371", "'low'", "np.nan", "None", "[-0.371, 0]"],
    "lower_bound": [
        "lambda c: 4.25 * c - np.log(np.exp(c * faces).sum())",
        "lambda c: 4.5 * c - np.log(np.exp(c * faces).sum())",
        "lambda c: 4.5 * c - np.log(np.exp(c * faces).sum()) - 0.25 * c**2",
    ],
    "upper_bound": ["[1 / 6] * 6", "[0, 0, 0, 0.5, 0.5, 0]", "[0.2] * 6", "[1]"],
    "predicted_change": ["4e-5", "-0.001 * abs(solution.class_coef[0, 1])", "0"],
    "fair_width": ["0.9", "1.1", "-1", "np.inf"],
    "fitted_chance": [
        "lambda share, width: share - np.sign(share - 0.5) * width",
        "lambda share, width: max(share - width, 0.5)",
        "lambda share, width: share",
    ],
    "limit_rolls": ["[6, 6]", "[2, 4]", "[0, 1]", "[]"],
    "group_residual": [
        "lambda fitted, observed, counts: np.mean(fitted - observed)",
        "lambda fitted, observed, counts: counts @ (fitted - observed)",
        "lambda fitted, observed, counts: abs(counts @ (fitted - observed)) / counts.sum()",
    ],
    "log_prior": [
        "lambda coef, eta, alpha, top: -alpha @ abs(coef) - top * abs(eta)",
        "lambda coef, eta, alpha, top: -alpha @ abs(coef - eta)",
        "lambda coef, eta, alpha, top: -alpha @ abs(coef - eta) - top * eta",
        "lambda coef, eta, alpha, top: -alpha @ abs(coef - eta) + top * eta",
    ],
    "pooling_widths": ["0.01", "-1", "0", "np.nan"],
    "beta0": [
        "lambda n, delta: np.sqrt(np.log(2 * n) / 2)",
        "lambda n, delta: np.sqrt(np.log(2 / delta) / 2)",
        "lambda n, delta: np.log(2 * n / delta) / 2",
    ],
    "records_needed": ["529", "531", "529.8"],
    "tight_coin": ["0.5", "0.3", "0.9", "2"],
    "is_optimal": [
        "lambda c, r, w: abs(r) <= w + 1e-6",
        "lambda c, r, w: abs(r) <= w + 1e-6 if c == 0 else -np.sign(c) * r >= w - 1e-6",
        "lambda c, r, w: r >= -w - 1e-6 if c == 0 else abs(r + np.sign(c) * w) <= 1e-6",
        "lambda c, r, w: abs(r) <= w + 1e-6 if c == 0 else abs(abs(r) - w) <= 1e-6",
        "lambda c, r, w: abs(r) <= w + 1e-6 if c == 0 else None",
    ],
    "scaled_solver": ["ascent", "lambda problem: 0", "lambda problem: {'coef': [0]}"],
    "primal_solver": [
        "ascent",
        "lambda p: {'densities': np.ones(p.n_points) / p.n_points}",
        "lambda p: {'densities': 2 * hme_cvx.solve(p).densities}",
    ],
    "blue_and_left": ["0.1", "1 / 9", "0.5"],
    "die_with_sixes": [
        "maxent(range(1, 7), 4.5).probabilities",
        "[0.15] * 5 + [0.25]",
        "[0, 0, 0, 0.75, 0, 0.25]",
    ],
}


def read(path):
    return nbformat.read(path, as_version=4)


def tagged(notebook, tag):
    return [cell for cell in notebook.cells if tag in cell.metadata.get("tags", ())]


def check_name(exercise):
    return re.search(r"^checks\.(\w+)\(", exercise.source, re.MULTILINE)[1]


def attempts(notebook):
    """Cells that try each exercise, and how the feedback on each must begin."""
    pairs = zip(tagged(notebook, "exercise"), tagged(notebook, "answer"), strict=True)
    for exercise, answer in pairs:
        yield exercise.source, "Not tried"
        for wrong in WRONG[check_name(exercise)]:
            yield f"checks.{check_name(exercise)}({wrong})", "✗"
        worked = re.search(r"```python\n(.*?)```", answer.source, re.DOTALL)[1]
        yield worked + exercise.source.splitlines()[-1], "✓"


def test_every_check_belongs_to_one_exercise():
    used = [check_name(cell) for path in LESSONS for cell in tagged(read(path), "exercise")]
    written = re.findall(r"@exercise\ndef (\w+)", (FOLDER / "checks.py").read_text("utf-8"))
    assert used == written == list(WRONG)


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_a_lesson_is_stored_without_outputs(path):
    notebook = read(path)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_a_copied_lesson_runs_and_marks_its_exercises(path, tmp_path):
    lessons.copy(tmp_path)
    notebook = read(tmp_path / path.name)
    tried = [(nbformat.v4.new_code_cell(code), start) for code, start in attempts(notebook)]
    notebook.cells += [cell for cell, _ in tried]
    NotebookClient(notebook, timeout=60, resources={"metadata": {"path": tmp_path}}).execute()

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("image/png" in output.get("data", ()) for output in outputs)
    assert not [one for one in outputs if one.get("name") == "stderr" or "traceback" in one]
    for cell, start in tried:
        assert cell.outputs[-1].data["text/plain"].startswith(start), cell.source


def test_a_right_answer_may_be_a_table_of_one_number():
    assert checks.mirrored_die([[-0.371]]).text.startswith("✓")
    assert checks.upper_bound([[0.07688, 0.1005, 0.1315, 0.172, 0.2249, 0.2942]]).text.startswith(
        "✓"
    )


def test_the_command_leaves_out_answers_and_keeps_a_students_work(tmp_path, capsys):
    folder = tmp_path / "new" / "course"
    assert main(["lessons", str(folder), "--no-answers"]) == 0
    assert main(["lessons", str(folder), "--no-answers"]) == 0
    copies = sorted(folder.iterdir())
    assert [path.name for path in copies] == [path.name for path in LESSONS]
    for notebook in map(read, copies):
        nbformat.validate(notebook)
        assert tagged(notebook, "exercise")
        assert "Worked answer" not in str(notebook)
    copies[0].unlink()
    copies[-1].write_text("my work")
    assert main(["lessons", str(folder), "--no-answers"]) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert (copies[0].exists(), copies[-1].read_text()) == (False, "my work")
    assert main(["lessons", str(folder), "--overwrite"]) == 0
    assert tagged(read(copies[-1]), "answer")
