"""The paper's Figure 3, redrawn from many draws: the icebird with and without the sunbird."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

import hme_cvx
from hme_cvx.examples import birds, birds_truth
from validation.checking import each, main, save_figure, show, total_variation
from validation.common import markdown_table

DRAWS = {
    3: 2000,
    5: 2000,
    10: 2000,
    30: 1500,
    100: 1000,
    300: 500,
    1000: 500,
    3000: 300,
    10000: 300,
}
BATCH = 100
# From a separate simulation, with other code: (records, statistic) -> (with the group, alone).
REFERENCE_DRAWS = 4000
REFERENCE = {
    (3, np.median): (0.142, 0.164),
    (5, np.median): (0.097, 0.111),
    (10, np.median): (0.0730, 0.0823),
    (10, np.mean): (0.0855, 0.0961),
    (30, np.mean): (0.0395, 0.0428),
    (100, np.mean): (0.0159, 0.0164),
    (1000, np.mean): (0.00196, 0.00196),
}
MOST_ERRORS = 3.5  # standard errors; fourteen fair comparisons all pass 99 times in 100


class Fits(NamedTuple):
    """One draw or, with one more leading axis, many."""

    entropies: np.ndarray  # RE from the true icebird density: with the group, and alone
    coef: np.ndarray  # icebird, sunbird, birds, and icebird alone, by feature; NaN for a limit
    own_part: np.ndarray  # of the icebird's λ
    distance: float  # between the two icebird densities


def relative_entropy(truth, solution):
    """From logarithms, so that it is infinite only for a limit, and never by underflow."""
    if not solution.support[0].all():
        return np.inf
    true, fitted = log_softmax([truth.coef[0], solution.coef[0]] @ truth.features.T, axis=1)
    return np.exp(true) @ (true - fitted)


def fit_draws(records, seeds, beta):
    truth, rule, fits = birds_truth(), hme_cvx.widths.section6(beta), []
    for seed in seeds:
        both = grouped, alone = [
            hme_cvx.solve(birds(records, seed=[records, seed], grouped=flag, widths=rule))
            for flag in (True, False)
        ]
        coef = np.vstack([grouped.coef, grouped.group_coef, alone.coef[0]])
        fits.append(
            Fits(
                np.array([relative_entropy(truth, solution) for solution in both]),
                coef * np.nan if grouped.is_limit or alone.is_limit else coef,
                grouped.class_coef[0],
                total_variation(grouped.densities[:1], alone.densities[:1]),
            )
        )
    return fits


def simulate(records, count, quick, beta=0.5):
    batches = [(records, range(count)[i : i + BATCH], beta) for i in range(0, count, BATCH)]
    fits = [fit for batch in each(fit_draws, batches, quick) for fit in batch]
    return Fits(*map(np.array, zip(*fits, strict=True)))


def estimate(statistic, values):
    """A statistic of each column, and its standard error by the bootstrap."""
    resamples = np.random.default_rng(0).integers(len(values), size=(400, len(values)))
    return statistic(values, axis=0), statistic(values[resamples], axis=1).std(axis=0)


def errors_from_reference(results):
    """How many standard errors, of both simulations together, each figure is from the other's."""
    errors = {}
    for (records, statistic), reference in REFERENCE.items():
        if records in results:
            entropies = results[records].entropies
            value, error = estimate(statistic, entropies)
            joint = error * np.sqrt(1 + len(entropies) / REFERENCE_DRAWS)
            errors[records, statistic.__name__] = (np.abs(value - reference) / joint).max()
    return errors


def tables(results):
    def cells(statistic, entropies):
        if statistic is np.mean and np.isinf(entropies).any():
            return ["∞", "∞"]
        pairs = zip(*estimate(statistic, entropies), strict=True)
        return [
            f"{value:#.3g} ± {np.format_float_positional(error, 1, fractional=False)}"
            for value, error in pairs
        ]

    losses, claims = [], []
    for records, fits in results.items():
        entropies, label = fits.entropies, f"{records:,}"
        grouped, alone = entropies.T
        gain = 1 - np.median(grouped) / np.median(alone)
        counts = f"{len(entropies):,}", np.isinf(entropies).any(axis=1).sum()
        losses.append(
            [
                label,
                *counts,
                *cells(np.median, entropies),
                f"{gain:z.0%}",
                *cells(np.mean, entropies),
            ]
        )
        differ = fits.distance > 1e-4
        events = (
            differ & (grouped < alone),
            differ & (grouped > alone),
            ~differ,
            fits.coef[:, 2, 1] == 0,
            fits.own_part[:, 0] == 0,
        )
        claims.append([label, *(f"{event.mean():.0%}" for event in events)])
    loss_header = ["icebird records", "draws", "infinite", "median, group", "median, alone"]
    claim_header = ["icebird records", "group helps", "group hurts", "same fit"]
    return (
        markdown_table([*loss_header, "gain in median", "mean, group", "mean, alone"], losses),
        markdown_table([*claim_header, "η is 0 for temp", "λ is η for prec"], claims),
    )


def draw_figure(results):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 8.5), layout="constrained")
    top, *panels = figure.subplots(3, sharex=True)
    sizes, truth = list(results), birds_truth()

    def band(axes, values, label, color, style="-"):
        low, median, high = np.transpose([np.nanquantile(v, [0.25, 0.5, 0.75]) for v in values])
        axes.plot(sizes, median, style, color=color, label=label)
        axes.fill_between(sizes, low, high, color=color, alpha=0.12, linewidth=0)

    lines = (
        ("icebird, λ", "C0", "-"),
        ("sunbird, λ", "C1", "-"),
        ("birds, η", "C2", "-"),
        ("icebird alone, λ", "0.25", "--"),
    )
    band(top, [fits.entropies[:, 0] for fits in results.values()], "with the group", "C0")
    band(top, [fits.entropies[:, 1] for fits in results.values()], "alone", "0.25", "--")
    top.set(xscale="log", ylim=(0, None), ylabel="relative entropy, icebird")
    top.set_title("Medians and quartiles over draws; dotted lines are the truth")
    top.legend()
    for feature, (axes, name) in enumerate(zip(panels, truth.feature_names, strict=True)):
        for row, line in enumerate(lines):
            band(axes, [fits.coef[:, row, feature] for fits in results.values()], *line)
        for value, color in zip(truth.coef[:, feature], ("C0", "C1"), strict=True):
            axes.axhline(value, color=color, linestyle=":", linewidth=1)
        axes.set_ylabel(f"coefficient of {name}")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    panels[1].set_xlabel("icebird records (sunbird has 100)")
    save_figure("figure3", figure)


def run(quick):
    counts = {30: 200} if quick else DRAWS  # with fewer, the skew spoils the standard errors
    results = {records: simulate(records, count, quick) for records, count in counts.items()}
    errors = errors_from_reference(results)
    failures = [
        f"the {statistic} at {records} records is {error:.1f} standard errors from the reference"
        for (records, statistic), error in errors.items()
        if not error <= MOST_ERRORS
    ]
    (wrong,) = errors_from_reference({30: simulate(30, counts[30] // 5, quick, beta=2)}).values()
    if not wrong > MOST_ERRORS:
        failures.append("the control was not caught")

    losses, claims = tables(results)
    verdict = (
        f"\nOf {2 * len(errors)} medians and means that a separate simulation also measured, the "
        f"furthest is {max(errors.values()):.1f} standard errors away, and {MOST_ERRORS} are "
        f"allowed. The control, β0 = 2 in place of 0.5, is {wrong:.0f} away.\n"
    )
    show("figure3", losses + verdict, quick)
    show("figure3-claims", claims, quick)
    if not quick:
        draw_figure(results)
    return failures


if __name__ == "__main__":
    raise SystemExit(main(run, __doc__))
