"""Pictures. Each function returns a matplotlib figure, which ``save`` writes to a file."""

from hme_cvx.plot.canvas import save
from hme_cvx.plot.cross_validation import cross_validation_curves
from hme_cvx.plot.effects import hierarchy_effects
from hme_cvx.plot.maps import prediction_map
from hme_cvx.plot.responses import response_curves

__all__ = [
    "cross_validation_curves",
    "hierarchy_effects",
    "prediction_map",
    "response_curves",
    "save",
]
