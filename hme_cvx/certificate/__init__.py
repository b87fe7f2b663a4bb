"""The trusted check. Every bound that the package states is computed here, from a witness.

Nothing here searches, and nothing imports a solver. ``bounds.check`` works in double precision
with a proved bound on every rounding error, and ``checker`` works in exact arithmetic.
"""

from hme_cvx.certificate.bounds import check
from hme_cvx.certificate.proof import Proof
from hme_cvx.certificate.result import Certificate

__all__ = ["Certificate", "Proof", "check"]
