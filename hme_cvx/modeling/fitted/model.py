"""The fitted model, which predicts, shows its coefficients and saves itself."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from hme_cvx.arrays import Floats, Name
from hme_cvx.errors import InputError
from hme_cvx.frames import pandas_frame
from hme_cvx.messages import quoted, warn
from hme_cvx.modeling.data.tables import Table, TableLike, as_table
from hme_cvx.modeling.data.tables.labels import as_label
from hme_cvx.modeling.data.variables import Variable
from hme_cvx.modeling.features import Terms
from hme_cvx.modeling.fitted import file
from hme_cvx.modeling.fitted.outputs import Output, checked_output, on_scale
from hme_cvx.modeling.fitted.parameters import Parameters, Scale
from hme_cvx.modeling.fitted.prediction import Tally, predict_table
from hme_cvx.modeling.fitted.scorer import Scorer
from hme_cvx.modeling.settings import checked_switch
from hme_cvx.output import FilePath

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Model(Parameters):
    """What ``fit`` makes and ``hme_cvx.load`` returns.

    Attributes
    ----------
    species
        The names, in the order of every table and of the predictions' columns.
    terms
        The features.
    coef
        λ, shape (n_species, n_features), for features that span [0, 1] in training.
    class_coef
        Each species' own part of ``coef``; the rest comes from its groups.
    groups
        Each group by name.
    scale
        Each species' normaliser and entropy over its sample space.
    lowest, highest, typical
        Each variable's training range, and its median or commonest
        category; shape (n_variables,).
    n_records, n_sites
        For each species.
    certificate
        The bounds that the fit proved.
    settings
        The choices made, for the record.
    inputs
        The training table's columns.
    output, clamp, nodata
        The defaults of ``predict``.
    """

    @property
    def variables(self) -> tuple[Variable, ...]:
        return self.terms.variables

    def predict(
        self,
        X: TableLike,
        *,
        output: Output | None = None,
        clamp: bool | None = None,
        without: str | None = None,
    ) -> Floats:
        """An array with a row for each site and a column for each of ``species``.

        Parameters
        ----------
        X
            a data frame or CSV file, whose columns are matched by name, or an array.
            A row with a missing value gives NaN.
        output
            ``"cloglog"``, ``"logistic"``, ``"raw"`` or ``"log"``.
        clamp
            Whether each variable is held within its training range.
        without
            a group whose effect is left out, such as ``"all"``.
        """
        tally = Tally()
        result = predict_table(
            self if without is None else self.without(without),
            self.table_of(X),
            checked_output(output or self.output),
            checked_switch("clamp", self.clamp if clamp is None else clamp),
            tally,
        )
        warn(tally.notes())
        return result

    def table_of(self, X: TableLike) -> Table:
        """``X`` as a table. An array holds all the training table's columns, or the variables."""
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

    def predict_values(self, values: Floats, output: Output, clamp: bool) -> Floats:
        """Finite values, (n_variables, n_sites), to a new array (n_sites, n_species)."""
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
        """For prediction, the model with a group's effect left out and its scale made anew.

        Groups with the same members share one effect in no particular way, so they go together.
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
        """The position of a species."""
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
        """Coefficients by (part, name). The parts are ``group``, ``own`` and ``total``."""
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
        """Each group's effect, each species' own and its total, with a column for each feature."""
        effects = self.effects()
        index = [list(level) for level in zip(*effects, strict=True)]
        table = pandas_frame(np.array(list(effects.values())), index, list(self.terms.names))
        return table.rename_axis(["part", "name"]).sort_index(
            level=0, sort_remaining=False, kind="stable"
        )

    def save(self, path: FilePath) -> None:
        """Write a JSON model file, whole or not at all."""
        file.write(self, path)

    def __repr__(self) -> str:
        return (
            f"<Model: {len(self.species)} species, {len(self.groups)} groups, "
            f"{len(self.terms)} features, certified gap {self.certificate.gap:.1e}>"
        )


def load(path: FilePath) -> Model:
    """Read a model file written by ``hme-cvx fit`` or ``save``, of this or any earlier release."""
    return Model(**vars(file.read(path)))


def as_model(given: Any) -> Model:
    """A ``Model`` as it is, or that of a fitted estimator."""
    model = getattr(given, "model_", given)
    if not isinstance(model, Model):
        raise InputError("model must be a fitted estimator, or come from hme_cvx.load")
    return model


def clamped(terms: Terms, values: Floats, lowest: Floats, highest: Floats) -> Floats:
    """Each continuous variable, held within its range. Category codes are no quantities."""
    coded = np.array([bool(variable.categories) for variable in terms.variables])
    return values.clip(
        np.where(coded, -np.inf, lowest)[:, None], np.where(coded, np.inf, highest)[:, None]
    )
