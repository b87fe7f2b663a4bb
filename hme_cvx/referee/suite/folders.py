"""Export the suite's problems as files and score answer files, for a solver in any language."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from hme_cvx.errors import InputError
from hme_cvx.output import FilePath
from hme_cvx.problem.checks import checked_tol
from hme_cvx.referee.files.answer import read_answer
from hme_cvx.referee.files.problem import write_problem
from hme_cvx.referee.judging import judge
from hme_cvx.referee.reference import DEFAULT_TOL
from hme_cvx.referee.suite.case import Case
from hme_cvx.referee.suite.catalogue import CATALOGUE
from hme_cvx.referee.verdict import Verdict


def export(folder: FilePath, chosen: Iterable[Case] = CATALOGUE) -> list[Path]:
    """Write a problem file named ``NAME.json`` for each case.

    Parameters
    ----------
    folder : str or path-like
        The folder to write to. It is created if need be, and files of the same names are replaced.
    chosen : iterable of Case, optional
        The cases to write; by default all of them.

    Returns
    -------
    list of Path
        The files that were written, in the order of the cases.
    """
    Path(folder).mkdir(parents=True, exist_ok=True)
    paths = []
    for one in chosen:
        paths.append(_file(folder, one))
        write_problem(one.problem, paths[-1], name=one.name, description=one.tests)
    return paths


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
    tol, paths = checked_tol(tol), {one: _file(folder, one) for one in chosen}
    if not any(path.is_file() for path in paths.values()):
        raise InputError(f"{folder} is not a folder of answers named as the problems are")
    return {one.name: _verdict(one, path, tol) for one, path in paths.items()}


def _file(folder: FilePath, one: Case) -> Path:
    return Path(folder) / f"{one.name}.json"


def _verdict(one: Case, path: Path, tol: float) -> Verdict:
    if not path.is_file():
        return Verdict("missing", f"there is no {path}", tol)
    try:
        return judge(one.problem, read_answer(one.problem, path), tol=tol)
    except InputError as error:
        return Verdict("invalid", str(error), tol)
