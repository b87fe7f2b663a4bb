"""The scikit-learn estimators. They read their arguments, and leave the work to ``fitting``."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from hme_cvx.arrays import Floats, Seed
from hme_cvx.errors import InputError
from hme_cvx.messages import warn
from hme_cvx.modeling import fitting
from hme_cvx.modeling.data.arguments import ColumnsLike, Inputs, column_names
from hme_cvx.modeling.data.covariates import Columns
from hme_cvx.modeling.data.dataset import Dataset, read_dataset
from hme_cvx.modeling.data.groups import HierarchyLike
from hme_cvx.modeling.data.importance import ImportanceLike
from hme_cvx.modeling.data.tables import NODATA, TableLike
from hme_cvx.modeling.evaluation.cross_validation import checked_metric, cross_validate
from hme_cvx.modeling.evaluation.metrics import score_new_records
from hme_cvx.modeling.fitted.model import Model
from hme_cvx.modeling.fitted.outputs import Output, checked_output
from hme_cvx.modeling.settings import Settings, checked_switch
from hme_cvx.output import FilePath
from hme_cvx.problem.checks import numbers
from hme_cvx.widths import Rule

if TYPE_CHECKING:
    import pandas as pd


class MaxentEstimator(BaseEstimator):  # type: ignore[misc]
    """What the two estimators share: everything but their parameters and the choice of β0."""

    def fit(
        self,
        X: TableLike,
        y: str | ArrayLike = "species",
        *,
        background: TableLike | None = None,
        background_weights: ArrayLike | None = None,
    ) -> Self:
        """Fit all species together, or raise ``ConvergenceError`` if the fit is not certified.

        Parameters
        ----------
        X
            The covariates at each record: a data frame, an array or a CSV file.
        y
            Each record's species, or the name of that column of ``X``.
        background
            The covariates at the background sites. Without it, the rows of ``X``
            whose species is missing are the background.
        background_weights
            The sampling effort at each background row.
        """
        given = self.get_params(deep=False)
        settings = Settings(**{f.name: given[f.name] for f in fields(Settings) if f.name in given})
        output, clamp = checked_output(self.output), checked_switch("clamp", self.clamp)
        inputs = Inputs.read(X, y, background, self.nodata)
        roles = ("covariates", "ignore", "categorical")
        dataset = read_dataset(
            inputs.presences,
            inputs.recorded,
            inputs.require_background(),
            columns=Columns(*(column_names(name, given[name], inputs.presences) for name in roles)),
            hierarchy=self.hierarchy,
            alternatives=self._alternatives(),
            effort=self._effort(inputs, background_weights),
            one_per_site=checked_switch("one_per_site", self.one_per_site),
        )
        warn(dataset.notes)
        settings = self._tuned(dataset, settings)
        model, self.solution_ = fitting.fit(dataset, settings)
        self.model_ = replace(model, output=output, clamp=clamp, nodata=self.nodata)
        self._dataset = dataset.with_seen_categories(settings.target_group)
        self.species_ = self.classes_ = inputs.as_given(dataset.species)
        self.coef_, self.class_coef_ = model.coef, model.class_coef
        self.groups_, self.group_coef_ = dataset.grouping.groups, model.group_coef
        self.certificate_, self.n_iter_ = self.solution_.certificate, self.solution_.iterations
        self.n_records_, self.n_sites_ = model.n_records, model.n_sites
        self.notes_ = list(dataset.notes)
        self.n_features_in_ = len(dataset.inputs)
        self.feature_names_in_ = np.array(dataset.inputs, dtype=object)
        if not inputs.presences.named:
            del self.feature_names_in_
        return self

    def _effort(self, inputs: Inputs, background_weights: ArrayLike | None) -> str | Floats | None:
        """The sampling effort: a column's name, or a number for each background row."""
        if self.weights is not None:
            if background_weights is not None or not isinstance(self.weights, str | int):
                raise InputError(
                    "weights names a column; or else give the numbers to fit as background_weights"
                )
            return column_names("weights", self.weights, inputs.presences)[0]
        if background_weights is None:
            return None
        shape = (len(inputs.require_background()),)
        return numbers("background_weights", background_weights, shape, nonnegative=True)

    def _alternatives(self) -> dict[str, HierarchyLike]:
        """The hierarchies to compare with the one that is fitted."""
        return {}

    def _tuned(self, dataset: Dataset, settings: Settings) -> Settings:
        return settings

    def _model(self) -> Model:
        """The fitted model, with the current choices for prediction."""
        check_is_fitted(self, "model_")
        if (self.model_.output, self.model_.clamp) == (self.output, self.clamp):
            return self.model_
        output, clamp = checked_output(self.output), checked_switch("clamp", self.clamp)
        return replace(self.model_, output=output, clamp=clamp)

    def predict(
        self,
        X: TableLike,
        *,
        output: Output | None = None,
        clamp: bool | None = None,
        without: str | None = None,
    ) -> Floats:
        """An array with a row for each site and a column for each of ``species_``.

        A row with a missing value gives NaN. ``output`` and ``clamp`` override the parameters;
        ``without`` names a group whose effect is left out.
        """
        return self._model().predict(X, output=output, clamp=clamp, without=without)

    def score(
        self,
        X: TableLike,
        y: str | ArrayLike = "species",
        *,
        background: TableLike | None = None,
        background_weights: ArrayLike | None = None,
    ) -> float:
        """The log-likelihood of records above the uniform density's, averaged within each species
        and then over species.

        Densities are normalised over the background, the training records and these records.
        The background is the one used in training, unless another is given. That one needs
        weights if training had them.
        """
        model = self._model()
        inputs = Inputs.read(X, y, background, self.nodata)
        dataset = self._dataset
        if background is not None:
            effort = self._effort(inputs, background_weights)
            if effort is None and dataset.effort is not None:
                raise InputError(
                    "the fit had background_weights, so this background needs them too"
                )
            dataset = dataset.with_background(model.table_of(inputs.require_background()), effort)
        elif background_weights is not None:
            raise InputError("background_weights needs the background that they belong to")
        return score_new_records(
            model, dataset, model.table_of(inputs.presences), inputs.recorded.labels
        )

    def coefficients(self) -> pd.DataFrame:
        """Each group's effect, each species' own and its total, with a column for each feature."""
        return self._model().coefficients()

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        """The names of the columns of ``coef_``."""
        return np.array(self._model().terms.names, dtype=object)

    def save(self, path: FilePath) -> None:
        """Write a model file for ``hme_cvx.load`` and ``hme-cvx predict``."""
        self._model().save(path)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.target_tags.required = True
        return tags


class HierarchicalMaxent(MaxentEstimator):
    """Maxent for many species at once, in which rare species borrow from their groups.

    Parameters
    ----------
    features
        Maxent's letters: l linear, q quadratic, p product, h hinge, t threshold.
    beta
        β0, which scales all widths. By default 0.3; 0.5 for tapered widths, 1 for Maxent's.
    hierarchy
        None; ``"all"``, for one group of all species; the name of a taxonomy column of
        ``X``, or a list of them; a table of memberships; or a mapping from each group to its
        species. Columns and tables also give the group ``"all"``; a mapping is used as it is.
    widths
        ``"safe"``, ``"tapered"`` (safe widths times (100 / m)^¼), ``"section6"`` (the
        paper's), ``"maxent"`` (Java Maxent's), or a rule from ``hme_cvx.widths``. By default
        safe, or tapered with ``target_group``.
    n_knots
        Hinge and threshold knots for each variable, evenly spaced.
    importance
        ``"empirical"``, ``"equal"``, a mapping from species to a positive number, or
        a data frame with the columns ``species`` and ``importance``.
    target_group
        Whether each species' sample space is the sites where its group was
        recorded, in place of the background.
    weights
        The column that holds each site's sampling effort.
    covariates
        The columns to fit. By default, all but ids, flags and coordinates.
    ignore
        Columns to leave out.
    categorical
        Columns of category codes. Columns of words need not be listed.
    one_per_site
        Whether to keep only one of a species' records at each site.
    nodata
        The number that stands for a missing value, or None.
    output
        ``"cloglog"``, ``"logistic"``, ``"raw"`` or ``"log"``.
    clamp
        Whether prediction holds each variable within its training range.
    tol
        The duality gap to certify.
    max_iter
        a limit on the solver's steps.

    Attributes
    ----------
    species_
        The species, sorted; also ``classes_``.
    coef_
        λ, shape (n_species, n_features), for features scaled to [0, 1].
    class_coef_
        Each species' own part of ``coef_``.
    groups_
        Each group's species.
    group_coef_
        η, shape (n_groups, n_features).
    certificate_
        The proof that the fit is optimal.
    n_records_, n_sites_
        For each species.
    notes_
        What was left out or guessed; each is also a ``DataWarning``.
    model_
        The ``Model``, which is what a file holds.
    solution_
        The ``Solution``, and through it the ``Problem``.
    """

    def __init__(
        self,
        features: str = "lq",
        beta: float | None = None,
        hierarchy: HierarchyLike = None,
        *,
        widths: str | Rule | None = None,
        n_knots: int = 10,
        importance: ImportanceLike = "empirical",
        target_group: bool = False,
        weights: str | int | None = None,
        covariates: ColumnsLike = None,
        ignore: ColumnsLike = None,
        categorical: ColumnsLike = None,
        one_per_site: bool = False,
        nodata: float | None = NODATA,
        output: Output = "cloglog",
        clamp: bool = True,
        tol: float = 1e-8,
        max_iter: int | None = None,
    ) -> None:
        _keep_parameters(self, locals())


class HierarchicalMaxentCV(MaxentEstimator):
    """``HierarchicalMaxent`` with β0 chosen by cross-validation within each species.

    It scores no hierarchy, then ``hierarchy`` a layer at a time, and refits the whole of
    ``hierarchy`` on all records at its best β0.

    Parameters
    ----------
    betas
        The values of β0 to try; by default six, from 1/6 to 10/3 of the rule's default.
    hierarchies
        Others to score on the same folds, as a mapping from a name to anything that
        ``hierarchy`` takes.
    cv
        The number of folds.
    scoring
        ``"log_likelihood"`` or ``"auc"``.
    random_state
        The seed of the folds.
    n_jobs
        How many folds joblib runs at once.

    The other arguments and attributes are those of ``HierarchicalMaxent``.

    Attributes
    ----------
    beta_
        The chosen β0.
    best_score_
        Its mean held-out score.
    cross_validation_
        All scores, as a ``CrossValidation``.
    """

    def __init__(
        self,
        features: str = "lq",
        betas: Sequence[float] | None = None,
        hierarchy: HierarchyLike = None,
        *,
        hierarchies: Mapping[str, HierarchyLike] | None = None,
        cv: int = 5,
        scoring: str = "log_likelihood",
        random_state: Seed = 0,
        n_jobs: int | None = None,
        widths: str | None = None,
        n_knots: int = 10,
        importance: ImportanceLike = "empirical",
        target_group: bool = False,
        weights: str | int | None = None,
        covariates: ColumnsLike = None,
        ignore: ColumnsLike = None,
        categorical: ColumnsLike = None,
        one_per_site: bool = False,
        nodata: float | None = NODATA,
        output: Output = "cloglog",
        clamp: bool = True,
        tol: float = 1e-8,
        max_iter: int | None = None,
    ) -> None:
        _keep_parameters(self, locals())

    @property
    def cv_results_(self) -> pd.DataFrame:
        """All scores as a data frame, with a row for each hierarchy, β0 and species."""
        return self.cross_validation_.table()

    def _alternatives(self) -> dict[str, HierarchyLike]:
        if not isinstance(self.hierarchies, Mapping | None):
            raise InputError("hierarchies must map a name to each hierarchy")
        return {str(name): one for name, one in (self.hierarchies or {}).items()}

    def _tuned(self, dataset: Dataset, settings: Settings) -> Settings:
        metric, compared = checked_metric(self.scoring), dataset.grouping.by_depth()
        fitted = len(compared) - 1
        for name, groups in dataset.alternatives.items():
            if compared.setdefault(name, groups) != groups:
                raise InputError(f"hierarchies: the name {name!r} is taken by other groups")
        scores = cross_validate(
            dataset,
            settings,
            betas=self.betas,
            hierarchies=compared,
            n_folds=self.cv,
            seed=self.random_state,
            n_jobs=self.n_jobs,
        )
        self.cross_validation_ = scores
        self.beta_ = scores.best_beta(fitted, metric)
        self.best_score_ = float(scores.mean(metric)[fitted].max())
        return replace(settings, beta=self.beta_)


def _keep_parameters(estimator: MaxentEstimator, given: dict[str, Any]) -> None:
    """Store each constructor argument untouched under its own name, as scikit-learn requires."""
    for name in given.keys() - {"self"}:
        setattr(estimator, name, given[name])
