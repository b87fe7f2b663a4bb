"""The scikit-learn estimator."""

from __future__ import annotations

import os
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from hme_cvx.arrays import Floats
from hme_cvx.errors import InputError
from hme_cvx.modeling import fitting
from hme_cvx.modeling.estimator_inputs import Inputs, column_names
from hme_cvx.modeling.groups import taxonomy_columns
from hme_cvx.modeling.model import Model
from hme_cvx.modeling.outputs import Output, checked_output
from hme_cvx.modeling.roles import Columns
from hme_cvx.modeling.scores import score_new_records
from hme_cvx.modeling.settings import Settings, checked_switch
from hme_cvx.modeling.study import Study, read_study
from hme_cvx.modeling.tables import NODATA
from hme_cvx.modeling.wording import warn
from hme_cvx.problem.checks import numbers
from hme_cvx.widths import Rule

if TYPE_CHECKING:
    import pandas as pd


class MaxentEstimator(BaseEstimator):  # type: ignore[misc]
    """What the two estimators share: everything but their parameters and the choice of β0."""

    def fit(
        self, X: Any, y: Any = "species", *, background: Any = None, background_weights: Any = None
    ) -> Self:
        """Fit all species together, or raise ``ConvergenceError`` if the fit is not certified.

        Args:
            X: the covariates at each record: a data frame, an array or a CSV file.
            y: each record's species, or the name of that column of ``X``.
            background: the covariates at the background sites. Without it, the rows of ``X``
                whose species is missing are the background.
            background_weights: the sampling effort at each background row.
        """
        given = self.get_params(deep=False)
        settings = Settings(**{f.name: given[f.name] for f in fields(Settings) if f.name in given})
        output, clamp = checked_output(self.output), checked_switch("clamp", self.clamp)
        inputs = Inputs.read(X, y, background, self.nodata)
        study = self._read_study(inputs, background_weights)
        warn(study.notes)
        settings = self._tuned(study, settings, inputs)
        model, self.solution_ = fitting.fit(study, settings)
        self.model_ = replace(model, output=output, clamp=clamp, nodata=self.nodata)
        self._study = study.with_seen_categories(settings.target_group)
        self.species_ = self.classes_ = inputs.as_given(study.species)
        self.coef_, self.class_coef_ = model.coef, model.class_coef
        self.groups_, self.group_coef_ = study.grouping.groups, model.group_coef
        self.certificate_, self.n_iter_ = self.solution_.certificate, self.solution_.iterations
        self.n_records_, self.n_sites_ = model.n_records, model.n_sites
        self.notes_ = list(study.notes)
        self.n_features_in_ = len(study.inputs)
        self.feature_names_in_ = np.array(study.inputs, dtype=object)
        if not inputs.presences.named:
            del self.feature_names_in_
        return self

    def _weights(self, inputs: Inputs, background_weights: Any) -> str | Floats | None:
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

    def _read_study(self, inputs: Inputs, background_weights: Any) -> Study:
        return read_study(
            inputs.presences,
            inputs.labels,
            inputs.require_background(),
            species_column=inputs.species_column,
            columns=Columns(
                *(
                    column_names(name, getattr(self, name), inputs.presences)
                    for name in ("covariates", "ignore", "categorical")
                )
            ),
            hierarchy=self.hierarchy,
            weights=self._weights(inputs, background_weights),
            one_per_site=checked_switch("one_per_site", self.one_per_site),
            reserved=[name for one in self._compared().values() for name in taxonomy_columns(one)],
        )

    def _compared(self) -> dict[str, Any]:
        """Other hierarchies than the one fitted."""
        return {}

    def _tuned(self, study: Study, settings: Settings, inputs: Inputs) -> Settings:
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
        X: Any,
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
        self, X: Any, y: Any = "species", *, background: Any = None, background_weights: Any = None
    ) -> float:
        """The log-likelihood of records above the uniform density's, averaged within each species
        and then over species.

        Densities are normalised over the background, the training records and these records.
        The background is the one used in training, unless another is given. That one needs
        weights if training had them.
        """
        model = self._model()
        inputs = Inputs.read(X, y, background, self.nodata)
        study = self._study
        if background is not None:
            weights = self._weights(inputs, background_weights)
            if weights is None and study.weights is not None:
                raise InputError(
                    "the fit had background_weights, so this background needs them too"
                )
            study = study.with_background(model.table_of(inputs.require_background()), weights)
        elif background_weights is not None:
            raise InputError("background_weights needs the background that they belong to")
        return score_new_records(model, study, model.table_of(inputs.presences), inputs.labels)

    def coefficients(self) -> pd.DataFrame:
        """Each group's effect, each species' own and its total, with a column for each feature."""
        return self._model().coefficients()

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """The names of the columns of ``coef_``."""
        return np.array(self._model().terms.names, dtype=object)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file for ``hme_cvx.load`` and ``hme-cvx predict``."""
        self._model().save(path)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.target_tags.required = True
        return tags


class HierarchicalMaxent(MaxentEstimator):
    """Maxent for many species at once, in which rare species borrow from their groups.

    Args:
        features: Maxent's letters: l linear, q quadratic, p product, h hinge, t threshold.
        beta: β0, which scales all widths. By default 0.3; 0.5 for tapered widths, 1 for Maxent's.
        hierarchy: None; ``"all"``, for one group of all species; the name of a taxonomy column of
            ``X``, or a list of them; a table of memberships; or a mapping from each group to its
            species. Columns and tables also give the group ``"all"``; a mapping is used as it is.
        widths: ``"safe"``, ``"tapered"`` (safe widths times (100 / m)^¼), ``"section6"`` (the
            paper's), ``"maxent"`` (Java Maxent's), or a rule from ``hme_cvx.widths``. By default
            safe, or tapered with ``target_group``.
        n_knots: hinge and threshold knots for each variable, evenly spaced.
        importance: ``"empirical"``, ``"equal"``, a mapping from species to a positive number, or
            a data frame with the columns ``species`` and ``importance``.
        target_group: whether each species' sample space is the sites where its group was
            recorded, in place of the background.
        weights: the column that holds each site's sampling effort.
        covariates: the columns to fit. By default, all but ids, flags and coordinates.
        ignore: columns to leave out.
        categorical: columns of category codes. Columns of words need not be listed.
        one_per_site: whether to keep only one of a species' records at each site.
        nodata: the number that stands for a missing value, or None.
        output: ``"cloglog"``, ``"logistic"``, ``"raw"`` or ``"log"``.
        clamp: whether prediction holds each variable within its training range.
        tol: the duality gap to certify.
        max_iter: a limit on the solver's steps.

    Attributes:
        species_: the species, sorted; also ``classes_``.
        coef_: λ, shape (n_species, n_features), for features scaled to [0, 1].
        class_coef_: each species' own part of ``coef_``.
        groups_: each group's species.
        group_coef_: η, shape (n_groups, n_features).
        certificate_: the proof that the fit is optimal.
        n_records_, n_sites_: for each species.
        notes_: what was left out or guessed; each is also a ``DataWarning``.
        model_: the ``Model``, which is what a file holds.
        solution_: the ``Solution``, and through it the ``Problem``.
    """

    def __init__(
        self,
        features: str = "lq",
        beta: float | None = None,
        hierarchy: Any = None,
        *,
        widths: str | Rule | None = None,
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


def keep_parameters(estimator: MaxentEstimator, given: dict[str, Any]) -> None:
    """Store each constructor argument untouched under its own name, as scikit-learn requires."""
    for name in given.keys() - {"self"}:
        setattr(estimator, name, given[name])
