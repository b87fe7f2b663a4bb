"""Bounds on the optimum for anyone's answer. Nothing here imports a solver."""

from hme_cvx.certificate.bounds import Certificate
from hme_cvx.certificate.certify import certify

__all__ = ["Certificate", "certify"]
