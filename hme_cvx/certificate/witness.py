"""The inputs of the check: a candidate answer, and a witness for the bounds. Neither is trusted."""

from typing import NamedTuple

from hme_cvx.arrays import Exact, Floats, Indices, Mask


class Candidate(NamedTuple):
    """The answer that a certificate is about.

    Attributes
    ----------
    parts : ndarray of shape (n_rows, n_features)
        Each class's own part of λ, stacked on η.
    coef : ndarray of shape (n_classes, n_features), optional
        λ, if the answer gave it and ``parts`` were inferred from it.
    support : ndarray of bool, shape (n_classes, n_points), optional
        For a limit, the points to which the Gibbs densities of λ are restricted.
    densities : ndarray of shape (n_classes, n_points), optional
        The answer's densities, if they are not the Gibbs densities of λ.
    """

    parts: Floats
    coef: Floats | None = None
    support: Mask | None = None
    densities: Floats | None = None


class Correction(NamedTuple):
    """A way to change some classes' densities so that some entries are met exactly.

    The first ``rank = len(basis)`` entries are linearly independent, and are met by moving mass
    among a few points. The others then follow from them by linear relations.

    Attributes
    ----------
    rows : ndarray of int, shape (n_entries,)
        Each entry's class or group.
    columns : ndarray of int, shape (n_entries,)
        Each entry's feature.
    sides : ndarray of int, shape (n_entries,)
        Each entry's residual is held at this multiple of its width: −1, 0 or 1.
    pairs : ndarray of int
        The (class, point) pairs whose mass may change, as increasing flat indices into the masses.
    basis : ndarray of shape (rank, rank)
        A matrix B for which B M Bᵀ is nearly the identity. M is the independent entries' covariance
        on ``pairs``, which ``equalities`` defines.
    relations : ndarray of shape (n_entries − rank, rank)
        The exact coefficients that give each dependent entry as a combination of the independent
        ones.
    """

    rows: Indices
    columns: Indices
    sides: Indices
    pairs: Indices
    basis: Floats
    relations: Exact


class Match(NamedTuple):
    """A correction that gives one class its records' joint distribution of some features.

    The class's means of those features then equal its records' means exactly, however the features
    depend on one another.

    Attributes
    ----------
    row : int
        The class.
    columns : ndarray of int
        The features.
    """

    row: int
    columns: Indices


class Witness(NamedTuple):
    """The evidence for both bounds. Whatever it contains, the bounds computed from it are true.

    Attributes
    ----------
    parts : ndarray of shape (n_rows, n_features)
        The coefficients at which Q′ is evaluated for the lower bound.
    masses : ndarray of shape (n_classes, n_points), optional
        The unnormalised densities for the upper bound. By default they are Gibbs densities.
    coef : ndarray of shape (n_classes, n_features), optional
        The λ of those Gibbs densities. By default it is the λ of ``parts``.
    corrections : tuple of Correction or Match
        The changes that make ``masses`` meet the held entries. No two may involve the same class.
    centred : bool
        Whether to measure features from each class's means, which is slower but loses fewer digits.
    """

    parts: Floats
    masses: Floats | None = None
    coef: Floats | None = None
    corrections: tuple[Correction | Match, ...] = ()
    centred: bool = False


class InvalidWitnessError(ArithmeticError):
    """A witness fails one of the checks, so the bound that depends on it is infinite."""


def require(condition: object, message: str) -> None:
    """Raise ``InvalidWitnessError`` unless ``condition`` is true."""
    if not condition:
        raise InvalidWitnessError(message)
