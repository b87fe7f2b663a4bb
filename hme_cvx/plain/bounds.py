"""Read the constraints that ``maxent`` puts on the means, and explain why some cannot be met."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from hme_cvx.arrays import Exact, Floats, Mask
from hme_cvx.errors import InfeasibleError, InputError
from hme_cvx.frames import as_frame, row_labels
from hme_cvx.messages import counted
from hme_cvx.plain.outcomes import Outcomes
from hme_cvx.problem import checks

MOST_LISTED = 6  # constraints, in a message


class Bounds(NamedTuple):
    """The least and the greatest mean allowed for each feature. They are equal in an equality."""

    lower: Floats
    upper: Floats


def as_listed(argument: str, given: Any, table: Outcomes, may_omit: bool) -> Any:
    """Put named numbers in the order of the features. A frame may have one row or one column."""
    names = table.features.names
    if table.has_feature_names and (frame := as_frame(argument, given)) is not None:
        if len(frame) == 1:
            given = dict(zip(frame.columns, frame.row(0), strict=True))
        elif labels := row_labels(given):
            given = dict(zip(labels, frame.to_numpy().squeeze().tolist(), strict=True))
    if not checks.is_named(given) or not (table.has_feature_names or isinstance(given, Mapping)):
        return given
    listed, stated = (
        checks.in_order(argument, given, names, complete=False),
        set(map(str, given.keys())),
    )
    if not may_omit and (omitted := [name for name in names if name not in stated]):
        raise InputError(f"{argument} has no value for {omitted[0]!r}. Give None to leave it free")
    return listed


def by_feature(argument: str, given: Any, table: Outcomes, absent: float | None = None) -> Exact:
    """Read a number for each feature. Except in ``means``, one number may stand for them all.

    ``absent`` stands for None and for a name that is left out. Without it, all must be finite.
    """
    given, n_features = as_listed(argument, given, table, True), table.features.shape[1]
    if absent is not None and (given is None or isinstance(given, list | tuple)):
        given = [absent if one is None else one for one in given or [None] * n_features]
    values = checks.numbers(argument, given, infinite=absent is not None, exact=True)
    if values.size != n_features and (values.ndim or argument == "means"):
        advice = ". Give features a row for each outcome" * (values.size == len(table.features))
        sizes = counted(values.size, "number"), counted(n_features, "feature")
        raise InputError(f"{argument} has {sizes[0]} for {sizes[1]}{advice}")
    return np.broadcast_to(values.ravel(), n_features)


def read_bounds(table: Outcomes, means: Any, lower: Any, upper: Any) -> tuple[Exact, Exact]:
    """Combine equalities and bounds into the two ends of each feature's interval."""
    low, high = (
        by_feature("lower", lower, table, -np.inf),
        by_feature("upper", upper, table, np.inf),
    )
    if means is not None:
        exact = by_feature("means", means, table, np.inf)
        is_fixed = exact < np.inf
        for feature in np.flatnonzero(is_fixed & ((low > -np.inf) | (high < np.inf))).tolist():
            raise InputError(f"{table.describe(feature)} has both a value in means and a bound")
        low, high = np.where(is_fixed, exact, low), np.where(is_fixed, exact, high)
    for feature in np.flatnonzero((low > high) | (low == np.inf) | (high == -np.inf)).tolist():
        ends = f"at least {float(low[feature]):.15g} and at most {float(high[feature]):.15g}"
        raise InputError(f"{table.describe(feature)} cannot be {ends}")
    return low, high


def as_boxes(table: Outcomes, lower: Exact, upper: Exact) -> tuple[list[Any], list[Any]]:
    """Convert each interval to a centre and a width, with no rounding.

    An end that is absent or far outside the feature's range is moved to just outside it, where it
    still never binds. That keeps the centre on the scale of the feature.
    """
    features = table.features
    margins = features.units + np.abs(features.origin) * 1e-9
    floors = features.origin + features.summary.lowest - margins
    ceilings = features.origin + features.summary.highest + margins
    centres, widths = [], []
    for low, high, floor, ceiling in zip(lower, upper, floors, ceilings, strict=True):
        ends = Fraction(max(low, min(floor, high))), Fraction(min(high, max(ceiling, low)))
        centres.append(sum(ends) / 2)
        widths.append(np.inf if low <= floor and high >= ceiling else (ends[1] - ends[0]) / 2)
    return centres, widths


def in_callers_terms(
    error: InfeasibleError, table: Outcomes, bounds: Bounds, allowed: Mask
) -> InfeasibleError:
    """Reword an error about a class and its constraints, keeping the evidence."""
    features = table.features
    conflicting = [features.names.index(name) for _, name in error.conflicts]
    demands = [
        f"{table.describe(at)} is {demand(*(end[at] for end in bounds))}" for at in conflicting
    ]
    listed = ", and ".join(demands[:MOST_LISTED]) + ", and so on" * (len(demands) > MOST_LISTED)
    message = (
        f"there is no distribution in which {listed or 'all the means are as given'}{error.advice}"
    )
    for feature in conflicting:
        values = table.column(feature)[allowed]
        nearest = np.clip(values[0], bounds.lower[feature], bounds.upper[feature])
        if not values.min() <= nearest <= values.max():
            message = (
                f"{table.describe(feature)} cannot be {demand(*(end[feature] for end in bounds))}: "
                f"{nearest:.15g} is outside {values.min():.15g} to {values.max():.15g}"
                + ", the range where base is positive"
                * (not allowed.all())
            )
            break
    return InfeasibleError(
        message, error.conflicts, error.direction, error.slope, error.proof, error.advice
    )


def demand(lower: float, upper: float, digits: int = 15) -> str:
    """Describe an interval, as in "4.5", "at least 4" or "from 4 to 5"."""
    low, high = f"{lower:.{digits}g}", f"{upper:.{digits}g}"
    if lower == -np.inf:
        return "anything" if upper == np.inf else f"at most {high}"
    return (
        f"at least {low}" if upper == np.inf else low if lower == upper else f"from {low} to {high}"
    )
