"""Parse Java Maxent's command-line options, and keep those that affect the problem it solves."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from hme_cvx.errors import InputError
from hme_cvx.modeling.features.maxent import autofeature

CLASSES = {"l": "linear", "q": "quadratic", "p": "product", "h": "hinge", "t": "threshold"}

_SHORT_SWITCHES = {
    **{letter: CLASSES[letter] for letter in "lqph"},
    "d": "addsamplestobackground",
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
    "N": "togglelayerselected",
    "n": "nodata",
    "o": "outputdirectory",
    "s": "samplesfile",
    "T": "testsamplesfile",
    "t": "togglelayertype",
    "X": "randomtestpoints",
}
# With SWD input these change the display, the outputs or the stopping rule, but not the problem.
_IRRELEVANT = re.compile(
    "adjustsampleradius|appendtoresultsfile|applythresholdrule|askoverwrite|autorun|cache"
    "|cachefeatures|cloglog|convergencethreshold|crossvalidate|cumulative|defaultprevalence"
    "|environmentallayers|extrapolate|fadebyclamping|jackknife|logfile|logistic|logscale"
    "|maximumbackground|maximumiterations|outputdirectory|outputfiletype|outputformat|outputgrids"
    "|perspeciesresults|pictures|plots|projectionlayers|randomseed|raw|redoifexists|replicatetype"
    "|responsecurves|responsecurvesexponent|samplesfile|skipifexists|testsamplesfile|threads"
    "|togglespeciesselected|tooltips|verbose|visible|warnings|writebackgroundpredictions"
    "|writeclampgrid|writemess|writeplotdata"
)
_SPLIT = "it trains on a random part of the samples. Pass that part as samples, without the option"
_BIAS = "it weights the sample space by a grid"
# For each option that cannot be audited: the value that turns it off, and what it otherwise does.
_UNSUPPORTED = {
    "randomtestpoints": ("0", _SPLIT),
    "replicates": ("1", _SPLIT),
    "allowpartialdata": ("false", "it fills missing values at random"),
    "biasfile": ("", _BIAS),
    "factorbiasout": ("", _BIAS),
    "priordistribution": ("", _BIAS),
    "debiasaverages": ("", _BIAS),
    "setfeaturebeta": ("", "it sets one feature's width"),
    "polyhedral": ("false", "it adds another class of features"),
    "dosqrtcat": ("false", "it changes the categories' widths"),
}


@dataclass(frozen=True)
class Options:
    """The options that affect the problem, with Maxent's own names and defaults."""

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

    def letters(self, n_records: int) -> str:
        """Return the initials of the feature classes that Maxent uses for ``n_records`` samples."""
        switched_on = "".join(letter for letter, name in CLASSES.items() if getattr(self, name))
        if not self.autofeature:
            return switched_on
        fewest = {"q": self.l2lqthreshold, "h": self.hingethreshold}
        fewest |= dict.fromkeys("pt", self.lq2lqptthreshold)
        return autofeature(switched_on, n_records, fewest)

    @property
    def betas(self) -> dict[str, float]:
        """The values of β that replace Maxent's tables, by class. A negative option means none."""
        given = {"h": self.beta_hinge, "t": self.beta_threshold, "category": self.beta_categorical}
        given |= dict.fromkeys("lqp", self.beta_lqp)
        return {name: beta for name, beta in given.items() if beta >= 0}

    def toggled(self, toggles: Sequence[str], name: str) -> bool:
        """Test whether an odd number of ``toggles`` match a variable, since each one flips it."""
        hits = (name.startswith(toggle) if self.prefixes else name == toggle for toggle in toggles)
        return sum(hits) % 2 == 1


_DEFAULTS: dict[str, Any] = {field.name: field.default for field in fields(Options)}


def parse_options(text: str) -> Options:
    """Parse options as Maxent does: ``hinge=false``, ``nohinge`` or ``-h``.

    Long names may be in any case. An option is refused if it is unknown, or if it changes the
    problem in a way that cannot be rebuilt.
    """
    options = Options()
    # shlex is not used, because it would remove the backslashes from Windows paths.
    words = iter(word.replace('"', "") for word in re.findall(r'(?:"[^"]*"|\S)+', text))
    for word in words:
        name, value = _setting(word, words, options)
        if name in _DEFAULTS:
            options = replace(options, **{name: _value(name, value, getattr(options, name))})
        elif name in _UNSUPPORTED:
            off_value, effect = _UNSUPPORTED[name]
            if value.lower() != off_value:
                raise InputError(f"options: a run with {name} cannot be audited: {effect}")
        elif not _IRRELEVANT.fullmatch(name):
            raise InputError(f"options: {word!r} is not a Maxent option that the audit knows")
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
    name = name.lower()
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
