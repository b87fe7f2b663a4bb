"""Read and write problem files."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, get_args

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.errors import InputError
from hme_cvx.json_text import write_json
from hme_cvx.output import FilePath
from hme_cvx.problem import Constraint, DenseFeatures, Problem
from hme_cvx.problem.checks import refuse_where, require
from hme_cvx.problem.fields import as_fields
from hme_cvx.referee.files import tables
from hme_cvx.referee.files.document import Document, header, opened
from hme_cvx.referee.files.tables import Axis


def write_problem(
    problem: Problem, path: FilePath, *, name: str | None = None, description: str | None = None
) -> None:
    """Write a problem file.

    The means, counts, importance, constraint family and groups are always written, so that a solver
    needs no defaults. No number is rounded.

    Parameters
    ----------
    problem : Problem
        The problem to write.
    path : str or path-like
        The file to write. An existing file is replaced only once the new one is complete.
    name, description : str, optional
        Text for people who open the file. ``read_problem`` ignores it.

    Raises
    ------
    InputError
        If ``path`` is a folder, or its folder does not exist.

    Examples
    --------
    >>> from hme_cvx import examples, referee
    >>> referee.write_problem(examples.die(4.5), "die.json")
    >>> referee.read_problem("die.json").means.tolist()
    [[4.5]]
    """
    require("problem", problem, Problem)
    fields = as_fields(problem)
    is_exact = any(isinstance(one, np.ndarray) and one.dtype.hasobject for one in fields.values())
    version = 2 if is_exact or {"single_features", "single_means"} & fields.keys() else 1
    write_json(
        path, header("problem", version) | {"name": name, "description": description} | fields
    )


def read_problem(path: FilePath) -> Problem:
    """Read a problem file of this or any earlier release.

    Parameters
    ----------
    path : str or path-like
        The file to read.

    Returns
    -------
    Problem
        The problem. Numbers that the file gives as text, such as ``"1/3"``, are kept exactly.

    Raises
    ------
    InputError
        If the file is malformed. The message names the file, and the field or line.
    OSError
        If the file cannot be read.
    """
    with opened(path, "problem", exact=True) as file:
        classes = Axis.of("class", file.names("classes"))
        features = Axis.of("feature", file.names("feature_names"))
        groups = Axis.of("group", file.names("groups") if "groups" in file else ())
        for key, axis in (("classes", classes), ("feature_names", features)):
            if not axis.length:
                raise InputError(f"{key} is empty")
        single = file.vector("single_features", features) if "single_features" in file else 0
        values = file.table("features", Axis("point", None), features)
        table = DenseFeatures(values, features.names, single)
        arguments: dict[str, Any] = {
            "constraint": file.choice("constraint", get_args(Constraint)),
            "groups": _members(file, groups, classes),
            "class_widths": _widths(file, "class_widths", classes, features),
            "group_widths": _widths(file, "group_widths", groups, features),
            "importance": file.vector("importance", classes) if "importance" in file else None,
            "base": _base(file, classes, Axis("point", len(table))) if "base" in file else None,
        }
        counts = file.vector("counts", classes) if "counts" in file else None
        if "samples" in file:
            problem = Problem.from_samples(table, _samples(file, classes, len(table)), **arguments)
            means = file.table("means", classes, features) if "means" in file else None
            _check_summaries(problem, counts, means)
            return problem
        means = file.table("means", classes, features)
        problem = Problem.from_means(
            table,
            dict(zip(classes.names, means, strict=True)),
            counts=counts,
            variances=file.table("variances", classes, features) if "variances" in file else None,
            **arguments,
        )
        is_single = "single_means" in file and file.whole_number("single_means") != 0
        return replace(problem, given=problem.given._replace(single_means=is_single))


def _members(file: Document, groups: Axis, classes: Axis) -> dict[str, list[str]]:
    """Read the membership table as the names of each group's members."""
    if not groups.length and "membership" not in file:
        return {}
    table = file.table("membership", groups, classes)
    refuse_where("membership", table, (table != 0) & (table != 1), "0 or 1")
    if not table.any(axis=1).all():
        raise InputError(f"membership[{table.any(axis=1).argmin()}] has no member")
    return {
        group: [classes.names[index] for index in np.flatnonzero(row)]
        for group, row in zip(groups.names, table, strict=True)
    }


def _widths(file: Document, key: str, rows: Axis, features: Axis) -> Any:
    """Read a table of widths, or one width for every entry. Without any rows it may be absent."""
    if not rows.length and key not in file:
        return None
    if not isinstance(tables.unboxed(file[key]), list | Mapping):
        return tables.number(key, file[key], exact=True)
    return file.table(key, rows, features, infinite=True)


def _base(file: Document, classes: Axis, points: Axis) -> Floats:
    """Read the base measure, which is one vector for all classes or a row for each class."""
    given = file["base"]
    is_by_class = isinstance(given, Mapping)
    if not is_by_class and tables.numbers("base", given, exact=True).size == points.length:
        return file.vector("base", points)
    return file.table("base", classes, points)


def _samples(file: Document, classes: Axis, n_points: int) -> dict[str, Floats]:
    """Read each class's records, as row numbers of the features counted from 0."""
    if "first_row" not in file or (first := file.whole_number("first_row")) not in (0, 1):
        raise InputError("samples needs first_row: 0 or 1, the number of the first row of features")
    given = file["samples"]
    if isinstance(given, Mapping):
        given = tables.by_name("samples", given, classes)
    listed = tables.as_list(given)
    if classes.length == 1 and len(listed) > 1:
        listed = [listed]
    if len(listed) != classes.length:
        raise InputError(
            f"samples must have a list for each class ({classes.length}), but has {len(listed)}"
        )
    samples, last = {}, first + n_points - 1
    for index, (name, entry) in enumerate(zip(classes.names, listed, strict=True)):
        place = f"samples[{index}]"
        rows = np.array([tables.number(place, cell) for cell in tables.as_list(entry)])
        valid = (first <= rows) & (rows <= last) & (rows == np.floor(rows))
        refuse_where(place, rows, ~valid, f"whole numbers from {first} to {last}")
        samples[name] = rows - first
    return samples


def _check_summaries(problem: Problem, counts: Floats | None, means: Floats | None) -> None:
    """Refuse counts or means that disagree with the samples, since a solver may read either."""
    if counts is not None:
        refuse_where("counts", counts, counts != problem.counts, "the numbers of samples")
    if means is not None:
        tolerance = 1e-9 * problem.features.ranges + 1e-13 * np.abs(problem.means)
        differs = np.abs(means.astype(float) - problem.means) > tolerance
        advice = "those of the samples (check first_row, and in R write with digits = NA)"
        refuse_where("means", means, differs & (problem.counts[:, None] > 0), advice)
