"""Write JSON in which no number is rounded, and each row of a table has its own line."""

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import msgspec
import numpy as np

from hme_cvx.output import FilePath, whole_file


def to_json(value: Mapping[str, Any] | list[Any]) -> str:
    """Format an object or a list as JSON. Infinity, which JSON lacks, is written ``"Inf"``."""
    return _laid_out(_plain(value), "")


def write_json(path: FilePath, fields: Mapping[str, Any]) -> None:
    """Write the fields that are not None. If writing fails, any existing file is left as it was."""
    text = to_json({key: value for key, value in fields.items() if value is not None})
    with whole_file(path) as draft:
        draft.write_bytes(text.encode() + b"\n")


def _plain(value: Any) -> Any:
    """Convert arrays to lists, and fractions and infinities to text, at every depth."""
    if isinstance(value, np.ndarray | np.generic):
        is_plain = value.dtype != object and np.isfinite(value).all()
        return value.tolist() if is_plain else _plain(value.tolist())
    if isinstance(value, Fraction):
        return str(value)
    if isinstance(value, Mapping):
        return {key: _plain(one) for key, one in value.items()}
    if isinstance(value, list | tuple):
        if {*map(type, value)} == {float} and math.isfinite(sum(value)):  # a row needs no change
            return list(value)
        return [_plain(one) for one in value]
    if isinstance(value, float) and math.isinf(value):
        return "Inf" if value > 0 else "-Inf"
    return value


def _laid_out(value: Any, indent: str) -> str:
    """Format a value with a line for each field of an object and for each row of a table."""
    inner = indent + " "
    if isinstance(value, dict) and value:
        lines = [f"{_encoded(key)}: {_laid_out(one, inner)}" for key, one in value.items()]
        opening, closing = "{}"
    elif isinstance(value, list) and value and isinstance(value[0], list | dict):
        lines = [_encoded(one) for one in value]
        opening, closing = "[]"
    else:
        return _encoded(value)
    return f"{opening}\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}{closing}"


def _encoded(value: Any) -> str:
    return msgspec.json.encode(value).decode()
