"""A small made-up study, and short ways to fit it."""

import warnings

import numpy as np
import pandas as pd

from hme_cvx import HierarchicalMaxent
from hme_cvx.cli import main
from hme_cvx.modeling import DataWarning

GROUP_OF = {"owl": "bird", "wren": "bird", "fern": "plant", "moss": "plant"}
COVARIATES = ["temp", "rain"]


def make_sites(n_sites=200, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "temp": rng.uniform(0, 10, n_sites).round(2),
            "rain": rng.uniform(400, 2400, n_sites).round(1),
        }
    )


def make_study(counts=(10, 40, 6, 30), n_sites=200, seed=0):
    """Presences (species, temp, rain) and background (temp, rain). Birds like it warm."""
    rng, land = np.random.default_rng(seed), make_sites(3000, seed + 100)
    parts = []
    for (name, group), count in zip(GROUP_OF.items(), counts, strict=False):
        best = 7 if group == "bird" else 3
        weight = np.exp(-(((land.temp - best) / 2.5) ** 2) + land.rain / 1500)
        rows = rng.choice(len(land), count, replace=False, p=weight / weight.sum())
        parts.append(land.iloc[rows].assign(species=name))
    presences = pd.concat(parts, ignore_index=True)[["species", *COVARIATES]]
    return presences, make_sites(n_sites, seed)


def grouped(presences):
    return presences.assign(group=presences.species.map(GROUP_OF))


def fit(presences, background, **parameters):
    """A fitted estimator. Its notes stay in ``notes_`` and are not warned of."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)
        return HierarchicalMaxent(**parameters).fit(presences, background=background)


def sample_space(presences, background, columns=COVARIATES):
    rows = pd.concat([background[columns], presences[columns]])
    return rows[~rows.duplicated() | (np.arange(len(rows)) < len(background))]


class Folder:
    """Runs commands in a folder, on tables written there."""

    def __init__(self, path, monkeypatch, capsys):
        monkeypatch.chdir(path)
        self.path, self._capsys = path, capsys

    def write(self, **tables):
        for name, table in tables.items():
            text = table if isinstance(table, str) else table.to_csv(index=False)
            (self.path / f"{name}.csv").write_text(text, encoding="utf-8", newline="")

    def run(self, command, status=0):
        """All that the command printed."""
        found = main(command.split())
        printed = "".join(self._capsys.readouterr())
        assert found == status, printed
        return printed

    def fit(self, presences, background, options="", status=0):
        self.write(po=presences, bg=background)
        return self.run(f"fit po.csv bg.csv --out model.json {options}", status)

    def predict(self, sites, options=""):
        self.write(sites=sites)
        self.printed = self.run(f"predict model.json sites.csv --out out.csv {options}")
        text = pd.read_csv(self.path / "out.csv", dtype=object)
        return text if "--keep" in options else text.astype(float)  # keeps every bit
