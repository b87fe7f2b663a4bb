"""Choose how the certificate is to show that some constraints can be met exactly."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from hme_cvx.arrays import Exact, Floats, Indices, Mask
from hme_cvx.certificate.relations import relaxation
from hme_cvx.certificate.witness import Correction, InvalidWitnessError, Match
from hme_cvx.problem import Problem
from hme_cvx.problem.problem import FAR
from hme_cvx.witness.components import components, without_implied
from hme_cvx.witness.dependence import Dependence, Entries

MAX_ENTRIES = 5000  # to be met together


class _Implied(NamedTuple):
    place: int
    coef: Exact
    relaxation: float


def equalities(problem: Problem) -> Mask:
    """The entries of width 0, apart from those that records meet because the feature is constant."""
    held: Mask = problem.widths == 0
    return held if problem.records is None else held & (problem.features.ranges > 0)


def find_corrections(
    problem: Problem, masses: Floats, held: Mask, sides: Indices, parts: Floats
) -> Iterator[Correction | Match]:
    """Corrections that hold each ``held`` entry at ``sides`` times its width, where one is found."""
    references, sizes = masses.argmax(axis=1), None
    for classes, rows, columns in components(problem, without_implied(problem, held, sides != 0)):
        if len(rows) > MAX_ENTRIES:
            if (match := _match(problem, masses, rows, columns, len(rows))) is not None:
                yield match
            continue
        entries, side = Entries(problem, rows, columns, references), sides[rows, columns]
        # An entry that is relaxed costs its multiplier, so those without one are to go last.
        found = Dependence(entries, masses, classes, (parts[rows, columns] != 0) & (side == 0))
        implied: list[_Implied] = []
        if len(found.others):
            if (match := _match(problem, masses, rows, columns, len(found.kept))) is not None:
                yield match
                continue
            sizes = np.abs(problem.features.moments(masses)) if sizes is None else sizes
            implied = list(_implied(found, side, masses > 0, sizes))
        places = [one.place for one in implied]
        kept = np.concatenate([found.kept, np.setdiff1d(found.others, places)]).astype(np.intp)
        relations = np.zeros((len(implied), len(kept)), dtype=object)
        for row, one in zip(relations, implied, strict=True):
            row[: len(one.coef)] = one.coef
        with suppress(np.linalg.LinAlgError):
            basis, order = _basis(entries, masses, found.pairs, kept), [*kept, *places]
            yield Correction(
                rows[order], columns[order], side[order], found.pairs, basis, relations
            )


def nearly_implied(problem: Problem) -> Mask:
    """Equalities that follow from others but for coarse rounding, which a solver must not fit.

    The rounding is coarse in single precision, and for features that are far from zero.
    """
    features, held = problem.features, equalities(problem)
    result = np.zeros(held.shape, dtype=bool)
    is_coarse = features.single | (np.abs(features.origin) > FAR * features.ranges)
    if not (held & (is_coarse | problem.given.single_means)).any():
        return result
    space = problem.sample_space()
    masses, references = space.astype(float), space.argmax(axis=1)
    sizes = np.broadcast_to(features.magnitudes, problem.means.shape)
    for classes, rows, columns in components(problem, without_implied(problem, held)):
        if len(rows) <= MAX_ENTRIES:
            entries = Entries(problem, rows, columns, references)
            found = Dependence(entries, masses, classes, np.ones(len(rows), dtype=bool))
            for one in _implied(found, 0 * rows, space, sizes):
                result[rows[one.place], columns[one.place]] = one.relaxation > 0
    # A group's equality that only repeats its members' goes with theirs.
    repeats = held & ~without_implied(problem, held)
    result[problem.n_classes :] |= repeats[problem.n_classes :] & (
        problem.shares @ result[: problem.n_classes] > 0
    )
    return result


def _implied(found: Dependence, sides: Indices, support: Mask, sizes: Floats) -> Iterator[_Implied]:
    """The doubtful entries for which the certificate accepts a relation."""
    problem, rows, columns, _ = found.entries
    for at, place in enumerate(found.others.tolist()):
        order = np.append(found.kept, place)
        for coef in found.combinations(at):
            with suppress(InvalidWitnessError):
                entries = rows[order], columns[order], sides[order]
                yield _Implied(place, coef, relaxation(problem, entries, coef, support, sizes))
                break


def _match(
    problem: Problem, masses: Floats, rows: Indices, columns: Indices, rank: int
) -> Match | None:
    """A match, if one class's equalities leave no freedom but among points that are alike."""
    index = int(rows[0])
    if problem.records is None or index >= problem.n_classes or (rows != index).any():
        return None

    def n_distinct(points: Indices) -> int:
        return np.unique(problem.features.columns(columns, points) + 0.0, axis=1).shape[1]

    n_recorded = n_distinct(problem.records[index])
    is_pinned = n_recorded <= rank + 1 and n_distinct(masses[index].nonzero()[0]) == n_recorded
    return Match(index, columns) if is_pinned else None


def _basis(entries: Entries, masses: Floats, pairs: Indices, kept: Indices) -> Floats:
    """The change of basis that makes the kept entries uncorrelated, with unit variance."""
    classes = pairs // masses.shape[1]
    _, starts, owner = np.unique(classes, return_index=True, return_inverse=True)
    table = entries.differences(pairs)[0][:, kept]
    weights = (masses.ravel()[pairs] / entries.problem.importance[classes])[:, None]
    centres = np.add.reduceat(table * weights, starts) / np.add.reduceat(weights, starts)
    triangle = np.linalg.qr((table - centres[owner]) * np.sqrt(weights), mode="r")
    return np.linalg.inv(triangle).T if len(kept) else np.eye(0)
