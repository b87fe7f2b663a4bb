"""Measure how far a Java Maxent fit is from the optimum of the problem that it was solving."""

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
from hme_cvx.referee.measure import compare_coefficients
from hme_cvx.referee.reference import DEFAULT_TOL, reference
from hme_cvx.witness.search import best_certificate


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """The result of ``audit``.

    A gain is Maxent's regularised training gain, in nats: the amount by which the penalised log
    likelihood Q′ exceeds that of the uniform density.

    Attributes
    ----------
    problem : Problem
        The problem that Maxent was solving, with all of its candidate features.
    coef : ndarray of shape (1, n_features)
        Maxent's coefficients on that problem's features.
    gain : float
        Maxent's gain, recomputed from its coefficients.
    unregularized_gain : float
        Maxent's gain before the penalty is subtracted.
    optimal_gain : float
        The supremum of the gain over all coefficients; infinite if the gain is unbounded.
    gap : float
        A bound on how far ``optimal_gain`` can be below the true supremum.
    tol : float
        The largest ``excess`` that passes.
    passed : bool
        True if the excess is proved to be at most ``tol``, and false if it is proved to be more.
    options : Options
        The options that were assumed, as attributes with Maxent's names.
    feature_classes : tuple of str
        The classes of feature in use for this species, such as "linear" and "hinge".
    categorical : tuple of str
        The names of the categorical variables.
    n_background : int
        How many of the problem's points are background rows. The rest are added samples.
    results_file : Path or None
        Maxent's results file, if one was found to check the options against.
    notes : tuple of str
        Remarks on the data and the result, such as which rows were left out.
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
        """The species' name, as Maxent spells it in the names of its files."""
        return self.problem.classes[0]

    @property
    def excess(self) -> float:
        """The amount by which Maxent's gain falls short of the optimal gain."""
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
    """Rebuild the problem behind a ``.lambdas`` file, solve it, and compare the two fits.

    Parameters
    ----------
    samples : str or path-like
        The run's file of presences, in Maxent's SWD ("samples with data") format.
    background : str or path-like
        The run's SWD file of background points.
    lambdas : str or path-like
        The ``.lambdas`` file that the run wrote for one species.
    options : str, optional
        The run's options as Maxent takes them, such as ``"nohinge betamultiplier=2"``. Maxent's
        defaults apply to the rest.
    tol : float, default 1e-6
        The largest shortfall in gain that passes.
    species : str, optional
        The species in ``samples``. By default it is the name of the model's file or, failing that,
        the only species in ``samples``.
    form : CsvFormat, optional
        The encoding and the decimal mark of the SWD files, if they cannot be detected.

    Returns
    -------
    Audit
        Maxent's gain, the optimal gain, and whether the difference is within ``tol``.

    Raises
    ------
    InputError
        If a file is malformed, an option is unknown or cannot be audited, or the files and the
        options do not belong together.
    ConvergenceError
        If the bounds are too loose to decide whether the fit passes.
    OSError
        If a file cannot be read.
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
        found = compare_coefficients(own, reference(problem, tol), tol)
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
    if not passed and (unused := _unused_classes(classes, model)):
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


def _unused_classes(classes: tuple[str, ...], model: Lambdas) -> list[str]:
    """List the feature classes in which the model has no feature with a nonzero coefficient."""
    kinds = model.terms.kind[model.weights != 0]
    used = {Kind(kind).name.lower().removeprefix("reverse_") for kind in kinds}
    return [name for name in classes if name not in used]
