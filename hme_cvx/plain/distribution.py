"""The ``Distribution`` that ``maxent`` returns."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from hme_cvx.arrays import Floats, frozen
from hme_cvx.display import MAX_ROWS, Report, Table, signed
from hme_cvx.errors import InputError
from hme_cvx.messages import shortened
from hme_cvx.plain.bounds import Bounds, demand
from hme_cvx.plain.outcomes import Outcomes
from hme_cvx.solution import Solution

MAX_OUTCOMES_SHOWN = 20


@dataclass(frozen=True, eq=False, repr=False)
class Distribution(Solution):
    """The distribution of most entropy. It prints as a table of probabilities.

    It is a ``Solution`` with one class, so it also has ``coef``, ``certificate`` and the rest.

    Attributes
    ----------
    bounds : tuple of ndarray
        The least and the greatest mean that each feature was allowed.
    certificate, method, iterations, status, history
        As for a ``Solution``.
    """

    _table: Outcomes = field(kw_only=True)
    bounds: Bounds = field(kw_only=True)

    @property
    def probabilities(self) -> Floats:
        """The probability of each outcome, shape (n_outcomes,)."""
        return self.densities.ravel()

    @property
    def outcomes(self) -> Sequence[Hashable]:
        """What each outcome is called.

        Without labels, this is the first feature's value, if those values are all different and
        either are whole numbers or belong to the only feature. Otherwise it is the outcome's row.
        """
        return self._table.names

    @property
    def entropy(self) -> float:
        """The entropy −Σ p ln p, in nats. With a base measure, ``objective`` is Σ p ln(p / q0)."""
        positive = self.probabilities[self.probabilities > 0]
        return abs(float(positive @ np.log(positive)))

    @cached_property
    def means(self) -> Floats:
        """The mean of each feature under this distribution, shape (n_features,)."""
        features = self.problem.features
        means: Floats = features.moments(self.densities)[0] + features.origin
        return frozen(means)

    def probability(self, outcome: Hashable) -> float:
        """Look up the probability of an outcome.

        Parameters
        ----------
        outcome : hashable
            One of ``outcomes``.

        Returns
        -------
        float
            Its probability, or the total of all the outcomes that have that label.

        Raises
        ------
        InputError
            If there is no such outcome.
        """
        rows = [row for row, label in enumerate(self.outcomes) if label == outcome]
        if not rows and isinstance(outcome, float) and self.outcomes is self._table.values:
            rows = np.flatnonzero(np.isclose(self._table.values or [], outcome, 1e-12, 0)).tolist()
        if not rows:
            raise InputError(f"{outcome!r} is not one of the outcomes")
        return float(self.probabilities[rows].sum())

    def _report(self) -> Report:
        problem = self.problem
        shown = zip(self.outcomes[:MAX_OUTCOMES_SHOWN], self.probabilities, strict=False)
        chances = [(shortened(label), f"{p:#.4g}" if p else "0") for label, p in shown]
        rows = [
            [shortened(name), demand(low, high, 6), f"{mean:.6g}", signed(coef)]
            for name, low, high, mean, coef in zip(
                problem.feature_names[:MAX_ROWS],
                *self.bounds,
                self.means,
                self.coef[0],
                strict=False,
            )
        ]
        facts = [("entropy", f"{self.entropy:.7g} nats")]
        if problem.base is not None:
            divergence = max(self.objective + np.logaddexp.reduce(problem.base.log()[0]), 0.0)
            facts.append(("KL divergence from the base", f"{divergence:.7g} nats"))
        remarks = dict(self.certificate._remarks())
        header = ["feature", "required mean", "fitted mean", "λ"]
        if self.is_limit:
            remarks["limit"] = "some probabilities are 0, so no finite λ gives this distribution"
            header, rows = header[:-1], [row[:-1] for row in rows]
        facts += [("certified gap", f"{self.certificate.gap:.1e}"), *remarks.items()]
        tables = [
            Table(chances, ("outcome", "probability"), left_out=problem.n_points - len(chances)),
            Table(rows, header, text_columns=2, left_out=problem.n_features - len(rows)),
            Table(facts, text_columns=2),
        ]
        return Report("Maximum entropy distribution", tables)
