"""Read a Java Maxent model from its ``.lambdas`` file, and predict from it as Maxent does.

The file has a line for each feature, with its name, coefficient, minimum and maximum. Four totals
over the sample space follow.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.errors import InputError
from hme_cvx.modeling.data.variables import Variable
from hme_cvx.modeling.features import Kind, Term, Terms
from hme_cvx.modeling.features.maxent import limit_to_linear, maxent_clamped
from hme_cvx.modeling.fitted.outputs import Quantity, on_scale
from hme_cvx.output import FilePath
from hme_cvx.problem.checks import MAX_MAGNITUDE
from hme_cvx.referee.java.conventions import read_text, single

TOTALS = ("linearPredictorNormalizer", "densityNormalizer", "numBackgroundPoints", "entropy")

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_NAME = r"(?:(?!\^[2p])[^'`*<=])+"  # Maxent reserves these marks, ^2 and ^p
_PATTERNS = {
    Kind.CATEGORY: re.compile(rf"\((?P<first>{_NAME})=(?P<place>.*)\)"),
    Kind.THRESHOLD: re.compile(rf"\((?P<place>.*)<(?P<first>{_NAME})\)"),
    Kind.HINGE: re.compile(rf"'(?P<first>{_NAME})"),
    Kind.REVERSE_HINGE: re.compile(rf"`(?P<first>{_NAME})"),
    Kind.PRODUCT: re.compile(rf"(?P<first>{_NAME})\*(?P<second>{_NAME})"),
    Kind.QUADRATIC: re.compile(rf"(?P<first>{_NAME})\^2"),
    Kind.LINEAR: re.compile(rf"(?P<first>{_NAME})"),
}


@dataclass(frozen=True, eq=False)
class Lambdas:
    """One species' model, as Java Maxent wrote it.

    A site's *score* is the sum of its features, each times its coefficient.

    Attributes
    ----------
    path : Path
        The file that it was read from.
    terms : Terms
        The features that the file lists, in its order.
    weights : ndarray of shape (n_terms,)
        The coefficient of each feature, which Maxent calls its weight.
    lines : tuple of int
        The line of the file that each feature is on, counted from 1.
    peak : float
        Maxent's ``linearPredictorNormalizer``, the largest score in the sample space.
    normalizer : float
        Maxent's ``densityNormalizer``, the sum of exp(score − peak) over the sample space.
    n_points : int
        Maxent's ``numBackgroundPoints``, the size of the sample space.
    entropy : float
        The entropy of the fitted density, in nats.
    """

    path: Path
    terms: Terms
    weights: Floats
    lines: tuple[int, ...]
    peak: float
    normalizer: float
    n_points: int
    entropy: float

    @property
    def species(self) -> tuple[str, ...]:
        """A tuple of one name, which is the file's name without its suffix."""
        return (self.path.stem,)

    @property
    def variables(self) -> tuple[Variable, ...]:
        """The environmental variables, in the order in which the file first mentions them."""
        return self.terms.variables

    @property
    def categorical(self) -> list[int]:
        """The indices in ``variables`` of those that hold category codes."""
        return sorted(set(self.terms.first[self.terms.kind == Kind.CATEGORY].tolist()))

    @property
    def lowest(self) -> Floats:
        """Each variable's least value in training; minus infinity if the file does not show it."""
        return limit_to_linear(self.terms, np.full((len(self.variables), 1), -np.inf))[:, 0]

    @property
    def highest(self) -> Floats:
        """Each variable's greatest value in training; infinity if the file does not show it."""
        return limit_to_linear(self.terms, np.full((len(self.variables), 1), np.inf))[:, 0]

    def predict_values(
        self,
        values: Floats,
        output: Quantity = "cloglog",
        clamp: bool = True,
        *,
        single_precision: bool = False,
    ) -> Floats:
        """Predict at sites whose variables are given as an array.

        Parameters
        ----------
        values : ndarray of shape (n_variables, n_sites)
            The variables at each site, in the order of ``variables``.
        output : {"cloglog", "logistic", "raw", "log"}, default "cloglog"
            The scale of the predictions. "raw" is the fitted density, capped at 1, and "log" is its
            logarithm. "logistic" assumes Maxent's default prevalence of 0.5.
        clamp : bool, default True
            Whether to limit the features to their ranges in training, as Maxent does by default.
        single_precision : bool, default False
            Whether to round the variables to single precision, as Maxent does for its maps.

        Returns
        -------
        ndarray of shape (n_sites, 1)
            The prediction at each site.

        Raises
        ------
        InputError
            If ``output`` is not one of the four scales.
        """
        values = single(values) if single_precision else values
        used = self.weights != 0
        terms = self.terms[used]
        if clamp:
            limited = limit_to_linear(self.terms, values)
            table = maxent_clamped(terms, values, single(limited) if single_precision else limited)
        else:
            table = terms.evaluate(values)
        # Maxent tests value > threshold in training, but value ≥ threshold when it predicts.
        steps = terms.kind == Kind.THRESHOLD
        table[steps] = single(values[terms.first[steps]]) >= terms.lo[steps, None]
        # Summing in the file's order reproduces Maxent's rounding.
        scores = (self.weights[used, None] * table).sum(axis=0)[:, None] - self.peak
        log_normalizer = np.log(self.normalizer)
        scores = np.minimum(scores, log_normalizer)
        if output == "raw":
            return np.minimum(np.exp(scores) / self.normalizer, 1.0)  # type: ignore[no-any-return]
        return on_scale(scores - log_normalizer, self.entropy, output)


def with_categorical(model: Lambdas, names: Sequence[str]) -> Lambdas:
    """Add categorical variables to a model, each with one feature whose coefficient is 0."""
    places = range(len(model.variables), len(model.variables) + len(names))
    terms = [*model.terms.listed(), *(Term(Kind.CATEGORY, at, at, 0.0, 0.0) for at in places)]
    return replace(
        model,
        terms=Terms.of([*model.variables, *map(Variable, names)], terms),
        weights=np.pad(model.weights, (0, len(names))),
        lines=model.lines + (0,) * len(names),
    )


def read_lambdas(path: FilePath, encoding: str | None = None) -> Lambdas:
    """Read a model that Java Maxent wrote.

    Parameters
    ----------
    path : str or path-like
        The ``.lambdas`` file.
    encoding : str, optional
        The encoding of the machine on which Maxent ran. The default is Unicode or, if the file is
        not valid as that, the cp1252 of Western Windows.

    Returns
    -------
    Lambdas
        The model.

    Raises
    ------
    InputError
        If the file is malformed or cut short. The message names the line.
    OSError
        If the file cannot be read.
    """
    text, _ = read_text(path, encoding)
    index_of: dict[str, int] = {}
    features: dict[Term, tuple[float, int]] = {}
    totals: dict[str, float] = {}
    lines = text.splitlines()
    for number, line in enumerate(lines, 1):
        name, *cells = (cell.strip() for cell in line.rstrip(", \t").split(","))
        try:
            if name in TOTALS and (totals or len(cells) != 3):  # A layer may have such a name.
                _require(name not in totals, f"{name} is given twice")
                totals[name] = _total(name, cells)
            elif name or cells:
                _require(not totals, f"only {', '.join(TOTALS)} may end the file")
                term, coefficient = _feature(name, cells, index_of)
                _require(term not in features, f"the feature {name} is given twice")
                features[term] = coefficient, number
        except ValueError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
    end = f"{path}, line {max(len(lines), 1)}"
    if missing := [name for name in TOTALS if name not in totals]:
        raise InputError(f"{end}: the file is cut short; it has no {', '.join(missing)}")
    if not features:
        raise InputError(f"{end}: the file lists no features")
    if re.search(r"entropy, *[\d.]{1,12}\Z", text):  # Maxent writes 16 digits, then a newline.
        raise InputError(f"{end}: the file is cut short in the middle of entropy")
    coef, line_numbers = zip(*features.values(), strict=True)
    peak, normalizer, n_points, entropy = (totals[name] for name in TOTALS)
    terms = Terms.of([Variable(name) for name in index_of], features)
    return Lambdas(
        Path(path), terms, np.array(coef), line_numbers, peak, normalizer, int(n_points), entropy
    )


def _require(holds: bool, complaint: str) -> None:
    """Raise a ``ValueError``, to which ``read_lambdas`` adds the file and the line."""
    if not holds:
        raise ValueError(complaint)


def _number(what: str, cell: str) -> float:
    usable = bool(_NUMBER.fullmatch(cell)) and abs(float(cell)) <= MAX_MAGNITUDE
    _require(usable, f"{what} must be a finite number, not {cell[:40]!r}")
    return float(cell)


def _total(name: str, cells: list[str]) -> float:
    """Parse and check one of the four totals that end the file."""
    _require(len(cells) == 1, f"expected one number after {name}, but found {len(cells)}")
    value = _number(name, cells[0])
    if name == "densityNormalizer":
        _require(value > 0, f"{name} must be positive")
    if name == "numBackgroundPoints":
        _require(value >= 1 and value.is_integer(), f"{name} must be a positive whole number")
    if name == "entropy":
        _require(value > -1e-9, f"{name} cannot be negative")
    return value


def _feature(name: str, cells: list[str], index_of: dict[str, int]) -> tuple[Term, float]:
    """Parse a feature and its coefficient. A variable not seen before is added to ``index_of``."""
    count = len(cells) + 1
    _require(count == 4, f"expected 4 fields (feature, coefficient, min, max), but found {count}")
    coefficient, lo, hi = map(_number, ("the coefficient", "min", "max"), cells)
    matches = [(kind, match) for kind, form in _PATTERNS.items() if (match := form.fullmatch(name))]
    _require(bool(matches), f"{name[:60]!r} is not a feature of a known class")
    kind, parts = matches[0][0], matches[0][1].groupdict()
    _require(lo <= hi, "min is above max")
    if "place" in parts:
        _require((lo, hi) == (0, 1), f"min and max must be 0 and 1 for {name}")
        lo = hi = _number(f"the value in {name}", parts["place"])
    first, second = (
        index_of.setdefault(variable, len(index_of))
        for variable in (parts["first"], parts.get("second", parts["first"]))
    )
    return Term(kind, min(first, second), max(first, second), lo, hi), coefficient
