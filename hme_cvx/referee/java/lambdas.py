"""A ``.lambdas`` file: reading it, and predicting from it."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.errors import InputError
from hme_cvx.modeling.data.variables import Variable
from hme_cvx.modeling.features import Kind, Term, Terms
from hme_cvx.modeling.features.maxent import limit_to_linear, maxent_clamped
from hme_cvx.modeling.fitted.outputs import Output, on_scale
from hme_cvx.output import FilePath
from hme_cvx.problem.checks import MAX_MAGNITUDE

TOTALS = ("linearPredictorNormalizer", "densityNormalizer", "numBackgroundPoints", "entropy")

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_NAME = r"[^'`*^<=]+"
_SPELLINGS = {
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
    """One species' model, as Maxent wrote it.

    Attributes
    ----------
    path
        The file.
    terms
        The features that it lists.
    weights
        a coefficient for each.
    lines
        The line that each is on.
    peak
        ``linearPredictorNormalizer``, the largest score in the sample space.
    normalizer
        ``densityNormalizer``, the sum there of exp(score − peak).
    n_points
        ``numBackgroundPoints``, the size of the sample space.
    entropy
        Of the fitted density.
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
        return (self.path.stem,)

    @property
    def variables(self) -> tuple[Variable, ...]:
        return self.terms.variables

    @property
    def categorical(self) -> list[int]:
        """Which of the variables hold category codes."""
        return sorted(set(self.terms.first[self.terms.kind == Kind.CATEGORY].tolist()))

    def predict_values(
        self,
        values: Floats,
        output: Output = "cloglog",
        clamp: bool = True,
        *,
        single_precision: bool = False,
    ) -> Floats:
        """From values of shape (n_variables, n_sites) to predictions of shape (n_sites, 1).

        ``single_precision`` rounds the variables as Maxent does for its maps and projections.
        """
        values = _single(values) if single_precision else values
        limited = limit_to_linear(self.terms, values)
        used = self.weights != 0
        terms = self.terms[used]
        if clamp:
            table = maxent_clamped(terms, values, _single(limited) if single_precision else limited)
        else:
            table = terms.evaluate(values)
        # Projection decides a site that lies on a step differently from training.
        steps = terms.kind == Kind.THRESHOLD
        table[steps] = _single(values[terms.first[steps]]) >= terms.lo[steps, None]
        # Adding in the file's order keeps Maxent's own last digits.
        scores = (self.weights[used, None] * table).sum(axis=0)[:, None] - self.peak
        log_normalizer = np.log(self.normalizer)
        scores = np.minimum(scores, log_normalizer)
        if output == "raw":
            return np.minimum(np.exp(scores) / self.normalizer, 1.0)  # type: ignore[no-any-return]
        return on_scale(scores - log_normalizer, self.entropy, output)


def _single(values: Floats) -> Floats:
    largest = float(np.finfo(np.float32).max)
    return values.clip(-largest, largest).astype(np.float32).astype(float)


def read_lambdas(path: FilePath) -> Lambdas:
    """Read a model written by Java Maxent. An error names the line at fault."""
    data = Path(path).read_bytes()
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        number = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {number}: this is not UTF-8 text") from None
    index_of: dict[str, int] = {}
    features: dict[Term, tuple[float, int]] = {}
    totals: dict[str, float] = {}
    lines = text.splitlines()
    for number, line in enumerate(lines, 1):
        name, *cells = (cell.strip() for cell in line.rstrip(", \t").split(","))
        try:
            if name in TOTALS:
                _require(name not in totals, f"{name} is given twice")
                totals[name] = _total(name, cells)
            elif name or cells:
                _require(not totals, f"only {', '.join(TOTALS)} may end the file")
                term, weight = _feature(name, cells, index_of)
                _require(term not in features, f"the feature {name} is given twice")
                features[term] = weight, number
        except ValueError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
    end = f"{path}, line {max(len(lines), 1)}"
    if missing := [name for name in TOTALS if name not in totals]:
        raise InputError(f"{end}: the file is cut short; it has no {', '.join(missing)}")
    if not features:
        raise InputError(f"{end}: the file lists no features")
    if re.search(r"entropy, *[\d.]{1,12}\Z", text):  # Maxent writes 16 digits and ends the line
        raise InputError(f"{end}: the file is cut short in the middle of entropy")
    weights, places = zip(*features.values(), strict=True)
    peak, normalizer, n_points, entropy = (totals[name] for name in TOTALS)
    terms = Terms.of([Variable(name) for name in index_of], features)
    return Lambdas(
        Path(path), terms, np.array(weights), places, peak, normalizer, int(n_points), entropy
    )


def _require(holds: bool, complaint: str) -> None:
    if not holds:
        raise ValueError(complaint)


def _number(what: str, cell: str) -> float:
    usable = bool(_NUMBER.fullmatch(cell)) and abs(float(cell)) <= MAX_MAGNITUDE
    _require(usable, f"{what} must be a finite number, not {cell[:40]!r}")
    return float(cell)


def _total(name: str, cells: list[str]) -> float:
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
    """One line's feature and weight. New variables join ``index_of``."""
    _require(
        len(cells) == 3,
        f"expected 4 fields (feature, weight, min, max), but found {len(cells) + 1}",
    )
    weight, lo, hi = map(_number, ("the weight", "min", "max"), cells)
    spelt = [(kind, found) for kind, form in _SPELLINGS.items() if (found := form.fullmatch(name))]
    _require(bool(spelt), f"{name[:60]!r} is not a feature of a known class")
    kind, parts = spelt[0][0], spelt[0][1].groupdict()
    _require(lo <= hi, "min is above max")
    if "place" in parts:
        _require((lo, hi) == (0, 1), f"min and max must be 0 and 1 for {name}")
        lo = hi = _number(f"the value in {name}", parts["place"])
    first, second = (
        index_of.setdefault(variable, len(index_of))
        for variable in (parts["first"], parts.get("second", parts["first"]))
    )
    return Term(kind, min(first, second), max(first, second), lo, hi), weight
