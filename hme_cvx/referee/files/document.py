"""Read the fields of a problem or an answer, with errors that name the file and the field."""

from __future__ import annotations

import json
import re
from collections import Counter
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
VERSIONS = {"problem": 2, "answer": 3}

_SURROGATE = re.compile("[\ud800-\udfff]")  # JSON can escape these, but UTF-8 cannot hold them


def schema(kind: Kind) -> dict[str, Any]:
    """Return the JSON Schema of a file format.

    Parameters
    ----------
    kind : {"problem", "answer"}
        The format.

    Returns
    -------
    dict
        The schema. The readers also accept some forms that it does not list, such as those that R
        and Julia write.

    Raises
    ------
    InputError
        If ``kind`` is neither of the two.
    """
    if kind not in ("problem", "answer"):
        raise InputError(f"kind must be 'problem' or 'answer', not {kind!r}")
    text = files(__package__).joinpath(f"{kind}.schema.json").read_bytes()
    return dict(json.loads(text))


def header(kind: Kind, version: int = 1) -> dict[str, Any]:
    """Make the first fields of a file. ``version`` should be the earliest that can hold it."""
    return {"format": f"hme-cvx-{kind}", "version": version}


@contextmanager
def opened(path: FilePath, kind: Kind, exact: bool) -> Iterator[Document]:
    """Open a file as a ``Document``, and add its path to any ``InputError`` raised in the block."""
    data = Path(path).read_bytes()
    try:
        yield Document(_parsed(data), kind, exact)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _parsed(data: bytes) -> Any:
    """Parse JSON with the standard library.

    Unlike msgspec, it accepts the bare NaN and Infinity that Python and Julia write. An infinite
    width can therefore be read, and an error can name the field that holds a NaN.
    """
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
    """Build a JSON object, and refuse it if a key occurs twice."""
    distinct_names("an object", (key for key, _ in pairs))
    return dict(pairs)


class Document:
    """The fields of a problem or an answer, with a method to read each type of value.

    The constructor checks the format and the version, and refuses unknown fields. If ``exact`` is
    true, tables may hold numbers such as "1/3", which are kept as fractions.
    """

    def __init__(self, fields: Any, kind: Kind, exact: bool) -> None:
        if not isinstance(fields, Mapping):
            raise InputError(f"line 1: the {kind} must be an object of named fields")
        self._fields: dict[str, Any] = {}
        self._add(fields, "")
        self.choice("format", [header(kind)["format"]])
        version = self.whole_number("version") if "version" in self else 1
        if version > (newest := VERSIONS[kind]):
            raise InputError(
                f"version is {version}, but hme-cvx {__version__} reads up to version {newest}. "
                "Upgrade hme-cvx"
            )
        if version < 1:
            raise InputError(f"version must be 1 or more, not {version}")
        self._refuse_unknown(fields, schema(kind), "")
        self._layout = self.choice("layout", ("rows", "columns")) if "layout" in self else None
        self._orientations: dict[str, str] = {}
        self._exact = exact

    def _add(self, fields: Mapping[str, Any], prefix: str) -> None:
        """Store the fields that have a value. R writes NULL as ``{}``, so that is absent too."""
        self._fields |= {
            f"{prefix}{key}": value
            for key, value in fields.items()
            if value is not None and not (isinstance(value, Mapping) and not value)
        }

    @staticmethod
    def _refuse_unknown(fields: Mapping[str, Any], spec: dict[str, Any], prefix: str) -> None:
        """Refuse any field that the schema ``spec`` does not list, and suggest a similar name."""
        known = list(spec["properties"])
        for key in fields:
            if key not in known:
                near = get_close_matches(str(key), known, 1)
                advice = f"Did you mean {near[0]!r}?" if near else f"It has {', '.join(known)}"
                raise InputError(f"{f'{prefix}{key}'!r} is not a field of this format. {advice}")

    def enter(self, key: str, spec: dict[str, Any]) -> None:
        """Check an inner object against the schema ``spec``, and store each ``key.field``."""
        if not isinstance(self[key], Mapping):
            raise InputError(f"{key} must be an object of named fields")
        self._refuse_unknown(self[key], spec, f"{key}.")
        self._add(self[key], f"{key}.")

    def __contains__(self, key: str) -> bool:
        return key in self._fields

    def __getitem__(self, key: str) -> Any:
        if key not in self:
            raise InputError(f"the field {key} is missing")
        return self._fields[key]

    def choice(self, key: str, allowed: Sequence[str]) -> str:
        """Read a word that must be one of ``allowed``. An absent field gives the first of them."""
        value = tables.unboxed(self._fields.get(key, allowed[0]))
        if not isinstance(value, str) or value not in allowed:
            listed = " or ".join(map(repr, allowed))
            raise InputError(f"{key} must be {listed}, not {tables.shown(value)}")
        return value

    def whole_number(self, key: str) -> int:
        """Read a whole number."""
        value = tables.number(key, self[key])
        if not value.is_integer():
            raise InputError(f"{key} must be a whole number, not {value}")
        return int(value)

    def names(self, key: str) -> tuple[str, ...]:
        """Read a list of distinct names. A whole number is accepted, and converted to text.

        Features may share a name, as maxnet's do. The second is then called ``name (2)``.
        """
        given = self[key]
        listed = [tables.unboxed(one) for one in tables.as_list(given)]
        for index, name in enumerate(listed):
            is_name = isinstance(name, str | int) and not isinstance(name, bool)
            if not is_name or _SURROGATE.search(str(name)):
                raise InputError(f"{key}[{index}] must be a name, not {tables.shown(name)}")
        if key == "feature_names":
            listed, uses = list(map(str, listed)), Counter[str]()
            for index, name in enumerate(listed):
                uses[name] += 1
                listed[index] += f" ({uses[name]})" * (uses[name] > 1)
        return distinct_names(key, listed)

    def vector(self, key: str, axis: Axis) -> Floats:
        """Read one number for each entry of ``axis``."""
        return self.table(key, axis, Axis("number", 1))[:, 0]

    def table(self, key: str, rows: Axis, columns: Axis, *, infinite: bool = False) -> Floats:
        """Read a table in any unambiguous form. With ``infinite``, it may hold infinities.

        A square table is read by rows unless the file states its layout. If another table of the
        same file turns out to be written by columns, that is unsafe and the file is refused.
        """
        table, orientation = tables.read(
            key, self[key], rows, columns, self._layout, infinite, self._exact
        )
        self._orientations[orientation] = key
        if {"square", "columns"} <= self._orientations.keys():
            raise InputError(
                f"{self._orientations['columns']} is written by columns, so the square table "
                f'{self._orientations["square"]} could be read either way. Add "layout": "columns"'
            )
        return table
