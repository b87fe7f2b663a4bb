"""The answer file, and the same fields handed over in Python."""

from collections.abc import Mapping
from typing import Any, get_args

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.errors import InputError
from hme_cvx.output import FilePath
from hme_cvx.problem import Problem
from hme_cvx.problem.answer import Direction
from hme_cvx.problem.checks import refuse_where
from hme_cvx.referee.files.document import Document, header, opened, schema
from hme_cvx.referee.files.tables import Axis
from hme_cvx.referee.files.writing import write_json
from hme_cvx.referee.submission import Claim, Submission
from hme_cvx.solution import Solution
from hme_cvx.version import __version__

AnyAnswer = Solution | Submission | Mapping[str, Any]


def write_answer(
    problem: Problem, answer: AnyAnswer, path: FilePath, *, densities: bool = False
) -> None:
    """Write an answer file. A ``Solution``'s densities are written only if asked for."""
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
        "version": 1 if answer.proof is None else 2,
    }
    write_json(path, fields)


def read_answer(problem: Problem, path: FilePath, *, exact: bool = False) -> Submission:
    """Read an answer file of this or any earlier release, and check its shapes.

    With ``exact``, numbers such as ``"1/3"`` are allowed and kept, for ``prove`` to use.
    """
    with opened(path, "answer", exact) as file:
        return _submission(problem, file)


def as_submission(problem: Problem, answer: AnyAnswer, exact: bool = False) -> Submission:
    """From one of our solutions, or from a mapping with an answer file's fields."""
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
    classes, groups = Axis.of("class", problem.classes), Axis.of("group", problem.groups)
    features, points = Axis.of("feature", problem.feature_names), Axis("point", problem.n_points)
    for key, axis in (("classes", classes), ("groups", groups), ("feature_names", features)):
        if key in file and file.names(key) != axis.names:
            raise InputError(f"{key} must be the problem's, in its order. Is this its answer?")
    status: Claim = file.choice("status", get_args(Claim))  # type: ignore[assignment]
    if status == "failed":
        return Submission(status)

    def table(key: str, rows: Axis, columns: Axis) -> Floats | None:
        return file.table(key, rows, columns) if key in file else None

    direction = None
    if "direction" in file:
        file.enter("direction", schema("answer")["properties"]["direction"])
        shared = table("direction.group_coef", groups, features)
        direction = Direction(
            file.table("direction.class_coef", classes, features),
            np.zeros(problem.group_widths.shape) if shared is None else shared,
        )
    proof = file["proof"] if "proof" in file else None  # noqa: SIM401
    if proof is not None and not isinstance(proof, Mapping):
        raise InputError("proof must be an object of named fields")
    if status == "infeasible":
        return Submission(status, direction=direction, proof=proof)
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
    )
    if not answer.has_coefficients and answer.densities is None:
        raise InputError("the answer needs coef, class_coef or densities")
    if answer.class_coef is not None and answer.group_coef is None and problem.n_groups:
        raise InputError("class_coef needs group_coef beside it, since there are groups")
    return answer
