"""A suite of named problems, each chosen to expose a fault that a solver might have.

In Python, choose problems with ``cases`` and test a solver with ``Case.check``. For a solver in
another language, ``export`` the problems as files and ``score`` a folder of its answers. For a
result to cite, make a ``scorecard``. ``VERSION`` is the suite's latest version.
"""

from hme_cvx.referee.suite.case import Case
from hme_cvx.referee.suite.catalogue import VERSION
from hme_cvx.referee.suite.folders import export, score
from hme_cvx.referee.suite.scoring import Scorecard, scorecard
from hme_cvx.referee.suite.selection import case, cases

__all__ = ["VERSION", "Case", "Scorecard", "case", "cases", "export", "score", "scorecard"]
