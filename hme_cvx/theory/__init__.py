"""The theory as functions that can be run on any problem.

It covers the guarantees of the paper's section 4, the hierarchical prior of its section 5, and the
plain maximum entropy of Schapire's lecture. RE(p ‖ q) is the relative entropy Σ p ln(p / q).
"""

from hme_cvx.plain import maxent
from hme_cvx.theory.guarantees import (
    GroupComparison,
    bound,
    group_comparison,
    loss,
    meets_constraints,
    relative_entropies,
    tightest_bound,
)
from hme_cvx.theory.lecture import Descriptions, class_probabilities, three_descriptions
from hme_cvx.theory.prior import log_posterior, node_coef, parents, prior_alpha, problem_from_prior

__all__ = [
    "Descriptions",
    "GroupComparison",
    "bound",
    "class_probabilities",
    "group_comparison",
    "log_posterior",
    "loss",
    "maxent",
    "meets_constraints",
    "node_coef",
    "parents",
    "prior_alpha",
    "problem_from_prior",
    "relative_entropies",
    "three_descriptions",
    "tightest_bound",
]
