"""Check that the files and options given to an audit all belong to one run of Maxent."""

from pathlib import Path

import numpy as np

from hme_cvx.errors import InputError
from hme_cvx.messages import counted, option
from hme_cvx.modeling.data.tables import CsvFormat, read_csv
from hme_cvx.modeling.features import Kind
from hme_cvx.referee.java.conventions import maxent_spelling
from hme_cvx.referee.java.lambdas import TOTALS, Lambdas
from hme_cvx.referee.java.log import Log
from hme_cvx.referee.java.options import Options
from hme_cvx.referee.java.rebuild import fitted_terms
from hme_cvx.referee.java.training import Data

TOTALS_TOL = 1e-8  # Maxent updates its scores step by step, so they accumulate rounding error.
AVERAGES_TOL = 1e-6  # It allows for single precision.
RESULTS_TOL = 0.51e-4  # Maxent rounds its results file to four decimals.

_OTHER_SAMPLES = (
    " Check removeduplicates. If samples were held out, the samplePredictions file is needed."
)
_OWN_SAMPLES = (
    "The samples that it trained on are needed, unchanged, and its samplePredictions file if any "
    "were held out"
)


def check_normalizers(model: Lambdas, data: Data) -> None:
    """Recompute the four totals that end the model's file, and refuse data that give others."""
    scores = model.weights @ fitted_terms(model).evaluate(data.space)
    peak = scores.max()
    mass = np.exp(scores - peak)
    entropy = np.log(mass.sum()) - mass @ (scores - peak) / mass.sum()
    stored = model.peak, model.normalizer, model.n_points, model.entropy
    found = peak, mass.sum(), len(scores), entropy
    if not np.allclose(found, stored, rtol=TOTALS_TOL, atol=TOTALS_TOL):
        listed = "; ".join(
            f"{name} stored {theirs:.12g}, recomputed {ours:.12g}"
            for name, theirs, ours in zip(TOTALS, stored, found, strict=True)
        )
        n_samples = data.samples.shape[1]
        advice = {
            data.n_background: " Was the run made with addsamplestobackground=false?",
            data.n_background + n_samples: " Was the run made with addallsamplestobackground?",
            len(scores): "",
        }.get(model.n_points, _OTHER_SAMPLES)
        raise InputError(
            f"{model.path} and these samples and background do not belong together, under the "
            f"options assumed: {listed}.{advice}"
        )


def check_variables(model: Lambdas, data: Data, form: CsvFormat) -> None:
    """Check each variable's range and its mean over the samples, whether or not it has an effect.

    The normalisers and the gain say nothing about a variable whose coefficients are all 0.
    """
    terms, names = fitted_terms(model), [variable.name for variable in model.variables]
    for term in terms[terms.kind == Kind.LINEAR].listed():
        values = data.space[term.first]
        if not np.allclose([values.min(), values.max()], [term.lo, term.hi], TOTALS_TOL, 0):
            raise InputError(
                f"{names[term.first]!r} runs from {term.lo:.9g} to {term.hi:.9g} in {model.path}, "
                f"but from {values.min():.9g} to {values.max():.9g} in these files. The layers "
                "that the run took are needed, unchanged"
            )
    path = model.path.with_name(f"{model.path.stem}_sampleAverages.csv")
    if not path.is_file():
        return
    columns = ["Predictor variable", "Sample average"]
    table = read_csv(path, columns, CsvFormat(form.encoding))
    averages = dict(
        zip(table.labels(columns[0]), table.column(columns[1]).as_written(), strict=True)
    )
    for index, (name, values) in enumerate(zip(names, data.samples, strict=True)):
        error = abs(averages.get(name, values.mean()) - values.mean())
        if index not in model.categorical and not error <= AVERAGES_TOL * np.abs(values).max():
            raise InputError(
                f"the samples' mean of {name!r} is {averages[name]:.9g} in {path}, but "
                f"{values.mean():.9g} in these files. {_OWN_SAMPLES}"
            )


def check_log(model: Lambdas, data: Data, log: Log, gain: float) -> None:
    """Compare the log's count of samples and its gain, which depends on the means and widths."""
    logged, n_samples, _ = log.fits[model.path.stem]
    if n_samples != data.samples.shape[1]:
        raise InputError(
            f"{log.path} gives {model.path.name} {counted(n_samples, 'sample')}, but these files "
            f"give {data.samples.shape[1]}. {_OWN_SAMPLES}"
        )
    if not np.isclose(gain, logged, rtol=TOTALS_TOL, atol=TOTALS_TOL):
        raise InputError(
            f"{log.path} gives {model.path.name} a gain of {logged:.12g}, but these samples and "
            f"options give {gain:.12g}. {_OWN_SAMPLES}"
        )


def check_results(
    model: Lambdas, data: Data, options: Options, gain: float, penalty: float, form: CsvFormat
) -> Path | None:
    """Compare the counts and gains with the species' row in Maxent's results file.

    ``gain`` and ``penalty`` are recomputed from the model under the options assumed, so a mismatch
    exposes a wrong option. The results file is returned, or None if there is no such row beside the
    model.
    """
    found = {
        "#Training samples": data.samples.shape[1],
        "#Background points": data.space.shape[1],
        "Regularized training gain": gain,
        "Unregularized training gain": gain + penalty,
    }
    for name in (f"{model.path.stem}Results.csv", "maxentResults.csv"):
        path = model.path.with_name(name)
        if not path.is_file() or path.read_bytes().strip().count(b"\n") == 0:  # It has no rows.
            continue
        table = read_csv(path, ["Species", *found], CsvFormat(form.encoding))
        # A replicate is listed under its file's name. Of appended runs, the last is the latest.
        last_row = {maxent_spelling(label): at for at, label in enumerate(table.labels("Species"))}
        index = last_row.get(model.path.stem, last_row.get(data.species))
        if index is None:
            continue
        row = table.take(np.array([index]))
        stored = {column: float(row.numbers(column)[0]) for column in found}
        if wrong := [key for key in found if not abs(found[key] - stored[key]) <= RESULTS_TOL]:
            listed = "; ".join(
                f"{k} stored {stored[k]:g}, recomputed {found[k]:.6g}" for k in wrong
            )
            advice = _OTHER_SAMPLES if "#Training samples" in wrong else ""
            if wrong == ["Regularized training gain"] and penalty > 0:
                theirs = stored["Unregularized training gain"] - stored["Regularized training gain"]
                multiplier = options.betamultiplier * theirs / penalty
                advice = (
                    f" Maxent's penalty is that of betamultiplier={multiplier:.3g}, or of other "
                    "feature classes."
                )
            raise InputError(
                f"{row.place(0)} does not belong with {model.path.name} under the options "
                f"assumed: {listed}.{advice} Give the run's own with {option('options')}"
            )
        return path
    return None
