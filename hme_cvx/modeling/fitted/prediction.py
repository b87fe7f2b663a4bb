"""Prediction at a table of sites, for our models and for Java Maxent's alike."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.messages import counted
from hme_cvx.modeling.data.tables import CsvFormat, Table, read_csv_blocks
from hme_cvx.modeling.data.variables import Variable, read_values
from hme_cvx.modeling.fitted.outputs import Output


class Predictor(Protocol):
    """Something that predicts: our ``Model``, or a Java Maxent ``.lambdas`` file."""

    @property
    def species(self) -> tuple[str, ...]:
        """A name for each column of the predictions."""

    @property
    def variables(self) -> tuple[Variable, ...]:
        """The columns that a table of sites must have."""

    def predict_values(self, values: Floats, output: Output, clamp: bool) -> Floats:
        """Finite values, (n_variables, n_sites), to a new array (n_sites, n_species)."""


@dataclass
class Tally:
    """Counts of what a user should know about the sites that have been predicted so far."""

    sites: int = 0
    missing: int = 0
    padding: int = 0
    unseen: Counter[tuple[str, str]] = field(default_factory=Counter)

    def notes(self) -> list[str]:
        notes = [
            f"{name} is {label!r} in {counted(rows, 'row')}: training never saw that category, "
            "so it has no effect"
            for (name, label), rows in sorted(self.unseen.items())
        ]
        if self.missing:
            notes.append(f"no prediction for {counted(self.missing, 'row')} with a missing value")
        if self.padding:
            notes.append(
                f"passed over {counted(self.padding, 'empty row')} at the end of the file; "
                "if they are sites, write NA in them"
            )
        return notes


def read_sites(path: str, predictor: Predictor, form: CsvFormat) -> Iterator[Table]:
    """A file of sites, in blocks small enough that memory does not grow with its length."""
    rows = max(1, min(4096, 200_000 // len(predictor.species)))
    return read_csv_blocks(path, [variable.name for variable in predictor.variables], form, rows)


def predict_table(
    predictor: Predictor, sites: Table, output: Output, clamp: bool, tally: Tally
) -> Floats:
    """Predictions of shape (n_sites, n_species), NaN for a site that lacks a value."""
    values = read_values(sites, predictor.variables, tally.unseen)
    complete = ~np.isnan(values).any(axis=0)
    tally.sites += len(sites)
    tally.padding += sites.padding
    tally.missing += len(sites) - int(complete.sum())
    if complete.all():
        return predictor.predict_values(values, output, clamp)
    result = np.full((len(sites), len(predictor.species)), np.nan)
    if complete.any():
        result[complete] = predictor.predict_values(values[:, complete], output, clamp)
    return result
