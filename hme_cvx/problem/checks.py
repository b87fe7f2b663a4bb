"""Checks on arguments, for use throughout the package.

A check that fails raises ``InputError``. The parameter ``argument`` is the name by which the user
knows the value, and the message begins with it.
"""

from collections.abc import Iterable, Mapping, Sequence
from math import inf
from numbers import Real
from typing import Any

import numpy as np

from hme_cvx.arrays import Exact, Floats, Mask, Seed
from hme_cvx.errors import InputError
from hme_cvx.frames import as_frame, row_labels
from hme_cvx.problem.exact import LARGEST_WHOLE, exact_table

MAX_MAGNITUDE = 1e100  # so that squares of the inputs, and sums of those squares, stay finite
MAX_POINTS_BY_CLASSES = 2_000_000_000
MAX_CONSTRAINTS = 20_000_000
MAX_GROUPS_BY_CLASSES = 50_000_000


def check_size(what: str, size: int, limit: int, advice: str = "") -> None:
    """Refuse a size that is over its limit. ``advice`` tells the user what to do instead."""
    if size > limit:
        raise InputError(f"{what} is {size:,}, over the limit of {limit:,}. {advice}".strip())


def require(argument: str, value: Any, kind: type) -> None:
    """Check that ``value`` is an instance of ``kind``."""
    if not isinstance(value, kind):
        raise InputError(f"{argument} must be a {kind.__name__}, not {type(value).__name__}")


def checked_tol(tol: float) -> float:
    """Check that a tolerance is a positive, finite number, and return it as a float."""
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
    """Check a seed, and return a random number generator that starts from it."""
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise InputError(f"{argument} must be a whole number, 0 or more, not {seed!r}") from None


def refuse_where(argument: str, array: Floats, wrong: Mask, requirement: str) -> None:
    """If any element of ``array`` is ``wrong``, raise an error that shows the first one."""
    if np.count_nonzero(wrong):
        place = np.argwhere(wrong)[0].tolist()
        raise InputError(
            f"{argument} must be {requirement}, but {argument}{place or ''} is {array[*place]}"
        )


def as_floats(argument: str, value: Any) -> Floats:
    """Convert ``value`` to an array of doubles, which may share its memory."""
    return np.asarray(as_exact(argument, value), dtype=float)


def as_exact(argument: str, value: Any) -> Exact:
    """Convert ``value`` to an array of doubles, or to an exact table if doubles would round it."""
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
    """Check an array of numbers, and return a copy of it as doubles.

    It must have the given ``shape``, if there is one, and be finite unless ``infinite`` is True.
    If ``exact`` is True and doubles would round it, the copy is an exact table instead.
    """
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
    """Convert names to text, and check that none is repeated."""
    try:
        result = tuple(map(str, names))
    except TypeError:
        raise InputError(f"{argument} must be a list of names, not {names!r}") from None
    if len(set(result)) < len(result):
        repeated = next(name for name in result if result.count(name) > 1)
        raise InputError(f"{argument} uses the name {repeated!r} twice")
    return result


def is_named(value: object) -> bool:
    """Tell whether ``value`` is a mapping, or a pandas Series with labels."""
    return isinstance(value, Mapping) or (bool(row_labels(value)) and np.ndim(value) == 1)  # type: ignore[arg-type]


def by_labels(
    argument: str, value: Any, rows: Sequence[str] | None, columns: Sequence[str] | None
) -> Any:
    """Put a labelled value in the order of the names ``rows`` and ``columns``.

    A mapping or a labelled Series becomes a list in the order of ``rows``. A data frame has its
    rows and columns reordered. An axis whose names are None, or a value without labels, is left as
    it is.
    """
    if rows is not None and is_named(value):
        return in_order(argument, value, rows)
    if (frame := as_frame(argument, value)) is None:
        return value
    if rows is not None and (labels := row_labels(value)):
        frame = frame[in_order(argument, _positions(argument, labels), rows), :]
    # If none of the frame's column names is expected, its columns are matched by position.
    if columns is not None and set(map(str, frame.columns)) & set(columns):
        frame = frame[:, in_order(argument, _positions(argument, frame.columns), columns)]
    return frame.to_native()


def _positions(argument: str, labels: Iterable[object]) -> dict[str, int]:
    return {label: index for index, label in enumerate(distinct_names(argument, labels))}


def in_order(
    argument: str, mapping: Any, names: Sequence[str], *, complete: bool = True
) -> list[Any]:
    """List the values of ``mapping`` in the order of ``names``.

    A missing name is an error if ``complete`` is True, and otherwise gives None.
    """
    by_name = {str(name): value for name, value in mapping.items()}
    if unknown := by_name.keys() - set(names):
        raise InputError(f"{argument} has the unknown name {min(unknown)!r}")
    if complete and (missing := [name for name in names if by_name.get(name) is None]):
        raise InputError(f"{argument} has no value for {missing[0]!r}")
    return [by_name.get(name) for name in names]


def each_class(argument: str, value: Any, classes: Sequence[str], exact: bool = False) -> Floats:
    """Read one non-negative number for each class, from a sequence or a mapping."""
    listed = in_order(argument, value, classes) if is_named(value) else value
    result = numbers(argument, listed, (len(classes),), nonnegative=True, exact=exact)
    refuse_where(argument, result, result > MAX_MAGNITUDE, f"at most {MAX_MAGNITUDE:g}")
    return result


def checked_switch(argument: str, value: Any) -> bool:
    """Refuse anything but True or False. Text such as ``"no"`` would count as true."""
    if not isinstance(value, int | np.integer | np.bool_) or value not in (0, 1):
        raise InputError(f"{argument} must be True or False, not {value!r}")
    return bool(value)
