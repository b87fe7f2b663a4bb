"""Problem and answer files. Every version that a release wrote opens in every later release."""

from hme_cvx.referee.files.answer import read_answer, write_answer
from hme_cvx.referee.files.document import schema
from hme_cvx.referee.files.problem import read_problem, write_problem

__all__ = ["read_answer", "read_problem", "schema", "write_answer", "write_problem"]
