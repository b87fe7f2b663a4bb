"""Judging other people's solvers: files, a verdict and a suite. Java Maxent is in ``java``."""

from hme_cvx.referee import java as java
from hme_cvx.referee import suite
from hme_cvx.referee.files import (
    read_answer,
    read_problem,
    read_proof,
    schema,
    write_answer,
    write_problem,
    write_proof,
)
from hme_cvx.referee.judging import judge
from hme_cvx.referee.submission import Submission
from hme_cvx.referee.verdict import Verdict

__all__ = [
    "Submission",
    "Verdict",
    "judge",
    "read_answer",
    "read_problem",
    "read_proof",
    "schema",
    "suite",
    "write_answer",
    "write_problem",
    "write_proof",
]
