"""Score a solver on the suite at three accuracies, with the time that it took on each problem."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from hme_cvx.messages import counted
from hme_cvx.output import FilePath
from hme_cvx.referee.files.answer import AnyAnswer
from hme_cvx.referee.suite.case import Case, Solver, attempt
from hme_cvx.referee.suite.catalogue import CATALOGUE
from hme_cvx.referee.suite.folders import read_answers, verdict_on_file
from hme_cvx.referee.verdict import Verdict

ACCURACIES = (1e-3, 1e-6, 1e-9)


@dataclass(frozen=True, eq=False, repr=False)
class Scorecard:
    """One solver's results. It prints as a sentence that can be cited.

    Attributes
    ----------
    version : int
        The earliest version of the suite that has all the cases that were scored.
    verdicts : dict
        For each of the tolerances 1e-3, 1e-6 and 1e-9, the verdict on each case, by its name.
    seconds : dict of str to float
        The time that the solver took on each case for which that is known.
    """

    version: int
    verdicts: dict[float, dict[str, Verdict]]
    seconds: dict[str, float]

    @property
    def n_cases(self) -> int:
        """The number of cases that were scored."""
        return len(self.verdicts[ACCURACIES[0]])

    @property
    def n_passed(self) -> dict[float, int]:
        """The number of cases that pass at each tolerance."""
        return {tol: sum(map(bool, found.values())) for tol, found in self.verdicts.items()}

    def __repr__(self) -> str:
        counts = ", ".join(f"{count} at {tol:.0e}" for tol, count in self.n_passed.items())
        problems = f"{counted(self.n_cases, 'problem')} in version {self.version} of the suite"
        return f"Of {problems}, it passes {counts}."


def scorecard(solver: Solver | FilePath, chosen: Iterable[Case] = CATALOGUE) -> Scorecard:
    """Judge a solver's answers at the tolerances 1e-3, 1e-6 and 1e-9.

    Parameters
    ----------
    solver : callable, str or path-like
        A function as for ``Case.run``, which is run once on each case and timed. Or else a folder
        of answer files as for ``score``, whose ``seconds`` give the times.
    chosen : iterable of Case, optional
        The cases to score; by default all of them.

    Returns
    -------
    Scorecard
        The verdicts and the times.

    Raises
    ------
    InputError
        If the folder has no answer to any of the cases.

    Examples
    --------
    >>> from hme_cvx.referee import suite
    >>> suite.scorecard(lambda problem: {"coef": [0.371]}, suite.cases(["coin", "die"]))
    Of 2 problems in version 1 of the suite, it passes 1 at 1e-03, 1 at 1e-06, 0 at 1e-09.
    """
    if not callable(solver):
        answers = read_answers(solver, chosen)
        times = {one.name: getattr(answer, "seconds", None) for one, answer in answers.items()}
        return judge_all(
            answers, {name: taken for name, taken in times.items() if taken is not None}
        )
    attempts, seconds = {}, {}
    for one in chosen:
        problem, began = one.problem, time.perf_counter()
        attempts[one] = attempt(solver, problem)
        seconds[one.name] = time.perf_counter() - began
    return judge_all(attempts, seconds)


def judge_all(
    answers: Mapping[Case, AnyAnswer | str | Path], seconds: dict[str, float]
) -> Scorecard:
    """Judge each answer from the finest tolerance up. One that passes is not judged again."""
    verdicts: dict[float, dict[str, Verdict]] = {tol: {} for tol in ACCURACIES}
    for one, answer in answers.items():
        verdict = None
        for tol in sorted(ACCURACIES):
            verdict = (
                replace(verdict, tol=tol) if verdict else verdict_on_file(one, answer, tol, False)
            )
            verdicts[tol][one.name] = verdict
    return Scorecard(max((one.since for one in answers), default=1), verdicts, seconds)
