"""How far a Java Maxent fit is from the optimum of its own problem."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import inf, log
from pathlib import Path

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.certificate.witness import Candidate
from hme_cvx.errors import ConvergenceError, InfeasibleError
from hme_cvx.messages import option
from hme_cvx.modeling.data.tables import CsvFormat
from hme_cvx.modeling.features import Kind
from hme_cvx.output import FilePath
from hme_cvx.problem import Problem
from hme_cvx.problem.checks import checked_tol
from hme_cvx.referee.java.agreement import check_normalizers, check_results
from hme_cvx.referee.java.lambdas import Lambdas, read_lambdas
from hme_cvx.referee.java.options import CLASSES, Options, parse_options
from hme_cvx.referee.java.rebuild import rebuild
from hme_cvx.referee.java.swd import read_data
from hme_cvx.referee.measure import against
from hme_cvx.referee.reference import DEFAULT_TOL, reference
from hme_cvx.witness.search import best_certificate


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """The result of ``audit``. Gains are regularised training gains, in nats.

    Attributes
    ----------
    problem
        What Maxent was solving.
    coef
        Maxent's coefficients on that problem's features.
    gain
        Maxent's, recomputed from its coefficients.
    unregularized_gain
        The same without the penalty.
    optimal_gain
        The most that any coefficients reach; infinite if the loss has no minimum.
    gap
        ``optimal_gain`` is proved to be at most this much too low.
    tol
        The excess allowed.
    passed
        True if the excess is proved to be within ``tol``, and false if proved not to be.
    options
        Those assumed.
    feature_classes
        Those in use for this species.
    categorical
        The variables taken as categories.
    n_background
        How many of the problem's points are background rows.
    results_file
        Maxent's own summary, if it was there to check the options against.
    notes
        What else a reader should know.
    """

    problem: Problem
    coef: Floats
    gain: float
    unregularized_gain: float
    optimal_gain: float
    gap: float
    tol: float
    passed: bool
    options: Options
    feature_classes: tuple[str, ...]
    categorical: tuple[str, ...]
    n_background: int
    results_file: Path | None
    notes: tuple[str, ...]

    @property
    def species(self) -> str:
        return self.problem.classes[0]

    @property
    def excess(self) -> float:
        """The gain that Maxent left behind."""
        return self.optimal_gain - self.gain

    def __repr__(self) -> str:
        return f"<Audit of {self.species!r}: excess {self.excess:.3g}, passed={self.passed}>"


def audit(
    samples: FilePath,
    background: FilePath,
    lambdas: FilePath,
    options: str = "",
    *,
    tol: float = DEFAULT_TOL,
    species: str | None = None,
    form: CsvFormat | None = None,
) -> Audit:
    """Rebuild the problem behind a ``.lambdas`` file, solve it, and compare.

    Parameters
    ----------
    samples
        The run's SWD file of presences.
    background
        Its SWD file of background points.
    lambdas
        One species' model.
    options
        The run's options as Maxent takes them, such as ``"nohinge betamultiplier=2"``.
    tol
        The largest excess that passes.
    species
        The species in ``samples``; by default the name of the model's file.
    form
        The SWD files' encoding and decimal mark.

    Raises
    ------
    InputError
        If the files, or the files and the options, do not belong together.
    """
    tol, settings, model = checked_tol(tol), parse_options(options), read_lambdas(lambdas)
    form = replace(form or CsvFormat(), nodata=settings.nodata)
    data = read_data(samples, background, model, settings, species, form)
    check_normalizers(model, data)
    problem, coef = rebuild(data, model, settings)

    uniform_loss = log(problem.n_points)
    own = best_certificate(problem, Candidate(coef), None, None)
    gain = uniform_loss + sum(own.enclosures.dual) / 2
    penalty = float(np.vdot(problem.widths, np.abs(coef)))
    results_file = check_results(model, data, settings, gain, penalty)
    notes = list(data.notes)
    try:
        found = against(own, reference(problem, tol), tol)
    except InfeasibleError:
        optimal_gain, gap, passed = inf, 0.0, False
        notes.append("the loss has no minimum: the samples' means lie outside the background's")
    else:
        assert found.best is not None
        if not found.is_decided(tol):
            raise ConvergenceError(
                f"the excess is known only to be from {found.least:.3g} to {found.most:.3g}, too "
                f"loosely to say whether it is within {tol:g}"
            )
        bounds, passed = found.best.certificate, found.passes(tol)
        optimal_gain = max(uniform_loss + bounds.lower, gain)
        gap = max(uniform_loss + bounds.upper - optimal_gain, 0.0)
        if found.best.is_limit:
            notes.append("no finite coefficients reach the optimal gain: it is a limit")
        if found.is_adjusted:
            notes.append("a linear relation that holds but for rounding was taken to be exact")

    classes = tuple(CLASSES[letter] for letter in settings.letters(data.samples.shape[1]))
    if not passed and (unused := _unused(classes, model)):
        notes.append(
            f"the model has no {' or '.join(unused)} features. If the run had them off, the excess "
            f'is overstated: add "{" ".join(f"{name}=false" for name in unused)}" to '
            f"{option('options')}"
        )
    return Audit(
        problem=problem,
        coef=coef,
        gain=gain,
        unregularized_gain=gain + penalty,
        optimal_gain=optimal_gain,
        gap=gap,
        tol=tol,
        passed=passed,
        options=settings,
        feature_classes=classes,
        categorical=tuple(model.variables[index].name for index in model.categorical),
        n_background=data.n_background,
        results_file=results_file,
        notes=tuple(notes),
    )


def _unused(classes: tuple[str, ...], model: Lambdas) -> list[str]:
    kinds = model.terms.kind[model.weights != 0]
    used = {Kind(kind).name.lower().removeprefix("reverse_") for kind in kinds}
    return [name for name in classes if name not in used]
