"""A fitted model as plain data, which is all that its file holds."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from hme_cvx.arrays import Floats, Indices
from hme_cvx.modeling.data.tables import NODATA
from hme_cvx.modeling.features import Terms
from hme_cvx.modeling.fitted.outputs import Output
from hme_cvx.modeling.fitted.similarity import Distribution


class Scale(NamedTuple):
    """What converts scores to Maxent's outputs: ln Σ q0 exp(λ·f), and −Σ p ln(p / q0)."""

    log_normalizers: Floats
    entropies: Floats


@dataclass(frozen=True, eq=False)
class Group:
    """A group's part in a model.

    Attributes
    ----------
    members
        Indices into the model's species.
    coef
        η, shape (n_features,).
    factors
        How much of η each member takes, π̃(y|k) / c(y|k); 1 for empirical importance.
    scale_without
        The members' scale once this group's effect is left out, with that of every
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
class Parameters:
    """The fields of a ``Model``, which describes them."""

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
    distributions: tuple[Distribution, ...] | None = None
    recorded: tuple[Floats, ...] | None = None
