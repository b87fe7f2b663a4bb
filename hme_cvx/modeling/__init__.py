"""Species distribution models: from tables to features, a ``Problem``, a model and its scores."""

from hme_cvx.messages import DataWarning
from hme_cvx.modeling.evaluation.folds import SpeciesKFold
from hme_cvx.modeling.fitted.model import Model

__all__ = ["DataWarning", "Model", "SpeciesKFold"]
