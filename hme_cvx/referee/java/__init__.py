"""Read the models of Java Maxent 3.4, and measure how far its fits are from the optimum.

Start with ``auditing``, which calls the other modules in turn. ``options``, ``lambdas`` and ``swd``
read the run's options, model and data. ``rebuild`` makes the problem that Maxent was solving, and
``agreement`` checks that all of these belong to the same run.
"""

from hme_cvx.referee.java.auditing import Audit, audit
from hme_cvx.referee.java.lambdas import Lambdas, read_lambdas

__all__ = ["Audit", "Lambdas", "audit", "read_lambdas"]
