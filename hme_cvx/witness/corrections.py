"""Build the corrections with which the check shows that the held entries can be met exactly.

Each connected set of entries gets either a ``Match``, or a ``Correction`` that lists linearly
independent entries and the relations that give the others.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from hme_cvx.arrays import Exact, Floats, Indices, Mask, blocks
from hme_cvx.certificate.relations import BrokenRelationError, relaxation
from hme_cvx.certificate.witness import Correction, InvalidWitnessError, Match
from hme_cvx.errors import InfeasibleError
from hme_cvx.problem import Problem
from hme_cvx.problem.problem import FAR_FROM_ZERO
from hme_cvx.witness.components import components, without_implied
from hme_cvx.witness.dependence import Dependence, Entries
from hme_cvx.witness.infeasibility import infeasible_error

MAX_ENTRIES = 5000  # in one correction, whose linear algebra is dense


class _Implied(NamedTuple):
    """A dependent entry's index, its relation's coefficients, and the relaxation that it needs."""

    place: int
    coef: Exact
    relaxation: float


def equalities(problem: Problem) -> Mask:
    """Mark the entries of width 0, except on a constant feature whose mean comes from records.

    Every density meets those exceptions.
    """
    held: Mask = problem.widths == 0
    return held if problem.records is None else held & (problem.features.ranges > 0)


def find_corrections(
    problem: Problem,
    masses: Floats,
    held: Mask,
    sides: Indices,
    parts: Floats,
    is_quick: bool = False,
) -> Iterator[Correction | Match]:
    """Yield corrections that hold each ``held`` entry at ``sides`` times its width.

    A set of entries for which none is found is skipped. The check then treats them like any other
    constraint, and fails or mixes in the records. With ``is_quick`` the search ends at the first
    set that has dependent entries, since their relations are found in exact arithmetic.
    """
    references = masses.argmax(axis=1)
    for classes, rows, columns in components(problem, without_implied(problem, held, sides != 0)):
        if len(rows) > MAX_ENTRIES:
            if (match := _match(problem, masses, rows, columns, len(rows))) is not None:
                yield match
            continue
        entries, side = Entries(problem, rows, columns, references), sides[rows, columns]
        # Relaxing an entry costs its multiplier, so prefer to keep those whose multiplier is not 0.
        found = Dependence(entries, masses, classes, (parts[rows, columns] != 0) & (side == 0))
        implied: list[_Implied] = []
        if len(found.others):
            if is_quick:
                return
            if (match := _match(problem, masses, rows, columns, len(found.kept))) is not None:
                yield match
                continue
            implied = list(_implied(found, side, masses))
        pairs, places = found.pairs, [one.place for one in implied]
        kept = np.concatenate([found.kept, np.setdiff1d(found.others, places)]).astype(np.intp)
        relations = np.zeros((len(implied), len(kept)), dtype=object)
        for row, one in zip(relations, implied, strict=True):
            row[: len(one.coef)] = one.coef
        with suppress(np.linalg.LinAlgError):
            basis, order = _basis(entries, masses, pairs, kept), [*kept, *places]
            yield Correction(rows[order], columns[order], side[order], pairs, basis, relations)


def nearly_implied(problem: Problem) -> Mask:
    """Mark the equalities that follow from others up to rounding, which a solver must not fit.

    Raises
    ------
    InfeasibleError
        If given means break a relation that the features obey.
    """
    features, held = problem.features, equalities(problem)
    result, needed = np.zeros(held.shape, dtype=bool), without_implied(problem, held)
    # Rounding misleads a solver only in single precision, or in a feature that is far from zero.
    is_coarse = features.single | (np.abs(features.origin) > FAR_FROM_ZERO * features.ranges)
    if not (held & is_coarse).any() and (problem.records is not None or needed.sum() < 2):
        return result
    space = problem.sample_space()
    masses, references = space.astype(float), space.argmax(axis=1)
    for classes, rows, columns in components(problem, needed):
        if len(rows) <= MAX_ENTRIES:
            entries = Entries(problem, rows, columns, references)
            found = Dependence(entries, masses, classes, np.ones(len(rows), dtype=bool))
            for one in _implied(found, 0 * rows, masses, refuse=True):
                result[rows[one.place], columns[one.place]] = one.relaxation > 0
    # A group's equality that follows from its members' is dropped if one of theirs is.
    own, shared = np.split(result, [problem.n_classes])
    shared |= (held & ~needed)[problem.n_classes :] & (problem.shares @ own > 0)
    return result


def _implied(
    found: Dependence, sides: Indices, masses: Floats, refuse: bool = False
) -> Iterator[_Implied]:
    """Yield each possibly dependent entry for which a relation passes the check's own test.

    With ``refuse``, raise ``InfeasibleError`` if given means break a relation that the features
    obey on the whole support.
    """
    problem, rows, columns, _ = found.entries
    if not len(found.others):
        return
    sample, sizes = np.zeros(masses.shape, dtype=bool), np.zeros(problem.means.shape)
    sample.ravel()[found.pairs] = True
    # The sample is quicker to test, but given means may match only the whole support's range of φ.
    supports = [sample]
    if problem.records is None:
        supports.append(masses > 0)
        if problem.features.summary.lowest.min() >= 0:
            sizes += problem.features.moments(masses)
        else:
            for block in blocks(problem.n_points, problem.n_features):
                sizes += masses[:, block] @ np.abs(problem.features.columns(rows=block)).T
        sizes /= masses.sum(axis=1, keepdims=True)
    for at, place in enumerate(found.others.tolist()):
        order = np.array([*found.kept, place])
        entries = rows[order], columns[order], sides[order]
        for coef, points in ((x, y) for x in found.combinations(at) for y in supports):
            try:
                yield _Implied(place, coef, relaxation(problem, entries, coef, points, sizes))
                break
            except BrokenRelationError as error:
                if refuse and points is not sample:
                    raise _infeasible(problem, entries[:2], coef, error.args[0]) from None
            except InvalidWitnessError:
                pass


def _infeasible(
    problem: Problem, entries: tuple[Indices, Indices], coef: Exact, miss: float
) -> InfeasibleError:
    """Build the error for a relation that the given means miss by ``miss``."""
    multipliers = np.zeros(problem.widths.shape)
    multipliers[entries] = np.append(coef, -1) * np.sign(miss)
    advice = (
        f". The features obey a linear relation that the means miss by {abs(miss):.1g}. "
        "If that is only rounding, leave out one of those features"
    )
    return infeasible_error(
        problem, multipliers / problem.row_importance[:, None], abs(miss), advice
    )


def _match(
    problem: Problem, masses: Floats, rows: Indices, columns: Indices, rank: int
) -> Match | None:
    """Return a ``Match`` if one class's equalities fix its distribution of their features.

    They do if the support has the same distinct values as the records, and at most ``rank + 1`` of
    them.
    """
    index = int(rows[0])
    if problem.records is None or index >= problem.n_classes or (rows != index).any():
        return None

    def n_distinct(points: Indices) -> int:
        return len(np.unique(problem.features.columns(columns, points).T + 0.0, axis=0))

    n_recorded = n_distinct(problem.records[index])
    is_fixed = n_recorded <= rank + 1 and n_distinct(masses[index].nonzero()[0]) == n_recorded
    return Match(index, columns) if is_fixed else None


def _basis(entries: Entries, masses: Floats, pairs: Indices, kept: Indices) -> Floats:
    """Find the change of basis that makes the kept entries uncorrelated, with unit variance."""
    classes = pairs // masses.shape[1]
    _, starts, owner = np.unique(classes, return_index=True, return_inverse=True)
    table = entries.differences(pairs)[0][:, kept]
    scaled = (masses.ravel()[pairs] / entries.problem.importance[classes])[:, None]
    centres = np.add.reduceat(table * scaled, starts) / np.add.reduceat(scaled, starts)
    triangle = np.linalg.qr((table - centres[owner]) * np.sqrt(scaled), mode="r")
    return np.linalg.inv(triangle).T if len(kept) else np.eye(0)
