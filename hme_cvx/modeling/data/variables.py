"""The variables that a model needs, and their values in a table."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.modeling.data.tables import Table
from hme_cvx.modeling.data.tables.labels import is_missing

UNSEEN = -1.0  # the code of a category that training never saw; no feature matches it


class Variable(NamedTuple):
    """A column of numbers or, if it has ``categories``, of labels coded by their position."""

    name: str
    categories: tuple[str, ...] = ()


def read_values(
    table: Table,
    variables: Sequence[Variable],
    unseen: Counter[tuple[str, str]] | None = None,
) -> Floats:
    """The variables, shape (n_variables, n_rows), with NaN for a missing value.

    ``unseen`` is updated with the rows of each (variable, label) that has no code.
    """
    table.require([variable.name for variable in variables])
    values = np.empty((len(variables), len(table)))
    for row, (name, categories) in zip(values, variables, strict=True):
        if not categories:
            row[:] = table.numbers(name)
            continue
        labels = table.labels(name)
        counts = Counter(labels)
        codes = {label: float(code) for code, label in enumerate(categories)}
        for label in sorted(counts.keys() - codes.keys()):
            if is_missing(label, table.nodata):
                codes[label] = np.nan
                continue
            codes[label] = UNSEEN
            if unseen is not None:
                unseen[name, label] += counts[label]
        table.column(name).refuse_lookalikes(categories)
        row[:] = [codes[label] for label in labels]
    return values
