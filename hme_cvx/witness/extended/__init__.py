"""The search for an exact proof: a solver in extended precision, and rounding to fractions."""

from hme_cvx.witness.extended.search import Found, check_provable, find_proof

__all__ = ["Found", "check_provable", "find_proof"]
