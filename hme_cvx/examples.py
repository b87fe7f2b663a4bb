"""Small problems to experiment with: the paper's two birds, a coin and a die."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from hme_cvx.arrays import ByName, Floats, Indices, Number, Seed, frozen
from hme_cvx.errors import InputError
from hme_cvx.problem import Problem, checks
from hme_cvx.problem.hierarchy import Groups
from hme_cvx.widths import Rule, section6

__all__ = ["Truth", "birds", "birds_truth", "coin", "die"]

Option = ByName | Groups | Rule  # the value of any keyword argument of Problem.from_samples


@dataclass(frozen=True, eq=False)
class Truth:
    """Known Gibbs densities, to draw records from and to measure a fit against.

    Attributes
    ----------
    features : ndarray of shape (n_points, n_features)
        The features of every point.
    classes : tuple of str
        The class names.
    coef : ndarray of shape (n_classes, n_features)
        The true coefficients λ.
    feature_names : tuple of str or None
        The features' names, or None for the default ones.
    """

    features: Floats
    classes: tuple[str, ...]
    coef: Floats
    feature_names: tuple[str, ...] | None = None

    @property
    def densities(self) -> Floats:
        """The true densities π(x | y), shape (n_classes, n_points)."""
        scores = self.coef @ self.features.T
        masses = np.exp(scores - scores.max(axis=1, keepdims=True))
        return masses / masses.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]

    def draw(self, counts: ByName, seed: Seed = 0) -> dict[str, Indices]:
        """Draw independent records from each class's true density.

        Parameters
        ----------
        counts : sequence of int or mapping
            The number of records to draw for each class.
        seed : int or numpy.random.Generator, default 0
            The seed of the draw.

        Returns
        -------
        dict from str to ndarray of int
            Each class's records, in the form that ``Problem.from_samples`` takes.

        Raises
        ------
        InputError
            If ``counts`` is not a whole number for each class, or the seed is wrong.
        """
        sizes = checks.each_class("counts", counts, self.classes)
        checks.refuse_where("counts", sizes, sizes != np.floor(sizes), "whole numbers")
        rng = checks.generator("seed", seed)
        return {
            name: rng.choice(len(density), int(size), p=density)
            for name, density, size in zip(self.classes, self.densities, sizes, strict=True)
        }

    def problem(self, counts: ByName, seed: Seed = 0, **options: Option) -> Problem:
        """Draw records, and build a problem from them.

        Parameters
        ----------
        counts : sequence of int or mapping
            The number of records to draw for each class.
        seed : int or numpy.random.Generator, default 0
            The seed of the draw.
        **options
            Keyword arguments for ``Problem.from_samples``, other than ``feature_names``.

        Returns
        -------
        Problem
            The problem for that draw.

        Raises
        ------
        InputError
            If an argument is wrong.
        """
        samples, names = self.draw(counts, seed), self.feature_names
        return Problem.from_samples(self.features, samples, feature_names=names, **options)  # type: ignore[arg-type]


def birds_truth() -> Truth:
    """Make the true densities of the icebird and the sunbird, from section 6 of the paper.

    Both birds prefer dry places. The icebird prefers cold ones, and the sunbird warm ones.

    Returns
    -------
    Truth
        Two classes on a map of 100 points, with the features "prec" and "temp".
    """
    prec = np.linspace(0, 1, 100)
    features = np.column_stack([prec, (2 * prec - 1) ** 2])
    coef = np.array([[-5.0, -2.0], [-3.0, 1.0]])
    return Truth(frozen(features), ("icebird", "sunbird"), frozen(coef), ("prec", "temp"))


def birds(
    n_icebird: int = 10,
    n_sunbird: int = 100,
    *,
    seed: Seed = 0,
    grouped: bool = True,
    **options: Option,
) -> Problem:
    """Build the paper's problem of the icebird and the sunbird, from one draw of records.

    Parameters
    ----------
    n_icebird : int, default 10
        The icebird's number of records.
    n_sunbird : int, default 100
        The sunbird's number of records.
    seed : int or numpy.random.Generator, default 0
        The seed of the draw.
    grouped : bool, default True
        Whether both classes belong to the group "birds". The draw is the same either way.
    **options
        Keyword arguments for ``Problem.from_samples``. The default for ``widths`` is the paper's
        rule, ``section6(0.5)``.

    Returns
    -------
    Problem
        A problem whose records are drawn from ``birds_truth()``.

    Raises
    ------
    InputError
        If a number of records is not a whole number of at least 1, or an option is wrong.
    """
    checks.whole_number("n_icebird", n_icebird, 1)
    checks.whole_number("n_sunbird", n_sunbird, 1)
    truth = birds_truth()
    options.setdefault("groups", {"birds": truth.classes} if grouped else None)
    options.setdefault("widths", section6(0.5))
    return truth.problem([n_icebird, n_sunbird], seed, **options)


def coin(heads: int = 7, tosses: int = 10, *, width: Number = 0.0) -> Problem:
    """Build the problem of a tossed coin, from Schapire's lecture.

    Parameters
    ----------
    heads : int, default 7
        The number of tosses that showed heads.
    tosses : int, default 10
        The number of tosses.
    width : float, default 0
        How far the fitted probability of heads may be from ``heads / tosses``.

    Returns
    -------
    Problem
        A problem with the one class "coin". Point 0 is tails, and point 1 is heads.

    Raises
    ------
    InputError
        If there are no tosses, ``heads`` is not from 0 to ``tosses``, or ``width`` is negative.
    """
    checks.whole_number("tosses", tosses, 1)
    checks.whole_number("heads", heads, 0)
    if heads > tosses:
        raise InputError(f"heads is {heads}, more than the {tosses} tosses")
    records = [1] * heads + [0] * (tosses - heads)
    return Problem.from_samples(
        [[0.0], [1.0]], {"coin": records}, class_widths=width, feature_names=["heads"]
    )


def die(mean: Number = 4.5, *, width: Number = 0.0) -> Problem:
    """Build the problem of Jaynes's die, of which only the mean is known.

    Parameters
    ----------
    mean : float, default 4.5
        The mean of the face shown. With a width of 0, a mean of 6 gives a limit, and a mean of 7
        is infeasible.
    width : float, default 0
        How far the fitted mean may be from ``mean``.

    Returns
    -------
    Problem
        A problem with the one class "die". Points 0 to 5 are the faces 1 to 6.

    Raises
    ------
    InputError
        If ``mean`` is not a finite number, or ``width`` is negative.
    """
    faces = np.arange(1.0, 7.0)[:, None]
    return Problem.from_means(faces, {"die": [mean]}, class_widths=width, feature_names=["face"])
