"""Parse Java Maxent's command-line options, and keep those that affect the problem it solves."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from hme_cvx.errors import InputError
from hme_cvx.modeling.features.maxent import autofeature, polynomial_beta

CLASSES = {"l": "linear", "q": "quadratic", "p": "product", "h": "hinge", "t": "threshold"}

_SHORT_SWITCHES = {
    **{letter: CLASSES[letter] for letter in "lqph"},
    "d": "addsamplestobackground",
    "f": "nceas",
    "A": "autofeature",
    "a": "autorun",
    "J": "jackknife",
    "P": "responsecurves",
    "r": "askoverwrite",
    "S": "skipifexists",
    "v": "verbose",
    "x": "outputgrids",
    "z": "visible",
}
_SHORT_SETTINGS = {
    "b": "betamultiplier",
    "c": "convergencethreshold",
    "E": "togglespeciesselected",
    "e": "environmentallayers",
    "j": "projectionlayers",
    "m": "maximumiterations",
    "MB": "maximumbackground",
    "N": "togglelayerselected",
    "n": "nodata",
    "o": "outputdirectory",
    "s": "samplesfile",
    "T": "testsamplesfile",
    "t": "togglelayertype",
    "X": "randomtestpoints",
}
# These change the display, the outputs or the way that Maxent searches, but not the problem.
_IRRELEVANT = re.compile(
    "adjustsampleradius|appendtoresultsfile|applythresholdrule|asc|askoverwrite|autorun|bil"
    "|biasisbayesianprior|bootstrap|cachefeatures|cloglog|convergencethreshold|crossvalidate"
    "|cumulative|defaultprevalence|extrapolate|fadebyclamping|givemaxaucestimate|grd|jackknife"
    "|logfile|logistic|logscale|maximumiterations|minclamping|mxe|outputfiletype|outputformat"
    "|outputgrids|parallelupdatefrequency|perspeciesresults|pictures|plots|printversion"
    "|projectionlayers|raw|redoifexists|replicatetype|responsecurves|responsecurvesexponent"
    "|scientificpattern|skipifexists|subsample|testsamplesfile|threads|togglespeciesselected"
    "|tooltips|verbose|visible|warnings|writeclampgrid|writemess|writeplotdata"
)
# Three hidden options: the value that turns each off, and what it otherwise does.
_UNSUPPORTED = {
    "debiasaverages": ("", "it divides the samples' means by a grid"),
    "setfeaturebeta": ("", "it sets one feature's width"),
    "polyhedral": ("false", "it adds another class of features"),
}
_NAMES_OF_BIAS_FILE = ("factorbiasout", "priordistribution")
BASE_MEASURE = 3  # the biastype with which the bias grid weights the sample space


@dataclass(frozen=True)
class Options:
    """The options that affect the problem, with Maxent's own names and its 3.4 defaults."""

    linear: bool = True
    quadratic: bool = True
    product: bool = True
    hinge: bool = True
    threshold: bool = False
    autofeature: bool = True
    l2lqthreshold: int = 10
    hingethreshold: int = 15
    lq2lqptthreshold: int = 80
    betamultiplier: float = 1.0
    beta_lqp: float = -1.0
    beta_hinge: float = -1.0
    beta_threshold: float = -1.0
    beta_categorical: float = -1.0
    removeduplicates: bool = True
    addsamplestobackground: bool = True
    addallsamplestobackground: bool = False
    doclamp: bool = True
    nodata: int = -9999
    prefixes: bool = True
    togglelayertype: tuple[str, ...] = ()
    togglelayerselected: tuple[str, ...] = ()
    dosqrtcat: bool = False
    allowpartialdata: bool = False
    nceas: bool = False
    cache: bool = True
    samplesfile: str = ""
    environmentallayers: str = ""
    outputdirectory: str = ""
    biasfile: str = ""
    biastype: int = BASE_MEASURE
    maximumbackground: int = 10_000
    writebackgroundpredictions: bool = False
    randomseed: bool = False
    replicates: int = 1
    manualreplicates: bool = False
    randomtestpoints: int = 0

    @property
    def is_replicated(self) -> bool:
        """Whether Maxent made replicates, named ``owl_0``, ``owl_1`` and so on, of each species."""
        return self.replicates > 1 and not self.manualreplicates

    def letters(self, n_records: int) -> str:
        """Return the initials of the feature classes that Maxent uses for ``n_records`` samples."""
        switched_on = "".join(letter for letter, name in CLASSES.items() if getattr(self, name))
        if not self.autofeature:
            return switched_on
        fewest = {"q": self.l2lqthreshold, "h": self.hingethreshold}
        fewest |= dict.fromkeys("pt", self.lq2lqptthreshold)
        return autofeature(switched_on, n_records, fewest)

    def betas(self, n_records: int) -> dict[str, float]:
        """The values of β that replace Maxent's tables, by class. A negative option means none."""
        given = {"h": self.beta_hinge, "t": self.beta_threshold, "category": self.beta_categorical}
        given["l"] = self.beta_lqp
        if self.dosqrtcat and self.beta_categorical < 0:
            tables = polynomial_beta(self.letters(n_records)), {10: 0.2, 17: 0.1, 30: 0.05}
            betas = (np.interp(n_records, list(one), list(one.values())) for one in tables)
            given["category"] = math.sqrt(math.prod(betas))
        return {name: beta for name, beta in given.items() if beta >= 0}

    def toggled(self, toggles: Sequence[str], name: str) -> bool:
        """Test whether an odd number of ``toggles`` match a variable, since each one flips it."""
        hits = (name.startswith(toggle) if self.prefixes else name == toggle for toggle in toggles)
        return sum(hits) % 2 == 1


_DEFAULTS: dict[str, Any] = {field.name: field.default for field in fields(Options)}


def parse_options(text: str, options: Options = Options()) -> Options:
    """Apply options as Maxent takes them: ``hinge=false``, ``nohinge`` or ``-h``.

    Long names may be in any case.
    """
    # shlex is not used, because it would remove the backslashes from Windows paths.
    words = iter(word.replace('"', "") for word in re.findall(r'(?:"[^"]*"|\S)+', text))
    for word in words:
        options = with_option(options, *_setting(word, words, options))
    return options


def with_option(options: Options, name: str, value: str) -> Options:
    """Set one option. It is refused if it is unknown, or changes the problem in a way we cannot."""
    name = "biasfile" if name in _NAMES_OF_BIAS_FILE else name
    if name in _DEFAULTS:
        return replace(options, **{name: _value(name, value, getattr(options, name))})
    if name in _UNSUPPORTED:
        off_value, effect = _UNSUPPORTED[name]
        if value.lower() != off_value:
            raise InputError(f"options: a run with {name} cannot be audited: {effect}")
    elif not _IRRELEVANT.fullmatch(name):
        raise InputError(f"options: {name!r} is not a Maxent option that the audit knows")
    return options


def _setting(word: str, rest: Iterator[str], options: Options) -> tuple[str, str]:
    """Convert any spelling of an option to its full name and its value as text.

    A short flag that needs a value takes the next word from ``rest``. A short switch reverses the
    current value in ``options``.
    """
    flag = word[1:] if word.startswith("-") else ""
    if flag in _SHORT_SWITCHES:
        name = _SHORT_SWITCHES[flag]
        return name, str(not getattr(options, name, False))
    if flag in _SHORT_SETTINGS:
        value = next(rest, None)
        if value is None:
            raise InputError(f"options: {word} ({_SHORT_SETTINGS[flag]}) needs a value")
        return _SHORT_SETTINGS[flag], value
    name, equals, value = word.partition("=")
    name = name if flag else name.lower()
    if equals:
        return name, value
    plain = name if name in _DEFAULTS else re.sub("^(no|dont)", "", name)
    if not isinstance(_DEFAULTS.get(plain, True), bool):
        raise InputError(f"options: {plain} needs a value, as in {plain}=...")
    return plain, str(plain == name)


def _value(name: str, text: str, current: Any) -> Any:
    """Parse an option's value as the type of its ``current`` one. Toggles accumulate in a tuple."""
    if isinstance(current, tuple):
        return (*current, text)
    if isinstance(current, str):
        return text
    if isinstance(current, bool):
        if text.lower() not in ("true", "false"):
            raise InputError(f"options: {name} must be true or false, not {text!r}")
        return text.lower() == "true"
    kind = "a whole number" if isinstance(current, int) else "a finite number"
    try:
        number = type(current)(text)
        usable = math.isfinite(number)
    except (ValueError, OverflowError):
        usable = False
    if not usable:
        raise InputError(f"options: {name} must be {kind}, not {text!r}")
    if name == "betamultiplier" and number < 0:
        raise InputError(f"options: {name} must be zero or more, not {text!r}")
    return number
