"""Small problems from the paper and the lecture."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from hme_cvx import widths as rules
from hme_cvx.arrays import Floats, Indices, frozen
from hme_cvx.errors import InputError
from hme_cvx.problem import Problem, checks

__all__ = ["Truth", "birds", "birds_truth", "coin", "die"]

Seed = int | list[int] | np.random.Generator


@dataclass(frozen=True, eq=False)
class Truth:
    """Known Gibbs densities, to draw records from and to measure a fit against.

    Attributes:
        features: shape (n_points, n_features).
        classes: the class names.
        coef: the true λ, shape (n_classes, n_features).
        feature_names: names for reports.
    """

    features: Floats
    classes: tuple[str, ...]
    coef: Floats
    feature_names: tuple[str, ...] | None = None

    @property
    def densities(self) -> Floats:
        """π(x | y), shape (n_classes, n_points)."""
        scores = self.coef @ self.features.T
        weights = np.exp(scores - scores.max(axis=1, keepdims=True))
        return weights / weights.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]

    def draw(self, counts: Any, seed: Seed = 0) -> dict[str, Indices]:
        """Records for ``Problem.from_samples``; ``counts`` has a number for each class."""
        sizes = checks.each_class("counts", counts, self.classes)
        checks.refuse_where("counts", sizes, sizes != np.floor(sizes), "whole numbers")
        try:
            rng = np.random.default_rng(seed)
        except (TypeError, ValueError):
            raise InputError(f"seed must be a whole number, 0 or more, not {seed!r}") from None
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

    Args:
        grouped: whether both belong to the group "birds". The draw is the same either way.
        options: passed to ``Problem.from_samples``.
    """
    _check_count("n_icebird", n_icebird, 1)
    _check_count("n_sunbird", n_sunbird, 1)
    truth = birds_truth()
    defaults: Mapping[str, Any] = {
        "groups": {"birds": truth.classes} if grouped else None,
        "widths": rules.section6(0.5),
    }
    return truth.problem([n_icebird, n_sunbird], seed, **{**defaults, **options})


def coin(heads: int = 7, tosses: int = 10, *, width: float = 0.0) -> Problem:
    """The lecture's coin. Point 0 is tails and point 1 is heads."""
    _check_count("tosses", tosses, 1)
    _check_count("heads", heads, 0)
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


def _check_count(argument: str, value: Any, least: int) -> None:
    if not isinstance(value, Integral) or value < least:
        raise InputError(f"{argument} must be a whole number, {least} or more, not {value!r}")
