"""Measures of how well predictions at records stand out from those over a sample space."""

from collections.abc import Callable

import numpy as np

from hme_cvx.arrays import Floats, Indices

THRESHOLD_RULES = (
    "minimum_presence",
    "tenth_percentile",
    "equal_sensitivity_specificity",
    "maximum_sensitivity_specificity",
)
BOYCE_WINDOWS, BOYCE_WIDTH = 101, 0.1  # the usual choices; the width is a share of the range


class Ranking:
    """The predictions over a sample space or at absences, in rising order."""

    def __init__(self, predictions: Floats, measure: Floats | None = None) -> None:
        if measure is None:
            self.sorted, self._shares = np.sort(predictions), None
        else:
            order = predictions.argsort()
            self.sorted, totals = predictions[order], np.append(0.0, measure[order].cumsum())
            self._shares = totals / totals[-1]

    def auc(self, records: Floats) -> float:
        """Find the chance that a record outranks a random point. A tie counts as a half."""
        ranks = np.append(
            self.sorted.searchsorted(records), self.sorted.searchsorted(records, "right")
        )
        return float(self._share(ranks).mean())

    def area(self, thresholds: Floats) -> Floats:
        """Find the share of the points whose prediction is at least each threshold."""
        return 1 - self._share(self.sorted.searchsorted(thresholds))

    def thresholds(self, records: Floats) -> Indices:
        """Choose the record whose prediction is the threshold, for each of ``THRESHOLD_RULES``."""
        order = records.argsort()
        ranked = records[order]
        sensitivity, specificity = (
            1 - ranked.searchsorted(ranked) / len(order),
            1 - self.area(ranked),
        )
        balanced, best = (
            np.abs(sensitivity - specificity).argmin(),
            (sensitivity + specificity).argmax(),
        )
        return order[[0, len(order) // 10, int(balanced), int(best)]]

    def boyce(self, records: Floats, scale: Callable[[Floats], Floats]) -> float:
        """Compute the continuous Boyce index of Hirzel and others (2006), on a rising ``scale``.

        A window slides along the predictions. The index is the rank correlation between its
        position and the ratio of its share of the records to its share of the points.
        """
        points, records = scale(self.sorted), np.sort(scale(records))
        lowest, highest = min(points[0], records[0]), max(points[-1], records[-1])
        width = BOYCE_WIDTH * (highest - lowest)
        starts = np.linspace(lowest, highest - width, BOYCE_WINDOWS)
        ends = np.append(starts[:-1] + width, highest)
        expected = self._share(points.searchsorted(ends, "right")) - self._share(
            points.searchsorted(starts)
        )
        found = records.searchsorted(ends, "right") - records.searchsorted(starts)
        ratios = (found[expected > 0] / expected[expected > 0]).astype(np.float32)  # keeps ties
        ranked = np.sort(ratios)
        if ranked[0] == ranked[-1]:
            return np.nan
        ranks = ranked.searchsorted(ratios) + ranked.searchsorted(ratios, "right") - len(ratios)
        places = np.arange(len(ratios)) - (len(ratios) - 1) / 2
        return float(ranks @ places / np.sqrt((ranks @ ranks) * (places @ places)))

    def _share(self, ranks: Indices) -> Floats:
        return ranks / len(self.sorted) if self._shares is None else self._shares[ranks]


def auc(positives: Floats, negatives: Floats, measure: Floats | None = None) -> float:
    """Find the chance that a positive outranks a negative that is drawn by ``measure``."""
    return Ranking(negatives, measure).auc(positives)
