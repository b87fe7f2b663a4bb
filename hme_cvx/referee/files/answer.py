"""Read and write answer files, and check an answer that is given in Python by the same rules."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, get_args

import numpy as np

from hme_cvx.arrays import ByName, Floats
from hme_cvx.errors import InputError
from hme_cvx.json_text import write_json
from hme_cvx.output import FilePath
from hme_cvx.problem import Problem
from hme_cvx.problem.answer import Direction
from hme_cvx.problem.checks import refuse_where
from hme_cvx.referee import conic
from hme_cvx.referee.files import tables
from hme_cvx.referee.files.document import Document, header, opened, schema
from hme_cvx.referee.files.tables import Axis
from hme_cvx.referee.submission import Claim, Submission
from hme_cvx.solution import Solution
from hme_cvx.version import __version__

AnyAnswer = Solution | Submission | Mapping[str, Any]
AnswerField = ByName | Direction | Mapping[str, Any] | None


def write_answer(
    problem: Problem, answer: AnyAnswer, path: FilePath, *, densities: bool = False
) -> None:
    """Write an answer file.

    Parameters
    ----------
    problem : Problem
        The problem that the answer is for. The names of its classes, groups and features are
        written with the answer.
    answer : Solution, Submission or mapping
        The answer, in any form that ``judge`` takes.
    path : str or path-like
        The file to write. An existing file is replaced only once the new one is complete.
    densities : bool, default False
        Whether to write the densities of a ``Solution``. They are always written for the method
        "primal", and for any other kind of answer that has them.

    Raises
    ------
    InputError
        If the answer is malformed, ``path`` is a folder, or its folder does not exist.
    """
    fields = header("answer")
    if isinstance(answer, Solution):
        bounds = answer.certificate
        fields["solver"] = f"hme-cvx {__version__}, {answer.method}"
        fields["certificate"] = {"lower": bounds.lower, "upper": bounds.upper, "gap": bounds.gap}
        answer = Submission.of(answer, densities=densities)
    answer = as_submission(problem, answer)
    fields |= {
        "status": answer.status,
        "feature_names": problem.feature_names,
        "classes": problem.classes,
        "groups": problem.groups,
        "coef": answer.coef,
        "class_coef": answer.class_coef,
        "group_coef": answer.group_coef,
        "direction": None if answer.direction is None else answer.direction._asdict(),
        "support": None if answer.support is None else answer.support.astype(int),
        "densities": answer.densities,
        "proof": answer.proof,
        "seconds": answer.seconds,
        "version": 3 if answer.seconds is not None else 1 if answer.proof is None else 2,
    }
    write_json(path, fields)


def read_answer(problem: Problem, path: FilePath, *, exact: bool = False) -> Submission:
    """Read an answer file of this or any earlier release.

    Parameters
    ----------
    problem : Problem
        The problem that the answer is for, which gives the shapes of its tables.
    path : str or path-like
        The file to read.
    exact : bool, default False
        Whether to accept exact numbers such as ``"1/3"`` and keep them as fractions, for ``prove``.

    Returns
    -------
    Submission
        The answer, with its tables checked to be finite and of the right shapes.

    Raises
    ------
    InputError
        If the file is malformed or does not fit the problem. The message names the file, and the
        field or line.
    OSError
        If the file cannot be read.
    """
    with opened(path, "answer", exact) as file:
        return _submission(problem, file)


def as_submission(problem: Problem, answer: AnyAnswer, exact: bool = False) -> Submission:
    """Check an answer in any form as if it came from a file, and return it as a ``Submission``."""
    if isinstance(answer, Solution):
        answer = Submission.of(answer)
    if isinstance(answer, Submission):
        answer = vars(answer)
    if not isinstance(answer, Mapping):
        raise InputError(
            "answer must be a Solution or a mapping such as {'coef': ...} or {'densities': ...}, "
            f"not {type(answer).__name__}"
        )
    if isinstance(answer.get("direction"), Direction):
        answer = {**answer, "direction": answer["direction"]._asdict()}
    return _submission(problem, Document(answer, "answer", exact))


def _submission(problem: Problem, file: Document) -> Submission:
    """Read the fields that the answer's status calls for, and check them against the problem."""
    classes, groups = Axis.of("class", problem.classes), Axis.of("group", problem.groups)
    features, points = Axis.of("feature", problem.feature_names), Axis("point", problem.n_points)
    for key, axis in (("classes", classes), ("groups", groups), ("feature_names", features)):
        if key in file and file.names(key) != axis.names:
            raise InputError(f"{key} must be the problem's, in its order. Is this its answer?")
    status: Claim = file.choice("status", get_args(Claim))  # type: ignore[assignment]
    seconds = tables.number("seconds", file["seconds"]) if "seconds" in file else None
    if seconds is not None and not 0 <= seconds < np.inf:
        raise InputError(f"seconds must be a finite number, zero or more, not {seconds}")
    if status == "failed":
        return Submission(status, seconds=seconds)

    def table(key: str, rows: Axis, columns: Axis) -> Floats | None:
        return file.table(key, rows, columns) if key in file else None

    direction = None
    if "direction" in file:
        file.enter("direction", schema("answer")["properties"]["direction"])
        group_coef = table("direction.group_coef", groups, features)
        direction = Direction(
            file.table("direction.class_coef", classes, features),
            np.zeros(problem.group_widths.shape) if group_coef is None else group_coef,
        )
    proof = file["proof"] if "proof" in file else None  # noqa: SIM401
    if proof is not None and not isinstance(proof, Mapping):
        raise InputError("proof must be an object of named fields")
    if status == "infeasible":
        return Submission(status, direction=direction, proof=proof, seconds=seconds)
    support = table("support", classes, points)
    if support is not None:
        refuse_where("support", support, (support != 0) & (support != 1), "0 or 1")
    answer = Submission(
        status,
        table("coef", classes, features),
        table("class_coef", classes, features),
        table("group_coef", groups, features),
        table("densities", classes, points),
        None if support is None else support == 1,
        direction,
        proof,
        seconds,
    )
    answer = _with_cone_vectors(problem, file, answer)
    if not answer.has_coefficients and answer.densities is None:
        raise InputError("the answer needs coef, class_coef or densities, or else primal or dual")
    if answer.class_coef is not None and answer.group_coef is None and problem.n_groups:
        raise InputError("class_coef needs group_coef beside it, since there are groups")
    return answer


def _with_cone_vectors(problem: Problem, file: Document, answer: Submission) -> Submission:
    """Fill in the densities from the cone program's primal vector, and λ from its dual vector."""
    if "primal" not in file and "dual" not in file:
        return answer
    if answer.has_coefficients or answer.densities is not None:
        raise InputError("primal and dual stand in place of coefficients and densities")
    n_variables, n_rows = conic.vector_lengths(problem)
    if "primal" in file:
        primal = file.vector("primal", Axis("variable", n_variables))
        answer = replace(answer, densities=conic.primal_densities(problem, primal))
    if "dual" in file:
        answer = replace(
            answer, coef=conic.dual_coef(problem, file.vector("dual", Axis("row", n_rows)))
        )
    return answer
