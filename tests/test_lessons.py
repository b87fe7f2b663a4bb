"""Each lesson runs in a real kernel, and each exercise tells right from wrong from untried."""

import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

FOLDER = Path(__file__).resolve().parents[1] / "docs" / "lessons"
LESSONS = sorted(FOLDER.glob("*.ipynb"))

# For each check, mistakes that a learner might make.
WRONG = {
    "entropy": ["lambda p: -p @ np.log(p)", "lambda p: -p[p > 0] @ np.log2(p[p > 0])"],
    "gibbs": ["lambda f, c: np.exp(c * f) / np.exp(c * f).sum()", "lambda f, c: 1 / 6", "3"],
    "mirrored_die": ["0.371", "'low'", "np.nan"],
    "lower_bound": ["lambda c: 4.25 * c - np.log(np.exp(c * faces).sum())"],
    "upper_bound": ["[1 / 6] * 6", "[0, 0, 0, 0.5, 0.5, 0]", "[0.2] * 6", "[1]"],
    "predicted_change": ["4e-5", "-0.001 * abs(solution.class_coef[0, 1])"],
    "fair_width": ["0.9", "1.1", "-1", "np.inf"],
    "fitted_chance": ["lambda share, width: share - np.sign(share - 0.5) * width"],
    "limit_rolls": ["[6, 6]", "[2, 4]", "[0, 1]", "[]"],
    "group_residual": ["lambda fitted, observed, counts: np.mean(fitted - observed)"],
    "log_prior": ["lambda coef, eta, alpha, top: -alpha @ abs(coef) - top * abs(eta)"],
    "pooling_widths": ["0.01", "-1"],
    "beta0": ["lambda n, delta: np.sqrt(np.log(2 * n) / 2)"],
    "records_needed": ["529", "531", "529.8"],
    "tight_coin": ["0.5", "0.3", "0.9", "2"],
    "is_optimal": ["lambda coef, residual, width: abs(residual) <= width"],
    "scaled_solver": ["ascent", "lambda problem: 0"],
    "primal_solver": ["ascent", "lambda p: {'densities': np.ones(p.n_points) / p.n_points}"],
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
def test_a_lesson_runs_and_marks_its_exercises(path):
    notebook = read(path)
    tried = [(nbformat.v4.new_code_cell(code), start) for code, start in attempts(notebook)]
    notebook.cells += [cell for cell, _ in tried]
    NotebookClient(notebook, timeout=30, resources={"metadata": {"path": FOLDER}}).execute()

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("image/png" in output.get("data", ()) for output in outputs)
    # A slider's function shows its errors inside the widget, where they would not stop the run.
    widgets = notebook.metadata.get("widgets", {})
    for state in (one for saved in widgets.values() for one in saved["state"].values()):
        outputs += state["state"].get("outputs", [])
    assert not [one for one in outputs if one.get("name") == "stderr" or "traceback" in one]
    for cell, start in tried:
        assert cell.outputs[-1].data["text/plain"].startswith(start), cell.source
