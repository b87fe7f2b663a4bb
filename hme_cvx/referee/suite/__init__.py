"""Named problems that find a solver's faults."""

from hme_cvx.referee.suite.case import Case
from hme_cvx.referee.suite.folders import export, score
from hme_cvx.referee.suite.selection import case, cases

__all__ = ["Case", "case", "cases", "export", "score"]
