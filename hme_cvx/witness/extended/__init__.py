"""The search for an exact proof, which is not trusted.

``barrier`` solves Q′ in extended precision. ``masses`` turns its densities into fractions that are
exactly feasible, using the exact linear algebra in ``rational``. ``search`` runs both at ever
higher precision, until the exact checker accepts a proof whose gap is small enough.
"""

from hme_cvx.witness.extended.search import Found, check_provable, find_proof

__all__ = ["Found", "check_provable", "find_proof"]
