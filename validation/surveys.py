"""Score fits against independent presence-absence surveys: ``python -m validation.surveys``.

Fails unless the target group's defaults beat the random background's in both regions.
"""

import argparse
import sys
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hme_cvx.modeling import Model
from hme_cvx.modeling.data.covariates import Columns
from hme_cvx.modeling.data.dataset import Dataset
from hme_cvx.modeling.data.tables import read_csv
from hme_cvx.modeling.evaluation.cross_validation import cross_validate
from hme_cvx.modeling.evaluation.survey import score_survey
from hme_cvx.modeling.fitted.prediction import Tally
from hme_cvx.modeling.fitting import fit
from hme_cvx.modeling.settings import Settings
from validation.common import RESULTS, markdown_table, publish
from validation.real_data import NCEAS, read_region

REGIONS = {"AWT": Columns(), "NSW": Columns(categorical=["vegsys"])}
RARE = 30  # a species with fewer records than this


class Recipe(NamedTuple):
    settings: Settings
    grouped: bool = True
    without: str | None = None


TARGET = Settings(target_group="group")
PLAIN, BEST = "background, groups", "**target group, groups**"
RECIPES = {
    "background, no groups": Recipe(Settings(), grouped=False),
    PLAIN: Recipe(Settings()),
    "background, groups, without `all`": Recipe(Settings(), without="all"),
    "target group, no groups": Recipe(TARGET, grouped=False),
    BEST: Recipe(TARGET),
    "target group, groups, without `all`": Recipe(TARGET, without="all"),
    "target group, groups, safe widths": Recipe(replace(TARGET, widths="safe")),
    "target group, groups, Maxent's widths": Recipe(replace(TARGET, widths="maxent")),
}


def survey_aucs(region: str, model: Model) -> np.ndarray:
    """Each species' AUC, on the survey of its group."""
    found = {}
    for sites in sorted(NCEAS.glob(f"{region}test_env_*.csv")):
        survey = read_csv(sites.with_name(sites.name.replace("_env_", "_pa_")))
        scores = score_survey(model, read_csv(sites), survey, clamp=True, tally=Tally())
        found |= {score.species: score.auc for score in scores}
    return np.array([found[name] for name in model.species])


def recipe_aucs(region: str, recipe: Recipe) -> np.ndarray:
    study = read_region(region, REGIONS[region], recipe.settings.target_group)
    model, _ = fit(study, recipe.settings, groups=None if recipe.grouped else {})
    return survey_aucs(region, model.without(recipe.without) if recipe.without else model)


def held_out_table(studies: dict[str, Dataset]) -> str:
    """The two width rules on held-out presences, which played no part in choosing the default."""
    rows = []
    for widths in ("safe", "tapered"):
        settings = replace(TARGET, widths=widths)
        row = [widths]
        for study in studies.values():
            groups = {"groups": study.grouping.groups}
            scores = cross_validate(study, settings, betas=[settings.beta0], hierarchies=groups)
            row += [f"{scores.mean(metric)[1, 0]:.3f}" for metric in ("log_likelihood", "auc")]
        rows.append(row)
    header = [f"{region}, {metric}" for region in studies for metric in ("log-likelihood", "AUC")]
    return markdown_table(["widths", *header], rows)


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="the defaults alone; no files")
    quick = parser.parse_args(argv).quick
    studies = {region: read_region(region, REGIONS[region], "group") for region in REGIONS}
    aucs = {
        name: [recipe_aucs(region, RECIPES[name]) for region in REGIONS]
        for name in ([PLAIN, BEST] if quick else RECIPES)
    }
    rare = [study.counts() < RARE for study in studies.values()]
    header = ["mean AUC", *REGIONS]
    header += [
        f"{region}, {chosen.sum()} rare" for region, chosen in zip(REGIONS, rare, strict=True)
    ]
    rows = [
        [
            name,
            *(f"{one.mean():.4f}" for one in found),
            *(f"{one[chosen].mean():.4f}" for one, chosen in zip(found, rare, strict=True)),
        ]
        for name, found in aucs.items()
    ]
    publish("surveys", markdown_table(header, rows), None if quick else RESULTS)
    if not quick:
        publish("surveys-held-out", held_out_table(studies))
    pairs = zip(aucs[BEST], aucs[PLAIN], strict=True)
    return int(not all(best.mean() > plain.mean() for best, plain in pairs))


if __name__ == "__main__":
    sys.exit(main())
