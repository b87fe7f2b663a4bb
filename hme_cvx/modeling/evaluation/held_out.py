"""Scores of records that a fit has not seen."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from hme_cvx.arrays import Floats, Mask, class_chunks
from hme_cvx.errors import InputError
from hme_cvx.messages import quoted
from hme_cvx.modeling.data.dataset import Dataset, Records
from hme_cvx.modeling.data.sample_space import SampleSpace
from hme_cvx.modeling.data.tables import Table
from hme_cvx.modeling.data.variables import blank_codes, is_complete, read_values
from hme_cvx.modeling.evaluation.metrics import THRESHOLD_RULES, Ranking
from hme_cvx.modeling.features import TermFeatures, Terms
from hme_cvx.modeling.fitted.model import Model, clamped
from hme_cvx.modeling.fitted.outputs import on_scale

SCORES = ("log_likelihood", "auc", "boyce", *(f"omission_{rule}" for rule in THRESHOLD_RULES))


class HeldOut:
    """Scores some of a dataset's records, over the sample space of all of them.

    Parameters
    ----------
    train, test
        Which of the records were fitted, and which are scored.
    terms, lowest, highest
        The features and the ranges that were found in training.
    """

    def __init__(
        self,
        dataset: Dataset,
        space: SampleSpace,
        train: Mask,
        test: Mask,
        terms: Terms,
        lowest: Floats,
        highest: Floats,
    ) -> None:
        self._space, species = space, dataset.records.species
        self._features = TermFeatures(terms, clamped(terms, space.values, lowest, highest))
        self._fitted = np.unique(species[train])
        self._train, self._test = (space.by_species(dataset, chosen) for chosen in (train, test))

    def scores(self, coef: Floats) -> Floats:
        """Compute ``SCORES`` for each species, from the coefficients of those that were fitted.

        The log-likelihood is the mean above that of the base measure. A species that has no
        records to score gets NaN.
        """
        result = np.full((len(SCORES), len(self._test)), np.nan)
        for index, scores in zip(self._fitted, each_score(self._features, coef), strict=True):
            if len(self._test[index]):
                result[:, index] = self._of_species(index, scores)
        return result

    def _of_species(self, index: int, scores: Floats) -> list[float]:
        points, measure = self._space.of_species(index)
        scores = scores - scores[points].max()
        own, train, test = scores[points], scores[self._train[index]], scores[self._test[index]]
        mass = np.exp(own) if measure is None else np.exp(own) * measure
        gain = test.mean() - np.log(mass.sum() / (len(own) if measure is None else measure.sum()))
        ranking, mean_score = Ranking(own, measure), mass @ own / mass.sum()
        # The log normaliser less the entropy is the mean score, which is all that cloglog needs.
        boyce = ranking.boyce(test, lambda values: on_scale(values, -mean_score, "cloglog"))
        omission = (test[:, None] < train[ranking.thresholds(train)]).mean(axis=0)
        return [gain, ranking.auc(test), boyce, *omission]


def each_score(features: TermFeatures, coef: Floats) -> Iterator[Floats]:
    """Yield λ·f at every point for each species, without holding all species' at once."""
    for chunk in class_chunks(len(coef), len(features)):
        yield from features.scores(coef[chunk])


def score_new_records(
    model: Model, dataset: Dataset, table: Table, labels: Sequence[str], effort: Floats
) -> float:
    """Average over the species the log-likelihood of records that ``dataset`` lacks."""
    index_of = {name: index for index, name in enumerate(dataset.species)}
    if unknown := sorted(set(labels) - index_of.keys()):
        raise InputError(
            f"y has species that were not in training: {quoted(unknown[:10])}. "
            "To cross-validate, split with hme_cvx.modeling.SpeciesKFold"
        )
    values, old = read_values(table, dataset.variables), dataset.records
    blank_codes(table, dataset.variables, values, np.column_stack([model.lowest, model.highest]))
    complete = is_complete(values)
    if not complete.any():
        raise InputError("X has no complete record to score")
    species = np.concatenate([old.species, np.array([*map(index_of.get, labels)])[complete]])
    effort, each = np.append(old.effort, effort[complete]), np.arange(len(species))
    records = Records(
        np.hstack([old.values, values[:, complete]]), species, each, effort, each, each
    )
    dataset, is_new = replace(dataset, records=records), each >= len(old)
    scorer = HeldOut(
        dataset, SampleSpace.of(dataset), ~is_new, is_new, model.terms, model.lowest, model.highest
    )
    return float(np.nanmean(scorer.scores(model.coef)[0]))
