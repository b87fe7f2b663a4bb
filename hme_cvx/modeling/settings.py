"""The choices that define a fit, checked once for Python and the command line alike."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral
from typing import Any

from hme_cvx.errors import InputError
from hme_cvx.modeling.features import Terms
from hme_cvx.modeling.features.maxent import maxent_widths
from hme_cvx.widths import Rule, safe, section6

FEATURE_LETTERS = "lqpht"
DEFAULT_BETA = {"safe": 0.3, "section6": 0.3, "maxent": 1.0}
_SMALLEST_SD = 0.001  # without a floor, the paper's rule collapses a rare species onto its records


@dataclass(frozen=True)
class Settings:
    """See ``HierarchicalMaxent`` for each choice."""

    features: str = "lq"
    beta: float | None = None
    widths: str | Rule = "safe"
    n_knots: int = 10
    importance: Any = "empirical"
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
        elif not isinstance(self.widths, str) or self.widths not in DEFAULT_BETA:
            raise InputError(f"widths must be {', '.join(DEFAULT_BETA)}, not {self.widths!r}")
        if self.beta is not None:
            safe(self.beta)  # checks it
        check_count("n_knots", self.n_knots, 1, 10_000)
        if isinstance(self.importance, str) and self.importance not in ("empirical", "equal"):
            raise InputError(
                "importance must be 'empirical', 'equal' or a number for each species, "
                f"not {self.importance!r}"
            )
        if self.target_group not in (True, False):
            raise InputError(f"target_group must be True or False, not {self.target_group!r}")

    @property
    def letters(self) -> str:
        return self.features.lower()

    @property
    def beta0(self) -> float | None:
        """The β0 in force; None for a rule of the user's own."""
        if not isinstance(self.widths, str):
            return None
        return DEFAULT_BETA[self.widths] if self.beta is None else float(self.beta)

    def rule(self, terms: Terms) -> Rule:
        if not isinstance(self.widths, str):
            return self.widths
        beta = self.beta0 or 0.0
        if self.widths == "maxent":
            return maxent_widths(terms, self.letters, beta)
        if self.widths == "section6":
            return section6(beta, min_sd=_SMALLEST_SD)
        return safe(beta)


def check_count(argument: str, value: Any, least: int, most: int) -> None:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{argument} must be a whole number from {least} to {most:,}: {value!r}")
