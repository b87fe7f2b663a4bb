"""The fast solver: Newton's method on Q′.

In terms of w = (u, θ), Q′ is a smooth loss plus a weighted ℓ1 norm, and the loss's gradient is
the residual r of P′. Each step solves one linear system, built from a quadratic model of each
class's loss (``loss``) and from the ℓ1 norm with its kink smoothed (``penalty``). The smoothing
shrinks to nothing, and entries left inside it are the exact zeros. A wide problem is solved on
a working set of its entries (``working_set``).
"""

from hme_cvx.solvers.newton.loop import iterate

__all__ = ["iterate"]
