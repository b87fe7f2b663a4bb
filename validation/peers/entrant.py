"""What the scoreboard needs to know of a solver."""

import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from typing import NamedTuple

from hme_cvx.referee.suite import Case

GAVE_UP = {"status": "failed"}


class Attempt(NamedTuple):
    """An answer's fields, with the status "failed" unless the solver claimed success."""

    answer: object
    seconds: float


@dataclass(frozen=True)
class Entrant:
    """A solver.

    Attributes
    ----------
    version
        Finds its version, or None if it is not installed.
    takes
        Whether it can express a case.
    attempts
        Its attempt at each of some cases.
    aim
        The other problem that it means to solve, if it does not mean to solve ours.
    """

    name: str
    version: Callable[[], str | None]
    takes: Callable[[Case], bool]
    attempts: Callable[[Sequence[Case]], list[Attempt]]
    aim: str = ""


def installed(package):
    def find():
        try:
            return version(package)
        except PackageNotFoundError:
            return None

    return find


def timed(solver):
    """Attempts by a Python function from a problem to an answer."""

    def attempt(case):
        problem, began = case.problem, time.process_time()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            answer = solver(problem)
        return Attempt(answer, time.process_time() - began)

    def attempts(cases):
        attempt(cases[0])  # so that imports are not timed
        return [attempt(case) for case in cases]

    return attempts


def is_species_model(case):
    """One species' records, with positive widths on two features or more."""
    plain = "plain" in case.tags and not case.tags & {"means", "zero-widths"}
    return plain and case.problem.n_features > 1
