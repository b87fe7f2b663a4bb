"""A hierarchical maxent problem as immutable data, and the checks on the arguments that build one.

The whole package uses the terms below. ``docs/mathematics.md`` states the problem in full.

point, feature
    Every density is over the same finite set of points. A feature f gives each point a number.
class, group, record
    Each class y has a density p_y, and m_y records, which are the points where it was observed.
    A group k is a set of classes. Groups may overlap.
base measure, sample space
    The base measure q0 puts a weight on each point, 1 by default. A class's sample space is the
    set of points at which its base measure is positive.
importance, share
    The importance c(y) multiplies a class's term in the objective, and a group's c(k) is the sum
    over its members. The share π̃(y|k) = m_y / m_k is a class's fraction of a group's records.
row, entry
    A row is a class or a group. A table of rows lists the classes and then the groups, so it has
    the shape (n_rows, n_features), where n_rows = n_classes + n_groups. An entry is one position
    in such a table, and stands for one row's constraint on one feature.
moments, residual, width
    The moments of a density are its feature means. A class's residual r is its moments less its
    records' means a, and a group's is the average of its members' residuals by their shares. In
    matrix form r = A (moments − a), where A is the identity stacked on the matrix W of shares.
    The widths β limit the residuals: |r| ≤ β in the usual case of a box.
P′, Q′, V*, gap
    The primal problem P′ minimises Σ c(y) Σ p_y ln(p_y / q0) subject to those constraints. Its
    dual Q′ maximises a penalised log likelihood. Both have the optimal value V*. The gap is an
    upper bound on V* less a lower bound.
coefficients λ, score, Gibbs density
    The score of a point x for class y is λ_y·f(x). The Gibbs density of λ_y is q0 exp(score) / Z,
    where the normaliser Z makes it sum to 1. In code, λ is ``coef``.
parts
    λ_y is the sum of the class's own part v_y (``class_coef``) and a contribution from each of its
    groups, which is the group's η_k (``group_coef``) times π̃(y|k) c(k) / c(y). The table of rows
    that stacks v on η is called ``parts``.
multipliers w
    The Lagrange multipliers of the constraints, as a table of rows. They are the parts times each
    row's importance, so λ = Aᵀw / c. A multiplier is 0 unless its constraint binds.
limit, support, direction
    If the constraints force some probabilities to 0, no finite λ is optimal, and the optimum is
    only a limit of Gibbs densities. Its support is the set of points that keep some probability.
    The limit is approached as the parts go to infinity along a direction. That direction exposes
    the support, which means that the support's points have the highest score along it.
"""

from hme_cvx.problem.features import DenseFeatures, Features, Summary
from hme_cvx.problem.hierarchy import Hierarchy
from hme_cvx.problem.problem import Constraint, Problem

__all__ = ["Constraint", "DenseFeatures", "Features", "Hierarchy", "Problem", "Summary"]
