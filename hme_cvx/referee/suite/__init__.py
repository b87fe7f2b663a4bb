"""A suite of named problems, each chosen to expose a fault that a solver might have.

In Python, choose problems with ``cases`` and test a solver with ``Case.check``. For a solver in
another language, ``export`` the problems as files and ``score`` a folder of its answers.
"""

from hme_cvx.referee.suite.case import Case
from hme_cvx.referee.suite.folders import export, score
from hme_cvx.referee.suite.selection import case, cases

__all__ = ["Case", "case", "cases", "export", "score"]
