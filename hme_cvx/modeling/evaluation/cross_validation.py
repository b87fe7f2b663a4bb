"""Cross-validation of β0 and of hierarchies."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from joblib import Parallel, delayed

from hme_cvx.arrays import Floats, Indices, Mask, Seed
from hme_cvx.errors import InputError
from hme_cvx.frames import pandas_frame
from hme_cvx.modeling.data.dataset import Dataset
from hme_cvx.modeling.data.groups import NO_HIERARCHY, Groups
from hme_cvx.modeling.data.sample_space import SampleSpace
from hme_cvx.modeling.evaluation.folds import NEVER_HELD_OUT, assign_folds
from hme_cvx.modeling.evaluation.metrics import HeldOut
from hme_cvx.modeling.fitting import Training
from hme_cvx.modeling.settings import Settings
from hme_cvx.problem.checks import numbers

if TYPE_CHECKING:
    import pandas as pd

METRICS = ("log_likelihood", "auc")
HEADER = ("hierarchy", "beta", "species", "records", *METRICS)
_MULTIPLES_OF_DEFAULT = (1 / 6, 1 / 3, 2 / 3, 1, 5 / 3, 10 / 3)


def checked_metric(metric: str) -> str:
    if metric not in METRICS:
        raise InputError(f"scoring must be {' or '.join(METRICS)}, not {metric!r}")
    return metric


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """Each species' mean score over its held-out records.

    Attributes
    ----------
    hierarchies
        Their names; the first is ``"none"``.
    betas
        ascending.
    log_likelihood
        Above the uniform density's, in nats a record; shape
        (n_hierarchies, n_betas, n_species). NaN for a species with one record.
    auc
        Against the points of the sample space; the same shape.
    gap
        The largest certified gap of all the fits.
    """

    hierarchies: tuple[str, ...]
    betas: Floats
    species: tuple[str, ...]
    n_records: Indices
    log_likelihood: Floats
    auc: Floats
    gap: float

    def scores(self, metric: str = "log_likelihood") -> Floats:
        """One of the two tables, by name."""
        return self.auc if checked_metric(metric) == "auc" else self.log_likelihood

    def mean(self, metric: str = "log_likelihood") -> Floats:
        """The mean over species, shape (n_hierarchies, n_betas)."""
        return np.asarray(np.nanmean(self.scores(metric), axis=2))

    def n_improved(self, over: int = 0) -> Indices:
        """How many species beat their log-likelihood under hierarchy ``over``, at the same β0."""
        gains = self.log_likelihood - self.log_likelihood[over]
        return np.asarray((gains > 1e-6).sum(axis=2))  # less than this is the solver's tolerance

    def best_beta(self, hierarchy: int = -1, metric: str = "log_likelihood") -> float:
        return float(self.betas[self.mean(metric)[hierarchy].argmax()])

    def rows(self) -> Iterator[tuple[Any, ...]]:
        """A row, as in ``HEADER``, for each hierarchy, β0 and species."""
        for place in np.ndindex(self.auc.shape):
            hierarchy, beta, species = place
            yield (
                self.hierarchies[hierarchy],
                float(self.betas[beta]),
                self.species[species],
                int(self.n_records[species]),
                float(self.log_likelihood[place]),
                float(self.auc[place]),
            )

    def table(self) -> pd.DataFrame:
        """All scores as a data frame."""
        return pandas_frame(list(self.rows()), columns=list(HEADER))


def cross_validate(
    dataset: Dataset,
    settings: Settings,
    *,
    betas: Sequence[float] | None = None,
    hierarchies: Mapping[str, Groups] | None = None,
    n_folds: int = 5,
    seed: Seed = 0,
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
    folds = assign_folds(dataset.records.species, n_folds, seed)
    held_out = [folds == fold for fold in np.unique(folds) if fold != NEVER_HELD_OUT]
    if not held_out:
        raise InputError("cross-validation needs a species with at least two records")
    space = SampleSpace.of(dataset, settings.target_group)
    results = Parallel(n_jobs, return_as="generator")(
        delayed(_score_fold)(dataset, settings, space, rows, list(compared.values()), path)
        for rows in held_out
    )
    totals, gap = np.zeros((2, len(compared), len(path), len(dataset.species))), 0.0
    for done, (fold_totals, fold_gap) in enumerate(results, 1):
        totals += fold_totals
        gap = max(gap, fold_gap)
        if progress is not None:
            progress(done, len(held_out))
    counts = dataset.counts()
    log_likelihood, auc = totals / np.where(counts > 1, counts, np.nan)
    return CrossValidation(tuple(compared), path, dataset.species, counts, log_likelihood, auc, gap)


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
    held_out: Mask,
    hierarchies: Sequence[Groups],
    betas: Floats,
) -> tuple[Floats, float]:
    training = Training(dataset.with_records(dataset.records[~held_out]), settings)
    seen = training.space.values
    scorer = HeldOut(dataset, space, held_out, training.terms, seen.min(axis=1), seen.max(axis=1))
    totals, gap = np.empty((2, len(hierarchies), len(betas), len(dataset.species))), 0.0
    for row, groups in enumerate(hierarchies):
        problem, solution = training.problem(groups), None
        # Wide constraints are the easiest, and each answer starts the next.
        for column in reversed(range(len(betas))):
            rule = replace(settings, beta=betas[column]).rule(training.terms)
            solution = training.solve(problem.with_widths(rule), start=solution)
            totals[:, row, column] = scorer.totals(solution.coef)
            gap = max(gap, solution.certificate.gap)
    return totals, gap
