"""Gibbs densities and tilted densities, computed with the features' own fast methods."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hme_cvx.arrays import Floats, class_chunks
from hme_cvx.problem import Problem


@dataclass(frozen=True, eq=False)
class Densities:
    """The densities proportional to ``start`` × exp(``coef``·f).

    Attributes
    ----------
    problem : Problem
        The problem that supplies the features.
    coef : ndarray of shape (n_classes, n_features)
        The coefficients in the exponent.
    start : ndarray of shape (n_classes, n_points), optional
        The densities to tilt. By default it is the base measure, which gives Gibbs densities.
    """

    problem: Problem
    coef: Floats
    start: Floats | None = None

    def tilted(self, change: Floats) -> "Densities":
        """Return the densities whose coefficients are larger by ``change``."""
        return Densities(self.problem, self.coef + change, self.start)

    def chunks(self) -> Iterator[tuple[slice, Floats]]:
        """Yield slices of the classes with their densities, a few at a time to save memory."""
        for classes in class_chunks(self.problem.n_classes, self.problem.n_points):
            values = self.problem.features.scores(self.coef[classes])
            if self.start is not None:
                with np.errstate(divide="ignore"):
                    values += np.log(self.start[classes])
            elif self.problem.base is not None:
                values += self.problem.base.log(classes)
            values -= values.max(axis=1, keepdims=True)
            np.exp(values, out=values)
            values *= 1 / values.sum(axis=1, keepdims=True)
            yield classes, values

    def table(self) -> Floats:
        """Compute all the densities, in shape (n_classes, n_points)."""
        return np.concatenate([values for _, values in self.chunks()])

    @cached_property
    def moments(self) -> Floats:
        """Each class's feature means, measured from the features' origin."""
        return np.concatenate([self.problem.features.moments(p) for _, p in self.chunks()])
