"""Densities of the form start · exp(λ·f), and the sums over them that the bounds need."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hme_cvx.arrays import Floats, class_chunks
from hme_cvx.problem import Problem


class Sums(NamedTuple):
    """For each class, with features measured from their origin."""

    log_norms: Floats
    moments: Floats
    divergences: Floats  # Σ p ln(p / q0)


@dataclass(frozen=True, eq=False)
class Densities:
    """Gibbs densities if ``start`` is None, else ``start`` tilted by ``coef``."""

    problem: Problem
    coef: Floats
    start: Floats | None = None

    def tilted(self, change: Floats) -> "Densities":
        return Densities(self.problem, self.coef + change, self.start)

    def chunks(self) -> Iterator[tuple[slice, Floats, Floats]]:
        """A few classes at a time: which, their densities, and their log normalisers."""
        for classes in class_chunks(self.problem.n_classes, self.problem.n_points):
            yield classes, *self.of(classes)

    def of(self, classes: slice) -> tuple[Floats, Floats]:
        """Some classes' densities, and their log normalisers."""
        values = self.problem.features.scores(self.coef[classes])
        if self.start is not None:
            with np.errstate(divide="ignore"):
                values += np.log(self.start[classes])
        elif self.problem.base is not None:
            values += self.problem.base.log(classes)
        largest = values.max(axis=1)
        values -= largest[:, None]
        np.exp(values, out=values)
        totals = values.sum(axis=1)
        values *= 1 / totals[:, None]
        return values, largest + np.log(totals)

    @cached_property
    def sums(self) -> Sums:
        problem = self.problem
        log_norms, divergences = np.empty((2, problem.n_classes))
        moments = np.empty(self.coef.shape)
        for classes, values, log_norms[classes] in self.chunks():
            moments[classes] = problem.features.moments(values)
            if self.start is None:
                scores = np.vecdot(self.coef[classes], moments[classes])
                divergences[classes] = scores - log_norms[classes]
            else:
                logs = np.log(values + (values == 0))
                if problem.base is not None:
                    logs -= np.where(values > 0, problem.base.log(classes), 0.0)
                divergences[classes] = np.vecdot(values, logs)
        return Sums(log_norms, moments, divergences)
