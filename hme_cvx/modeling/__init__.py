"""Species distribution models, from the user's tables to predictions and their scores.

Data flows one way. ``data`` reads and checks the tables once, and gives a typed ``Dataset``.
``features`` defines the features of its covariates. ``fitting`` states a ``Problem``, has it
solved, and keeps the answer as the ``Model`` of ``fitted``. ``evaluation`` repeats that over folds.
The estimators and the commands only gather their arguments into ``Settings`` and call these.
"""

from hme_cvx.messages import DataWarning
from hme_cvx.modeling.evaluation.folds import SpeciesKFold
from hme_cvx.modeling.fitted.model import Model

__all__ = ["DataWarning", "Model", "SpeciesKFold"]
