"""The proof file."""

from hme_cvx.certificate import Proof, checker
from hme_cvx.errors import InputError
from hme_cvx.output import FilePath
from hme_cvx.problem import Problem
from hme_cvx.problem.checks import require
from hme_cvx.referee.files.writing import write_json


def write_proof(proof: Proof, path: FilePath) -> None:
    """Write a proof file, which ``hme-cvx verify`` checks against the problem's file."""
    require("proof", proof, Proof)
    write_json(path, proof.fields)


def read_proof(problem: Problem, path: FilePath) -> Proof:
    """Read a proof file, and verify it against ``problem``."""
    require("problem", problem, Problem)
    try:
        return Proof.check(problem, checker.load(str(path)))
    except checker.FAULTS as error:
        raise InputError(f"{path}: {error}") from None
