"""``maxent``, which finds one distribution from constraints on its means."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from hme_cvx.arrays import ByName, Indices, Name, Numbers
from hme_cvx.driver import Method, solve
from hme_cvx.errors import InfeasibleError, InputError
from hme_cvx.plain.bounds import (
    Bounds,
    as_boxes,
    as_listed,
    by_feature,
    in_callers_terms,
    read_bounds,
)
from hme_cvx.plain.distribution import Distribution
from hme_cvx.plain.observations import read_observations, read_rows, read_samples
from hme_cvx.plain.outcomes import Outcomes, read_outcomes
from hme_cvx.problem import Problem, checks
from hme_cvx.problem.exact import is_single

CLASS_NAME = "p"


def maxent(
    features: Numbers | Mapping[str, Numbers],
    means: ByName | None = None,
    *,
    lower: ByName | None = None,
    upper: ByName | None = None,
    observations: ByName | Iterable[Hashable] | None = None,
    rows: Numbers | None = None,
    samples: Numbers | None = None,
    widths: ByName | None = None,
    base: ByName | None = None,
    outcomes: str | Iterable[Hashable] | None = None,
    feature_names: Iterable[Name] | None = None,
    method: Method | None = None,
    tol: float = 1e-9,
) -> Distribution:
    """Find the distribution of most entropy whose feature means meet some constraints.

    Give the constraints as ``means``, as ``lower`` and ``upper``, or as data whose means are to be
    matched. A number for each feature may be a list, or a mapping from the features' names.

    Parameters
    ----------
    features : array_like, sparse matrix, data frame or mapping
        A row for each outcome and a column for each feature, or a mapping from each feature's name
        to its column. A single feature may be a flat list.
    means : float, array_like or mapping, optional
        The mean that each feature must have. None leaves a feature free.
    lower, upper : float, array_like or mapping, optional
        Bounds on the means. None, infinity or a name that is left out means no bound.
    observations : array_like, data frame or mapping, optional
        Observed data. A flat list holds outcomes' labels, or values of a feature that differs for
        every outcome. A table holds each observation's features, which need not be an outcome's.
    rows : sequence of int, optional
        Observed outcomes, as row numbers of ``features`` that count from 0.
    samples : sequence of int, optional
        The same as ``rows``, but refused if it could also be read as ``observations`` with
        different means.
    widths : float, array_like or mapping, optional
        How far each mean may be from ``means``, or from the data's mean. The default is 0.
    base : array_like of shape (n_outcomes,), mapping or str, optional
        Prior weights q0, which are zero or more, or the name of the column of ``features`` that
        holds them. The distribution then minimises Σ p ln(p / q0).
    outcomes : sequence or str, optional
        A label for each outcome, or the name of the column of ``features`` that holds the labels.
        The default is a pandas index that has a name or is not of whole numbers.
    feature_names : sequence of str, optional
        The features' names, if ``features`` does not give them.
    method : str, optional
        The method, as for ``solve``.
    tol : float, default 1e-9
        The largest gap to accept, as for ``solve``.

    Returns
    -------
    Distribution
        The probabilities, the entropy and the fitted means, with a certificate.

    Raises
    ------
    InputError
        If an argument is wrong, or the constraints are given in no way or in two.
    InfeasibleError
        If no distribution meets the constraints.
    ConvergenceError
        If no answer could be certified to within ``tol``.

    Examples
    --------
    >>> from hme_cvx import maxent
    >>> faces = [1, 2, 3, 4, 5, 6]
    >>> maxent(faces, 4.5).probabilities.round(2).tolist()
    [0.05, 0.08, 0.11, 0.17, 0.24, 0.35]
    >>> maxent(faces, lower=4).means.round(2).tolist()
    [4.0]
    >>> maxent(faces, observations=[4, 5, 4, 5, 3, 5]).means.round(2).tolist()
    [4.33]
    """
    is_bounded = lower is not None or upper is not None
    data = {"means": means, "observations": observations, "rows": rows, "samples": samples}
    data["lower or upper"] = None if means is not None else lower if upper is None else upper
    if len(ways := [name for name, given in data.items() if given is not None]) != 1:
        raise InputError(
            "maxent needs exactly one of means, observations, rows, samples, or lower and upper"
            + f", but was given {' and '.join(ways)}" * bool(ways)
        )
    (table, base), records = read_outcomes(features, outcomes, feature_names, base), None
    means = as_listed("means", means, table, may_omit=is_bounded)
    is_bounded |= isinstance(means, list | tuple) and any(mean is None for mean in means)
    if is_bounded and widths is not None:
        raise InputError("widths needs a mean for every feature, and cannot go with lower or upper")
    if observations is not None:
        records, means = read_observations(table, observations)
    elif rows is not None:
        records = read_rows("rows", rows, len(table.features))
    elif samples is not None:
        records = read_samples(table, samples)
    if base is not None and records is not None and len(unseen := records[base[records] == 0]):
        raise InputError(
            f"base is 0 for the outcome {table.names[unseen[0]]!r}, which was observed"
        )

    if is_bounded:
        ends = read_bounds(table, means, lower, upper)
        problem = _problem(table, None, *as_boxes(table, *ends), base)
        bounds = Bounds(*(end.astype(float) for end in ends))
    else:
        spreads = by_feature("widths", 0 if widths is None else widths, table, 0.0)
        checks.refuse_where("widths", spreads, spreads < 0, "zero or more")
        if records is None:
            exact = by_feature("means", means, table)
            means = exact.astype(np.float32) if is_single(means) else exact
        problem = _problem(table, records, means, spreads, base)
        bounds = Bounds(*(problem.means[0] + sign * problem.widths[0] for sign in (-1, 1)))
    try:
        found = solve(problem, method, tol=tol)
    except InfeasibleError as error:
        raise in_callers_terms(error, table, bounds, problem.sample_space()[0]) from None
    parts = found.certificate, found.method, found.iterations, found.status
    return Distribution(*parts, _table=table, bounds=bounds)


def _problem(
    table: Outcomes, records: Indices | None, means: Any, widths: Any, base: Any
) -> Problem:
    options: dict[str, Any] = {"class_widths": widths, "base": base}
    if records is None:
        return Problem.from_means(table.features, {CLASS_NAME: means}, **options)
    return Problem.from_samples(table.features, {CLASS_NAME: records}, **options)
