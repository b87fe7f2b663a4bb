"""The choices that define a fit, checked once for Python and the command line alike."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.errors import InputError
from hme_cvx.messages import option
from hme_cvx.modeling.data.importance import IMPORTANCE_RULES, ImportanceLike
from hme_cvx.modeling.features import Terms
from hme_cvx.modeling.features.maxent import maxent_widths
from hme_cvx.problem.checks import whole_number
from hme_cvx.widths import Rule, Statistics, safe, section6

FEATURE_LETTERS = "lqpht"
DEFAULT_BETA = {"safe": 0.3, "tapered": 0.5, "section6": 0.3, "maxent": 1.0}
_SMALLEST_SD = 0.001  # without a floor, the paper's rule collapses a rare species onto its records


@dataclass(frozen=True)
class Settings:
    """See ``HierarchicalMaxent`` for each choice."""

    features: str = "lq"
    beta: float | None = None
    widths: str | Rule | None = None
    n_knots: int = 10
    importance: ImportanceLike = "empirical"
    target_group: bool = False
    tol: float = 1e-8
    max_iter: int | None = None

    def __post_init__(self) -> None:
        letters = self.features
        if not (isinstance(letters, str) and letters and set(self.letters) <= set(FEATURE_LETTERS)):
            raise InputError(
                "features must be letters from l (linear), q (quadratic), p (product), h (hinge) "
                f"and t (threshold), not {letters!r}"
            )
        if callable(self.widths):
            if self.beta is not None:
                raise InputError("beta cannot be set when widths is a rule, which has its own")
        elif not isinstance(self.widths, str | None) or self.widths not in (None, *DEFAULT_BETA):
            raise InputError(f"widths must be {', '.join(DEFAULT_BETA)}, not {self.widths!r}")
        if self.beta is not None:
            safe(self.beta)  # checks it
        whole_number(option("n_knots", "--knots"), self.n_knots, 1, 10_000)
        if isinstance(self.importance, str) and self.importance not in IMPORTANCE_RULES:
            raise InputError(
                "importance must be 'empirical', 'equal' or a number for each species, "
                f"not {self.importance!r}"
            )
        checked_switch("target_group", self.target_group)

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
        return DEFAULT_BETA[self.rule_name] if self.beta is None else float(self.beta)

    def rule(self, terms: Terms) -> Rule:
        if callable(self.widths):
            return self.widths
        beta = self.beta0 or 0.0
        if self.widths == "maxent":
            return maxent_widths(terms, self.letters, beta)
        if self.widths == "section6":
            return section6(beta, min_sd=_SMALLEST_SD)
        return partial(_tapered, beta) if self.rule_name == "tapered" else safe(beta)


def _tapered(beta: float, rows: Statistics) -> Floats:
    """The safe widths at 100 records; wider with fewer and narrower with more, as Maxent's are."""
    return safe(beta)(rows) * (100 / rows.counts) ** 0.25


def checked_switch(argument: str, value: Any) -> bool:
    """True or False. Text such as ``"no"`` would otherwise count as true."""
    if not isinstance(value, Integral | np.bool_) or value not in (0, 1):
        raise InputError(f"{argument} must be True or False, not {value!r}")
    return bool(value)
