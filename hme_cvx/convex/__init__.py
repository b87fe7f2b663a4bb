"""The paper's P′ and Q′ in cvxpy. They share no arithmetic with the certificate or the solvers."""

from hme_cvx.convex.constrained import UncertifiedSolution, solve_constrained
from hme_cvx.convex.dual import Dual
from hme_cvx.convex.primal import Primal

__all__ = ["Dual", "Primal", "UncertifiedSolution", "solve_constrained"]
