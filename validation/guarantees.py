"""Lemma 2 and Theorem 3 by simulation, against the tightest bound that they give."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.stats import binomtest

import hme_cvx
from hme_cvx import theory, widths
from hme_cvx.examples import Truth, birds_truth, coin
from validation.checking import each, main, save_figure, show
from validation.common import markdown_table

DELTA = 0.05
MARGIN = 1e-9  # by which a loss must pass the bound to count
BATCH = 100


@dataclass(frozen=True)
class Setting:
    """``shown`` hides all but the first features from the fit, so that no Gibbs density is true."""

    truth: Truth
    counts: tuple
    groups: dict = field(default_factory=dict)
    importance: tuple | None = None
    shown: int | None = None

    def problem(self, seed, **changes):
        options = {"groups": self.groups, "widths": widths.theorem3(DELTA), **changes}
        features, samples = self.truth.features[:, : self.shown], self.truth.draw(self.counts, seed)
        return hme_cvx.Problem.from_samples(
            features, samples, importance=self.importance, **options
        )

    def bound(self):
        """The widths depend only on the counts, so every draw has the same tightest bound."""
        return theory.tightest_bound(self.problem(0), self.truth.densities, tol=1e-10)


def _settings():
    birds, steps = birds_truth(), np.linspace(0, 1, 100)[:, None]
    both = {"birds": birds.classes}
    rng = np.random.default_rng(0)
    six = Truth(rng.random((100, 4)), tuple("abcdef"), rng.normal([-4, 3, 0, 1], size=(6, 4)))
    ten = Truth(steps, tuple("abcdefghij"), np.full((10, 1), -3.0))
    fair = Truth(np.array([[0.0], [1.0]]), ("coin",), np.zeros((1, 1)))
    tree = {"all": list("abcdef"), "left": list("abc"), "right": list("def"), "twig": list("ab")}
    overlapping = {"first": list("abcd"), "second": list("cdef"), "third": list("af")}
    counts = (20, 50, 200, 500, 1000, 4000)
    return {
        "a fair coin, m = 100": Setting(fair, (100,)),
        "two uniform birds, m = 20 each": Setting(
            replace(birds, coef=0 * birds.coef), (20, 20), both
        ),
        "two birds, m = 10 and 100": Setting(birds, (10, 100), both),
        "two birds, m = 1,000 each": Setting(birds, (1000, 1000), both),
        "two birds, m = 200 and 5,000, c = 0.8 and 0.2": Setting(birds, (200, 5000), both, (4, 1)),
        "ten alike in a group, m = 50 each": Setting(ten, (50,) * 10, {"all": ten.classes}),
        "six in a tree, m = 20 to 4,000, a feature hidden": Setting(six, counts, tree, shown=3),
        "six in overlapping groups, the same m, equal c": Setting(
            six, counts, overlapping, (1,) * 6
        ),
    }


SETTINGS = _settings()
# Each estimator is the changes that it makes to the problem; the uniform one solves nothing.
ESTIMATORS = {
    "right": {},
    "uniform": None,
    "groups ignored": {"groups": None},
    "widths 0": {"widths": widths.safe(0)},
    "β0 as printed, without δ": {"widths": widths.theorem3(1)},
}
CONTROLS = (
    ("two birds, m = 1,000 each", "uniform"),
    ("ten alike in a group, m = 50 each", "uniform"),
    ("ten alike in a group, m = 50 each", "groups ignored"),
    ("two uniform birds, m = 20 each", "widths 0"),
    ("a fair coin, m = 100", "β0 as printed, without δ"),
)


def simulate(name, estimator, seeds):
    """For each draw, the loss, and whether the truth meets the constraints."""
    setting, changes = SETTINGS[name], ESTIMATORS[estimator]
    truth, results = setting.truth.densities, []
    for seed in seeds:
        problem = setting.problem([list(SETTINGS).index(name), seed], **(changes or {}))
        if changes is None:
            densities = np.full(truth.shape, 1 / problem.n_points)
        else:
            densities = hme_cvx.solve(problem, tol=1e-10).densities
        met = theory.meets_constraints(problem, truth)
        results.append((theory.loss(problem, truth, densities), met))
    return results


def draws(name, estimator, count, quick):
    batches = [range(count)[first : first + BATCH] for first in range(0, count, BATCH)]
    results = each(simulate, [(name, estimator, seeds) for seeds in batches], quick)
    losses, met = np.concatenate(results).T
    return losses, met.astype(bool)


def rate(events):
    """A share's exact 95% interval, and the two as text."""
    low, high = binomtest(int(events.sum()), len(events)).proportion_ci()
    return low, high, f"{events.sum()} ({low:.2%} to {high:.2%})"


def lemma_rows():
    """Two coins for which the lemma's sides are known: heads 6 of 10, within 0.1."""
    problem = coin(6, 10, width=0.1)
    fitted = hme_cvx.solve(problem, tol=1e-10).densities
    return [
        ("loss, true heads 0.7", theory.loss(problem, [0.3, 0.7], fitted), 0.082283),
        ("tightest bound, true heads 0.7", theory.tightest_bound(problem, [0.3, 0.7]), 0.082283),
        ("tightest bound, true heads 0.9", theory.tightest_bound(problem, [0.1, 0.9]), 0.285781),
    ]


def draw_figure(shares):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.6), layout="constrained")
    axes = figure.subplots()
    for row, values in enumerate(shares.values()):
        low, first, median, third, high = np.quantile(values, [0, 0.25, 0.5, 0.75, 1])
        axes.plot([low, high], [row, row], color="C0", linewidth=1)
        axes.plot([first, third], [row, row], color="C0", linewidth=7, solid_capstyle="butt")
        axes.plot(median, row, "|", color="black", markersize=14)
    axes.axvline(1, color="C3")
    axes.set_yticks(range(len(shares)), list(shares))
    axes.set(xlim=(0, 1.05), xlabel="loss ÷ tightest bound: range, quartiles and median")
    axes.invert_yaxis()
    save_figure("guarantees", figure)


def run(quick):
    count, control_count = (25, 40) if quick else (2000, 500)
    bounds = {name: setting.bound() for name, setting in SETTINGS.items()}
    failures, rows, shares = [], [], {}
    for name, bound in bounds.items():
        losses, met = draws(name, "right", count, quick)
        over = losses > bound + MARGIN
        low, high, text = rate(over)
        # A quick run has too few draws to prove the rate small, and can only find it too large.
        if (low if quick else high) > DELTA:
            failures.append(f"{name}: the bound failed on {text}")
        if (over & met).any():
            failures.append(f"{name}: the bound failed although the truth met the constraints")
        if bound > MARGIN:
            shares[name] = losses / bound
        sizes = (f"{max(value, 0):.4f}" for value in (bound, np.median(losses), losses.max()))
        rows.append([name, (~met).sum(), text, (over & met).sum(), *sizes])
    header = [f"setting, {count:,} draws each", "premise fails", "bound fails (95% interval)"]
    header += ["fails despite premise", "tightest bound", "median loss", "largest loss"]
    show("guarantees", markdown_table(header, rows), quick)

    rows = []
    for name, estimator in CONTROLS:
        losses, _ = draws(name, estimator, control_count, quick)
        low, _, text = rate(losses > bounds[name] + MARGIN)
        rows.append([name, estimator, text])
        if low <= DELTA:
            failures.append(f"{name}: the control {estimator!r} was not caught")
    header = [
        f"setting, {control_count} draws each",
        "wrong estimator",
        "bound fails (95% interval)",
    ]
    show("guarantees-controls", markdown_table(header, rows), quick)

    rows = lemma_rows()
    failures += [
        f"{name} is {found}" for name, found, known in rows if not abs(found - known) <= 1e-6
    ]
    cells = [[name, f"{found:.7f}", known] for name, found, known in rows]
    show("guarantees-lemma", markdown_table(["", "computed", "known"], cells), quick)
    if not quick:
        draw_figure(shares)
    return failures


if __name__ == "__main__":
    raise SystemExit(main(run, __doc__))
