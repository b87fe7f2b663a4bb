"""Choose how the certificate is to show that some constraints can be met exactly."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from hme_cvx.arrays import Exact, Floats, Indices, Mask, blocks
from hme_cvx.certificate.relations import BrokenRelationError, relaxation
from hme_cvx.certificate.witness import Correction, InvalidWitnessError, Match
from hme_cvx.errors import InfeasibleError
from hme_cvx.problem import Problem
from hme_cvx.problem.problem import FAR
from hme_cvx.witness.components import components, without_implied
from hme_cvx.witness.dependence import Dependence, Entries
from hme_cvx.witness.infeasibility import infeasible

MAX_ENTRIES = 5000  # to be met together


class _Implied(NamedTuple):
    place: int
    coef: Exact
    relaxation: float


def equalities(problem: Problem) -> Mask:
    """The entries of width 0, apart from those that records meet as the feature is constant."""
    held: Mask = problem.widths == 0
    return held if problem.records is None else held & (problem.features.ranges > 0)


def find_corrections(
    problem: Problem, masses: Floats, held: Mask, sides: Indices, parts: Floats
) -> Iterator[Correction | Match]:
    """Corrections that hold each ``held`` entry at ``sides`` times its width, if any are found."""
    references = masses.argmax(axis=1)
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
            implied = list(_implied(found, side, masses))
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
    """Equalities that follow from others but for rounding, which a solver must not try to fit.

    Raises
    ------
    InfeasibleError
        If given means break a relation that the features obey.
    """
    features, held = problem.features, equalities(problem)
    result, needed = np.zeros(held.shape, dtype=bool), without_implied(problem, held)
    # A solver ignores the rounding of doubles near zero by itself.
    is_coarse = features.single | (np.abs(features.origin) > FAR * features.ranges)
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
    # A group's equality that only repeats its members' goes with theirs.
    own, shared = np.split(result, [problem.n_classes])
    shared |= (held & ~needed)[problem.n_classes :] & (problem.shares @ own > 0)
    return result


def _implied(
    found: Dependence, sides: Indices, masses: Floats, refuse: bool = False
) -> Iterator[_Implied]:
    """The doubtful entries for which the certificate should accept a relation."""
    problem, rows, columns, _ = found.entries
    if not len(found.others):
        return
    sample, sizes = np.zeros(masses.shape, dtype=bool), np.zeros(problem.means.shape)
    sample.ravel()[found.pairs] = True
    # The sample is quicker to try. Given means may need the rounding at other points as well.
    supports = [sample]
    if problem.records is None:
        supports.append(masses > 0)
        for block in blocks(problem.n_points, problem.n_features):
            sizes += masses[:, block] @ np.abs(problem.features.columns(rows=block)).T
        sizes /= masses.sum(axis=1, keepdims=True)
    for at, place in enumerate(found.others.tolist()):
        order = np.append(found.kept, place)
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
    multipliers = np.zeros(problem.widths.shape)
    multipliers[entries] = np.append(coef, -1) * np.sign(miss)
    advice = (
        f". The features obey a linear relation that the means miss by {abs(miss):.1g}. "
        "If that is only rounding, leave out one of those features"
    )
    return infeasible(problem, multipliers / problem.row_importance[:, None], abs(miss), advice)


def _match(
    problem: Problem, masses: Floats, rows: Indices, columns: Indices, rank: int
) -> Match | None:
    """A match, if one class's equalities leave no freedom but among points that are alike."""
    index = int(rows[0])
    if problem.records is None or index >= problem.n_classes or (rows != index).any():
        return None

    def n_distinct(points: Indices) -> int:
        return len(np.unique(problem.features.columns(columns, points).T + 0.0, axis=0))

    n_recorded = n_distinct(problem.records[index])
    is_pinned = n_recorded <= rank + 1 and n_distinct(masses[index].nonzero()[0]) == n_recorded
    return Match(index, columns) if is_pinned else None


def _basis(entries: Entries, masses: Floats, pairs: Indices, kept: Indices) -> Floats:
    """The change of basis that makes the kept entries uncorrelated, with unit variance."""
    classes = pairs // masses.shape[1]
    _, starts, owner = np.unique(classes, return_index=True, return_inverse=True)
    table = entries.differences(pairs)[0][:, kept]
    scaled_masses = (masses.ravel()[pairs] / entries.problem.importance[classes])[:, None]
    centres = np.add.reduceat(table * scaled_masses, starts) / np.add.reduceat(
        scaled_masses, starts
    )
    triangle = np.linalg.qr((table - centres[owner]) * np.sqrt(scaled_masses), mode="r")
    return np.linalg.inv(triangle).T if len(kept) else np.eye(0)
