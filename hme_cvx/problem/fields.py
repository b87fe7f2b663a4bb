"""Conversion of a problem to the fields of its file. The exact checker reads the same fields."""

from typing import Any

import numpy as np

from hme_cvx.problem.problem import Problem


def as_fields(problem: Problem, points: bool = True) -> dict[str, Any]:
    """List everything that defines a problem, with nothing rounded.

    A field that does not apply is left out. If ``points`` is False, so is the base measure, and the
    features are those of the first point only. That avoids copying a large sample space.
    """
    base = None
    if problem.base is not None and points:
        base = problem.base.as_given()
        base = base if len(base) == 1 else base[problem.base.row_of]
    has_records, single = problem.records is not None, problem.features.single
    class_widths, group_widths = np.split(problem.as_given("widths"), [problem.n_classes])
    fields = {
        "constraint": problem.constraint,
        "feature_names": problem.feature_names,
        "single_features": single.astype(int) if single.any() else None,
        "single_means": problem.given.single_means or None,
        "classes": problem.classes,
        "counts": problem.as_given("counts"),
        "importance": problem.as_given("importance"),
        "means": problem.as_given("means"),
        "variances": None if has_records else problem.variances,
        "class_widths": class_widths,
        "groups": problem.groups,
        "membership": problem.hierarchy.membership.astype(int),
        "group_widths": group_widths,
        "first_row": 0 if has_records else None,
        "samples": problem.records,
        "base": base,
        "features": problem.features.as_given(rows=slice(None if points else 1)).T,
    }
    return {key: value for key, value in fields.items() if value is not None}
