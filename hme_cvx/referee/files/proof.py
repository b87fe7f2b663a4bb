"""Read and write proof files."""

from __future__ import annotations

from hme_cvx.certificate import Proof, checker
from hme_cvx.errors import InputError
from hme_cvx.json_text import write_json
from hme_cvx.output import FilePath
from hme_cvx.problem import Problem
from hme_cvx.problem.checks import require


def write_proof(proof: Proof, path: FilePath) -> None:
    """Write a proof file, which ``hme-cvx verify`` can check against the problem's file.

    Parameters
    ----------
    proof : Proof
        A proof, such as ``prove`` returns.
    path : str or path-like
        The file to write. An existing file is replaced only once the new one is complete.

    Raises
    ------
    InputError
        If ``path`` is a folder, or its folder does not exist.
    """
    require("proof", proof, Proof)
    write_json(path, proof.fields)


def read_proof(problem: Problem, path: FilePath) -> Proof:
    """Read a proof file, and verify it in exact arithmetic.

    Parameters
    ----------
    problem : Problem
        The problem that the proof is about.
    path : str or path-like
        The file to read.

    Returns
    -------
    Proof
        The proof, with its bounds recomputed.

    Raises
    ------
    InputError
        If the file is malformed, or is not a valid proof for this problem.
    OSError
        If the file cannot be read.
    """
    require("problem", problem, Problem)
    try:
        return Proof.check(problem, checker.load(str(path)))
    except checker.FAULTS as error:
        raise InputError(f"{path}: {error}") from None
