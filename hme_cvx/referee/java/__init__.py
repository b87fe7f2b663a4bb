"""Java Maxent 3.4: its model files, its options, and an audit of its fits."""

from hme_cvx.referee.java.auditing import Audit, audit
from hme_cvx.referee.java.lambdas import Lambdas, read_lambdas

__all__ = ["Audit", "Lambdas", "audit", "read_lambdas"]
