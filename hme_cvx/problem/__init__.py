"""The problem as plain, immutable data."""

from hme_cvx.problem.features import DenseFeatures, Features, Summary
from hme_cvx.problem.hierarchy import Hierarchy
from hme_cvx.problem.problem import Constraint, Problem

__all__ = ["Constraint", "DenseFeatures", "Features", "Hierarchy", "Problem", "Summary"]
