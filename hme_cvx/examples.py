"""Small problems from the paper and the lecture."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from hme_cvx.arrays import Floats, Indices, Seed, frozen
from hme_cvx.errors import InputError
from hme_cvx.problem import Problem, checks
from hme_cvx.widths import section6

__all__ = ["Truth", "birds", "birds_truth", "coin", "die"]


@dataclass(frozen=True, eq=False)
class Truth:
    """Known Gibbs densities, to draw records from and to measure a fit against.

    Attributes
    ----------
    features
        Shape (n_points, n_features).
    classes
        The class names.
    coef
        The true λ, shape (n_classes, n_features).
    feature_names
        Names for reports.
    """

    features: Floats
    classes: tuple[str, ...]
    coef: Floats
    feature_names: tuple[str, ...] | None = None

    @property
    def densities(self) -> Floats:
        """π(x | y), shape (n_classes, n_points)."""
        scores = self.coef @ self.features.T
        masses = np.exp(scores - scores.max(axis=1, keepdims=True))
        return masses / masses.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]

    def draw(self, counts: Any, seed: Seed = 0) -> dict[str, Indices]:
        """Records for ``Problem.from_samples``; ``counts`` has a number for each class."""
        sizes = checks.each_class("counts", counts, self.classes)
        checks.refuse_where("counts", sizes, sizes != np.floor(sizes), "whole numbers")
        rng = checks.generator("seed", seed)
        return {
            name: rng.choice(len(density), int(size), p=density)
            for name, density, size in zip(self.classes, self.densities, sizes, strict=True)
        }

    def problem(self, counts: Any, seed: Seed = 0, **options: Any) -> Problem:
        """A problem from one draw. ``options`` go to ``Problem.from_samples``."""
        samples = self.draw(counts, seed)
        return Problem.from_samples(
            self.features, samples, feature_names=self.feature_names, **options
        )


def birds_truth() -> Truth:
    """Section 6's map of 100 pixels: both birds like it dry, and only the icebird likes it cold."""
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
    **options: Any,
) -> Problem:
    """One draw of the paper's icebird and sunbird, by default with its widths at β0 = 0.5.

    Parameters
    ----------
    grouped
        Whether both belong to the group "birds". The draw is the same either way.
    options
        Passed to ``Problem.from_samples``.
    """
    checks.whole_number("n_icebird", n_icebird, 1)
    checks.whole_number("n_sunbird", n_sunbird, 1)
    truth = birds_truth()
    defaults: Mapping[str, Any] = {
        "groups": {"birds": truth.classes} if grouped else None,
        "widths": section6(0.5),
    }
    return truth.problem([n_icebird, n_sunbird], seed, **{**defaults, **options})


def coin(heads: int = 7, tosses: int = 10, *, width: float = 0.0) -> Problem:
    """The lecture's coin. Point 0 is tails and point 1 is heads."""
    checks.whole_number("tosses", tosses, 1)
    checks.whole_number("heads", heads, 0)
    if heads > tosses:
        raise InputError(f"heads is {heads}, more than the {tosses} tosses")
    records = [1] * heads + [0] * (tosses - heads)
    return Problem.from_samples(
        [[0.0], [1.0]], {"coin": records}, class_widths=width, feature_names=["heads"]
    )


def die(mean: float = 4.5, *, width: float = 0.0) -> Problem:
    """Jaynes's die, of which only the mean is known. 6 gives a limit, and 7 is infeasible."""
    faces = np.arange(1.0, 7.0)[:, None]
    return Problem.from_means(faces, {"die": [mean]}, class_widths=width, feature_names=["face"])
