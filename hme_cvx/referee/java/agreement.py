"""Check that the files and options given to an audit all belong to one run of Maxent."""

from pathlib import Path

import numpy as np

from hme_cvx.errors import InputError
from hme_cvx.messages import option
from hme_cvx.modeling.data.tables import CsvFormat, read_csv
from hme_cvx.referee.java.conventions import maxent_spelling
from hme_cvx.referee.java.lambdas import TOTALS, Lambdas
from hme_cvx.referee.java.log import Log
from hme_cvx.referee.java.options import Options
from hme_cvx.referee.java.rebuild import fitted_terms
from hme_cvx.referee.java.training import Data

TOTALS_TOL = 1e-8  # Maxent updates its scores step by step, so they accumulate rounding error.
RESULTS_TOL = 0.51e-4  # Maxent rounds its results file to four decimals.

_OTHER_SAMPLES = (
    " Check removeduplicates. If samples were held out, the samplePredictions file is needed."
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


def check_gain(model: Lambdas, log: Log, gain: float) -> None:
    """Compare the gain in the log with ours, which depends on the means and the widths."""
    logged = log.fits[model.path.stem].gain
    if not np.isclose(gain, logged, rtol=TOTALS_TOL, atol=TOTALS_TOL):
        raise InputError(
            f"{log.path} gives {model.path.name} a gain of {logged:.12g}, but these samples and "
            f"options give {gain:.12g}. The samples that it trained on are needed, unchanged, and "
            "its samplePredictions file if any were held out"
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
        if not path.is_file():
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
