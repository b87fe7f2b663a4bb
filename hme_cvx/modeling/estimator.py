"""The scikit-learn estimators. They read their arguments, and leave the work to ``fitting``."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.model_selection import BaseCrossValidator, check_cv
from sklearn.utils.validation import check_is_fitted

from hme_cvx.arrays import Floats, Indices, Name, Seed
from hme_cvx.errors import InputError
from hme_cvx.frames import pandas_frame
from hme_cvx.messages import warn
from hme_cvx.modeling import fitting
from hme_cvx.modeling.data.arguments import ColumnsLike, column_names, read_inputs, species_array
from hme_cvx.modeling.data.covariates import Columns
from hme_cvx.modeling.data.dataset import Dataset, Records
from hme_cvx.modeling.data.groups import HierarchyLike
from hme_cvx.modeling.data.importance import ImportanceLike
from hme_cvx.modeling.data.inputs import Inputs
from hme_cvx.modeling.data.rasters import RasterPaths, Rasters
from hme_cvx.modeling.data.reading import (
    Design,
    prepared,
    read_dataset,
    record_effort,
    with_background,
)
from hme_cvx.modeling.data.tables import NODATA, Table, TableLike
from hme_cvx.modeling.evaluation import training
from hme_cvx.modeling.evaluation.cross_validation import checked_metric, cross_validate
from hme_cvx.modeling.evaluation.folds import (
    SpeciesKFold,
    Split,
    block_splits,
    column_splits,
    random_splits,
    separated,
)
from hme_cvx.modeling.evaluation.held_out import score_new_records
from hme_cvx.modeling.fitted.model import Model
from hme_cvx.modeling.fitted.outputs import Output, Quantity, checked_output
from hme_cvx.modeling.settings import Settings
from hme_cvx.output import FilePath
from hme_cvx.problem.checks import checked_switch
from hme_cvx.widths import Rule

if TYPE_CHECKING:
    import pandas as pd


class MaxentEstimator(BaseEstimator):  # type: ignore[misc]
    """The methods of both estimators, which differ only in how they choose β0."""

    # With metadata routing on, a pipeline always passes this, and fails unless it is declared.
    __metadata_request__score: ClassVar = {"sample_weight": None}

    def fit(
        self,
        X: TableLike,
        y: str | ArrayLike = "species",
        *,
        background: TableLike | None = None,
        background_weights: ArrayLike | None = None,
        rasters: RasterPaths | None = None,
    ) -> Self:
        """Fit all species together, and certify the fit.

        Parameters
        ----------
        X : data frame, array of shape (n_records, n_columns) or path
            The covariates at each record. A path names a CSV file.
        y : array of shape (n_records,) or str, default "species"
            Each record's species, or the name of that column of ``X``.
        background : data frame, array of shape (n_sites, n_columns) or path, optional
            The covariates at the background sites. By default, the background is the rows of ``X``
            whose species is missing.
        background_weights : array of shape (n_sites,), optional
            The sampling effort at each background site.
        rasters : path or list of paths, optional
            GeoTIFF files or ASCII grids whose bands are the covariates. ``X`` then needs only
            coordinates, and the background is drawn from the cells.

        Returns
        -------
        self
            The fitted estimator.

        Raises
        ------
        InputError
            If a table or a parameter is wrong. The message names the place.
        ConvergenceError
            If the fit cannot be certified to ``tol``.
        """
        given = self.get_params(deep=False)
        settings = Settings(**{f.name: given[f.name] for f in fields(Settings) if f.name in given})
        output, clamp = checked_output(self.output), checked_switch("clamp", self.clamp)
        inputs = self._inputs(X, y, background, background_weights, rasters is not None)
        design = self._design(inputs.presences, rasters)
        dataset = read_dataset(inputs, design)
        warn(dataset.notes)
        settings = self._tuned(dataset, settings, X, inputs)
        model, self.solution_ = fitting.fit(dataset, settings)
        self.model_ = replace(model, output=output, clamp=clamp, nodata=self.nodata)
        self._dataset, self._columns, self._rasters = (
            dataset.with_seen_categories(),
            design.columns,
            design.rasters,
        )
        self.species_ = self.classes_ = species_array(inputs.recorded, dataset.species)
        self.covariates_ = [variable.name for variable in dataset.variables]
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

    def _inputs(
        self,
        X: TableLike,
        y: str | ArrayLike,
        background: TableLike | None,
        effort: ArrayLike | None,
        has_rasters: bool,
    ) -> Inputs:
        if self.weights is not None and (effort is not None or not isinstance(self.weights, Name)):
            raise InputError(
                "weights names a column; or else give the numbers to fit as background_weights"
            )
        return read_inputs(X, y, background, effort, self.nodata, has_rasters)

    def _design(self, table: Table, paths: RasterPaths | None) -> Design:
        roles = ("covariates", "ignore", "categorical", "coordinates", "weights")
        *lists, effort = (column_names(role, getattr(self, role), table) for role in roles)
        return Design(
            Columns(*lists, effort=next(iter(effort), None)),  # type: ignore[arg-type,misc]
            self.hierarchy,
            target_group=self.target_group,
            one_per_site=checked_switch("one_per_site", self.one_per_site),
            rasters=None
            if paths is None
            else Rasters(paths, self.crs, self.n_background, self.random_state),
        )

    def _tuned(
        self, dataset: Dataset, settings: Settings, X: TableLike, inputs: Inputs
    ) -> Settings:
        return settings

    def _model(self) -> Model:
        """Return the fitted model, with the current choices for prediction."""
        check_is_fitted(self, "model_")
        if (self.model_.output, self.model_.clamp) == (self.output, self.clamp):
            return self.model_
        output, clamp = checked_output(self.output), checked_switch("clamp", self.clamp)
        return replace(self.model_, output=output, clamp=clamp)

    def predict(
        self,
        X: TableLike,
        *,
        output: Quantity | None = None,
        clamp: bool | None = None,
        without: str | None = None,
    ) -> Floats:
        """Predict every species of ``species_`` at some sites.

        Parameters
        ----------
        X : data frame, array of shape (n_sites, n_columns) or path
            The covariates at each site. Named columns are matched by name, and an array's by
            position.
        output : {"cloglog", "logistic", "raw", "log", "mess"}, optional
            The scale of the predictions; by default the one chosen in training. ``"mess"`` gives
            one column, with the similarity of each site to the training sites.
        clamp : bool, optional
            Whether to hold each variable within its training range; by default as chosen in
            training.
        without : str, optional
            A group whose effect is left out, such as ``"all"``.

        Returns
        -------
        ndarray of shape (n_sites, n_species)
            The predictions. A site with a missing value gets NaN.

        Raises
        ------
        InputError
            If a covariate is absent or cannot be read.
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
        """Measure how well the model predicts other records.

        Densities are normalised over the background, the training records and these records.

        Parameters
        ----------
        X : data frame, array of shape (n_records, n_columns) or path
            The covariates at each record. A path names a CSV file.
        y : array of shape (n_records,) or str, default "species"
            Each record's species, or the name of that column of ``X``.
        background : data frame, array of shape (n_sites, n_columns) or path, optional
            The background to normalise over; by default the one used in training.
        background_weights : array of shape (n_sites,), optional
            The sampling effort at ``background``. It is needed if training had one.

        Returns
        -------
        float
            The log-likelihood above the uniform density's, in nats a record, averaged within each
            species and then over the species.

        Raises
        ------
        InputError
            If a species was not in training.
        """
        model, dataset = self._model(), self._dataset
        inputs = self._inputs(X, y, background, background_weights, self._rasters is not None)
        if background is not None:
            inputs = replace(inputs, background=model.table_of(inputs.require_background()))
            if self.weights is None is inputs.effort and dataset.background.effort is not None:
                raise InputError(
                    "the fit had background_weights, so this background needs them too"
                )
            dataset = with_background(dataset, inputs, self._columns)
        inputs = replace(inputs, presences=model.table_of(inputs.presences), background=None)
        columns = replace(self._columns, covariates=self.covariates_)
        inputs, _ = prepared(inputs, Design(columns, self.hierarchy, rasters=self._rasters))
        effort = record_effort(inputs.presences, columns.effort)
        return score_new_records(model, dataset, inputs.presences, inputs.recorded.labels, effort)

    def predict_rasters(
        self,
        rasters: RasterPaths,
        out: FilePath,
        *,
        output: Quantity | None = None,
        clamp: bool | None = None,
        without: str | None = None,
        progress: Callable[[float], object] | None = None,
    ) -> None:
        """Predict over rasters, and write a GeoTIFF with a band for each species.

        The work is done a window at a time, so memory does not grow with the number of cells.

        Parameters
        ----------
        rasters : path or list of paths
            GeoTIFF files or ASCII grids on one grid, with a band for each covariate.
        out : str or path
            The file to write. Each band is described by its species' name, and has NaN for no data.
        output, clamp, without : optional
            As for ``predict``.
        progress : callable, optional
            Called after each window with the share of the work that is done.

        Raises
        ------
        InputError
            If the rasters do not align, or if they lack a covariate.
        """
        self._model().predict_rasters(
            rasters, out, output=output, clamp=clamp, without=without, progress=progress
        )

    def thresholds(self) -> pd.DataFrame:
        """Find the usual thresholds, each of which turns predictions into presence and absence.

        Returns
        -------
        pandas.DataFrame
            A row for each ``species`` and ``rule``. A site is suitable if its prediction is at
            least ``threshold``. ``omission`` is the share of the training records below it, and
            ``area`` is the share of the sample space at or above it.
        """
        return pandas_frame(training.thresholds(self._model(), self._dataset))

    def permutation_importance(self, n_repeats: int = 5) -> pd.DataFrame:
        """Measure how much each species' model relies on each covariate, as Maxent does.

        Parameters
        ----------
        n_repeats : int, default 5
            How many times each covariate is shuffled over the sample space.

        Returns
        -------
        pandas.DataFrame
            A row for each species, and a column for each covariate. The entries are the falls in
            training AUC, scaled so that each row sums to 100.
        """
        shares = training.permutation_importance(
            self._model(), self._dataset, n_repeats, self.random_state
        )
        return pandas_frame(shares, self.species_, self.covariates_)

    def coefficients(self) -> pd.DataFrame:
        """Tabulate each group's effect, each species' own effect and each species' total.

        Returns
        -------
        pandas.DataFrame
            A column for each feature. The index has the levels ``part`` and ``name``.
        """
        return self._model().coefficients()

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        """Name the features, which are the columns of ``coef_``.

        Parameters
        ----------
        input_features : array of str, optional
            Not used. scikit-learn's pipelines pass it.

        Returns
        -------
        ndarray of str, of shape (n_features,)
            Names such as ``rain``, ``rain^2`` and ``hinge(rain>900)``.
        """
        return np.array(self._model().terms.names, dtype=object)

    def save(self, path: FilePath) -> None:
        """Write a JSON model file, whole or not at all, for ``hme_cvx.load`` and the commands.

        Parameters
        ----------
        path : str or path
            The file to write.
        """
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
    features : str, default "lq"
        The feature classes, as Maxent's letters: l linear, q quadratic, p product, h hinge and t
        threshold.
    beta : float, optional
        β0, which scales all widths. The default is 0.3; it is 0.5 for tapered widths, and 1 for
        Maxent's.
    hierarchy : str, list of str, table or mapping, optional
        The groups of species. Give ``"all"`` for one group of all species; the name of a taxonomy
        column of ``X``, or a list of them; a table of memberships; or a mapping from each group to
        its species. Columns and tables also give the group ``"all"``, but a mapping is used as it
        is.
    widths : {"safe", "tapered", "section6", "maxent"} or Rule, optional
        The rule for the widths. Tapered widths are the safe ones times (100 / m)^¼, ``"section6"``
        is the paper's rule and ``"maxent"`` is Java Maxent's. The default is safe, or tapered with
        ``target_group``.
    n_knots : int, default 10
        The number of evenly spaced hinge and threshold knots for each variable.
    importance : {"empirical", "equal"}, mapping or data frame, default "empirical"
        Each species' importance in the objective. A mapping gives each species a positive number,
        and a data frame has the columns ``species`` and ``importance``.
    target_group : str or bool, default False
        Replace the background by the sites where a species' target group was recorded. Give
        ``"all"`` for all species, or the column that says which species were surveyed together.
        True means ``"all"``, and is refused if ``hierarchy`` has smaller groups.
    weights : str or int, optional
        The column that holds each site's sampling effort.
    covariates : list of str or int, optional
        The columns to fit. By default, all are fitted but ids, flags and coordinates.
    ignore : list of str or int, optional
        Columns to leave out.
    categorical : list of str or int, optional
        Columns of category codes. Columns of words need not be listed.
    coordinates : pair of str or int, optional
        The columns of x and y. Columns with the usual names are found without it.
    crs : str, optional
        The records' coordinate system, such as ``"EPSG:4326"``, if it is not the rasters'.
    n_background : int, default 10000
        How many cells of the rasters are drawn as the background.
    random_state : int, default 0
        The seed of that draw, and of ``permutation_importance``.
    one_per_site : bool, default False
        Whether to keep only one of a species' records at each site.
    nodata : float or None, default -9999
        The number that stands for a missing value.
    output : {"cloglog", "logistic", "raw", "log"}, default "cloglog"
        The scale of the predictions.
    clamp : bool, default True
        Whether prediction holds each variable within its training range.
    tol : float, default 1e-8
        The duality gap to certify.
    max_iter : int, optional
        A limit on the solver's steps.

    Attributes
    ----------
    species_ : ndarray of shape (n_species,)
        The species, sorted.
    classes_ : ndarray of shape (n_species,)
        The same, under scikit-learn's name.
    covariates_ : list of str
        The columns or bands that were fitted.
    coef_ : ndarray of shape (n_species, n_features)
        λ, for features that are scaled to [0, 1].
    class_coef_ : ndarray of shape (n_species, n_features)
        Each species' own part of ``coef_``.
    groups_ : dict
        Each group's species.
    group_coef_ : ndarray of shape (n_groups, n_features)
        η, each group's effect.
    certificate_ : Certificate
        The proof that the fit is optimal.
    n_records_ : ndarray of shape (n_species,)
        Each species' number of records.
    n_sites_ : ndarray of shape (n_species,)
        Each species' number of distinct sites.
    notes_ : list of str
        What was left out or guessed. Each note is also raised as a ``DataWarning``.
    model_ : Model
        The model, which is what a file holds.
    solution_ : Solution
        The solution, and through it the ``Problem``.

    Examples
    --------
    >>> import numpy as np
    >>> import hme_cvx
    >>> background = {"temp": np.linspace(0, 30, 200)}
    >>> records = {"temp": [18, 20, 21, 23, 24, 8, 9, 11, 12, 14]}
    >>> species = ["owl"] * 5 + ["fern"] * 5
    >>> model = hme_cvx.HierarchicalMaxent(hierarchy="all")
    >>> model = model.fit(records, species, background=background)
    >>> model.species_[model.predict({"temp": [10, 22]}).argmax(axis=1)].tolist()
    ['fern', 'owl']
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
        target_group: bool | str = False,
        weights: str | int | None = None,
        covariates: ColumnsLike = None,
        ignore: ColumnsLike = None,
        categorical: ColumnsLike = None,
        coordinates: ColumnsLike = None,
        crs: str | None = None,
        n_background: int = 10_000,
        random_state: Seed = 0,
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

    It scores no hierarchy, and then ``hierarchy`` a layer at a time. Last, it fits the whole of
    ``hierarchy`` to all the records, at its best β0. It has the attributes of
    ``HierarchicalMaxent`` too.

    Parameters
    ----------
    features : str, default "lq"
        The feature classes, as Maxent's letters: l linear, q quadratic, p product, h hinge and t
        threshold.
    betas : list of float, optional
        The values of β0 to try. By default there are six, from 1/6 to 10/3 of the rule's default.
    hierarchy : str, list of str, table or mapping, optional
        The groups of species. Give ``"all"`` for one group of all species; the name of a taxonomy
        column of ``X``, or a list of them; a table of memberships; or a mapping from each group to
        its species. Columns and tables also give the group ``"all"``, but a mapping is used as it
        is.
    hierarchies : mapping, optional
        Other hierarchies to score on the same folds, by name. Each is given as ``hierarchy`` is.
    cv : int, scikit-learn splitter or list of splits, default 5
        The number of folds, or how to split the rows of ``X``. A splitter is given the blocks or
        the column of folds as its ``groups``.
    blocks : float, optional
        The side of square spatial blocks, in the units of the coordinates. The records in a block
        share a fold.
    fold_column : str or int, optional
        The column of ``X`` that holds each record's fold.
    scoring : {"log_likelihood", "auc"}, default "log_likelihood"
        The held-out score that chooses β0.
    random_state : int, default 0
        The seed of the folds, and of the background that is drawn from rasters.
    n_jobs : int, optional
        How many folds joblib runs at once; -1 uses every core.
    widths, n_knots, importance, target_group, weights, covariates, ignore, categorical : optional
        As for ``HierarchicalMaxent``, except that ``widths`` must be the name of a rule.
    coordinates, crs, n_background, one_per_site, nodata, output, clamp, tol, max_iter : optional
        As for ``HierarchicalMaxent``.

    Attributes
    ----------
    beta_ : float
        The chosen β0.
    best_score_ : float
        Its mean held-out score.
    cross_validation_ : CrossValidation
        All the scores.

    Examples
    --------
    >>> import numpy as np
    >>> import hme_cvx
    >>> background = {"temp": np.linspace(0, 30, 200)}
    >>> records = {"temp": [18, 20, 21, 23, 24, 8, 9, 11, 12, 14]}
    >>> species = ["owl"] * 5 + ["fern"] * 5
    >>> tuned = hme_cvx.HierarchicalMaxentCV(betas=[0.3, 30])
    >>> tuned.fit(records, species, background=background).beta_
    0.3
    """

    def __init__(
        self,
        features: str = "lq",
        betas: Sequence[float] | None = None,
        hierarchy: HierarchyLike = None,
        *,
        hierarchies: Mapping[str, HierarchyLike] | None = None,
        cv: int | BaseCrossValidator | Iterable[tuple[Indices, Indices]] = 5,
        blocks: float | None = None,
        fold_column: Name | None = None,
        scoring: str = "log_likelihood",
        random_state: Seed = 0,
        n_jobs: int | None = None,
        widths: str | None = None,
        n_knots: int = 10,
        importance: ImportanceLike = "empirical",
        target_group: bool | str = False,
        weights: str | int | None = None,
        covariates: ColumnsLike = None,
        ignore: ColumnsLike = None,
        categorical: ColumnsLike = None,
        coordinates: ColumnsLike = None,
        crs: str | None = None,
        n_background: int = 10_000,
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

    def _design(self, table: Table, paths: RasterPaths | None) -> Design:
        if not isinstance(self.hierarchies, Mapping | None):
            raise InputError("hierarchies must map a name to each hierarchy")
        design, folds = (
            super()._design(table, paths),
            column_names("fold_column", self.fold_column, table),
        )
        return replace(
            design,
            columns=replace(design.columns, folds=next(iter(folds), None)),
            alternatives={str(name): one for name, one in (self.hierarchies or {}).items()},
            blocks=self.blocks,
        )

    def _splits(self, records: Records, X: TableLike, inputs: Inputs) -> list[Split]:
        cv, seed = self.cv, self.random_state
        if isinstance(self.cv, SpeciesKFold):
            cv, seed = self.cv.n_splits, self.cv.random_state
        if not (hasattr(cv, "split") or np.iterable(cv)):
            if self.fold_column is not None:
                return column_splits(records)
            make = random_splits if self.blocks is None else block_splits
            return make(records, cv, seed)
        if hasattr(self.cv, "split") and (self.blocks, self.fold_column) != (None, None):
            rows, data = (
                np.arange(len(records)),
                (records.values.T, records.species, records.blocks),
            )
        else:  # a splitter may count on the positions of the rows
            table = X if hasattr(X, "shape") else np.arange(inputs.rows[-1] + 1)[:, None]
            labels: Any = np.repeat(np.array([""], dtype=object), len(table))  # type: ignore[arg-type]
            labels[inputs.rows] = inputs.recorded.labels
            rows, data = records.rows, (table, labels, None)  # type: ignore[assignment]
        try:
            parts = list(check_cv(self.cv).split(*data))
        except ValueError as error:
            advice = "A splitter takes its groups from blocks or fold_column"
            raise InputError(f"cv cannot split the records: {error} {advice}") from None
        return separated(records, (Split(*(np.isin(rows, one) for one in part)) for part in parts))

    def _tuned(
        self, dataset: Dataset, settings: Settings, X: TableLike, inputs: Inputs
    ) -> Settings:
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
            splits=self._splits(dataset.records, X, inputs),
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
