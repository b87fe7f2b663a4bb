"""How well a fit ranks and predicts records that it has not seen."""

from collections.abc import Sequence

import numpy as np

from hme_cvx.arrays import Floats, Mask
from hme_cvx.errors import InputError
from hme_cvx.messages import quoted
from hme_cvx.modeling.data.dataset import Dataset, Records
from hme_cvx.modeling.data.sample_space import SampleSpace
from hme_cvx.modeling.data.tables import Table
from hme_cvx.modeling.data.variables import read_values
from hme_cvx.modeling.features import TermFeatures, Terms
from hme_cvx.modeling.fitted.model import Model, clamped

_ENTRIES_AT_ONCE = 1 << 21


def auc(positives: Floats, negatives: Floats, measure: Floats | None = None) -> float:
    """The chance that a positive outranks a negative drawn by ``measure``. Ties count half."""
    if measure is None:
        ranked, mass = np.sort(negatives), None
    else:
        order = negatives.argsort()
        ranked, mass = negatives[order], np.concatenate([[0.0], measure[order].cumsum()])
    ranks = np.concatenate([ranked.searchsorted(positives, side) for side in ("left", "right")])
    return float(ranks.mean() / len(ranked) if mass is None else mass[ranks].mean() / mass[-1])


class HeldOut:
    """Scores some of a dataset's records over the sample space of all of them.

    Parameters
    ----------
    space
        That of ``dataset``.
    held_out
        Which of the dataset's records to score.
    terms, lowest, highest
        The features and ranges found in training.
    """

    def __init__(
        self,
        dataset: Dataset,
        space: SampleSpace,
        held_out: Mask,
        terms: Terms,
        lowest: Floats,
        highest: Floats,
    ) -> None:
        self._base = space.base
        self._features = TermFeatures(terms, clamped(terms, space.values, lowest, highest))
        self._sizes = space.sizes(len(dataset.species))
        points, species = space.points[held_out], dataset.records.species[held_out]
        self._points = [points[species == index] for index in range(len(dataset.species))]

    def totals(self, coef: Floats) -> Floats:
        """Log-likelihood and AUC, summed over each species' records; shape (2, n_species).

        The log-likelihood is measured from that of the uniform density, or of the base weights.
        """
        totals = np.zeros((2, len(coef)))
        step = max(1, _ENTRIES_AT_ONCE // len(self._features))
        for start in range(0, len(coef), step):
            for index, scores in enumerate(
                self._features.scores(coef[start : start + step]), start
            ):
                if len(self._points[index]):
                    totals[:, index] = self._species_totals(index, scores)
        return totals

    def _species_totals(self, index: int, scores: Floats) -> tuple[float, float]:
        held_out, measure = scores[self._points[index]], None
        if self._base is not None:
            measure = self._base.weights[self._base.row_of[index]]
            scores, measure = scores[measure > 0], measure[measure > 0]
        top = scores.max()
        mass = np.exp(scores - top)
        total = mass.sum() if measure is None else mass @ measure
        gains = held_out - top - np.log(total / self._sizes[index])
        return float(gains.sum()), len(held_out) * auc(held_out, scores, measure)


def score_new_records(model: Model, dataset: Dataset, table: Table, labels: Sequence[str]) -> float:
    """The mean over species of the held-out log-likelihood of records that ``dataset`` lacks."""
    index_of = {name: index for index, name in enumerate(dataset.species)}
    if unknown := sorted(set(labels) - index_of.keys()):
        raise InputError(
            f"y has species that were not in training: {quoted(unknown[:10])}. "
            "To cross-validate, split with hme_cvx.modeling.SpeciesKFold"
        )
    values, old = read_values(table, dataset.variables), dataset.records
    complete = ~np.isnan(values).any(axis=0)
    if not complete.any():
        raise InputError("X has no complete record to score")
    species = np.concatenate([old.species, np.array([*map(index_of.get, labels)])[complete]])
    records = Records(
        np.hstack([old.values, values[:, complete]]),
        species,
        np.arange(len(species)),
        np.concatenate([old.effort, np.ones(int(complete.sum()))]),
    )
    dataset, new = dataset.with_records(records), np.arange(len(records)) >= len(old)
    space = SampleSpace.of(dataset, model.settings["target_group"])
    totals = HeldOut(dataset, space, new, model.terms, model.lowest, model.highest).totals(
        model.coef
    )
    counts = dataset.counts(records[new])
    return float((totals[0, counts > 0] / counts[counts > 0]).mean())
