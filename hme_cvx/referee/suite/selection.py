"""Choosing cases by name or by tag."""

from collections.abc import Iterable

from hme_cvx.errors import InputError
from hme_cvx.referee.suite.case import Case
from hme_cvx.referee.suite.catalogue import CATALOGUE

Words = str | Iterable[str]


def cases(only: Words = (), without: Words = ()) -> list[Case]:
    """The cases that have any of the names or tags in ``only``, and none in ``without``."""
    wanted, unwanted = _known("only", only), _known("without", without)
    if not wanted and not unwanted:
        return list(CATALOGUE)
    chosen = [
        one
        for one in CATALOGUE
        if (not wanted or wanted & _words(one)) and not unwanted & _words(one)
    ]
    if not chosen:
        raise InputError("only and without leave no case")
    return chosen


def case(name: str) -> Case:
    """The case with that name."""
    for one in CATALOGUE:
        if one.name == name:
            return one
    raise InputError(f"name {name!r} is not a case of the suite; hme-cvx suite list shows them")


def _words(one: Case) -> frozenset[str]:
    return one.tags | {one.name}


def _known(argument: str, given: Words) -> set[str]:
    words = {given} if isinstance(given, str) else set(given)
    if words and (unknown := words.difference(*map(_words, CATALOGUE))):
        tags = ", ".join(sorted({tag for one in CATALOGUE for tag in one.tags}))
        raise InputError(f"{argument}: {min(unknown)!r} is no case and no tag. The tags: {tags}")
    return words
