"""The fitted model, which predicts, shows its coefficients and saves itself."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

import numpy as np

from hme_cvx.arrays import Floats, Name
from hme_cvx.errors import InputError
from hme_cvx.frames import pandas_frame
from hme_cvx.messages import quoted, warn
from hme_cvx.modeling.data.rasters import RasterPaths
from hme_cvx.modeling.data.tables import Table, TableLike, as_table
from hme_cvx.modeling.data.tables.labels import as_label
from hme_cvx.modeling.data.variables import Variable
from hme_cvx.modeling.features import Terms
from hme_cvx.modeling.fitted import file
from hme_cvx.modeling.fitted.outputs import Quantity, checked_output, on_scale
from hme_cvx.modeling.fitted.parameters import Parameters, Scale
from hme_cvx.modeling.fitted.prediction import Tally, predict_table
from hme_cvx.modeling.fitted.raster_output import predict_rasters
from hme_cvx.modeling.fitted.scorer import Scorer
from hme_cvx.modeling.fitted.similarity import mess
from hme_cvx.output import FilePath
from hme_cvx.problem.checks import checked_switch

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Model(Parameters):
    """A fitted model, as ``fit`` makes it and ``hme_cvx.load`` returns it.

    Attributes
    ----------
    species : tuple of str
        The species, in the order of every table and of the predictions' columns.
    terms : Terms
        The definitions of the features.
    coef : ndarray of shape (n_species, n_features)
        λ, for features that span [0, 1] in training.
    class_coef : ndarray of shape (n_species, n_features)
        Each species' own part of ``coef``. The rest comes from its groups.
    groups : mapping
        Each group's members and effect, by name.
    scale : Scale
        Each species' log normaliser and entropy over its sample space.
    lowest, highest, typical : ndarray of shape (n_variables,)
        Each variable's training range, and its median or commonest category.
    n_records, n_sites : ndarray of shape (n_species,)
        Each species' numbers of records and of distinct sites.
    certificate : Bounds
        The bounds that the fit proved.
    settings : mapping
        The options of the fit, which are kept only for information.
    inputs : tuple of str
        The columns of the training table.
    output, clamp, nodata : str, bool and float
        The defaults of ``predict``.
    distributions : tuple or None
        Each variable's distribution over the sample space, for MESS.
    recorded : tuple of ndarray, or None
        For each species, up to 101 quantiles of each variable at its records, shape
        (n_variables, n_quantiles). This and ``distributions`` are None in files of release 0.1.0.
    """

    @property
    def variables(self) -> tuple[Variable, ...]:
        """The covariates that prediction needs, each with its categories if it has any."""
        return self.terms.variables

    def predict(
        self,
        X: TableLike,
        *,
        output: Quantity | None = None,
        clamp: bool | None = None,
        without: str | None = None,
    ) -> Floats:
        """Predict every one of ``species`` at some sites.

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
        tally = Tally()
        result = predict_table(
            self if without is None else self.without(without),
            self.table_of(X),
            output or self.output,
            checked_switch("clamp", self.clamp if clamp is None else clamp),
            tally,
        )
        warn(tally.notes())
        return result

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
        model = self if without is None else self.without(without)
        clamp = checked_switch("clamp", self.clamp if clamp is None else clamp)
        tally = predict_rasters(
            model, rasters, out, output or self.output, clamp, self.nodata, progress
        )
        warn(tally.notes())

    def table_of(self, X: TableLike) -> Table:
        """Read some sites as a table whose columns have the model's names.

        Parameters
        ----------
        X : data frame, array of shape (n_sites, n_columns) or path
            An array holds either all the columns of the training table, or just the covariates.

        Returns
        -------
        Table
            The sites.
        """
        names = tuple(variable.name for variable in self.variables)
        table = as_table("X", X, names, self.nodata)
        if table.named:
            return table
        for header in (self.inputs, names):  # at equal widths, the order of training holds
            if len(header) == len(table.names):
                return replace(table, names=header)
        raise InputError(
            f"X has {len(table.names)} columns, but the model needs {len(names)}: {quoted(names)}"
        )

    def predict_values(self, values: Floats, output: Quantity, clamp: bool) -> Floats:
        """Predict from covariates that have already been read and checked.

        Parameters
        ----------
        values : ndarray of shape (n_variables, n_sites)
            Finite values, with each category coded by its position.
        output : {"cloglog", "logistic", "raw", "log", "mess"}
            The scale of the predictions.
        clamp : bool
            Whether to hold each variable within its training range.

        Returns
        -------
        ndarray of shape (n_sites, n_species)
            The predictions, in a new array.
        """
        if output == "mess":
            if self.distributions is None:
                raise InputError("MESS needs what model files of release 0.1.0 lack: fit it again")
            return mess(values, self.distributions)[:, None]
        checked_output(output)
        if clamp:
            values = clamped(self.terms, values, self.lowest, self.highest)
        result = np.empty((values.shape[1], len(self.species)))
        for rows, scores in self._scorer.blocks(values):
            scores -= self.scale.log_normalizers
            result[rows] = on_scale(scores, self.scale.entropies, output)
        return result

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.terms, self.coef)

    def without(self, name: str) -> Model:
        """Leave out a group's effect, and normalise again over the training sample space.

        Groups with the same members are left out together, because their shares of the effect are
        not unique.

        Parameters
        ----------
        name : str
            The group.

        Returns
        -------
        Model
            A model that serves only for prediction.

        Raises
        ------
        InputError
            If there is no such group, or if it has only one species.
        """
        name = as_label(name)
        if name not in self.groups:
            known = f"its groups are {quoted(self.groups)}" if self.groups else "it has none"
            raise InputError(f"without: the model has no group {name!r}; {known}")
        group = self.groups[name]
        if len(group.members) == 1:
            raise InputError(
                f"without: group {name!r} has one species, so its effect cannot be told from "
                "that species' own"
            )
        coef, scale = self.coef.copy(), np.array(self.scale)
        for other in self.groups.values():
            if set(other.members) == set(group.members):
                coef[other.members] -= np.outer(other.factors, other.coef)
        scale[:, group.members] = group.scale_without
        # The other groups' scales were made with this one in place, so they no longer hold.
        settings = {**self.settings, "without": name}
        return replace(
            self, coef=coef, class_coef=coef, scale=Scale(*scale), groups={}, settings=settings
        )

    def index(self, species: Name) -> int:
        """Find a species.

        Parameters
        ----------
        species : str or int
            Its name.

        Returns
        -------
        int
            Its position in ``species``.

        Raises
        ------
        InputError
            If the model has no such species.
        """
        name = as_label(species)
        if name not in self.species:
            raise InputError(
                f"the model has no species {name!r}; it has {quoted(self.species[:40])}"
            )
        return self.species.index(name)

    @property
    def group_coef(self) -> Floats:
        """η, shape (n_groups, n_features)."""
        rows = [group.coef for group in self.groups.values()]
        return np.reshape(rows, (len(rows), len(self.terms)))

    def effects(self) -> dict[tuple[str, str], Floats]:
        """List the rows of ``coefficients`` without pandas.

        Returns
        -------
        dict
            An array of shape (n_features,) for each pair of a part and a name. The parts are
            ``"group"``, ``"own"`` and ``"total"``.
        """
        return {
            (part, name): row
            for part, names, table in (
                ("group", self.groups, self.group_coef),
                ("own", self.species, self.class_coef),
                ("total", self.species, self.coef),
            )
            for name, row in zip(names, table, strict=True)
        }

    def coefficients(self) -> pd.DataFrame:
        """Tabulate each group's effect, each species' own effect and each species' total.

        Returns
        -------
        pandas.DataFrame
            A column for each feature. The index has the levels ``part`` and ``name``.
        """
        effects = self.effects()
        index = [list(level) for level in zip(*effects, strict=True)]
        table = pandas_frame(np.array(list(effects.values())), index, list(self.terms.names))
        return table.rename_axis(["part", "name"]).sort_index(
            level=0, sort_remaining=False, kind="stable"
        )

    def save(self, path: FilePath) -> None:
        """Write a JSON model file, whole or not at all, for ``hme_cvx.load`` and the commands.

        Parameters
        ----------
        path : str or path
            The file to write.
        """
        file.write(self, path)

    def __repr__(self) -> str:
        return (
            f"<Model: {len(self.species)} species, {len(self.groups)} groups, "
            f"{len(self.terms)} features, certified gap {self.certificate.gap:.1e}>"
        )


def load(path: FilePath) -> Model:
    """Read a model file of this or any earlier release.

    Parameters
    ----------
    path : str or path
        A file written by ``hme-cvx fit`` or by ``save``.

    Returns
    -------
    Model
        The model. Reading it runs no code from the file.

    Raises
    ------
    InputError
        If the file is not a model, is damaged, or comes from a later release.

    Examples
    --------
    >>> import numpy as np
    >>> import hme_cvx
    >>> background = {"temp": np.linspace(0, 30, 200)}
    >>> records = {"temp": [18, 20, 21, 23, 24, 8, 9, 11, 12, 14]}
    >>> species = ["owl"] * 5 + ["fern"] * 5
    >>> hme_cvx.HierarchicalMaxent().fit(records, species, background=background).save("m.json")
    >>> hme_cvx.load("m.json").species
    ('fern', 'owl')
    """
    return Model(**vars(file.read(path)))


class Fitted(Protocol):
    """A fitted estimator."""

    def _model(self) -> Model: ...


def as_model(given: Model | Fitted) -> Model:
    """Take a ``Model`` as it is, or take the model of a fitted estimator."""
    model = given._model() if hasattr(given, "model_") else given  # type: ignore[union-attr]
    if not isinstance(model, Model):
        raise InputError("model must be a fitted estimator, or come from hme_cvx.load")
    return model


def clamped(terms: Terms, values: Floats, lowest: Floats, highest: Floats) -> Floats:
    """Hold each continuous variable within its range. Category codes are left as they are."""
    coded = np.array([bool(variable.categories) for variable in terms.variables])
    return values.clip(
        np.where(coded, -np.inf, lowest)[:, None], np.where(coded, np.inf, highest)[:, None]
    )
