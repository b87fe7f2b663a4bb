"""Choose cases of the suite by name or by tag."""

from __future__ import annotations

from collections.abc import Iterable

from hme_cvx.errors import InputError
from hme_cvx.problem.checks import whole_number
from hme_cvx.referee.suite.case import Case
from hme_cvx.referee.suite.catalogue import CATALOGUE, VERSION

Words = str | Iterable[str]


def cases(only: Words = (), without: Words = (), *, version: int = VERSION) -> list[Case]:
    """List the suite's cases, or those with certain names or tags.

    Parameters
    ----------
    only : str or iterable of str, optional
        Keep the cases that have any of these names or tags; by default, all cases.
    without : str or iterable of str, optional
        Leave out the cases that have any of these names or tags.
    version : int, optional
        The version of the suite; by default the latest. A version's cases never change.

    Returns
    -------
    list of Case
        The chosen cases, in the suite's order.

    Raises
    ------
    InputError
        If a word is neither a name nor a tag, or if no case is left.

    Examples
    --------
    >>> from hme_cvx.referee import suite
    >>> [case.name for case in suite.cases(only=["coin", "die", "die-six"], without="limit")]
    ['coin', 'die']
    """
    wanted, unwanted = _matching("only", only) or CATALOGUE, _matching("without", without)
    version = whole_number("version", version, 1, VERSION)
    chosen = [one for one in wanted if one not in unwanted and one.since <= version]
    if not chosen:
        raise InputError("only, without and version leave no case")
    return chosen


def case(name: str) -> Case:
    """Look up one case by its name.

    Parameters
    ----------
    name : str
        The case's name, such as "two-birds".

    Returns
    -------
    Case
        The case with that name.

    Raises
    ------
    InputError
        If the suite has no such case.
    """
    for one in CATALOGUE:
        if one.name == name:
            return one
    raise InputError(f"name {name!r} is not a case of the suite; suite.cases() lists them")


def _matching(argument: str, given: Words) -> list[Case]:
    """Find the cases that have any of the given names or tags, and refuse an unknown word."""
    words = {given} if isinstance(given, str) else set(given)
    if not words:  # Return early, because reading the tags builds every problem.
        return []
    tags = {tag for one in CATALOGUE for tag in one.tags}
    if unknown := words - tags - {one.name for one in CATALOGUE}:
        listed = ", ".join(sorted(tags))
        raise InputError(f"{argument}: {min(unknown)!r} is no case and no tag. The tags: {listed}")
    return [one for one in CATALOGUE if one.name in words or one.tags & words]
