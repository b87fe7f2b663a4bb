"""Redraw the paper's Figures 4 and 5: ``python -m validation.real_data``.

Fails unless, with our widths, each comparison improves most species, and h2 improves the mean. The
paper finds no gain in the mean for h1 on NSW, so none is asked of h1.
"""

import argparse
import sys

import numpy as np

from hme_cvx import plot
from hme_cvx.modeling.data.covariates import Columns
from hme_cvx.modeling.data.dataset import Dataset
from hme_cvx.modeling.data.inputs import Inputs
from hme_cvx.modeling.data.reading import Design, read_dataset
from hme_cvx.modeling.data.tables import read_csv
from hme_cvx.modeling.evaluation.cross_validation import CrossValidation, cross_validate
from hme_cvx.modeling.evaluation.folds import random_splits
from hme_cvx.modeling.settings import Settings
from hme_cvx.plot.canvas import new_figure
from validation.common import DATA, RESULTS, markdown_table, publish

NCEAS = DATA / "nceas"
BETAS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 1.0)
PAPERS_BETA = {"AWT": 0.3, "NSW": 0.4}
WIDTHS = {"section6": "the paper's widths", "safe": "our widths"}
# What each hierarchy adds to the one before, as unions of the data's group codes.
ADDED_GROUPS = {
    "AWT": {"h2": ["bird", "plant"]},
    "NSW": {
        "h2": ["ba", "sr", "db nb", "ot ou rt ru"],
        "h4": ["db", "nb", "ot rt", "ou ru", "ot ou", "rt ru", "ot", "ou", "rt", "ru"],
    },
}
# Region, hierarchy, the one that it is set against, and the count in the paper's section 6.
COMPARISONS = (
    ("AWT", "h1", "none", "19 of 20"),
    ("AWT", "h2", "h1", "15 of 20"),
    ("AWT", "h2", "none", ""),
    ("NSW", "h1", "none", "18 of 27"),
    ("NSW", "h2", "none", "19 of 27"),
    ("NSW", "h4", "none", "17 of 27"),
)

Results = dict[tuple[str, str], CrossValidation]


def read_region(region: str, columns: Columns, target_group: bool | str = False) -> Dataset:
    """A region's training data, grouped by its ``group`` column."""
    if not NCEAS.is_dir():
        sys.exit(f"{NCEAS} does not exist: see docs/real-data.md, and set HME_CVX_DATA")
    presences, background = (read_csv(NCEAS / f"{region}train_{part}.csv") for part in ("po", "bg"))
    design = Design(columns, "group", target_group=target_group)
    return read_dataset(Inputs.of(presences, "spid", background), design)


def hierarchies(region: str, study: Dataset) -> dict[str, dict[str, list[str]]]:
    coded = study.grouping.groups
    groups = {"all": coded["all"]}
    result = {"h1": groups}
    for name, unions in ADDED_GROUPS[region].items():
        added = {union: [one for code in union.split() for one in coded[code]] for union in unions}
        result[name] = groups = groups | added
    return result


def at_papers_beta(region: str, scores: CrossValidation) -> int:
    return scores.betas.tolist().index(PAPERS_BETA[region])


def improved(results: Results, region: str, widths: str, hierarchy: str, over: str) -> int:
    scores = results[region, widths]
    counts = scores.n_improved(scores.hierarchies.index(over))
    return int(counts[scores.hierarchies.index(hierarchy), at_papers_beta(region, scores)])


def gains(region: str, scores: CrossValidation) -> np.ndarray:
    """Each species' held-out log-likelihood under h2, less that under no hierarchy."""
    table = scores.log_likelihood[:, at_papers_beta(region, scores)]
    return table[scores.hierarchies.index("h2")] - table[0]


def counts_table(results: Results) -> str:
    rows = [
        [
            f"{region}, {hierarchy} over {over}",
            papers,
            *(
                f"{improved(results, region, widths, hierarchy, over)} of "
                f"{len(results[region, widths].species)}"
                for widths in WIDTHS
            ),
        ]
        for region, hierarchy, over, papers in COMPARISONS
    ]
    return markdown_table(["species improved", "in the paper", *WIDTHS.values()], rows)


def means_table(results: Results) -> str:
    rows = [
        [
            f"{region}, {hierarchy}",
            *(
                f"{scores.mean(metric)[row, at_papers_beta(region, scores)]:.3f}"
                for metric in ("log_likelihood", "auc")
                for scores in (results[region, widths] for widths in WIDTHS)
            ),
        ]
        for region in PAPERS_BETA
        for row, hierarchy in enumerate(results[region, "safe"].hierarchies)
    ]
    header = [
        f"{metric}, {name}" for metric in ("log-likelihood", "AUC") for name in WIDTHS.values()
    ]
    return markdown_table(["mean over species", *header], rows)


def rarity_table(results: Results) -> str:
    rows = []
    for region in PAPERS_BETA:
        scores = results[region, "safe"]
        for label, chosen in (
            ("under 30", scores.n_records < 30),
            ("30 or more", scores.n_records >= 30),
        ):
            own = gains(region, scores)[chosen]
            rows.append([region, label, len(own), f"{own.mean():+.3f}", f"{own.min():+.3f}"])
    return markdown_table(["region", "records", "species", "mean gain", "least gain"], rows)


def draw(results: Results) -> None:
    curves, points = new_figure(13, 6.6), new_figure(9, 6.4)
    panels = zip(
        curves.subplots(2, 4).reshape(4, 2),
        points.subplots(2, 2).ravel(),
        results.items(),
        strict=True,
    )
    for pair, panel, ((region, widths), scores) in panels:
        plot.cross_validation_curves(scores, pair)
        panel.axhline(0, color="0.6", linewidth=0.8)
        panel.semilogx(0.8 * scores.n_records, gains(region, scores), "o", markersize=4)
        panel.set(xlabel="training records", ylabel="gain in log-likelihood, h2 over none")
        panel.spines[["top", "right"]].set_visible(False)
        for axes in (*pair, panel):
            axes.set_title(f"{region}, {WIDTHS[widths]}", fontsize="medium")
    plot.save(curves, RESULTS / "real-data-figure4.png", dpi=100)
    plot.save(points, RESULTS / "real-data-figure5.png", dpi=100)


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="the paper's beta alone; no files")
    parser.add_argument("--jobs", type=int, help="folds at once")
    parser.add_argument("--seed", type=int, default=0, help="of the folds")
    args = parser.parse_args(argv)
    results: Results = {}
    for region, beta in PAPERS_BETA.items():
        study = read_region(region, Columns(ignore=["vegsys"] if region == "NSW" else []))
        for widths in WIDTHS:
            results[region, widths] = cross_validate(
                study,
                Settings(features="lq", widths=widths),
                betas=[beta] if args.quick else BETAS,
                hierarchies=hierarchies(region, study),
                splits=random_splits(study.records, seed=args.seed),
                n_jobs=args.jobs,
            )
    folder = None if args.quick else RESULTS
    publish("real-data-counts", counts_table(results), folder)
    publish("real-data-means", means_table(results), folder)
    publish("real-data-rarity", rarity_table(results), folder)
    if not args.quick:
        draw(results)
    failed = False
    for region, hierarchy, over, _ in COMPARISONS:
        scores = results[region, "safe"]
        most = 2 * improved(results, region, "safe", hierarchy, over) > len(scores.species)
        if not (most and gains(region, scores).mean() > 0):
            print(f"FAILED: on {region}, {hierarchy} is no better than {over}")
            failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
