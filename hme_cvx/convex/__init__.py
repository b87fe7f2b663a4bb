"""The paper's primal P′ and dual Q′, written in cvxpy.

``Primal`` and ``Dual`` build the programs, for any solver that has exponential cones. They do their
own arithmetic, so they are an independent check on the certificate and on the numpy solvers.
"""

from hme_cvx.convex.constrained import UncertifiedSolution, solve_constrained
from hme_cvx.convex.dual import Dual
from hme_cvx.convex.primal import Primal

__all__ = ["Dual", "Primal", "UncertifiedSolution", "solve_constrained"]
