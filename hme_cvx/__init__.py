"""Hierarchical maximum entropy density estimation, with a proof for every answer.

The public names are listed in ``__init__.pyi``. Each is imported when it is first used, because
cvxpy, scikit-learn and matplotlib are slow to load, and the last two may not be installed.
"""

import lazy_loader

__getattr__, __dir__, _ = lazy_loader.attach_stub(__name__, __file__)

# ``from hme_cvx import *`` gives only the core, so that it works without the extras.
__all__ = ["Certificate", "Problem", "Proof", "Solution", "certify", "solve", "widths"]
__all__ += ["CertificateError", "ConvergenceError", "InfeasibleError", "InputError"]
