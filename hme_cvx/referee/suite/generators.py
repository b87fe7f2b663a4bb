"""Seeded problems that are the same on every machine and in every release.

They use only ``random.random``, whose stream Python promises to keep, and arithmetic that is
exactly rounded. Widths are cut to three digits, which hides the order of any sum.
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

Members = Mapping[str, str]
Change = Callable[[Floats], Any]


def uniform(rng: Random, *shape: int) -> Floats:
    return np.array([int(rng.random() * STEPS) / STEPS for _ in range(prod(shape))]).reshape(shape)


def survey(
    seed: int,
    counts: Sequence[int],
    groups: Members | None = None,
    *,
    size: tuple[int, int] = (24, 3),
    features: Change = lambda variables: variables,
    beta: tuple[float, float] = (1.0, 0.3),
    widths: Change = lambda table: table,
    base: Change | None = None,
    constraint: Constraint = "box",
    importance: Sequence[float] | None = None,
) -> Problem:
    """Classes a, b, c... whose records follow tastes that they partly share.

    Parameters
    ----------
    counts
        Each class's number of records.
    groups
        Each group's members, as a string of their letters.
    size
        The numbers of points and of variables.
    features
        Makes the features from the variables, which lie in [0, 1).
    beta
        β0 of the safe rule, for the classes and for the groups.
    widths
        Changes the table of widths.
    base
        Makes the base weights from random ones, shape (n_classes, n_points).
    """
    rng = Random(seed)
    variables = uniform(rng, *size)
    measure = uniform(rng, len(counts), len(variables)) + 1 / STEPS
    measure = np.ones(measure.shape) if base is None else base(measure) * np.ones(measure.shape)
    shared = 2 * uniform(rng, size[1]) - 1
    samples = {}
    for index, count in enumerate(counts):
        taste = shared + uniform(rng, size[1]) - 0.5
        liking = [prod(row[:4]) for row in (1 + taste * (variables - 0.5)).tolist()]
        totals = np.array(list(accumulate(np.square(liking) * (measure[index] > 0))))
        draws = [totals[-1] * rng.random() for _ in range(count)]
        samples[chr(ord("a") + index)] = totals.searchsorted(draws, "right")
    table = features(variables)
    data: dict[str, Any] = {
        "groups": {name: list(letters) for name, letters in (groups or {}).items()},
        "base": None if base is None else measure,
        "importance": importance,
    }
    unit = Problem.from_samples(table, samples, widths=safe(1.0), **data).widths
    scaled = unit * np.repeat(beta, [len(counts), len(groups or {})])[:, None]
    short = np.array([float(f"{width:.3g}") for width in scaled.ravel()]).reshape(unit.shape)
    own, pooled = np.split(widths(short), [len(counts)])
    return Problem.from_samples(
        table, samples, class_widths=own, group_widths=pooled, constraint=constraint, **data
    )


def setting(value: float, *places: Any) -> Change:
    """A change that puts ``value`` at each place of a table."""

    def change(table: Floats) -> Floats:
        table = table.copy()
        for place in places:
            table[place] = value
        return table

    return change


def with_squares(variables: Floats) -> Floats:
    return np.hstack([variables, variables * variables])


def with_hinges(variables: Floats) -> Floats:
    ramps = [variables - knot / 16 for knot in range(16)]
    return np.hstack([*ramps, *(-ramp for ramp in ramps[1:])]).clip(0)


def with_steps(variables: Floats) -> Floats:
    return np.hstack([variables > knot / 32 for knot in range(1, 32)]).astype(float)


def with_categories(variables: Floats) -> Floats:
    """The first variable as four indicators that sum to 1, beside the others."""
    return np.hstack([np.floor(4 * variables[:, :1]) == np.arange(4), variables[:, 1:]])


def given_means(features: Any, means: Any, width: Any = 0.0, **data: Any) -> Problem:
    """One class, or a mapping of several, with its means given."""
    means = means if isinstance(means, Mapping) else {"a": means}
    return Problem.from_means(features, means, class_widths=width, **data)


def given_samples(features: Any, samples: Any, width: Any = 0.0, **data: Any) -> Problem:
    """One class, or a mapping of several, with its records given."""
    samples = samples if isinstance(samples, Mapping) else {"a": samples}
    return Problem.from_samples(features, samples, class_widths=width, **data)
