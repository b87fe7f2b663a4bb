"""Prediction at a table of sites, for our models and for Java Maxent's alike."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from hme_cvx.arrays import Floats, Mask
from hme_cvx.messages import counted
from hme_cvx.modeling.data.tables import CsvFormat, Table, read_csv_blocks
from hme_cvx.modeling.data.variables import (
    Variable,
    blank_codes,
    code_notes,
    is_complete,
    read_values,
)
from hme_cvx.modeling.fitted.outputs import Quantity


class Predictor(Protocol):
    """Something that predicts: our ``Model``, or a Java Maxent ``.lambdas`` file."""

    @property
    def species(self) -> tuple[str, ...]:
        """A name for each column of the predictions."""

    @property
    def variables(self) -> tuple[Variable, ...]:
        """The columns that a table of sites must have."""

    @property
    def lowest(self) -> Floats:
        """The least value of each variable in training."""

    @property
    def highest(self) -> Floats:
        """The greatest value of each variable in training."""

    def predict_values(self, values: Floats, output: Quantity, clamp: bool) -> Floats:
        """Finite values, (n_variables, n_sites), to a new array (n_sites, n_species)."""


@dataclass
class Tally:
    """Counts of what a user should know about the sites that have been predicted so far."""

    sites: int = 0
    missing: int = 0
    padding: int = 0
    unit: str = "row"
    unseen: Counter[tuple[str, str]] = field(default_factory=Counter)
    codes: Counter[tuple[str, float]] = field(default_factory=Counter)
    outside: Counter[tuple[str, float, float, bool]] = field(default_factory=Counter)

    def notes(self) -> list[str]:
        notes = [
            f"{name} is {label!r} in {counted(rows, self.unit)}: training never saw that category, "
            "so it has no effect"
            for (name, label), rows in sorted(self.unseen.items())
        ]
        notes += code_notes(self.codes)
        notes += [
            f"{name} is outside its training range, {lowest:.6g} to {highest:.6g}, at {count:,} of "
            f"{counted(self.sites - self.missing, 'site')}" + "; it was clamped there" * is_clamped
            for (name, lowest, highest, is_clamped), count in self.outside.items()
            if count
        ]
        if self.missing:
            notes.append(
                f"no prediction for {counted(self.missing, self.unit)} with a missing value"
            )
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


def column_names(predictor: Predictor, output: Quantity) -> tuple[str, ...]:
    """Name the columns of the predictions. MESS is the same for every species, so it has one."""
    return ("mess",) if output == "mess" else predictor.species


def predict_table(
    predictor: Predictor, sites: Table, output: Quantity, clamp: bool, tally: Tally
) -> Floats:
    """Predict at a table's sites, shape (n_sites, n_columns); NaN where a site lacks a value."""
    values, complete = read_complete(predictor, sites, clamp and output != "mess", tally)
    if complete.all():
        return predictor.predict_values(values, output, clamp)
    result = np.full((len(sites), len(column_names(predictor, output))), np.nan)
    result[complete] = predictor.predict_values(values, output, clamp)
    return result


def read_complete(
    predictor: Predictor, sites: Table, clamp: bool, tally: Tally
) -> tuple[Floats, Mask]:
    """Read the sites that have every value, say which those are, and count what is unusual."""
    variables, ends = predictor.variables, np.column_stack([predictor.lowest, predictor.highest])
    values = read_values(sites, variables, tally.unseen)
    tally.codes += blank_codes(sites, variables, values, np.where(np.isinf(ends), np.nan, ends))
    complete = is_complete(values)
    values = values if complete.all() else values.compress(complete, axis=1)
    tally.sites += len(sites)
    tally.padding += sites.padding
    tally.missing += len(sites) - values.shape[1]
    for (name, categories), row, (lowest, highest) in zip(variables, values, ends, strict=True):
        if not categories and lowest < highest:  # a constant has no feature
            count = np.count_nonzero((row < lowest) | (row > highest))
            tally.outside[name, lowest, highest, clamp] += int(count)
    return values, complete
