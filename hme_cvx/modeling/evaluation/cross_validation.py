"""Cross-validation of β0 and of hierarchies."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from joblib import Parallel, delayed

from hme_cvx.arrays import Floats, Indices
from hme_cvx.errors import InputError
from hme_cvx.frames import pandas_frame
from hme_cvx.modeling.data.dataset import Dataset
from hme_cvx.modeling.data.groups import NO_HIERARCHY, Groups
from hme_cvx.modeling.data.importance import importance_of
from hme_cvx.modeling.data.sample_space import SampleSpace
from hme_cvx.modeling.evaluation.folds import Split, random_splits
from hme_cvx.modeling.evaluation.held_out import SCORES, HeldOut
from hme_cvx.modeling.fitting import Training
from hme_cvx.modeling.settings import Settings
from hme_cvx.problem.checks import each_class, numbers

if TYPE_CHECKING:
    import pandas as pd

METRICS = ("log_likelihood", "auc")
HEADER = ("hierarchy", "beta", "species", "records", *SCORES)
_MULTIPLES_OF_DEFAULT = (1 / 6, 1 / 3, 2 / 3, 1, 5 / 3, 10 / 3)


def checked_metric(metric: str) -> str:
    if metric not in METRICS:
        raise InputError(f"scoring must be {' or '.join(METRICS)}, not {metric!r}")
    return metric


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """The held-out scores of each hierarchy, β0 and species.

    Attributes
    ----------
    hierarchies
        Their names; the first is ``"none"``.
    betas
        The values of β0, in rising order.
    by_fold
        Each fold's ``SCORES``, shape (n_folds, n_scores, n_hierarchies, n_betas, n_species). They
        are NaN where a fold scores none of a species' records.
    n_held_out
        The number of records behind each, shape (n_folds, n_species).
    gap
        The largest certified gap of all the fits.
    """

    hierarchies: tuple[str, ...]
    betas: Floats
    species: tuple[str, ...]
    n_records: Indices
    by_fold: Floats
    n_held_out: Indices
    gap: float

    def scores(self, metric: str = "log_likelihood") -> Floats:
        """Average a score over each species' records, shape (n_hierarchies, n_betas, n_species)."""
        return _average(self.by_fold[:, SCORES.index(metric)], self.n_held_out[:, None, None], 0)

    @property
    def log_likelihood(self) -> Floats:
        """``scores`` of the log-likelihood above the uniform density's, in nats a record."""
        return self.scores("log_likelihood")

    @property
    def auc(self) -> Floats:
        """``scores`` of the AUC against the points of the sample space."""
        return self.scores("auc")

    def standard_error(self, metric: str = "log_likelihood") -> Floats:
        """Estimate the error of ``mean`` from how the folds' own means vary."""
        means = _average(self.by_fold[:, SCORES.index(metric)], 1, -1)
        if len(means) < 2:
            return np.full(means.shape[1:], np.nan)
        return means.std(axis=0, ddof=1) / np.sqrt(len(means))  # type: ignore[no-any-return]

    def mean(self, metric: str = "log_likelihood") -> Floats:
        """The mean over species, shape (n_hierarchies, n_betas)."""
        return _average(self.scores(metric), 1, -1)

    def n_improved(self, over: int = 0) -> Indices:
        """How many species beat their log-likelihood under hierarchy ``over``, at the same β0."""
        gains = self.log_likelihood - self.log_likelihood[over]
        return np.asarray((gains > 1e-6).sum(axis=2))  # less than this is the solver's tolerance

    def best_beta(self, hierarchy: int = -1, metric: str = "log_likelihood") -> float:
        return float(self.betas[self.mean(metric)[hierarchy].argmax()])

    def rows(self) -> Iterator[tuple[Any, ...]]:
        """A row, as in ``HEADER``, for each hierarchy, β0 and species."""
        tables = np.stack([self.scores(metric) for metric in SCORES], axis=-1)
        for place in np.ndindex(tables.shape[:-1]):
            hierarchy, beta, species = place
            yield (
                self.hierarchies[hierarchy],
                float(self.betas[beta]),
                self.species[species],
                int(self.n_records[species]),
                *tables[place].tolist(),
            )

    def table(self) -> pd.DataFrame:
        """All scores as a data frame."""
        return pandas_frame(list(self.rows()), columns=list(HEADER))


def _average(values: Floats, counts: Indices | int, axis: int) -> Floats:
    """Take a weighted mean of the values that are not NaN, which is NaN if there are none."""
    counts = counts * ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.nansum(values * counts, axis) / np.sum(counts, axis)  # type: ignore[no-any-return]


def cross_validate(
    dataset: Dataset,
    settings: Settings,
    *,
    betas: Sequence[float] | None = None,
    hierarchies: Mapping[str, Groups] | None = None,
    splits: Sequence[Split] | None = None,
    n_jobs: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> CrossValidation:
    """Score each hierarchy and β0 on the same folds, always beside no hierarchy.

    ``hierarchies`` are by default those of the dataset, a layer at a time. ``progress`` is told how
    many folds are done, and of how many.
    """
    compared = {NO_HIERARCHY: {}, **(hierarchies or dataset.grouping.by_depth())}
    if compared[NO_HIERARCHY]:
        raise InputError(f"hierarchies: the name {NO_HIERARCHY!r} is kept for no hierarchy")
    if n_jobs == 0:
        raise InputError("the number of jobs cannot be 0; -1 uses every core")
    path = _path(betas, settings)
    splits, space = splits or random_splits(dataset.records), SampleSpace.of(dataset)
    if not isinstance(
        importance := importance_of(settings.importance, dataset.species), Mapping | None
    ):
        by_name = zip(
            dataset.species, each_class("importance", importance, dataset.species), strict=True
        )
        settings = replace(settings, importance=dict(by_name))  # a fold may lack some species
    # Some of joblib's backends cannot give results one at a time.
    results = Parallel(n_jobs, return_as="list" if progress is None else "generator")(
        delayed(_score_fold)(dataset, settings, space, split, list(compared.values()), path)
        for split in splits
    )
    by_fold, gap = [], 0.0
    for scores, fold_gap in results:
        by_fold.append(scores)
        gap = max(gap, fold_gap)
        if progress is not None:
            progress(len(by_fold), len(splits))
    n_held_out = np.array([dataset.counts(dataset.records[split.test]) for split in splits])
    return CrossValidation(
        tuple(compared), path, dataset.species, dataset.counts(), np.array(by_fold), n_held_out, gap
    )


def _path(betas: Sequence[float] | None, settings: Settings) -> Floats:
    if settings.beta0 is None:
        raise InputError("widths must be the name of a rule, so that its beta can be varied")
    if betas is None:
        return np.array([float(f"{settings.beta0 * k:.2g}") for k in _MULTIPLES_OF_DEFAULT])
    path = np.unique(numbers("betas", betas, nonnegative=True))
    if not len(path):
        raise InputError("betas is empty")
    return path


def _score_fold(
    dataset: Dataset,
    settings: Settings,
    space: SampleSpace,
    split: Split,
    hierarchies: Sequence[Groups],
    betas: Floats,
) -> tuple[Floats, float]:
    training = Training(dataset.only(split.train), settings)
    seen = training.space.values
    scorer = HeldOut(dataset, space, *split, training.terms, seen.min(axis=1), seen.max(axis=1))
    scores, gap = np.empty((len(SCORES), len(hierarchies), len(betas), len(dataset.species))), 0.0
    for row, groups in enumerate(hierarchies):
        for column, solution in enumerate(training.solve_path(training.problem(groups), betas)):
            scores[:, row, column] = scorer.scores(solution.coef)
            gap = max(gap, solution.certificate.gap)
    return scores, gap
