"""A fitted model: plain data that predicts, explains itself and saves."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hme_cvx.arrays import Floats, Indices
from hme_cvx.errors import InputError
from hme_cvx.modeling.features import Terms
from hme_cvx.modeling.outputs import Output, checked_output, on_scale
from hme_cvx.modeling.prediction import Tally, predict_table
from hme_cvx.modeling.scorer import Scorer
from hme_cvx.modeling.settings import checked_switch
from hme_cvx.modeling.tables import NODATA, Table, as_table
from hme_cvx.modeling.tables.table import as_label
from hme_cvx.modeling.variables import Variable
from hme_cvx.modeling.wording import quoted, warn

if TYPE_CHECKING:
    import pandas as pd


class Scale(NamedTuple):
    """What turns scores into Maxent's outputs: ln Σ q0 exp(λ·f), and −Σ p ln(p / q0)."""

    log_normalizers: Floats
    entropies: Floats


@dataclass(frozen=True, eq=False)
class Group:
    """A group's part in a model.

    Attributes:
        members: indices into the model's species.
        coef: η, shape (n_features,).
        factors: how much of η each member takes, π̃(y|k) / c(y|k); 1 for empirical importance.
        scale_without: the members' scale once this group's effect is left out, with that of every
            group that has the same members.
    """

    members: Indices
    coef: Floats
    factors: Floats
    scale_without: Scale


class Bounds(NamedTuple):
    """The fit's certificate: lower ≤ V* ≤ upper, and each species' distance from its optimum."""

    lower: float
    upper: float
    gap: float
    distances: Floats


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What ``fit`` makes and ``hme_cvx.load`` returns.

    Attributes:
        species: the names, in the order of every table and of the predictions' columns.
        terms: the features.
        coef: λ, shape (n_species, n_features), for features that span [0, 1] in training.
        class_coef: each species' own part of ``coef``; the rest comes from its groups.
        groups: each group by name.
        scale: each species' normaliser and entropy over its sample space.
        lowest, highest, typical: each variable's training range, and its median or commonest
            category; shape (n_variables,).
        n_records, n_sites: for each species.
        certificate: the bounds that the fit proved.
        settings: the choices made, for the record.
        inputs: the training table's columns.
        output, clamp, nodata: the defaults of ``predict``.
    """

    species: tuple[str, ...]
    terms: Terms
    coef: Floats
    class_coef: Floats
    groups: Mapping[str, Group]
    scale: Scale
    lowest: Floats
    highest: Floats
    typical: Floats
    n_records: Indices
    n_sites: Indices
    certificate: Bounds
    settings: Mapping[str, Any]
    inputs: tuple[str, ...]
    output: Output = "cloglog"
    clamp: bool = True
    nodata: float | None = NODATA

    @property
    def variables(self) -> tuple[Variable, ...]:
        return self.terms.variables

    def predict(
        self,
        X: Any,
        *,
        output: Output | None = None,
        clamp: bool | None = None,
        without: str | None = None,
    ) -> Floats:
        """An array with a row for each site and a column for each of ``species``.

        Args:
            X: a data frame or CSV file, whose columns are matched by name, or an array.
                A row with a missing value gives NaN.
            output: ``"cloglog"``, ``"logistic"``, ``"raw"`` or ``"log"``.
            clamp: whether each variable is held within its training range.
            without: a group whose effect is left out, such as ``"all"``.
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

    def table_of(self, X: Any) -> Table:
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

    def index(self, species: Any) -> int:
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
        import pandas as pd

        effects = self.effects()
        index = pd.MultiIndex.from_tuples(list(effects), names=["part", "name"])
        table = pd.DataFrame(np.array(list(effects.values())), index, list(self.terms.names))
        return table.sort_index(level="part", sort_remaining=False, kind="stable")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a JSON model file, whole or not at all."""
        from hme_cvx.modeling.model_file import save  # it imports this module

        save(self, path)

    def __repr__(self) -> str:
        return (
            f"<Model: {len(self.species)} species, {len(self.groups)} groups, "
            f"{len(self.terms)} features, certified gap {self.certificate.gap:.1e}>"
        )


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
