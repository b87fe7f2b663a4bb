"""Generate seeded problems that are the same on every machine and in every release.

The generators use only ``random.random``, whose stream Python promises not to change, and
arithmetic that is correctly rounded. Widths are rounded to three digits, so that they do not depend
on the order in which a sum was taken.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from math import prod
from random import Random
from typing import Any

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.problem import Constraint, Problem
from hme_cvx.widths import safe

STEPS = 256  # values are multiples of 1 / STEPS, so their sums and products are exact
FACES = np.arange(1.0, 7.0)[:, None]

Change = Callable[[Floats], Any]


def uniform(rng: Random, *shape: int) -> Floats:
    """Draw an array of multiples of ``1 / STEPS``, uniformly from [0, 1)."""
    return np.array([int(rng.random() * STEPS) / STEPS for _ in range(prod(shape))]).reshape(shape)


def survey(
    seed: int,
    counts: Sequence[int],
    groups: Mapping[str, str] | None = None,
    *,
    size: tuple[int, int] = (24, 3),
    features: Change = lambda variables: variables,
    beta: tuple[float, float] = (1.0, 0.3),
    widths: Change = lambda table: table,
    base: Change | None = None,
    constraint: Constraint = "box",
    importance: Sequence[float] | None = None,
) -> Problem:
    """Simulate the records of classes named a, b, c and so on.

    Each class responds to the first four variables, with slopes that are partly common to all the
    classes and partly its own.

    Parameters
    ----------
    seed : int
        The seed of the random numbers.
    counts : sequence of int
        Each class's number of records.
    groups : mapping, optional
        Each group's members, as a string of their letters.
    size : tuple of int
        The numbers of points and of variables.
    features : callable
        Makes the features from the variables, which lie in [0, 1).
    beta : tuple of float
        β0 of the safe rule, for the classes and for the groups.
    widths : callable
        Alters the table of widths, which has the classes' rows and then the groups'.
    base : callable, optional
        Makes the base measure from a random positive table of shape (n_classes, n_points).
    constraint : str
        The family of constraints.
    importance : sequence of float, optional
        Each class's importance; by default in proportion to its count.
    """
    rng = Random(seed)
    variables = uniform(rng, *size)
    base_measure = uniform(rng, len(counts), len(variables)) + 1 / STEPS
    base_measure = np.ones(base_measure.shape) * (1 if base is None else base(base_measure))
    common_slopes = 2 * uniform(rng, size[1]) - 1
    samples = {}
    for index, count in enumerate(counts):
        slopes = common_slopes + uniform(rng, size[1]) - 0.5
        suitability = [prod(row[:4]) for row in (1 + slopes * (variables - 0.5)).tolist()]
        totals = np.array(list(accumulate(np.square(suitability) * (base_measure[index] > 0))))
        draws = [totals[-1] * rng.random() for _ in range(count)]
        samples[chr(ord("a") + index)] = totals.searchsorted(draws, "right")
    table = features(variables)
    data: dict[str, Any] = {
        "groups": {name: list(letters) for name, letters in (groups or {}).items()},
        "base": None if base is None else base_measure,
        "importance": importance,
    }
    unit = Problem.from_samples(table, samples, widths=safe(1.0), **data).widths
    scaled = unit * np.repeat(beta, [len(counts), len(groups or {})])[:, None]
    rounded = np.array([float(f"{width:.3g}") for width in scaled.ravel()]).reshape(unit.shape)
    data["class_widths"], data["group_widths"] = np.split(widths(rounded), [len(counts)])
    return Problem.from_samples(table, samples, constraint=constraint, **data)


def setting(value: float, *places: Any) -> Change:
    """Make a function that copies a table and sets it to ``value`` at each index in ``places``."""

    def change(table: Floats) -> Floats:
        table = table.copy()
        for place in places:
            table[place] = value
        return table

    return change


def with_squares(variables: Floats) -> Floats:
    """Make linear and quadratic features."""
    return np.hstack([variables, variables * variables])


def with_hinges(variables: Floats) -> Floats:
    """Make 16 forward and 15 reverse hinge features from each variable."""
    ramps = [variables - knot / 16 for knot in range(16)]
    return np.hstack([*ramps, *(-ramp for ramp in ramps[1:])]).clip(0)


def with_steps(variables: Floats) -> Floats:
    """Make 31 threshold features from each variable."""
    return np.hstack([variables > knot / 32 for knot in range(1, 32)]).astype(float)


def with_categories(variables: Floats) -> Floats:
    """Replace the first variable by four indicators that sum to 1, and keep the others."""
    return np.hstack([np.floor(4 * variables[:, :1]) == np.arange(4), variables[:, 1:]])


def with_levels(variables: Floats, n_levels: int = 32) -> Floats:
    """Cut each variable into equal levels, and make an indicator of each level."""
    indicators = np.floor(n_levels * variables)[:, :, None] == np.arange(n_levels)
    return np.array(indicators.reshape(len(variables), -1), dtype=float)


def with_climate(variables: Floats) -> Floats:
    """Make correlated temperatures and rainfalls, with all their squares and products."""
    mixed = variables + variables[:, :1] + np.roll(variables, 1, axis=1) / 2
    mixed[:, ::2], mixed[:, 1::2] = 8 * mixed[:, ::2] + 10, 1024 * mixed[:, 1::2] + 300
    first, second = np.triu_indices(mixed.shape[1])
    return np.hstack([mixed, mixed[:, first] * mixed[:, second]])


def with_trend(variables: Floats) -> Floats:
    """Add a drift along the points, as a grid's rows have."""
    return variables + (np.arange(len(variables)) // 256 / 1024)[:, None]


def from_data(
    constructor: Callable[..., Problem], features: Any, data: Any, width: Any = 0.0, **options: Any
) -> Problem:
    """Call a constructor of ``Problem``. Data that are not a mapping belong to one class, "a"."""
    by_class = data if isinstance(data, Mapping) else {"a": data}
    return constructor(features, by_class, class_widths=width, **options)
