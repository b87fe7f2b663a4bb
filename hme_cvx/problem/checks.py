"""Argument checks whose errors name the argument."""

from collections.abc import Iterable, Mapping, Sequence
from math import inf
from numbers import Real
from typing import Any

import numpy as np

from hme_cvx.arrays import Exact, Floats, Mask, Seed
from hme_cvx.errors import InputError
from hme_cvx.frames import as_frame, row_labels
from hme_cvx.problem.exact import LARGEST_WHOLE, exact_table

MAX_MAGNITUDE = 1e100  # squares and their sums must stay finite
MAX_POINTS_BY_CLASSES = 2_000_000_000
MAX_CONSTRAINTS = 20_000_000
MAX_GROUPS_BY_CLASSES = 50_000_000


def check_size(what: str, size: int, limit: int, advice: str = "") -> None:
    """Refuse a size past its limit."""
    if size > limit:
        raise InputError(f"{what} is {size:,}, over the limit of {limit:,}. {advice}".strip())


def require(argument: str, value: Any, kind: type) -> None:
    if not isinstance(value, kind):
        raise InputError(f"{argument} must be a {kind.__name__}, not {type(value).__name__}")


def checked_tol(tol: float) -> float:
    if not isinstance(tol, Real) or not 0 < tol < inf:
        raise InputError(f"tol must be a positive number, not {tol!r}")
    return float(tol)


def whole_number(argument: str, value: object, least: int, most: int | None = None) -> int:
    """Check a count, such as a number of steps or of digits."""
    is_number = not isinstance(value, bool)
    if is_number and isinstance(value, int | np.integer) and least <= value <= (most or inf):
        return int(value)
    limits = f", {least} or more" if most is None else f" from {least} to {most:,}"
    raise InputError(f"{argument} must be a whole number{limits}, not {value!r}")


def generator(argument: str, seed: Seed) -> np.random.Generator:
    """Check a seed, and make its random numbers."""
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise InputError(f"{argument} must be a whole number, 0 or more, not {seed!r}") from None


def refuse_where(argument: str, array: Floats, wrong: Mask, requirement: str) -> None:
    """Name the first entry of ``array`` that is ``wrong``."""
    if np.count_nonzero(wrong):
        place = np.argwhere(wrong)[0].tolist()
        raise InputError(
            f"{argument} must be {requirement}, but {argument}{place or ''} is {array[*place]}"
        )


def as_floats(argument: str, value: Any) -> Floats:
    """``value`` as an array of doubles, which may share its memory."""
    return np.asarray(as_exact(argument, value), dtype=float)


def as_exact(argument: str, value: Any) -> Exact:
    """``value`` as an array of doubles, or as an exact table if doubles cannot hold it."""
    frame = as_frame(argument, value)
    try:
        if frame is not None:
            value = frame.to_numpy()
            # Merging the columns into doubles may have rounded large whole numbers.
            if value.dtype == float and not all(kind.is_float() for kind in frame.schema.dtypes()):
                value = frame.rows() if (np.abs(value) >= LARGEST_WHOLE).any() else value
        if np.iscomplexobj(value) or np.ma.is_masked(value):
            raise TypeError("it has complex or masked entries")
        return exact_table(value)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{argument} must be an array of real numbers: {error}") from None


def numbers(
    argument: str,
    value: Any,
    shape: tuple[int, ...] | None = None,
    *,
    nonnegative: bool = False,
    infinite: bool = False,
    exact: bool = False,
) -> Floats:
    """A checked copy of ``value``: doubles or, if ``exact`` and need be, an exact table."""
    given = as_exact(argument, value)
    array = given.astype(float)
    if shape is not None and array.shape != shape:
        if array.size or 0 not in shape:
            raise InputError(f"{argument} must have shape {shape}, not {array.shape}")
        array = array.reshape(shape)
    if infinite:
        refuse_where(argument, array, np.isnan(array), "a number")
    else:
        refuse_where(argument, array, ~np.isfinite(array), "finite")
    if nonnegative:
        refuse_where(argument, array, array < 0, "zero or more")
    return given.copy() if exact and given.dtype == object else array


def distinct_names(argument: str, names: Iterable[Any]) -> tuple[str, ...]:
    """The names as text, each used once."""
    try:
        result = tuple(map(str, names))
    except TypeError:
        raise InputError(f"{argument} must be a list of names, not {names!r}") from None
    if len(set(result)) < len(result):
        repeated = next(name for name in result if result.count(name) > 1)
        raise InputError(f"{argument} uses the name {repeated!r} twice")
    return result


def is_named(value: object) -> bool:
    """Whether ``value`` is a mapping, or a pandas Series with labels."""
    return isinstance(value, Mapping) or (bool(row_labels(value)) and np.ndim(value) == 1)  # type: ignore[arg-type]


def by_labels(
    argument: str, value: Any, rows: Sequence[str] | None, columns: Sequence[str] | None
) -> Any:
    """A mapping or a data frame, put in the order of the names. Anything else is left as it is."""
    if rows is not None and is_named(value):
        return in_order(argument, value, rows)
    if (frame := as_frame(argument, value)) is None:
        return value
    if rows is not None and (labels := row_labels(value)):
        frame = frame[in_order(argument, _places(argument, labels), rows), :]
    # Columns that share no name with the features are taken by place.
    if columns is not None and set(map(str, frame.columns)) & set(columns):
        frame = frame[:, in_order(argument, _places(argument, frame.columns), columns)]
    return frame.to_native()


def _places(argument: str, labels: Iterable[object]) -> dict[str, int]:
    return {label: place for place, label in enumerate(distinct_names(argument, labels))}


def in_order(
    argument: str, mapping: Any, names: Sequence[str], *, complete: bool = True
) -> list[Any]:
    """The values of ``mapping`` in the order of ``names``; None for one that is left out."""
    by_name = {str(name): value for name, value in mapping.items()}
    if unknown := by_name.keys() - set(names):
        raise InputError(f"{argument} has the unknown name {min(unknown)!r}")
    if complete and (missing := [name for name in names if by_name.get(name) is None]):
        raise InputError(f"{argument} has no value for {missing[0]!r}")
    return [by_name.get(name) for name in names]


def each_class(argument: str, value: Any, classes: Sequence[str], exact: bool = False) -> Floats:
    """One non-negative number for each class, from a sequence or a mapping."""
    listed = in_order(argument, value, classes) if is_named(value) else value
    result = numbers(argument, listed, (len(classes),), nonnegative=True, exact=exact)
    refuse_where(argument, result, result > MAX_MAGNITUDE, f"at most {MAX_MAGNITUDE:g}")
    return result
