"""MESS, the multivariate environmental similarity surface of Elith, Kearney and Phillips (2010).

A value's similarity is 100 at the median of the training points, 0 at the ends of their range, and
negative outside it. A site's MESS is that of its least similar variable.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from hme_cvx.arrays import Floats

MAX_STEPS = 1000  # with more distinct values than this, a similarity is up to 0.2 off


class Distribution(NamedTuple):
    """One variable's training distribution: rising ``values``, and the share at or below each."""

    values: Floats
    shares: Floats

    @classmethod
    def of(cls, points: Floats) -> Self:
        values, counts = np.unique(points, return_counts=True)
        shares = counts.cumsum() / len(points)
        if len(values) > MAX_STEPS:
            kept = np.unique(shares.searchsorted(np.linspace(0, 1, MAX_STEPS + 1)))
            values, shares = values[kept], shares[kept]
        return cls(values, shares)

    def similarity(self, values: Floats) -> Floats:
        lowest, highest = self.values[[0, -1]]
        below: Floats = np.append(0.0, self.shares)[self.values.searchsorted(values)]
        outside: Floats = np.minimum(values - lowest, highest - values) / (highest - lowest)
        return 100 * np.where((below > 0) & (below < 1), 2 * np.minimum(below, 1 - below), outside)


def mess(values: Floats, training: Sequence[Distribution]) -> Floats:
    """Compute each site's MESS. A category or a constant has one value here, and is skipped."""
    result = np.full(values.shape[1], 100.0)
    for row, distribution in zip(values, training, strict=True):
        if len(distribution.values) > 1:
            np.minimum(result, distribution.similarity(row), out=result)
    return result
