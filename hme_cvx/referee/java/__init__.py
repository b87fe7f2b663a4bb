"""Read the models of Java Maxent, and measure how far its fits are from the optimum.

Start with ``auditing``, which calls the other modules in turn. ``log``, ``options`` and ``lambdas``
read what the run wrote, and ``inputs`` and ``grids`` read what it took. ``training`` works out one
model's samples and sample space, and ``rebuild`` makes the problem that Maxent was solving.
``agreement`` checks that this problem reproduces the numbers that Maxent recorded.
"""

from hme_cvx.referee.java.auditing import audit, audit_folder
from hme_cvx.referee.java.lambdas import Lambdas, read_lambdas
from hme_cvx.referee.java.result import Audit, Unverified

__all__ = ["Audit", "Lambdas", "Unverified", "audit", "audit_folder", "read_lambdas"]
