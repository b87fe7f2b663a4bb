"""The model file, version 1.

Files of this version must open in every later release. So never change or remove a field here: add
one with a default if older readers may ignore it, and otherwise raise the version.
"""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

FORMAT = "hme-cvx-model"
VERSION = 1

Index = Annotated[int, Meta(ge=0, lt=1 << 53)]
KindName = Literal[
    "linear", "quadratic", "product", "category", "hinge", "reverse_hinge", "threshold"
]


class Header(Struct):
    format: Any = None
    version: Any = None


class VariableEntry(Struct, omit_defaults=True):
    name: str
    categories: list[str]
    lowest: float
    highest: float
    typical: float
    shift: float
    values: list[float] = field(default_factory=list)
    shares: list[Annotated[float, Meta(gt=0, le=1)]] = field(default_factory=list)


class FeatureEntry(Struct):
    name: str
    kind: KindName
    variables: Annotated[list[Index], Meta(min_length=1, max_length=2)]
    lo: float
    hi: float


class SpeciesEntry(Struct, omit_defaults=True):
    name: str
    records: Index
    sites: Index
    log_normalizer: float
    entropy: float
    distance: float
    coef: list[float]
    own_coef: list[float]
    recorded: list[list[float]] = field(default_factory=list)


class MemberEntry(Struct):
    species: Index
    factor: float
    log_normalizer_without: float
    entropy_without: float


class GroupEntry(Struct):
    name: str
    coef: list[float]
    members: Annotated[list[MemberEntry], Meta(min_length=1)]


class CertificateEntry(Struct):
    lower: float
    upper: float
    gap: float


class PredictionEntry(Struct):
    output: Literal["cloglog", "logistic", "raw", "log"]
    clamp: bool
    nodata: float | None
    inputs: list[str]


class ModelFile(Struct):
    format: str
    version: int
    written_by: str
    settings: dict[str, Any]
    certificate: CertificateEntry
    prediction: PredictionEntry
    variables: Annotated[list[VariableEntry], Meta(min_length=1)]
    features: Annotated[list[FeatureEntry], Meta(min_length=1)]
    species: Annotated[list[SpeciesEntry], Meta(min_length=1)]
    groups: list[GroupEntry]
