"""Hierarchical maximum entropy density estimation, with a proof for every answer."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hme_cvx import widths
from hme_cvx.certificate import Certificate, Proof
from hme_cvx.certification import certify
from hme_cvx.driver import solve
from hme_cvx.errors import CertificateError, ConvergenceError, InfeasibleError, InputError
from hme_cvx.problem import Problem
from hme_cvx.solution import Solution

if TYPE_CHECKING:
    from hme_cvx.modeling.estimator import HierarchicalMaxent as HierarchicalMaxent
    from hme_cvx.modeling.estimator_cv import HierarchicalMaxentCV as HierarchicalMaxentCV
    from hme_cvx.modeling.model_file import load as load
    from hme_cvx.referee.proving import prove as prove
    from hme_cvx.theory.lecture import maxent as maxent

__version__ = "0.1.0"
__all__ = [
    "Certificate",
    "CertificateError",
    "ConvergenceError",
    "InfeasibleError",
    "InputError",
    "Problem",
    "Proof",
    "Solution",
    "certify",
    "solve",
    "widths",
]

# These bring in cvxpy, pandas, scikit-learn or matplotlib, so they load on first use.
_LAZY_MODULES = ("convex", "examples", "modeling", "plot", "referee", "report", "theory")
_LAZY_NAMES = {
    "HierarchicalMaxent": "modeling.estimator",
    "HierarchicalMaxentCV": "modeling.estimator_cv",
    "load": "modeling.model_file",
    "maxent": "theory.lecture",
    "prove": "referee.proving",
}


def __getattr__(name: str) -> Any:
    if name in _LAZY_MODULES:
        return import_module(f"hme_cvx.{name}")
    if name in _LAZY_NAMES:
        return getattr(import_module(f"hme_cvx.{_LAZY_NAMES[name]}"), name)
    raise AttributeError(f"module 'hme_cvx' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*globals(), *_LAZY_MODULES, *_LAZY_NAMES]
