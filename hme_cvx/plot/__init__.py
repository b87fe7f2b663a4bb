"""Pictures. Each function returns a matplotlib figure, which ``save`` writes to a file."""

from hme_cvx.plot.bars import probability_bars
from hme_cvx.plot.canvas import save
from hme_cvx.plot.contours import dual_contours
from hme_cvx.plot.convergence import converging_bounds
from hme_cvx.plot.cross_validation import cross_validation_curves
from hme_cvx.plot.duality import primal_and_dual, simplex
from hme_cvx.plot.effects import hierarchy_effects
from hme_cvx.plot.fits import fitted_densities, loss_distributions
from hme_cvx.plot.interaction import Sliders, sliders
from hme_cvx.plot.maps import prediction_map
from hme_cvx.plot.paths import coefficient_paths
from hme_cvx.plot.performance import performance_profile
from hme_cvx.plot.responses import response_curves

__all__ = [
    "Sliders",
    "coefficient_paths",
    "converging_bounds",
    "cross_validation_curves",
    "dual_contours",
    "fitted_densities",
    "hierarchy_effects",
    "loss_distributions",
    "performance_profile",
    "prediction_map",
    "primal_and_dual",
    "probability_bars",
    "response_curves",
    "save",
    "simplex",
    "sliders",
]
