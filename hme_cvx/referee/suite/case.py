"""One problem of the suite, with its tags, its known optimum and a way to test a solver on it."""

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
from hme_cvx.referee.submission import Submission
from hme_cvx.referee.verdict import Verdict

Solver = Callable[[Problem], AnyAnswer]


@cache
def _optima() -> dict[str, str]:
    """Load each case's proved optimum, as text, by the case's name."""
    return dict(json.loads(files(__package__).joinpath("optima.json").read_bytes()))


def attempt(solver: Solver, problem: Problem) -> AnyAnswer | str:
    """Run a solver, and return its answer or a sentence that says why it has none."""
    try:
        answer = solver(problem)
    except InfeasibleError as error:
        return Submission.of_infeasible(error)
    except ConvergenceError as error:
        return f"the solver gave up: {error}"
    return (
        f"the solver returned {answer!r}" if answer is None or isinstance(answer, str) else answer
    )


def verdict_on(problem: Problem, answer: AnyAnswer | str, tol: float, explain: bool) -> Verdict:
    """Judge an attempt. One that has no answer, or a malformed answer, is invalid."""
    if isinstance(answer, str):
        return Verdict("invalid", answer, tol)
    try:
        return judge(problem, answer, tol=tol, explain=explain)
    except InputError as error:
        return Verdict("invalid", str(error), tol)


@dataclass(frozen=True, eq=False, repr=False)
class Case:
    """A named test problem.

    Attributes
    ----------
    name : str
        The case's name, which is also the name of its problem and answer files.
    tests : str
        A sentence that says what the case tests.
    build : callable
        A function of no arguments that makes the problem.
    marks : str
        The tags that cannot be read from the problem's data, such as "limit", separated by spaces.
    since : int
        The version of the suite that added the case.
    """

    name: str
    tests: str
    build: Callable[[], Problem]
    marks: str = ""
    since: int = 1

    @cached_property
    def problem(self) -> Problem:
        """The problem, which is built when it is first used."""
        problem = self.build()
        # Forget the unscaled importance, because the released file holds only the scaled doubles.
        return replace(problem, given=problem.given._replace(importance=None))

    @cached_property
    def tags(self) -> frozenset[str]:
        """The words by which ``cases`` can choose it, such as "groups" or "limit"."""
        problem = self.problem
        default_importance = np.allclose(problem.importance * problem.counts.sum(), problem.counts)
        applies = {
            "one-class": problem.n_classes == 1 and not problem.n_groups,
            "groups": problem.n_groups > 0,
            "importance": not default_importance,
            "zero-widths": not problem.widths.all(),
            "infinite-widths": np.isinf(problem.widths).any(),
            "base": problem.base is not None,
            "means": problem.records is None,
        }
        tags = {problem.constraint, *self.marks.split(), *(tag for tag in applies if applies[tag])}
        complications = {"base", "infinite-widths", "limit", "infeasible", "ill-conditioned"}
        if {"one-class", "box"} <= tags and not tags & complications:
            tags.add("plain")
        return frozenset(tags)

    @property
    def expected(self) -> str:
        """The status of the verdict on a correct answer."""
        if "infeasible" in self.tags:
            return "rightly infeasible"
        return "limit" if "limit" in self.tags else "optimal"

    @property
    def optimum(self) -> Decimal | None:
        """The optimum V* to 50 decimal places, from an exact proof.

        It is infinite for an infeasible problem, and None if the name is not one of the suite's.
        """
        return Decimal(_optima()[self.name]) if self.name in _optima() else None

    def run(self, solver: Solver, tol: float = DEFAULT_TOL, *, explain: bool = True) -> Verdict:
        """Run a solver on the problem, and judge its answer.

        Parameters
        ----------
        solver : callable
            A function that takes a ``Problem`` and returns an answer in any form that ``judge``
            takes. It may raise ``InfeasibleError`` to say that the problem has no solution.
        tol : float, default 1e-6
            The largest error that passes.
        explain : bool, default True
            Whether to test a failing answer for the usual mistakes.

        Returns
        -------
        Verdict
            The verdict. It is "invalid" if the answer is malformed or the solver raises
            ``ConvergenceError``. Any other exception from the solver is passed on.
        """
        tol = checked_tol(tol)
        return verdict_on(self.problem, attempt(solver, self.problem), tol, explain)

    def check(self, solver: Solver, tol: float = DEFAULT_TOL) -> Verdict:
        """Assert that a solver's answer to the problem passes, for use in a test.

        Parameters
        ----------
        solver : callable
            A function that takes a ``Problem`` and returns an answer in any form that ``judge``
            takes. It may raise ``InfeasibleError`` to say that the problem has no solution.
        tol : float, default 1e-6
            The largest error that passes.

        Returns
        -------
        Verdict
            The verdict on an answer that passes.

        Raises
        ------
        AssertionError
            If the answer does not pass. The message is the verdict's report.

        Examples
        --------
        >>> from math import log
        >>> from hme_cvx.referee import suite
        >>> suite.case("coin").check(lambda problem: {"coef": [log(7 / 3)]}).status
        'optimal'
        """
        __tracebackhide__ = True  # This makes pytest show the caller's line instead of ours.
        verdict = self.run(solver, tol)
        if not verdict.passed:
            raise AssertionError(f"{self.name}: {self.tests}\n{verdict}")
        return verdict

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"<Case {self.name}: {self.tests}>"
