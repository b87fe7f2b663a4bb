"""What Maxent's users report of a fit: thresholds, and the importance of each variable."""

from typing import NamedTuple

import numpy as np

from hme_cvx.arrays import Floats, Indices, Seed
from hme_cvx.modeling.data.dataset import Dataset
from hme_cvx.modeling.data.sample_space import SampleSpace
from hme_cvx.modeling.evaluation.held_out import each_score
from hme_cvx.modeling.evaluation.metrics import THRESHOLD_RULES, Ranking, auc
from hme_cvx.modeling.features import TermFeatures
from hme_cvx.modeling.fitted.model import Model
from hme_cvx.problem.checks import generator, whole_number


class Threshold(NamedTuple):
    """One rule's threshold. A site counts as suitable if its prediction is at least this.

    Attributes
    ----------
    omission, area
        The share of the training records below it, and of the sample space at or above it.
    """

    species: str
    rule: str
    threshold: float
    omission: float
    area: float


def thresholds(model: Model, dataset: Dataset) -> list[Threshold]:
    """Find each species' usual thresholds, on the model's output scale."""
    dataset = dataset.with_seen_categories()
    space, found = SampleSpace.of(dataset), []
    every = each_score(TermFeatures(model.terms, space.values), model.coef)
    for index, (scores, records) in enumerate(zip(every, space.by_species(dataset), strict=True)):
        points, measure = space.of_species(index)
        ranking = Ranking(scores[points], measure)
        chosen = records[ranking.thresholds(scores[records])]
        values = model.predict_values(space.values[:, chosen], model.output, False)[:, index]
        values = _single_below(values)
        omission = (scores[records, None] < scores[chosen]).mean(axis=0)
        rows = zip(THRESHOLD_RULES, values, omission, ranking.area(scores[chosen]), strict=True)
        found += [Threshold(model.species[index], rule, *map(float, rest)) for rule, *rest in rows]
    return found


def _single_below(values: Floats) -> Floats:
    """Round down to single precision, so that a record on the threshold passes it in a map too."""
    with np.errstate(over="ignore"):
        single = values.astype(np.float32)
    return np.where(single > values, np.nextafter(single, -np.inf), single).astype(float)


def permutation_importance(
    model: Model, dataset: Dataset, repeats: int = 5, seed: Seed = 0
) -> Floats:
    """Shuffle each variable over the sample space, and measure the fall in training AUC.

    As in Maxent, each species' falls are scaled to sum to 100. The shape is
    (n_species, n_variables).
    """
    repeats, rng = whole_number("n_repeats", repeats, 1), generator("random_state", seed)
    dataset = dataset.with_seen_categories()
    space = SampleSpace.of(dataset)
    records, falls = space.by_species(dataset), np.zeros((len(model.species), len(model.variables)))
    space_of = np.zeros(len(records), np.intp) if space.base is None else space.base.row_of
    for members in (np.flatnonzero(space_of == one) for one in np.unique(space_of)):
        points, measure = space.of_species(members[0])
        values, numbers = space.values[:, points], np.arange(space.values.shape[1])[points]
        own = [numbers.searchsorted(records[index]) for index in members]
        before = _training_aucs(model, members, values, own, measure)
        for variable, _ in np.ndindex(len(values), repeats):
            shuffled = values.copy()
            rng.shuffle(shuffled[variable])
            falls[members, variable] += before - _training_aucs(
                model, members, shuffled, own, measure
            )
    totals = (falls := falls.clip(0)).sum(axis=1, keepdims=True)
    return 100 * falls / np.where(totals > 0, totals, 1.0)


def _training_aucs(
    model: Model, members: Indices, values: Floats, records: list[Indices], measure: Floats | None
) -> Floats:
    every = each_score(TermFeatures(model.terms, values), model.coef[members])
    return np.array(
        [auc(one[rows], one, measure) for one, rows in zip(every, records, strict=True)]
    )
