"""Fitting: from a dataset to a ``Problem``, and from its solution to a ``Model``."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hme_cvx.arrays import Floats, Indices, class_chunks
from hme_cvx.certificate import Proof
from hme_cvx.driver import solve
from hme_cvx.errors import ConvergenceError, InputError
from hme_cvx.messages import quoted
from hme_cvx.modeling.data.dataset import Dataset
from hme_cvx.modeling.data.groups import Groups
from hme_cvx.modeling.data.importance import importance_of
from hme_cvx.modeling.data.sample_space import SampleSpace
from hme_cvx.modeling.data.variables import typical_values
from hme_cvx.modeling.features import TermFeatures
from hme_cvx.modeling.features.candidates import candidates
from hme_cvx.modeling.fitted.model import Model
from hme_cvx.modeling.fitted.parameters import Bounds, Group, Scale
from hme_cvx.modeling.fitted.similarity import Distribution
from hme_cvx.modeling.settings import Settings
from hme_cvx.path import solve_path
from hme_cvx.problem import Problem
from hme_cvx.problem.checks import check_size
from hme_cvx.solution import Solution

Progress = Callable[[int, float], None]

_MAX_FORMED_ENTRIES = 500_000_000
_MAX_QUANTILES = 101


class Training:
    """A dataset's sample space and features, shared by the fits that differ in widths or groups."""

    def __init__(self, dataset: Dataset, settings: Settings) -> None:
        self.dataset = dataset
        self.settings = settings
        self.space = SampleSpace.of(dataset)
        self.terms = candidates(
            dataset.variables, self.space.values, settings.letters, settings.n_knots
        )
        if not len(self.terms):
            raise InputError(
                f"features {settings.features!r} give nothing to fit: no covariate varies, "
                "or products are asked of a single one"
            )
        check_size(
            "points × features, apart from hinges and thresholds",
            self.space.values.shape[1] * int((~self.terms.piecewise).sum()),
            _MAX_FORMED_ENTRIES,
            "Leave out products, or use fewer categories or background rows",
        )
        self.features = TermFeatures(self.terms, self.space.values)

    def problem(self, groups: Groups) -> Problem:
        """State the problem for some groups."""
        dataset = self.dataset
        return Problem.from_samples(
            self.features,
            dict(zip(dataset.species, self.space.by_species(dataset), strict=True)),
            groups=dataset.among_species(groups),
            widths=self.settings.rule(self.terms),
            importance=importance_of(self.settings.importance, dataset.species),
            base=self.space.base,
        )

    def solve(self, problem: Problem, progress: Progress | None = None) -> Solution:
        """Find a certified solution that a model can hold."""
        tol, max_iter = self.settings.tol, self.settings.max_iter
        return self._usable(solve(problem, tol=tol, max_iter=max_iter, progress=progress))

    def solve_path(self, problem: Problem, betas: Floats) -> list[Solution]:
        """Do the same for several values of β0."""
        rules = [replace(self.settings, beta=beta).rule(self.terms) for beta in betas]
        found = solve_path(problem, rules, tol=self.settings.tol, max_iter=self.settings.max_iter)
        return [*map(self._usable, found)]

    def _usable(self, solution: Solution) -> Solution:
        """Refuse a solution that a model's coefficients cannot hold."""
        problem = solution.problem
        if solution.direction is not None:
            raise InputError(_why_no_finite_fit(problem, np.vstack(solution.direction)))
        if solution.proof is not None:  # a model keeps only the rounding of the coefficients
            rounded = {key: getattr(solution, key).tolist() for key in ("class_coef", "group_coef")}
            error = Proof.check(problem, {**solution.proof.fields, "answer": rounded}).error
            if error is None or error[1] > self.settings.tol:
                raise ConvergenceError(
                    "the optimum needs more digits than a model's coefficients have. "
                    "Use a larger beta or tol, or fewer kinds of features",
                    solution,
                )
        return solution


def _why_no_finite_fit(problem: Problem, direction: Floats) -> str:
    size = np.abs(direction)
    involved = size > 1e-6 * size.max()
    features = np.array(problem.feature_names)[involved.any(axis=0)]
    rows = np.array(problem.classes + problem.groups)[involved.any(axis=1)]
    return (
        f"no finite coefficients fit these records: those of {quoted(rows[:10])} lie at an "
        f"extreme of {quoted(features[:10])}, and a width of 0 forces the density to 0 "
        "elsewhere. Use a beta above 0"
    )


def fit(
    dataset: Dataset,
    settings: Settings,
    progress: Progress | None = None,
    groups: Groups | None = None,
) -> tuple[Model, Solution]:
    """Fit all species together. Raises ``ConvergenceError`` unless the fit is certified.

    ``groups`` replace the dataset's in the constraints, but not in the choice of target groups.
    """
    dataset = dataset.with_seen_categories()
    training = Training(dataset, settings)
    problem = training.problem(dataset.grouping.groups if groups is None else groups)
    solution = training.solve(problem, progress=progress)
    values, certificate = training.space.values, solution.certificate
    model = Model(
        species=dataset.species,
        terms=training.terms,
        coef=solution.coef + 0.0,  # turns −0 into 0
        class_coef=solution.class_coef + 0.0,
        groups=_groups(problem, solution),
        scale=Scale(solution.log_normalizers, -solution.divergences),
        lowest=values.min(axis=1),
        highest=values.max(axis=1),
        typical=typical_values(dataset.variables, values),
        n_records=dataset.counts(),
        n_sites=dataset.counts(dataset.records.one_per_site()),
        certificate=Bounds(
            float(certificate.lower),
            float(certificate.upper),
            float(certificate.gap),
            np.asarray(certificate.distances),
        ),
        settings={
            "features": settings.letters,
            "n_knots": int(settings.n_knots),
            "widths": settings.rule_name,
            "beta": settings.beta0,
            "importance": settings.importance if isinstance(settings.importance, str) else "given",
            "target_group": settings.target_group
            if isinstance(settings.target_group, str)
            else bool(settings.target_group),
            "weighted": dataset.background.effort is not None,
            "tol": float(settings.tol),
            "n_points": values.shape[1],
        },
        inputs=dataset.inputs,
        distributions=tuple(
            Distribution.of(row[:1] if variable.categories else row)
            for variable, row in zip(dataset.variables, values, strict=True)
        ),
        recorded=tuple(_quantiles(values[:, rows]) for rows in problem.records or ()),
    )
    return model, solution


def _quantiles(values: Floats) -> Floats:
    """Sort each variable by itself, and keep evenly spaced ranks."""
    ranks = np.linspace(0, values.shape[1] - 1, min(values.shape[1], _MAX_QUANTILES))
    return np.sort(values, axis=1)[:, ranks.round().astype(np.intp)]


def _groups(problem: Problem, solution: Solution) -> dict[str, Group]:
    groups, membership = {}, problem.hierarchy.membership
    for index, name in enumerate(problem.groups):
        members = np.flatnonzero(membership[index])
        importance_within = problem.importance[members] / problem.group_importance[index]
        factors = problem.shares[index, members] / importance_within
        same_members = (membership == membership[index]).all(axis=1)
        shared = np.outer(factors, solution.group_coef[same_members].sum(axis=0))
        scale = _scale(problem, solution.coef[members] - shared, members)
        groups[name] = Group(members, solution.group_coef[index] + 0.0, factors, scale)
    return groups


def _scale(problem: Problem, coef: Floats, classes: Indices) -> Scale:
    """Compute the normalisers and entropies of some classes under other coefficients."""
    scale = np.empty((2, len(classes)))
    for chosen in class_chunks(len(classes), problem.n_points):
        scores = problem.features.scores(coef[chosen])
        logs = scores if problem.base is None else scores + problem.base.log(classes[chosen])
        top = logs.max(axis=1)
        mass = np.exp(logs - top[:, None])
        log_normalizers = np.log(totals := mass.sum(axis=1)) + top
        scale[:, chosen] = log_normalizers, log_normalizers - np.vecdot(mass, scores) / totals
    return Scale(*scale)
