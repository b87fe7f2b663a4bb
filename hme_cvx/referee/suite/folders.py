"""Export the suite's problems as files and score answer files, for a solver in any language."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Literal

from hme_cvx.errors import InputError
from hme_cvx.messages import quoted
from hme_cvx.output import FilePath, write_together
from hme_cvx.problem.checks import checked_tol
from hme_cvx.referee.conic import cone_program
from hme_cvx.referee.files.answer import AnyAnswer, read_answer
from hme_cvx.referee.files.problem import write_problem
from hme_cvx.referee.reference import DEFAULT_TOL
from hme_cvx.referee.submission import Submission
from hme_cvx.referee.suite.case import Case, verdict_on
from hme_cvx.referee.suite.catalogue import CATALOGUE
from hme_cvx.referee.verdict import Verdict

Format = Literal["json", "cbf", "cone"]
SUFFIXES = {"json": ".json", "cbf": ".cbf", "cone": ".cone.json"}


def export(
    folder: FilePath, chosen: Iterable[Case] = CATALOGUE, format: Format = "json"
) -> list[Path]:
    """Write a file for each case.

    Parameters
    ----------
    folder : str or path-like
        The folder to write to. It is created if need be, and files of the same names are replaced.
    chosen : iterable of Case, optional
        The cases to write; by default all of them.
    format : {"json", "cbf", "cone"}, default "json"
        Whether to write the problem file ``NAME.json``, or the problem's cone program as
        ``NAME.cbf`` in the Conic Benchmark Format or as ``NAME.cone.json``.

    Returns
    -------
    list of Path
        The files that were written, in the order of the cases.
    """
    if format not in SUFFIXES:
        raise InputError(f"format must be one of {quoted(SUFFIXES)}, not {format!r}")

    def write(one: Case, path: Path) -> None:
        if format == "json":
            write_problem(one.problem, path, name=one.name, description=one.tests)
        else:
            cone_program(one.problem).write(path)

    Path(folder).mkdir(parents=True, exist_ok=True)
    writers = {
        Path(folder) / f"{one.name}{SUFFIXES[format]}": partial(write, one) for one in chosen
    }
    write_together(writers.items())
    return list(writers)


def score(
    folder: FilePath, chosen: Iterable[Case] = CATALOGUE, tol: float = DEFAULT_TOL
) -> dict[str, Verdict]:
    """Judge the answer file named ``NAME.json`` for each case.

    Parameters
    ----------
    folder : str or path-like
        The folder that holds the answers.
    chosen : iterable of Case, optional
        The cases to score; by default all of them.
    tol : float, default 1e-6
        The largest error that passes.

    Returns
    -------
    dict of str to Verdict
        The verdict for each case's name. An absent answer is "missing", and a malformed one is
        "invalid".

    Raises
    ------
    InputError
        If the folder has no answer to any of the cases.
    """
    tol = checked_tol(tol)
    return explained_verdicts(read_answers(folder, chosen), tol)


def explained_verdicts(
    answers: Mapping[Case, AnyAnswer | str | Path], tol: float
) -> dict[str, Verdict]:
    """Judge answers that have been read, with the reasons for each failure."""
    return {one.name: verdict_on_file(one, answer, tol, True) for one, answer in answers.items()}


def read_answers(folder: FilePath, chosen: Iterable[Case]) -> dict[Case, Submission | str | Path]:
    """Read each case's answer. A malformed one gives its error, and an absent one its path."""
    paths = {one: Path(folder) / f"{one.name}.json" for one in chosen}
    if not any(path.is_file() for path in paths.values()):
        raise InputError(f"{folder} is not a folder of answers named as the problems are")
    answers: dict[Case, Submission | str | Path] = {}
    for one, path in paths.items():
        try:
            answers[one] = read_answer(one.problem, path) if path.is_file() else path
        except InputError as error:
            answers[one] = str(error)
    return answers


def verdict_on_file(
    one: Case, answer: AnyAnswer | str | Path, tol: float, explain: bool
) -> Verdict:
    """Judge an attempt, which is a path if its file is absent."""
    if isinstance(answer, Path):
        return Verdict("missing", f"there is no {answer}", tol)
    return verdict_on(one.problem, answer, tol, explain)
