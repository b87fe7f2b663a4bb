"""One problem of the suite."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache, cached_property
from importlib.resources import files

import numpy as np

from hme_cvx.errors import ConvergenceError, InfeasibleError, InputError
from hme_cvx.problem import Problem
from hme_cvx.problem.checks import checked_tol
from hme_cvx.referee.files.answer import AnyAnswer
from hme_cvx.referee.judging import judge
from hme_cvx.referee.reference import DEFAULT_TOL
from hme_cvx.referee.verdict import Verdict

Solver = Callable[[Problem], AnyAnswer]


@cache
def _optima() -> dict[str, str]:
    return dict(json.loads(files(__package__).joinpath("optima.json").read_bytes()))


@dataclass(frozen=True, eq=False, repr=False)
class Case:
    """A named problem.

    Attributes
    ----------
    name
        Also the name of its files.
    tests
        The fault that it is there to find.
    build
        Makes the problem.
    marks
        Its tags that the problem's data do not show, with spaces between them.
    """

    name: str
    tests: str
    build: Callable[[], Problem]
    marks: str = ""

    @cached_property
    def problem(self) -> Problem:
        problem = self.build()
        # A case is the doubles in its released file, which has the importance already scaled.
        return replace(problem, given=problem.given._replace(importance=None))

    @cached_property
    def tags(self) -> frozenset[str]:
        """What a solver must be able to do, for choosing cases."""
        problem, marks = self.problem, self.marks.split()
        one_class = problem.n_classes == 1 and not problem.n_groups
        shown = {
            "one-class": one_class,
            "groups": problem.n_groups > 0,
            "importance": not np.allclose(
                problem.importance * problem.counts.sum(), problem.counts
            ),
            "zero-widths": not problem.widths.all(),
            "infinite-widths": np.isinf(problem.widths).any(),
            "base": problem.base is not None,
            "means": problem.records is None,
            problem.constraint: True,
        }
        shown["plain"] = (
            one_class
            and problem.constraint == "box"
            and not (
                shown["base"] or shown["infinite-widths"] or {"limit", "infeasible"} & {*marks}
            )
        )
        return frozenset([*marks, *(tag for tag, holds in shown.items() if holds)])

    @property
    def expected(self) -> str:
        """The status of a right answer's verdict."""
        if "infeasible" in self.tags:
            return "rightly infeasible"
        return "limit" if "limit" in self.tags else "optimal"

    @property
    def optimum(self) -> Decimal | None:
        """V* to 50 decimals, from an exact proof; infinite for an infeasible problem."""
        return Decimal(_optima()[self.name]) if self.name in _optima() else None

    def run(self, solver: Solver, tol: float = DEFAULT_TOL, *, explain: bool = True) -> Verdict:
        """The verdict on ``solver(problem)``, which returns an answer as ``judge`` takes it."""
        tol = checked_tol(tol)
        try:
            answer = solver(self.problem)
        except InfeasibleError as error:
            answer = {"status": "infeasible", "direction": error.direction}
            answer["proof"] = error.proof and error.proof.fields
        except ConvergenceError as error:
            return Verdict("invalid", f"the solver gave up: {error}", tol)
        try:
            return judge(self.problem, {} if answer is None else answer, tol=tol, explain=explain)
        except InputError as error:
            return Verdict("invalid", str(error), tol)

    def check(self, solver: Solver, tol: float = DEFAULT_TOL) -> Verdict:
        """As ``run``, but raises ``AssertionError`` with the report if the answer fails."""
        __tracebackhide__ = True  # pytest then shows the caller's line, not this one
        verdict = self.run(solver, tol)
        if not verdict.passed:
            raise AssertionError(f"{self.name}: {self.tests}\n{verdict}")
        return verdict

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"<Case {self.name}: {self.tests}>"
