"""Names and labels: how they are tidied, ordered, compared and recognised as missing."""

import re
import unicodedata
from collections.abc import Iterable

from hme_cvx.modeling.data.tables.nodata import is_nodata
from hme_cvx.modeling.data.tables.numerals import MISSING_WORDS

# R turns each of these into a full stop. One between two digits matters, as in pm2.5.
_PUNCTUATION = re.compile(r"[\s_-]|(?<!\d)[.()/']|[.()/'](?!\d)")
_DECORATION = re.compile(r'\x1b\[[\d;]*m|</?[a-z]+>|[*`"]|(?<!\d)[\s_.]|[\s_.](?!\d)')
_INTEGER = re.compile(r"0|-?[1-9]\d{0,17}")
_WHOLE = re.compile(r"[-+]?\d{1,15}([.,]0+|([.,]\d+)?[eE][-+]\d\d?)")


def name_key(name: str) -> str:
    """Reduce a column's name by removing case, spaces and punctuation."""
    return _PUNCTUATION.sub("", unicodedata.normalize("NFKC", name).casefold())


def tidy(text: str) -> str:
    """Give one spelling to texts that look the same: compose accents, and trim spaces."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\0", "").split())


def as_label(value: object) -> str:
    """Name a species, group or category. ``7.0`` becomes ``7``, but ``007`` stays as it is."""
    text = tidy(str(value))
    if _WHOLE.fullmatch(text) and (number := float(text.replace(",", "."))).is_integer():
        return str(int(number))
    return text


def in_order(labels: Iterable[str]) -> tuple[str, ...]:
    """The distinct labels, sorted; by value if they are all whole numbers."""
    distinct = set(labels)
    return tuple(sorted(distinct, key=int if all(map(_INTEGER.fullmatch, distinct)) else str))


def is_missing(label: str, nodata: float | None) -> bool:
    try:
        return label.lower() in MISSING_WORDS or bool(is_nodata(float(label), nodata))
    except ValueError:
        return False


def levels(labels: Iterable[str], nodata: float | None) -> tuple[str, ...]:
    """The distinct labels that are not marks for a missing value, sorted.

    ``NA`` is such a mark among words or numbers, but a label among codes such as ``EU``.
    """
    distinct = set(labels)
    kept = {label for label in distinct if not is_missing(label, nodata)}
    if any(label == label.upper() and not _INTEGER.fullmatch(label) for label in kept):
        kept |= distinct & {"NA"}
    return in_order(kept)


def skeleton(label: str) -> str:
    """Reduce a label to what two spellings of it would share."""
    plain = unicodedata.normalize("NFKC", label).casefold().replace("’", "'").replace("–", "-")
    return _DECORATION.sub("", plain)
