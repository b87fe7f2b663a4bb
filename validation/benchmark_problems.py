"""The benchmark problems, built from the NCEAS tables, each with its known optimum."""

from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

import hme_cvx
from validation.common import DATA

NOT_VARIABLES = ["siteid", "spid", "x", "y", "occ", "group", "vegsys"]
RULE = hme_cvx.widths.section6(0.3, min_sd=0.001)


@dataclass(frozen=True)
class Arrays:
    """A problem before any of our code has touched it."""

    features: np.ndarray
    samples: dict
    groups: dict
    rule: object = RULE

    def problem(self):
        return hme_cvx.Problem.from_samples(
            self.features, self.samples, groups=self.groups, widths=self.rule
        )


@dataclass(frozen=True)
class Benchmark:
    region: str
    letters: str
    grouped: bool
    optimum: float
    n_species: int | None = None
    n_background: int | None = None

    @property
    def name(self):
        return (
            f"{self.region}, {self.letters.upper()}, {'grouped' if self.grouped else 'no groups'}"
        )

    def error(self, solution):
        """The distance from the listed optimum, which was found by other means."""
        error = abs(solution.objective - self.optimum)
        if not error <= 1e-8:
            raise AssertionError(f"{self.name}: {error:.1e} from the listed optimum")
        return error

    def arrays(self, folder: Path = DATA / "nceas"):
        records = pd.read_csv(folder / f"{self.region}train_po.csv")
        records = records[records.spid.isin(records.spid.unique()[: self.n_species])]
        background = pd.read_csv(folder / f"{self.region}train_bg.csv")[: self.n_background]
        variables = [name for name in background if name not in NOT_VARIABLES]
        sites, site_of = np.unique(records[variables].to_numpy(float), axis=0, return_inverse=True)
        values = to_unit(np.vstack([background[variables].to_numpy(float), sites]))
        rows = len(background) + site_of.ravel()
        samples = {name: rows[records.spid == name] for name in records.spid.unique()}
        groups = {"all": list(samples)} if self.grouped else {}
        if self.grouped and self.n_species is None:
            groups |= {name: list(part.unique()) for name, part in records.groupby("group").spid}
        return Arrays(expand(values, self.letters), samples, groups)


def to_unit(values):
    return (values - values.min(axis=0)) / np.ptp(values, axis=0)


def expand(values, letters):
    parts = [values, values**2]
    if "p" in letters:
        parts.append(to_unit(np.transpose([a * b for a, b in combinations(values.T, 2)])))
    if "h" in letters:
        for knot in np.arange(1, 11) / 11:
            parts += [(values - knot).clip(0) / (1 - knot), (knot - values).clip(0) / knot]
    return np.hstack(parts)


NARROW = (
    Benchmark("AWT", "lq", True, -8.5471140751),
    Benchmark("AWT", "lq", False, -8.6239856069),
    Benchmark("NSW", "lq", True, -8.3337832904),
    Benchmark("NSW", "lq", False, -8.3608472695),
)
WIDE = (Benchmark("AWT", "lqp", True, -8.4542546416), Benchmark("AWT", "lqh", True, -8.19751762))
CONIC = Benchmark("AWT", "lq", True, -7.636538985, n_species=10, n_background=3000)
