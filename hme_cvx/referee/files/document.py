"""The fields of a problem or an answer, with errors that name the file and the field."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

from hme_cvx.arrays import Floats
from hme_cvx.errors import InputError
from hme_cvx.output import FilePath
from hme_cvx.problem.checks import distinct_names
from hme_cvx.referee.files import tables
from hme_cvx.referee.files.tables import Axis
from hme_cvx.version import __version__

Kind = Literal["problem", "answer"]
VERSION = 2

_BROKEN = re.compile("[\ud800-\udfff]")  # half a character, which JSON's escapes can spell


def schema(kind: Kind) -> dict[str, Any]:
    """The JSON Schema of a ``"problem"`` or an ``"answer"`` file."""
    if kind not in ("problem", "answer"):
        raise InputError(f"kind must be 'problem' or 'answer', not {kind!r}")
    text = files(__package__).joinpath(f"{kind}.schema.json").read_bytes()
    return dict(json.loads(text))


def header(kind: Kind, version: int = 1) -> dict[str, Any]:
    """The fields that open a file, which states the earliest version that can hold it."""
    return {"format": f"hme-cvx-{kind}", "version": version}


@contextmanager
def opened(path: FilePath, kind: Kind, exact: bool) -> Iterator[Document]:
    """A file's fields. An ``InputError`` raised while they are read gains the file's name."""
    data = Path(path).read_bytes()
    try:
        yield Document(_parsed(data), kind, exact)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _parsed(data: bytes) -> Any:
    # Unlike msgspec, this parser reads Python's and Julia's bare NaN and Infinity, so that the
    # field that holds one can be named.
    try:
        return json.loads(data, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        fault = "not valid JSON, or cut short"
        raise InputError(f"line {error.lineno}, column {error.colno}: {fault}") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line}: not UTF-8 text, or cut short") from None
    except (RecursionError, ValueError) as error:
        raise InputError(str(error)) from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    distinct_names("an object", (key for key, _ in pairs))
    return dict(pairs)


class Document:
    """An object of a known kind and version, with no unknown field.

    If ``exact``, its tables may hold numbers such as "1/3", and keep them as fractions.
    """

    def __init__(self, fields: Any, kind: Kind, exact: bool) -> None:
        if not isinstance(fields, Mapping):
            raise InputError(f"line 1: the {kind} must be an object of named fields")
        self._fields: dict[str, Any] = {}
        self._add(fields, "")
        self.choice("format", [header(kind)["format"]])
        version = self.whole_number("version") if "version" in self else 1
        if version > VERSION:
            raise InputError(
                f"version is {version}, but hme-cvx {__version__} reads up to version {VERSION}. "
                "Upgrade hme-cvx"
            )
        if version < 1:
            raise InputError(f"version must be 1 or more, not {version}")
        self._refuse_unknown(fields, schema(kind), "")
        self._layout = self.choice("layout", ("rows", "columns")) if "layout" in self else None
        self._seen: dict[str, str] = {}
        self._exact = exact

    def _add(self, fields: Mapping[str, Any], prefix: str) -> None:
        # R writes NULL as an empty object.
        self._fields |= {
            f"{prefix}{key}": value
            for key, value in fields.items()
            if value is not None and not (isinstance(value, Mapping) and not value)
        }

    @staticmethod
    def _refuse_unknown(fields: Mapping[str, Any], form: dict[str, Any], prefix: str) -> None:
        known = list(form["properties"])
        for key in fields:
            if key not in known:
                near = get_close_matches(str(key), known, 1)
                advice = f"Did you mean {near[0]!r}?" if near else f"It has {', '.join(known)}"
                raise InputError(f"{f'{prefix}{key}'!r} is not a field of this format. {advice}")

    def enter(self, key: str, form: dict[str, Any]) -> None:
        """Make the fields of an inner object available as ``key.field``."""
        if not isinstance(self[key], Mapping):
            raise InputError(f"{key} must be an object of named fields")
        self._refuse_unknown(self[key], form, f"{key}.")
        self._add(self[key], f"{key}.")

    def __contains__(self, key: str) -> bool:
        return key in self._fields

    def __getitem__(self, key: str) -> Any:
        if key not in self:
            raise InputError(f"the field {key} is missing")
        return self._fields[key]

    def choice(self, key: str, allowed: Sequence[str]) -> str:
        """One of ``allowed``; the first by default."""
        value = tables.unboxed(self._fields.get(key, allowed[0]))
        if not isinstance(value, str) or value not in allowed:
            listed = " or ".join(map(repr, allowed))
            raise InputError(f"{key} must be {listed}, not {tables.shown(value)}")
        return value

    def whole_number(self, key: str) -> int:
        value = tables.number(key, self[key])
        if not value.is_integer():
            raise InputError(f"{key} must be a whole number, not {value}")
        return int(value)

    def names(self, key: str) -> tuple[str, ...]:
        given = self[key]
        listed = [tables.unboxed(one) for one in tables.as_list(given)]
        for index, name in enumerate(listed):
            if type(name) is bool or not isinstance(name, str | int) or _BROKEN.search(str(name)):
                raise InputError(f"{key}[{index}] must be a name, not {tables.shown(name)}")
        return distinct_names(key, listed)

    def vector(self, key: str, axis: Axis) -> Floats:
        """A number for each entry of ``axis``."""
        return self.table(key, axis, Axis("number", 1))[:, 0]

    def table(self, key: str, rows: Axis, columns: Axis, *, infinite: bool = False) -> Floats:
        """A table, in any form that can mean only one thing."""
        table, written_as = tables.read(
            key, self[key], rows, columns, self._layout, infinite, self._exact
        )
        self._seen[written_as] = key
        if {"square", "columns"} <= self._seen.keys():
            raise InputError(
                f"{self._seen['columns']} is written by columns, so the square table "
                f'{self._seen["square"]} could be read either way. Add "layout": "columns"'
            )
        return table
