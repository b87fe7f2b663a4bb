"""What the check is handed: an answer, and the evidence for its bounds. Neither is believed."""

from typing import NamedTuple

from hme_cvx.arrays import Exact, Floats, Indices, Mask


class Candidate(NamedTuple):
    """The answer that a certificate is about.

    Attributes
    ----------
    parts
        Each class's own part of λ stacked on η, shape (n_rows, n_features).
    coef
        λ, if the answer gave it and ``parts`` were inferred from it.
    support
        For a limit, the points on which λ holds, shape (n_classes, n_points).
    densities
        The answer's densities, if they are not those of λ.
    """

    parts: Floats
    coef: Floats | None = None
    support: Mask | None = None
    densities: Floats | None = None


class Correction(NamedTuple):
    """How to change some classes' densities so that they meet some constraints exactly.

    An *entry* is one row's constraint on one feature. The first ``len(basis)`` entries are met by
    moving mass among a few points. The others then follow from them by linear relations.

    Attributes
    ----------
    rows
        Each entry's class or group.
    columns
        Each entry's feature.
    sides
        Its residual is held at this multiple of its width: −1, 0 or 1.
    pairs
        Where mass may move, as increasing flat indices into classes by points.
    basis
        a change of basis that makes the first entries uncorrelated on ``pairs``.
    relations
        Each other entry as a combination of the first, in fractions.
    """

    rows: Indices
    columns: Indices
    sides: Indices
    pairs: Indices
    basis: Floats
    relations: Exact


class Match(NamedTuple):
    """One class meets its equalities on ``columns`` by taking its records' distribution of them."""

    row: int
    columns: Indices


class Witness(NamedTuple):
    """Evidence for both bounds. Whatever it holds, the bounds computed from it are true.

    Attributes
    ----------
    parts
        The coefficients for the lower bound, shape (n_rows, n_features).
    masses
        The densities for the upper bound, shape (n_classes, n_points), or None.
    coef
        Without ``masses``, those densities' λ; by default that of ``parts``.
    corrections
        How ``masses`` can be made to meet equalities.
    centred
        Measure features from each class's means, which is slower but rounds less.
    """

    parts: Floats
    masses: Floats | None = None
    coef: Floats | None = None
    corrections: tuple[Correction | Match, ...] = ()
    centred: bool = False


class InvalidWitnessError(ArithmeticError):
    """A witness does not show what it was meant to, so the bound that it was for is infinite."""


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise InvalidWitnessError(complaint)
