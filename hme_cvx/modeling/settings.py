"""The options that define a fit, checked once for Python and the command line alike.

To offer a width rule by name, give it an entry in ``NAMED_RULES``, and describe it in the
estimators' docstrings and the manual. ``hme_cvx.widths`` says how to write the rule itself.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from hme_cvx.arrays import Floats
from hme_cvx.errors import InputError
from hme_cvx.messages import option
from hme_cvx.modeling.data.importance import IMPORTANCE_RULES, ImportanceLike
from hme_cvx.modeling.features import Terms
from hme_cvx.modeling.features.candidates import LETTERS
from hme_cvx.modeling.features.maxent import maxent_widths
from hme_cvx.problem.checks import whole_number
from hme_cvx.widths import Rule, Statistics, safe, section6

_SMALLEST_SD = 0.001  # without a floor, the paper's rule confines a rare species to its records


class NamedRule(NamedTuple):
    """A default β0, and a function that makes the rule from the terms, their letters and β0."""

    default_beta: float
    make: Callable[[Terms, str, float], Rule]


NAMED_RULES = {
    "safe": NamedRule(0.3, lambda _, __, beta: safe(beta)),
    "tapered": NamedRule(0.5, lambda _, __, beta: partial(_tapered, beta)),
    "section6": NamedRule(0.3, lambda _, __, beta: section6(beta, min_sd=_SMALLEST_SD)),
    "maxent": NamedRule(1.0, maxent_widths),
}


@dataclass(frozen=True)
class Settings:
    """The options of a fit. ``HierarchicalMaxent`` describes each of them."""

    features: str = "lq"
    beta: float | None = None
    widths: str | Rule | None = None
    n_knots: int = 10
    importance: ImportanceLike = "empirical"
    target_group: bool | str = False
    tol: float = 1e-8
    max_iter: int | None = None

    def __post_init__(self) -> None:
        letters = self.features
        if not (isinstance(letters, str) and letters and set(self.letters) <= set(LETTERS)):
            known = ", ".join(f"{letter} ({name})" for letter, name in LETTERS.items())
            raise InputError(f"features must be letters from {known}, not {letters!r}")
        if callable(self.widths):
            if self.beta is not None:
                raise InputError("beta cannot be set when widths is a rule, which has its own")
        elif not isinstance(self.widths, str | None) or self.widths not in (None, *NAMED_RULES):
            raise InputError(f"widths must be {', '.join(NAMED_RULES)}, not {self.widths!r}")
        if self.beta is not None:
            safe(self.beta)  # checks it
        whole_number(option("n_knots", "--knots"), self.n_knots, 1, 10_000)
        if isinstance(self.importance, str) and self.importance not in IMPORTANCE_RULES:
            raise InputError(
                "importance must be 'empirical', 'equal' or a number for each species, "
                f"not {self.importance!r}"
            )

    @property
    def letters(self) -> str:
        return self.features.lower()

    @property
    def rule_name(self) -> str:
        if callable(self.widths):
            return "custom"
        return self.widths or ("tapered" if self.target_group else "safe")

    @property
    def beta0(self) -> float | None:
        """The β0 in force; None for a rule of the user's own."""
        if callable(self.widths):
            return None
        return NAMED_RULES[self.rule_name].default_beta if self.beta is None else float(self.beta)

    def rule(self, terms: Terms) -> Rule:
        """Make the width rule that these settings name, for some features."""
        if callable(self.widths):
            return self.widths
        return NAMED_RULES[self.rule_name].make(terms, self.letters, self.beta0 or 0.0)


def _tapered(beta: float, rows: Statistics) -> Floats:
    """Give the safe widths at 100 records, wider ones with fewer and narrower ones with more."""
    return safe(beta)(rows) * (100 / rows.counts) ** 0.25
