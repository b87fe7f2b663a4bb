"""Hierarchical maximum entropy density estimation, with a proof for every answer.

The method is that of Dudík, Blei and Schapire, "Hierarchical maximum entropy density estimation",
ICML 2007. To read the source, start with these:

- ``problem`` holds the data and defines the terms.
- ``convex.primal`` and ``convex.dual`` state the paper's problems P′ and Q′ in cvxpy.
- ``driver`` has ``solve``, and says how to add a method.
- ``certificate`` explains why the bounds on an answer are true.
- ``modeling`` fits species, and ``referee`` judges other solvers.

The public names are listed in ``__init__.pyi``. Each is imported when it is first used, because
cvxpy, scikit-learn and matplotlib are slow to load, and the last two may not be installed.
"""

import lazy_loader

__getattr__, __dir__, _ = lazy_loader.attach_stub(__name__, __file__)

# ``from hme_cvx import *`` gives only the core, so that it works without the extras.
__all__ = ["Certificate", "Problem", "Proof", "Solution", "certify", "solve", "solve_path"]
__all__ += ["CertificateError", "ConvergenceError", "InfeasibleError", "InputError", "widths"]
