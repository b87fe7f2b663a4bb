"""Species distribution models: from tables to features, a ``Problem``, a model and its scores."""

from hme_cvx.modeling.folds import SpeciesKFold
from hme_cvx.modeling.model import Model
from hme_cvx.modeling.wording import DataWarning

__all__ = ["DataWarning", "Model", "SpeciesKFold"]
