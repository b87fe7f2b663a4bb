"""The paper's guarantees and hierarchical prior, and the lecture's plain maxent."""

from hme_cvx.theory.guarantees import (
    GroupComparison,
    bound,
    group_comparison,
    loss,
    meets_constraints,
    relative_entropies,
    tightest_bound,
)
from hme_cvx.theory.lecture import Descriptions, class_probabilities, maxent, three_descriptions
from hme_cvx.theory.prior import log_posterior, node_coef, prior_alpha, problem_from_prior
from hme_cvx.theory.tree import parents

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
