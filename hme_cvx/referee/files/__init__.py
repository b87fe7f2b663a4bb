"""Problem, answer and proof files. Every version that a release wrote opens in every later one."""

from hme_cvx.referee.files.answer import read_answer, write_answer
from hme_cvx.referee.files.document import schema
from hme_cvx.referee.files.problem import read_problem, write_problem
from hme_cvx.referee.files.proof import read_proof, write_proof

__all__ = [
    "read_answer",
    "read_problem",
    "read_proof",
    "schema",
    "write_answer",
    "write_problem",
    "write_proof",
]
