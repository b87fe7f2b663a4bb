"""Java Maxent 3.4's rules: its candidate features, its widths and its clamping."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.modeling.data.variables import Variable
from hme_cvx.modeling.features.candidates import hinge_terms, indicator_terms, polynomial_terms
from hme_cvx.modeling.features.terms import Kind, Terms
from hme_cvx.widths import Rule, Statistics

LEAST_WIDTH = 0.001  # at a betamultiplier of 1

# The fewest records for which ``autofeature`` allows each class.
_FEWEST_RECORDS = {"l": 0, "q": 10, "h": 15, "p": 80, "t": 80}
# Each class's β against the number of records; linear in between, constant beyond.
_BETA = {
    "p": {0: 2.6, 10: 1.6, 17: 0.9, 30: 0.55, 100: 0.05},
    "q": {0: 1.3, 10: 0.8, 17: 0.5, 30: 0.25, 100: 0.05},
    "l": {10: 1.0, 30: 0.2, 100: 0.05},
    "h": {0: 0.5},
    "t": {0: 2.0, 100: 1.0},
    "category": {0: 0.65, 10: 0.5, 17: 0.25},
}
# Every other kind takes the table of the richest polynomial class in use.
_TABLE_OF_KIND = {
    Kind.CATEGORY: "category",
    Kind.THRESHOLD: "t",
    Kind.HINGE: "h",
    Kind.REVERSE_HINGE: "h",
}


def autofeature(letters: str, n_records: int, fewest: Mapping[str, int] | None = None) -> str:
    """Those of the classes switched on that Maxent uses for so many records."""
    needed = {**_FEWEST_RECORDS, **(fewest or {})}
    return "".join(letter for letter in letters if n_records >= needed[letter])


def maxent_candidates(
    variables: Sequence[Variable],
    values: Floats,
    sample_values: Floats,
    letters: str,
    categorical: Collection[int] = (),
) -> Terms:
    """Every feature that Maxent chooses among for one species.

    Parameters
    ----------
    values
        The variables over the sample space, shape (n_variables, n_points).
    sample_values
        The variables at the records, shape (n_variables, n_records).
    letters
        The classes in use, after ``autofeature``.
    categorical
        The indices of the variables whose numbers are category codes.
    """
    continuous = [index for index in range(len(variables)) if index not in categorical]
    lowest, highest = values.min(axis=1), values.max(axis=1)
    varying = [index for index in continuous if highest[index] > lowest[index]]
    terms = list(polynomial_terms(continuous, letters.replace("p", "")))
    terms += polynomial_terms(varying, "p" if "p" in letters else "")
    for index in sorted(categorical):
        terms += indicator_terms(Kind.CATEGORY, index, np.unique(sample_values[index]))
    for index in varying if set(letters) & set("ht") else ():
        knots = maxent_knots(values[index])
        if "h" in letters:
            reverse = -maxent_knots(-values[index])[::-1]
            terms += hinge_terms(index, lowest[index], highest[index], knots, reverse)
        if "t" in letters:
            among = (sample_values[index].min() <= knots) & (knots < sample_values[index].max())
            terms += indicator_terms(Kind.THRESHOLD, index, knots[among])
    return Terms.of(variables, terms).scaled_to(values)


def maxent_knots(values: Floats) -> Floats:
    """Midpoints of neighbouring values, leaving out those that differ only by rounding."""
    return np.convolve(separated_values(values), [0.5, 0.5])[1:-1]


def separated_values(values: Floats) -> Floats:
    """Sort the values, and leave out each that exceeds the last one kept only by rounding."""
    distinct = np.unique(values)
    tolerance = _precision(np.abs(distinct)).min()
    kept = distinct[:1].tolist()
    for value in distinct.tolist():
        if value - kept[-1] > tolerance:
            kept.append(value)
    return np.array(kept)


def _precision(sizes: Floats) -> Floats:
    """How finely each number seems to be written: a run of 0s or 9s marks its end."""
    if not sizes.all():
        return np.zeros(1)
    place = 10.0 ** np.floor(np.log10(sizes))
    precision = np.full(len(sizes), np.nan)
    rest, previous = sizes, np.full(len(sizes), 5.0)
    for _ in range(6):
        digit = np.trunc(rest / place)
        ends = np.isin(10 * previous + digit, (0, 1, 98, 99)) & np.isnan(precision)
        precision[ends] = 50 * place[ends]
        rest, previous, place = rest - digit * place, digit, place / 10
    return np.where(np.isnan(precision), 5 * place, precision)


def polynomial_beta(letters: str) -> dict[int, float]:
    """Choose the table of β for linear, quadratic and product features: the richest class's."""
    return _BETA[next((letter for letter in "pq" if letter in letters), "l")]


def maxent_widths(
    terms: Terms,
    letters: str,
    multiplier: float = 1.0,
    betas: Mapping[str, float] | None = None,
    least: float | None = None,
) -> Rule:
    """Maxent's widths. ``letters`` are the classes in use, ``multiplier`` its betamultiplier.

    ``betas`` replaces a class's table with one number, by its letter or ``"category"``. ``least``
    is the smallest width, by default ``LEAST_WIDTH`` times the multiplier. A group is treated as
    one species with its members' records.
    """
    tables = _BETA | {"l": polynomial_beta(letters)}
    tables |= {name: {0: beta} for name, beta in (betas or {}).items()}
    least = LEAST_WIDTH * multiplier if least is None else least
    return partial(_widths, terms, tables, multiplier, least)


def _widths(
    terms: Terms,
    tables: Mapping[str, Mapping[int, float]],
    multiplier: float,
    least: float,
    rows: Statistics,
) -> Floats:
    counts = rows.counts
    schedules = [tables[_TABLE_OF_KIND.get(kind, "l")] for kind in Kind]
    by_kind = [np.interp(counts, list(beta), list(beta.values())) for beta in schedules]
    beta = np.concatenate(by_kind, axis=1)[:, terms.kind]
    deviation = np.minimum(np.sqrt(rows.variances * counts / np.maximum(counts - 1, 1)), 0.5)
    hinge = np.isin(terms.kind, (Kind.HINGE, Kind.REVERSE_HINGE))
    deviation = np.where(counts == 1, 0.5, np.maximum(deviation, hinge / np.sqrt(counts)))
    widths = multiplier * beta * deviation / np.sqrt(counts)
    universal = (terms.kind == Kind.CATEGORY) & (rows.means == 1) & (widths < least)
    # Maxent has no feature for a category in which a species has no record.
    unseen = (terms.kind == Kind.CATEGORY) & (rows.means == 0)
    return np.select([universal, unseen], [0.5 / counts, np.inf], np.maximum(widths, least))


def maxent_clamped(terms: Terms, values: Floats, limited: Floats | None = None) -> Floats:
    """The features as Maxent clamps them, shape (n_terms, n_points).

    Quadratic and product features see ``limited``, by default ``limit_to_linear(terms, values)``.
    Then every feature is cut to [0, 1].
    """
    result = terms.evaluate(values)
    multiplied = np.isin(terms.kind, (Kind.QUADRATIC, Kind.PRODUCT))
    limited = limit_to_linear(terms, values) if limited is None else limited
    result[multiplied] = terms[multiplied].evaluate(limited)
    return result.clip(0.0, 1.0)


def limit_to_linear(terms: Terms, values: Floats) -> Floats:
    """Each variable, limited to the range of its linear term if it has one."""
    linear = terms[terms.kind == Kind.LINEAR]
    limited = values.copy()
    limited[linear.first] = values[linear.first].clip(linear.lo[:, None], linear.hi[:, None])
    return limited
