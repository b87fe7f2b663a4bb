"""The fast solver, which applies Newton's method to the dual problem Q′.

The unknowns are the Lagrange multipliers w, one for each entry (a class's or group's constraint on
one feature). They give the coefficients λ = Aᵀw / c, where A is the identity stacked on the matrix
W of shares. For box constraints, maximising Q′ is the same as minimising

    Σ c(y) [ln Z(λ_y) − λ_y·a_y]  +  Σ β |w|.

The first sum, the *loss*, is smooth. Its gradient is the residual r of P′, and its Hessian is
A H Aᵀ, where H is block diagonal and holds each class's covariance of the features divided by its
importance. The second sum, the *penalty*, has a kink wherever an entry of w is 0.

Each step minimises a quadratic model of the loss plus the smoothed penalty, by solving one linear
system. The smoothing is reduced from step to step. At the end, the entries that still lie in the
smoothed region are set to exactly 0.

The modules are best read in this order:

- ``loop`` takes the steps, and decides when to offer an answer to the driver.
- ``scaled`` converts the problem to standard units.
- ``penalty`` smooths the penalty, and computes the step in w.
- ``loss`` and ``sampled_loss`` keep the quadratic models, for small and for large problems.
- ``space`` computes the sums over the points that those models need.
- ``layout`` stores w as a flat vector, and ``system`` solves the linear system.
- ``working_set`` chooses the entries to solve for, if there are many features.
- ``tuning`` holds the tuned constants, with the reason for each.
"""

from hme_cvx.solvers.newton.loop import iterate

__all__ = ["iterate"]
