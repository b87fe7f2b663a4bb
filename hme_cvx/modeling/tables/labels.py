"""Labels of species, groups and categories: their order, their gaps and their typing slips."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from hme_cvx.errors import InputError
from hme_cvx.modeling.tables.numerals import MISSING_WORDS
from hme_cvx.modeling.tables.table import Table, is_nodata

_INTEGER = re.compile(r"0|-?[1-9]\d{0,17}")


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


def refuse_lookalikes(
    table: Table, name: str, labels: Sequence[str], known: Iterable[str] = ()
) -> None:
    """Refuse ``Oak`` beside ``oak.``, which would split one label's rows in two.

    Codes of one or two characters may differ by case alone, as soil and climate classes do.
    """
    first_spelling = {_skeleton(label): label for label in known}
    for label in dict.fromkeys(labels):
        skeleton = _skeleton(label)
        other = first_spelling.setdefault(skeleton, label)
        if other != label and len(skeleton) > 2 and skeleton not in MISSING_WORDS:
            raise InputError(
                f"{table.place(labels.index(label), name)}: {label!r} looks like another spelling "
                f"of {other!r}. Spell them alike, or rename one if they differ"
            )


def _skeleton(label: str) -> str:
    plain = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
    return plain.replace("’", "'").replace("–", "-")
