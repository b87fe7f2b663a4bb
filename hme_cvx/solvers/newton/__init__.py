"""The fast solver, which applies Newton's method to the dual problem Q′.

The unknowns are the Lagrange multipliers w, one for each entry (a class's or group's constraint on
one feature). They give the coefficients λ = Aᵀw / c, where A is the identity stacked on the matrix
W of shares. For box constraints, maximising Q′ is the same as minimising

    Σ c(y) [ln Z(λ_y) − λ_y·a_y]  +  Σ β |w|.

The first sum, the *loss*, is smooth. Its gradient is the residual r of P′, and its Hessian is
A H Aᵀ, where H is block diagonal and holds each class's covariance of the features divided by its
importance. The second sum, the *penalty*, has a kink wherever an entry of w is 0.

Each step minimises a quadratic model of the loss plus the penalty. There are two kinds of step.

*Active-set steps* keep the penalty exact. They need the classes to be independent, so that each is
a small lasso problem. They are quickest with many features, and from a nearby solution.

*Smoothed steps* take any groups, and Gaussian constraints. They round off the kinks, so that a step
is one linear system. The smoothing is reduced from step to step. At the end, the entries that still
lie in the smoothed region are set to exactly 0.

The modules are best read in this order:

- ``loop`` chooses the kind of step, and decides when to offer an answer to the driver.
- ``scaled`` converts the problem to standard units, and ``space`` takes the sums over the points.
- ``moves`` has the line search and the BFGS update, which both kinds use.
- ``separable`` runs ``active_set`` for one problem or a path. ``signed_step`` solves each step.
- ``smoothed`` runs the other kind, in which ``penalty`` smooths the penalty and computes the step.
- ``loss``, ``sampled_loss`` and ``implicit_loss`` keep its quadratic models: for small problems,
  for large ones, and for many sparse features.
- ``layout`` stores w as a flat vector, and ``system`` solves the linear system.
- ``working_set`` chooses the entries to solve for, if there are many features or many groups.
- ``tuning`` holds the tuned constants, with the reason for each.
"""

from hme_cvx.solvers.newton.loop import iterate

__all__ = ["iterate"]
