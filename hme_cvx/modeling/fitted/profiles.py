"""Sites along which one variable changes, for response curves."""

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.modeling.data.variables import typical_values
from hme_cvx.modeling.fitted.model import Model


def typical_conditions(model: Model, species: int) -> Floats:
    """Take each variable's median at a species' records, or else over the sample space."""
    if model.recorded is None:
        return model.typical
    return typical_values(model.variables, model.recorded[species])


def transect(model: Model, variable: int, conditions: Floats) -> Floats:
    """Make sites, (n_variables, n_sites), that differ from ``conditions`` only in one variable."""
    if categories := model.variables[variable].categories:
        grid = np.arange(len(categories), dtype=float)
    else:
        grid = np.linspace(model.lowest[variable], model.highest[variable], 301)
    values = np.repeat(conditions[:, None], len(grid), axis=1)
    values[variable] = grid
    return values
