"""Measure how far a Java Maxent fit is from the optimum of the problem that it was solving."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from math import inf, log
from pathlib import Path

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.certificate import Certificate
from hme_cvx.certificate.witness import Candidate
from hme_cvx.errors import ConvergenceError, InfeasibleError, InputError
from hme_cvx.messages import option
from hme_cvx.modeling.data.tables import CsvFormat
from hme_cvx.modeling.features import Kind, TermFeatures
from hme_cvx.output import FilePath
from hme_cvx.problem import Problem
from hme_cvx.problem.checks import checked_tol
from hme_cvx.referee.java.agreement import (
    check_log,
    check_normalizers,
    check_results,
    check_variables,
)
from hme_cvx.referee.java.conventions import maxent_spelling
from hme_cvx.referee.java.inputs import Inputs
from hme_cvx.referee.java.lambdas import read_lambdas, with_categorical
from hme_cvx.referee.java.log import Log, find_log
from hme_cvx.referee.java.options import CLASSES, parse_options
from hme_cvx.referee.java.rebuild import rebuild
from hme_cvx.referee.java.result import Audit, Unverified
from hme_cvx.referee.java.training import training_data
from hme_cvx.referee.measure import Measure, compare_coefficients
from hme_cvx.referee.reference import DEFAULT_TOL, reference
from hme_cvx.witness.search import best_certificate


def audit_folder(
    folder: FilePath,
    *,
    samples: FilePath | None = None,
    layers: FilePath | None = None,
    bias: FilePath | None = None,
    options: str = "",
    tol: float = DEFAULT_TOL,
    species: str | None = None,
    form: CsvFormat | None = None,
    progress: Callable[[str], None] | None = None,
) -> list[Audit | Unverified]:
    """Audit every model in one of Maxent's output folders.

    The release, the options and the paths of the inputs are read from the run's ``maxent.log``.

    Parameters
    ----------
    folder : str or path-like
        The output folder.
    samples, layers, bias : str or path-like, optional
        Where the samples file, the background file or folder of grids, and the bias grid are now.
        They are needed only if they have moved away from the output folder.
    options : str, optional
        For a folder with no log, the run's options as Maxent takes them.
    tol : float, default 1e-6
        The largest shortfall in gain that passes.
    species : str, optional
        The one species, or the one replicate, to audit.
    form : CsvFormat, optional
        The encoding and the decimal mark of the tables, if they cannot be detected.
    progress : callable, optional
        A function that is called with each model's name as its audit begins.

    Returns
    -------
    list of Audit or Unverified
        A result for each species and replicate. It is ``Unverified`` if the files cannot settle
        what problem Maxent was solving.

    Raises
    ------
    InputError
        If the folder has no models, or ``options`` has an unknown one.
    """
    tol, folder, form = checked_tol(tol), Path(folder), form or CsvFormat()
    if not folder.is_dir():
        raise InputError(
            f"{folder} is not a folder. Give the folder that Maxent wrote its output to"
        )
    parse_options(options)
    run = find_log(folder, form.encoding)
    names = dict.fromkeys(
        [*(run.fits if run else ()), *sorted(p.stem for p in folder.glob("[!.]*.lambdas"))]
    )
    if species is not None:
        wanted = re.compile(re.escape(maxent_spelling(species)) + r"(_\d+)?")
        names = dict.fromkeys(filter(wanted.fullmatch, names))
    if not names:
        raise InputError(
            f"{folder} has no .lambdas file" + (f" for {species!r}" if species else "")
        )
    inputs = cache(partial(_inputs, options, form, samples, layers, bias))
    results: list[Audit | Unverified] = []
    for name in names:
        path = folder / f"{name}.lambdas"
        if progress is not None:
            progress(name)
        try:
            if run and name not in run.fits and not (samples and layers):
                raise InputError(
                    f"{run.path} does not record this model, which may be from an earlier run. "
                    f"Give its {option('samples')}, {option('layers')} and {option('options')}"
                )
            results.append(_audit(inputs(run if run and name in run.fits else None), path, tol))
        except (InputError, ConvergenceError, OSError) as error:
            results.append(Unverified(path, str(error)))
    return results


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

    If a log beside the file records the model, the release and the options are read from it.

    Parameters
    ----------
    samples : str or path-like
        The run's file of presences.
    background : str or path-like
        The run's file of background points, or its folder of grids.
    lambdas : str or path-like
        The ``.lambdas`` file that the run wrote for one species.
    options : str, optional
        The run's options as Maxent takes them, such as ``"nohinge betamultiplier=2"``. They are
        needed only if there is no log. Maxent's defaults apply to the rest.
    tol : float, default 1e-6
        The largest shortfall in gain that passes.
    species : str, optional
        The species in ``samples``. By default it is the name of the model's file or, failing that,
        the only species in ``samples``.
    form : CsvFormat, optional
        The encoding and the decimal mark of the tables, if they cannot be detected.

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
    tol, path, form = checked_tol(tol), Path(lambdas), form or CsvFormat()
    run = find_log(path.parent, form.encoding)
    run = run if run and path.stem in run.fits else None
    return _audit(_inputs(options, form, samples, background, None, run), path, tol, species)


def _inputs(
    options: str,
    form: CsvFormat,
    samples: FilePath | None,
    layers: FilePath | None,
    bias: FilePath | None,
    run: Log | None,
) -> Inputs:
    """Gather a run's inputs. Its log, if there is one, overrules the options that were given."""
    if run is None:
        return Inputs(parse_options(options), None, form, samples, layers, bias)
    is_overruled = parse_options(options, run.options) != run.options
    notes = (f"the options are those in {run.path}, not those given",) * is_overruled
    form = replace(form, encoding=run.encoding)
    return Inputs(run.options, run, form, samples, layers, bias, notes)


def _audit(inputs: Inputs, path: Path, tol: float, species: str | None = None) -> Audit:
    """Audit one model, after checking that the rebuilt problem reproduces what Maxent recorded."""
    options, run = inputs.options, inputs.log
    model = read_lambdas(path, inputs.form.encoding)
    if run:  # Before release 3.3.3k, the file omits a categorical layer that has no effect.
        model = with_categorical(model, run.layers_beyond(one.name for one in model.variables))
    data = training_data(inputs, model, species)
    check_normalizers(model, data)
    check_variables(model, data, inputs.form)
    problem, coef = rebuild(data, model, options, run)

    start_loss = log(problem.n_points)
    if data.base is not None:
        is_from_uniform = run and run.gain_is_from_uniform
        start_loss += log(data.base.max() if is_from_uniform else data.base.mean())
    own = _certificate(problem, coef)
    gain = start_loss + sum(own.enclosures.dual) / 2
    penalty = float(np.vdot(problem.widths, np.abs(coef)))
    results_file = None
    if run:
        check_log(model, data, run, gain)
    else:
        results_file = check_results(model, data, options, gain, penalty, inputs.form)

    notes, found = [*inputs.notes, *data.notes], _compared(own, tol)
    passed: bool | None = found is not None and found.passes(tol)
    if found is None or found.best is None:
        optimal_gain, gap = inf, 0.0
        notes.append("the loss has no minimum: the samples' means lie outside the background's")
    else:
        optimal_gain = max(start_loss + found.best.certificate.lower, gain)
        gap = max(start_loss + found.best.certificate.upper - optimal_gain, 0.0)
        if found.best.is_limit:
            notes.append("no finite coefficients reach the optimal gain: it is a limit")
        if found.is_adjusted:
            notes.append("a linear relation that holds but for rounding was taken to be exact")
    if not passed and not run and (doubt := _doubt(problem, coef, results_file, tol)):
        passed = None
        notes.append(f"{doubt}. The run's maxent.log, beside the model, would settle it")
    if passed and not run and not (results_file and penalty):
        notes.append(
            "no file confirms the widths, so the model passes only if the options are right"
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
        options=options,
        feature_classes=tuple(CLASSES[one] for one in options.letters(data.samples.shape[1])),
        categorical=tuple(model.variables[index].name for index in model.categorical),
        n_background=data.n_background,
        results_file=results_file,
        model=path,
        log_file=run.path if run else None,
        release=run.release if run else None,
        notes=tuple(notes),
    )


def _certificate(problem: Problem, coef: Floats) -> Certificate:
    return best_certificate(problem, Candidate(coef), None, None)


def _compared(own: Certificate, tol: float) -> Measure | None:
    """Bound the excess of some coefficients, or return None if the gain has no upper bound."""
    try:
        found = compare_coefficients(own, reference(own.problem, tol), tol)
    except InfeasibleError:
        return None
    if not found.is_decided(tol):
        raise ConvergenceError(
            f"the excess is known only to be from {found.least:.3g} to {found.most:.3g}, too "
            f"loosely to say whether it is within {tol:g}"
        )
    return found


def _doubt(problem: Problem, coef: Floats, results_file: Path | None, tol: float) -> str:
    """Say why a model with no log may only seem to fail, or return "" if the failure is certain.

    The results file confirms the widths of the features in use. A class of features that was
    switched off leaves no trace in it, so the model must also fail without the classes it lacks.
    """
    if results_file is None:
        return "the model is short of the optimum under the options assumed, which no file confirms"
    assert isinstance(problem.features, TermFeatures)
    kinds = problem.features.terms.kind
    kinds = np.where(kinds == Kind.REVERSE_HINGE, Kind.HINGE, kinds)
    is_unused = ~np.isin(kinds, kinds[coef[0] != 0])
    if not is_unused.any():
        return ""
    fewer = problem.with_widths(class_widths=np.where(is_unused, inf, problem.widths))
    found = _compared(_certificate(fewer, coef), tol)
    if found is None or not found.passes(tol):
        return ""
    unused = " and ".join(Kind(kind).name.lower() for kind in np.unique(kinds[is_unused]))
    return f"the model passes if the run had {unused} features off, or gave them wider widths"
