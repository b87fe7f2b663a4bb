"""Search seeded random problems for one that a solver fails, and make it as small as possible."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hme_cvx.arrays import Floats, Indices, Mask, Seed
from hme_cvx.errors import ConvergenceError, InputError
from hme_cvx.messages import counted, quoted
from hme_cvx.output import FilePath, check_outputs
from hme_cvx.problem import Constraint, Problem
from hme_cvx.problem.checks import checked_tol, generator, whole_number
from hme_cvx.referee.files.problem import write_problem
from hme_cvx.referee.reference import DEFAULT_TOL, reference
from hme_cvx.referee.suite.case import Solver, attempt, verdict_on
from hme_cvx.referee.verdict import Verdict
from hme_cvx.widths import safe

FAMILIES: tuple[Constraint, ...] = ("gaussian", "ball", "ellipsoid")
EXTRAS = ("groups", "importance", "base", "zero-widths", "infinite-widths", "limit", *FAMILIES)
MOST_POINTS = 20_000
MOST_CONIC_POINTS = 500  # The referee solves balls and ellipsoids with a slower method.
MOST_SHRINKING_RUNS = 1000
MOST_PIECES = 16  # into which a list is cut, to find a piece that can be removed


@dataclass(frozen=True, eq=False, repr=False)
class Failure:
    """The smallest failing problem that ``find_failure`` found. It prints as a report.

    Attributes
    ----------
    problem : Problem
        The problem.
    verdict : Verdict
        The verdict on the solver's answer to it.
    path : Path
        The problem file that was written.
    """

    problem: Problem
    verdict: Verdict
    path: Path

    def __repr__(self) -> str:
        problem = self.problem
        sizes = counted(problem.n_points, "point"), counted(problem.n_features, "feature")
        return f"The solver fails {self.path}, which has {' and '.join(sizes)}.\n{self.verdict}"


@dataclass(frozen=True)
class _Draft:
    """A problem's tables, in a form from which parts are easily removed.

    A record is a row of its class and its point. ``widths`` has the classes and then the groups.
    """

    features: Floats
    records: Indices
    widths: Floats
    membership: Mask
    importance: Floats | None
    base: Floats | None
    constraint: Constraint

    def problem(self) -> Problem:
        classes = [f"c{index}" for index in range(self.membership.shape[1])]
        owners, points = self.records.T
        groups = {f"g{at}": np.compress(row, classes) for at, row in enumerate(self.membership)}
        if len(set(owners)) < len(classes):
            raise InputError("a class has no records")
        return Problem.from_samples(
            self.features,
            {name: points[owners == index] for index, name in enumerate(classes)},
            groups={name: members.tolist() for name, members in groups.items()},
            class_widths=self.widths[: len(classes)],
            group_widths=self.widths[len(classes) :],
            importance=self.importance,
            base=self.base,
            constraint=self.constraint,
        )

    def with_points(self, kept: Mask) -> _Draft:
        records = self.records[kept[self.records[:, 1]]]
        records[:, 1] = (kept.cumsum() - 1)[records[:, 1]]
        base = None if self.base is None else self.base[kept]
        return replace(self, features=self.features[kept], records=records, base=base)

    def with_features(self, kept: Mask) -> _Draft:
        return replace(self, features=self.features[:, kept], widths=self.widths[:, kept])

    def with_records(self, kept: Mask) -> _Draft:
        return replace(self, records=self.records[kept])

    def with_rows(self, kept: Mask) -> _Draft:
        """Keep some of the classes and groups."""
        classes, groups = np.split(kept, [self.membership.shape[1]])
        records = self.records[classes[self.records[:, 0]]]
        records[:, 0] = (classes.cumsum() - 1)[records[:, 0]]
        return replace(
            self,
            records=records,
            widths=self.widths[kept],
            membership=self.membership[groups][:, classes],
            importance=None if self.importance is None else self.importance[classes],
        )


def find_failure(
    solver: Solver,
    path: FilePath = "failure.json",
    *,
    allow: str | Iterable[str] = (),
    tries: int = 200,
    seed: Seed = 0,
    tol: float = DEFAULT_TOL,
) -> Failure | None:
    """Run a solver on random problems, and write the smallest one found that it fails.

    The problems grow to 20,000 points, and have repeated points, skewed features and awkward units.
    The first failure is shrunk by removing classes, groups, features, points and records for as
    long as the solver still fails in the same way. An exception from the solver is a failure.

    Parameters
    ----------
    solver : callable
        A function that takes a ``Problem`` and returns an answer in any form that ``judge`` takes.
    path : str or path-like, default "failure.json"
        The problem file to write if a failure is found.
    allow : str or iterable of str, optional
        What the problems may have beyond one class with positive, finite box widths: any of
        "groups", "importance", "base", "zero-widths", "infinite-widths", "limit", "gaussian",
        "ball" and "ellipsoid".
    tries : int, default 200
        The number of problems to draw.
    seed : int or numpy.random.Generator, default 0
        The seed of the random problems.
    tol : float, default 1e-6
        The largest error that passes.

    Returns
    -------
    Failure or None
        The problem, the verdict and the file, or None if the solver passed every problem.

    Raises
    ------
    InputError
        If an argument is wrong, or ``path`` cannot be written.

    Examples
    --------
    >>> import hme_cvx
    >>> from hme_cvx.referee import find_failure
    >>> failure = find_failure(lambda problem: {"coef": hme_cvx.solve(problem).coef.clip(0)})
    >>> failure.problem.n_points, failure.problem.n_features
    (2, 1)
    """
    allowed = {allow} if isinstance(allow, str) else set(allow)
    if unknown := allowed - set(EXTRAS):
        raise InputError(f"allow: {min(unknown)!r} is not one of {quoted(EXTRAS)}")
    if not callable(solver):
        raise InputError("solver must be a function that takes a Problem")
    rng, tol, tries = generator("seed", seed), checked_tol(tol), whole_number("tries", tries, 1)
    check_outputs([path], [])

    def status(draft: _Draft) -> str | None:
        """Say how the solver fails, or return None if it does not or the problem is not allowed."""
        try:
            problem = draft.problem()
            if (
                not problem.widths.all()
                and "limit" not in allowed
                and reference(problem, tol).is_limit
            ):
                return None
        except (InputError, ConvergenceError):
            return None
        verdict = _run(solver, problem, tol, explain=False)
        if verdict.passed or verdict.status == "undecided":
            return None
        return verdict.summary.partition(":")[0] if verdict.status == "invalid" else "wrong"

    for number in range(1, tries + 1):
        draft = _random_draft(rng, allowed, number / tries)
        if failing := status(draft):
            problem = _shrunk(draft, lambda smaller: status(smaller) == failing).problem()
            verdict = _run(solver, problem, tol, explain=True)
            write_problem(problem, path, description=f"A solver's verdict: {verdict.summary}")
            return Failure(problem, verdict, Path(path))
    return None


def _run(solver: Solver, problem: Problem, tol: float, explain: bool) -> Verdict:
    """Judge a solver's answer, counting a crash as an invalid one."""
    try:
        answer = attempt(solver, problem)
    except Exception as error:
        answer = f"the solver raised {type(error).__name__}: {error}"
    return verdict_on(problem, answer, tol, explain)


def _random_draft(rng: np.random.Generator, allowed: set[str], progress: float) -> _Draft:
    """Draw a problem. Its size can be larger as ``progress`` goes from 0 to 1."""

    def has(*extras: str) -> bool:
        return bool(allowed & {*extras}) and rng.random() < 0.5

    family: Constraint = next((family for family in FAMILIES if has(family)), "box")
    most_points = MOST_CONIC_POINTS if family in ("ball", "ellipsoid") else MOST_POINTS
    n_points = int(10 * (most_points / 10) ** (progress * min(rng.uniform(0.5, 1.5), 1)))
    n_features, n_classes = (
        rng.integers(1, 7),
        rng.integers(2, 5) if has("groups", "importance") else 1,
    )
    shape = n_points, n_features
    variables = (rng.normal(size=shape), rng.lognormal(size=shape), rng.integers(0, 3, shape))
    values: Floats = variables[rng.integers(3)].astype(float).round(2)
    values = values[values[:, 0].argsort()] if rng.random() < 0.5 else values
    records = []
    for index in range(n_classes):
        scores = values @ rng.normal(0, 10 ** rng.uniform(-0.5, 1.5), n_features)
        odds = np.exp(scores - scores.max())
        points = rng.choice(n_points, int(300 ** rng.random()) + 1, p=odds / odds.sum())
        records += [(index, point) for point in points]
    if rng.random() < 0.3:
        values = values * 10.0 ** rng.integers(-6, 11, n_features)
    elif rng.random() < 0.3:
        values = values + 10.0 ** rng.integers(2, 7, n_features)
    membership = (
        rng.random((rng.integers(1, 4) * ("groups" in allowed) * (n_classes > 1), n_classes)) < 0.7
    )
    membership = membership[membership.any(axis=1)]
    draft = _Draft(
        values,
        np.array(records),
        np.ones((n_classes + len(membership), n_features)),
        membership,
        rng.integers(1, 10, n_classes).astype(float) if has("importance") else None,
        rng.lognormal(size=n_points).round(2) + 0.01 if has("base") else None,
        family,
    )
    widths = safe(10 ** rng.uniform(-2, 0))(draft.problem().statistics)
    widths = np.array([float(f"{width:.2g}") or 1.0 for width in widths.ravel()]).reshape(
        widths.shape
    )
    if draft.constraint == "ball":
        return replace(draft, widths=widths.min(axis=1, keepdims=True).repeat(n_features, axis=1))
    for extras, width in ((("zero-widths", "limit"), 0.0), (("infinite-widths",), np.inf)):
        widths[(rng.random(widths.shape) < 0.4) & has(*extras)] = width
    return replace(draft, widths=widths)


def _shrunk(draft: _Draft, fails: Callable[[_Draft], bool]) -> _Draft:
    """Take the first smaller problem that still fails, again and again until there is none."""
    budget = iter(range(MOST_SHRINKING_RUNS))
    while smaller := next(
        (one for one, _ in zip(_smaller(draft), budget, strict=False) if fails(one)), None
    ):
        draft = smaller
    return draft


def _smaller(draft: _Draft) -> Iterator[_Draft]:
    """Yield problems with one piece removed, trying large pieces before small ones."""
    if draft.base is not None:
        yield replace(draft, base=None)
    if draft.importance is not None:
        yield replace(draft, importance=None)
    for keep, length in (
        (draft.with_rows, len(draft.widths)),
        (draft.with_features, draft.features.shape[1]),
        (draft.with_points, len(draft.features)),
        (draft.with_records, len(draft.records)),
    ):
        size = length
        while size > 1:
            size = (size + 1) // 2
            for start in range(0, length, size)[-MOST_PIECES:]:
                kept = np.ones(length, dtype=bool)
                kept[start : start + size] = False
                yield keep(kept)
