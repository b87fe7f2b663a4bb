"""Saving and loading models as JSON. Loading runs no code, and every number keeps its bits."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from hme_cvx.errors import InputError
from hme_cvx.json_text import write_json
from hme_cvx.modeling.data.variables import Variable
from hme_cvx.modeling.features import Kind, Term, Terms
from hme_cvx.modeling.fitted import schema
from hme_cvx.modeling.fitted.parameters import Bounds, Group, Parameters, Scale
from hme_cvx.modeling.fitted.similarity import Distribution
from hme_cvx.output import FilePath
from hme_cvx.problem.checks import distinct_names
from hme_cvx.version import __version__


def write(model: Parameters, path: FilePath) -> None:
    """Write ``model``, whole or not at all."""
    write_json(path, msgspec.to_builtins(_describe(model)))


def read(path: FilePath) -> Parameters:
    """Read a model file of this or any earlier release."""
    data = Path(path).read_bytes()
    try:
        text = data.decode(json.detect_encoding(data))
        header = msgspec.json.decode(text, type=schema.Header)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        what = "cut short or damaged" if schema.FORMAT.encode() in data else "not an hme-cvx model"
        raise InputError(f"{path} is {what}: {error}") from None
    if header.format != schema.FORMAT:
        raise InputError(f"{path} is not an hme-cvx model: its format is {header.format!r}")
    if type(header.version) is int and header.version > schema.VERSION:
        raise InputError(
            f"{path} is a newer model file, of version {header.version}; hme-cvx {__version__} "
            f"reads up to version {schema.VERSION}. Upgrade hme-cvx"
        )
    try:
        _check(header.version in range(1, schema.VERSION + 1), f"version is {header.version!r}")
        return _build(msgspec.json.decode(text, type=schema.ModelFile))
    except (msgspec.DecodeError, InputError) as error:
        raise InputError(f"{path} is a damaged model file: {error}") from None


def _rows(*columns: Any) -> zip[tuple[Any, ...]]:
    listed = (one.tolist() if isinstance(one, np.ndarray) else one for one in columns)
    return zip(*listed, strict=True)


def _describe(model: Parameters) -> schema.ModelFile:
    terms, bounds = model.terms, model.certificate
    steps = zip(*(map(np.ndarray.tolist, one) for one in model.distributions or ()), strict=True)
    ranges = _rows(model.lowest, model.highest, model.typical, terms.shifts, *steps)
    species = _rows(
        model.species,
        model.n_records,
        model.n_sites,
        *model.scale,
        bounds.distances,
        model.coef,
        model.class_coef,
        *([[table.tolist() for table in model.recorded]] if model.recorded else []),
    )
    nodata = None if model.nodata is None else float(model.nodata)
    return schema.ModelFile(
        format=schema.FORMAT,
        version=schema.VERSION,
        written_by=f"hme-cvx {__version__}",
        settings=dict(model.settings),
        certificate=schema.CertificateEntry(bounds.lower, bounds.upper, bounds.gap),
        prediction=schema.PredictionEntry(
            model.output, bool(model.clamp), nodata, list(model.inputs)
        ),
        variables=[
            schema.VariableEntry(name, list(categories), *numbers)
            for (name, categories), numbers in zip(terms.variables, ranges, strict=True)
        ],
        features=[
            schema.FeatureEntry(
                name, kind.name.lower(), [first, second][: 1 + (kind == Kind.PRODUCT)], lo, hi
            )
            for name, (kind, first, second, lo, hi) in _rows(terms.names, terms.listed())
        ],
        species=[schema.SpeciesEntry(*row) for row in species],
        groups=[
            schema.GroupEntry(
                name,
                group.coef.tolist(),
                [
                    schema.MemberEntry(*row)
                    for row in _rows(group.members, group.factors, *group.scale_without)
                ],
            )
            for name, group in model.groups.items()
        ],
    )


def _check(holds: bool, complaint: str) -> None:
    if not holds:
        raise InputError(complaint)


def _field(entries: Sequence[Any], name: str) -> Any:
    return np.array([getattr(entry, name) for entry in entries])


def _build(file: schema.ModelFile) -> Parameters:
    species, variables = file.species, file.variables
    rows = [(entry.name, entry.coef) for entry in file.groups]
    rows += [(entry.name, row) for entry in species for row in (entry.coef, entry.own_coef)]
    for name, row in rows:
        _check(len(row) == len(file.features), f"{name!r} needs a coefficient for each feature")
    for entry in variables:
        _check(entry.lowest <= entry.highest, f"{entry.name!r} has lowest above highest")
        is_rising = all(np.diff(entry.values) > 0) and len(entry.values) == len(entry.shares)
        _check(is_rising, f"{entry.name!r} needs rising values, and a share for each")
    for one in (entry for entry in species if entry.recorded):
        sizes = [len(row) for row in one.recorded]
        _check(sizes == [sizes[0] or 1] * len(variables), f"{one.name!r} has misshapen records")
    distributions = tuple(
        Distribution(np.array(one.values), np.array(one.shares)) for one in variables
    )
    recorded = tuple(np.array(entry.recorded) for entry in species)
    distinct_names("variables", (entry.name for entry in variables))
    distinct_names("groups", (entry.name for entry in file.groups))
    return Parameters(
        species=distinct_names("species", (entry.name for entry in species)),
        terms=Terms.of(
            [Variable(entry.name, tuple(entry.categories)) for entry in variables],
            [_term(entry, variables) for entry in file.features],
            _field(variables, "shift"),
        ),
        coef=_field(species, "coef"),
        class_coef=_field(species, "own_coef"),
        groups={entry.name: _group(entry, len(species)) for entry in file.groups},
        scale=Scale(_field(species, "log_normalizer"), _field(species, "entropy")),
        lowest=_field(variables, "lowest"),
        highest=_field(variables, "highest"),
        typical=_field(variables, "typical"),
        n_records=_field(species, "records"),
        n_sites=_field(species, "sites"),
        certificate=Bounds(*msgspec.structs.astuple(file.certificate), _field(species, "distance")),  # type: ignore[call-arg]
        settings=file.settings,
        inputs=tuple(file.prediction.inputs),
        output=file.prediction.output,
        clamp=file.prediction.clamp,
        nodata=file.prediction.nodata,
        distributions=distributions if all(entry.values for entry in variables) else None,
        recorded=recorded if all(map(len, recorded)) else None,
    )


def _term(entry: schema.FeatureEntry, variables: Sequence[schema.VariableEntry]) -> Term:
    kind, label = Kind[entry.kind.upper()], f"feature {entry.name!r}"
    _check(
        len(entry.variables) == 1 + (kind == Kind.PRODUCT)
        and max(entry.variables) < len(variables),
        f"{label} has the wrong variables",
    )
    _check(entry.lo <= entry.hi, f"{label} has lo above hi")
    n_categories = len(variables[entry.variables[0]].categories)
    _check(
        entry.lo in range(n_categories) if kind == Kind.CATEGORY else not n_categories,
        f"{label} does not match its variable's categories",
    )
    return Term(kind, entry.variables[0], entry.variables[-1], entry.lo, entry.hi)


def _group(entry: schema.GroupEntry, n_species: int) -> Group:
    members = _field(entry.members, "species")
    _check(members.max() < n_species, f"group {entry.name!r} has an unknown member")
    scale = Scale(
        _field(entry.members, "log_normalizer_without"), _field(entry.members, "entropy_without")
    )
    return Group(members, np.array(entry.coef), _field(entry.members, "factor"), scale)
