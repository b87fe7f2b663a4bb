"""Read ``maxent.log``, which records a run's release, options, inputs and gains."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from hme_cvx.errors import InputError
from hme_cvx.modeling.features.maxent import LEAST_WIDTH
from hme_cvx.referee.java.conventions import read_text
from hme_cvx.referee.java.options import Options, with_option

OLDEST, NEWEST = "3.3.3", "3.4.4"  # Releases are compared as text, which orders these rightly.

_RELEASE = re.compile(r"^MaxEnt version (\S+)", re.MULTILINE)
_SETTINGS = re.compile(r"^Species:(.*)\nLayers:(.*)\nLayertypes:.*\n((?:.+\n)*)\n", re.MULTILINE)


class Fit(NamedTuple):
    """What the log says of one model.

    Attributes
    ----------
    gain : float
        Its regularised training gain, with every digit.
    n_samples : int
        The number of samples that it trained on.
    number : int
        Its place among all the run's fits, counted from 1. The fits that Maxent makes for the
        jackknife and for response curves count too.
    """

    gain: float
    n_samples: int
    number: int


@dataclass(frozen=True, eq=False)
class Log:
    """One run of Maxent.

    Attributes
    ----------
    release : str
        The release, such as "3.3.3k".
    layers : str
        The names of the layers in use, each after a space.
    settings : dict
        The options that differ from that release's defaults, as text.
    fits : dict
        Each model that the run finished, by the name of its file.
    encoding : str or None
        The encoding of the run's text, or None for Unicode.
    """

    path: Path
    release: str
    layers: str
    settings: dict[str, str]
    fits: dict[str, Fit]
    encoding: str | None

    @cached_property
    def options(self) -> Options:
        """The run's options. Threshold features were on by default before release 3.4.0."""
        if not OLDEST <= self.release <= NEWEST:
            raise InputError(
                f"{self.path} is from Maxent {self.release}, and the audit knows the rules of "
                f"releases {OLDEST} to {NEWEST}. Run it again with one of those"
            )
        options = Options(threshold=self.release < "3.4.0")
        for name, value in self.settings.items():
            options = with_option(options, name, value)
        return options

    @property
    def rounds_samples(self) -> bool:
        """Whether the release holds samples and knots in single precision."""
        return self.release < "3.4.3"

    @property
    def gain_is_from_uniform(self) -> bool:
        """Whether the release measures gain from the uniform density, even with a bias grid."""
        return self.release < "3.3.3k"

    def least_width(self, name: str, multiplier: float) -> float:
        """Compute a model's smallest width, whose rule has changed three times."""
        if self.release <= "3.3.3k":
            return LEAST_WIDTH if self.release == "3.3.3k" else LEAST_WIDTH / 100
        # Before release 3.4.1, each fit multiplied it by betamultiplier once more.
        n_factors = self.fits[name].number if self.release < "3.4.1" else 1
        return math.prod([LEAST_WIDTH, *[multiplier] * n_factors])

    def layers_beyond(self, names: Iterable[str]) -> list[str]:
        """List the run's layers other than ``names``, which may contain spaces."""
        rest = f"{self.layers} "
        for name in sorted(names, key=len, reverse=True):
            rest = rest.replace(f" {name} ", " ", 1)
        return rest.split()

    def locate(self, logged: str) -> Path | None:
        """Find an input that the log names, though the run may have moved to another machine.

        The path is tried from the folder in which Maxent was started. Then ever shorter endings of
        it are tried from the output folder and from each folder above that. The checks in
        ``agreement`` guard against another file of the same name.
        """
        folder = self.path.resolve().parent
        bases = [folder, *folder.parents, Path.cwd()]
        output = PureWindowsPath(self.settings.get("outputdirectory", ""))  # it takes \ and /
        start = [] if output.anchor else bases[len(output.parts) :][:1]
        wanted = PureWindowsPath(logged)
        parts = wanted.parts[bool(wanted.anchor) :]
        endings = [Path(*parts[at:]) for at in range(len(parts))] or [Path()]
        tried = [Path(logged)] if wanted.anchor else [base / endings[0] for base in start]
        tried += [base / ending for ending, base in product(endings, bases)]
        return next((path for path in tried if path.exists()), None)


def find_log(folder: Path, encoding: str | None) -> Log | None:
    """Read the log in an output folder, under its usual name or any other that ends in ``.log``."""
    paths = sorted(
        filter(Path.is_file, folder.glob("*.log")),
        key=lambda path: (path.name != "maxent.log", path),
    )
    return next(filter(None, (_read_log(path, encoding) for path in paths)), None)


def _read_log(path: Path, encoding: str | None) -> Log | None:
    """Read a log, or return None if it is not Maxent's or ends before the first fit."""
    text, encoding = read_text(path, encoding)
    lines = text.splitlines()
    text = "\n".join(lines) + "\n"
    if not (release := _RELEASE.search(text)) or not (found := _SETTINGS.search(text)):
        return None
    pairs = (line.partition(":") for line in found[3].splitlines())
    settings = {name.lower(): value.strip() for name, _, value in pairs}
    # This option is missing from the list, but the log shows its effect.
    if "\nSetting beta for " in text:
        settings["setfeaturebeta"] = "true"
    headings = {f"{name}:": name for name in found[1].split(" ")}
    fits: dict[str, Fit] = {}
    name, n_samples, n_fits = "", 0, 0
    for line in lines:
        name = headings.get(line.strip(), name)
        if count := re.fullmatch(r"(\d+) samples", line):
            n_samples, n_fits = int(count[1]), n_fits + 1
        if gain := re.fullmatch(r"Resulting gain: (-?\d+\.\d+(E-?\d+)?)", line):
            # A model's first gain is its own. Response curves add more.
            fits.setdefault(name, Fit(float(gain[1]), n_samples, n_fits))
    return Log(path, release[1], found[2], settings, fits, encoding)
