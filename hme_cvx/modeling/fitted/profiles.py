"""How scores change along one variable."""

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.modeling.fitted.model import Model


def profile(model: Model, variable: int, coef: Floats) -> tuple[Floats, Floats]:
    """A grid over one variable's training range, and the scores of each row of ``coef`` on it.

    The other variables stay at their typical values, and the terms that lack this one are left out.
    """
    if categories := model.variables[variable].categories:
        grid = np.arange(len(categories), dtype=float)
    else:
        grid = np.linspace(model.lowest[variable], model.highest[variable], 301)
    values = np.repeat(model.typical[:, None], len(grid), axis=1)
    values[variable] = grid
    involved = (model.terms.first == variable) | (model.terms.second == variable)
    return grid, coef[:, involved] @ model.terms[involved].evaluate(values)
