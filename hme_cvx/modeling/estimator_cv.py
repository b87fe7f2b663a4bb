"""The estimator that chooses β0 by cross-validation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from hme_cvx.errors import InputError
from hme_cvx.modeling.cross_validation import checked_metric, cross_validate
from hme_cvx.modeling.estimator import MaxentEstimator, keep_parameters
from hme_cvx.modeling.estimator_inputs import Inputs
from hme_cvx.modeling.groups import read_grouping
from hme_cvx.modeling.outputs import Output
from hme_cvx.modeling.settings import Settings
from hme_cvx.modeling.study import Study
from hme_cvx.modeling.tables import NODATA


class HierarchicalMaxentCV(MaxentEstimator):
    """``HierarchicalMaxent`` with β0 chosen by cross-validation within each species.

    It scores no hierarchy, then ``hierarchy`` a layer at a time, and refits the whole of
    ``hierarchy`` on all records at its best β0.

    Args:
        betas: the values of β0 to try; by default six, from 1/6 to 10/3 of the rule's default.
        hierarchies: others to score on the same folds, as a mapping from a name to anything that
            ``hierarchy`` takes.
        cv: the number of folds.
        scoring: ``"log_likelihood"`` or ``"auc"``.
        random_state: the seed of the folds.
        n_jobs: how many folds joblib runs at once.

    The other arguments and attributes are those of ``HierarchicalMaxent``.

    Attributes:
        beta_: the chosen β0.
        best_score_: its mean held-out score.
        cross_validation_: all scores, as a ``CrossValidation``.
        cv_results_: the same as a data frame, with a row for each hierarchy, β0 and species.
    """

    def __init__(
        self,
        features: str = "lq",
        betas: Sequence[float] | None = None,
        hierarchy: Any = None,
        *,
        hierarchies: Mapping[str, Any] | None = None,
        cv: int = 5,
        scoring: str = "log_likelihood",
        random_state: Any = 0,
        n_jobs: int | None = None,
        widths: str | None = None,
        n_knots: int = 10,
        importance: Any = "empirical",
        target_group: bool = False,
        weights: str | int | None = None,
        covariates: Any = None,
        ignore: Any = None,
        categorical: Any = None,
        one_per_site: bool = False,
        nodata: float | None = NODATA,
        output: Output = "cloglog",
        clamp: bool = True,
        tol: float = 1e-8,
        max_iter: int | None = None,
    ) -> None:
        keep_parameters(self, locals())

    def _compared(self) -> dict[str, Any]:
        if not isinstance(self.hierarchies, Mapping | None):
            raise InputError("hierarchies must map a name to each hierarchy")
        return {str(name): one for name, one in (self.hierarchies or {}).items()}

    def _tuned(self, study: Study, settings: Settings, inputs: Inputs) -> Settings:
        metric = checked_metric(self.scoring)
        compared = study.grouping.by_depth()
        fitted = len(compared) - 1
        for name, hierarchy in self._compared().items():
            groups = read_grouping(
                hierarchy, inputs.presences, inputs.labels, study.species, inputs.species_column
            ).groups
            if compared.setdefault(name, groups) != groups:
                raise InputError(f"hierarchies: the name {name!r} is taken by other groups")
        scores = cross_validate(
            study,
            settings,
            betas=self.betas,
            hierarchies=compared,
            n_folds=self.cv,
            seed=self.random_state,
            n_jobs=self.n_jobs,
        )
        self.cross_validation_, self.cv_results_ = scores, scores.table()
        self.beta_ = scores.best_beta(fitted, metric)
        self.best_score_ = float(scores.mean(metric)[fitted].max())
        return replace(settings, beta=self.beta_)
