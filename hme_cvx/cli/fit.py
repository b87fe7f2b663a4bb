"""``hme-cvx fit``: fit species to their records, with a background table or rasters."""

import argparse
from dataclasses import replace
from pathlib import Path

from hme_cvx.cli import model_options as shared
from hme_cvx.cli.terminal import print_table, progress
from hme_cvx.messages import counted
from hme_cvx.modeling.data.dataset import Dataset
from hme_cvx.modeling.data.tables.csv_writer import write_csv
from hme_cvx.modeling.evaluation.training import Threshold, permutation_importance, thresholds
from hme_cvx.modeling.fitted.model import Model
from hme_cvx.modeling.fitting import fit
from hme_cvx.output import check_outputs, write_together


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("presences", metavar="PRESENCES", help="CSV or SWD: a row for each record")
    add("background", nargs="?", metavar="BACKGROUND", help="CSV or SWD: a row for each site")
    add("--out", required=True, metavar="FILE", help="the model file to write")
    add("--beta", type=float, help="scales all widths (0.3; tapered widths 0.5, maxent 1)")
    add = parser.add_argument_group("tables to write as CSV").add_argument
    add("--coefficients", metavar="FILE", help="each group's and each species' coefficients")
    add("--thresholds", metavar="FILE", help="the usual thresholds, with their omission rates")
    add("--permutation-importance", metavar="FILE", help="each variable's, for each species")
    shared.add_dataset_arguments(parser)


def run(args: argparse.Namespace) -> int:
    outputs = args.out, args.coefficients, args.thresholds, args.permutation_importance
    check_outputs(outputs, [args.presences, args.background, *shared.input_files(args)])
    dataset, settings = shared.read_dataset_files(args, args.presences, args.background, args.beta)
    with progress("fitting") as show:
        model, _ = fit(
            dataset, settings, lambda step, gap: show(f"step {step}: gap near {gap:.0e}")
        )
    model = replace(model, nodata=shared.csv_format(args).nodata)

    def write_coefficients(path: Path) -> None:
        rows = ([*label, *row.tolist()] for label, row in model.effects().items())
        write_csv(path, ["part", "name", *model.terms.names], rows)

    def write_thresholds(path: Path) -> None:
        write_csv(path, Threshold._fields, thresholds(model, dataset))

    def write_importance(path: Path) -> None:
        shares = permutation_importance(model, dataset, seed=args.seed).tolist()
        rows = ([name, *row] for name, row in zip(model.species, shares, strict=True))
        write_csv(path, ["species", *(variable.name for variable in model.variables)], rows)

    with progress("writing"):
        writers = model.save, write_coefficients, write_thresholds, write_importance
        write_together(zip(outputs, writers, strict=True))
    _describe(model, dataset)
    shared.say(f"{settings.rule_name} widths, beta {settings.beta0:g}")
    shared.say(f"certified gap {model.certificate.gap:.1e} (tolerance {settings.tol:g})")
    shared.say(f"wrote {args.out}")
    return 0


def _describe(model: Model, dataset: Dataset) -> None:
    groups: list[list[str]] = [[] for _ in model.species]
    for name, group in model.groups.items():
        for member in group.members:
            groups[member].append(name)
    columns = {
        "species": model.species,
        "groups": [", ".join(names) for names in groups],
        "records": model.n_records,
        "sites": model.n_sites,
        "left out": [dataset.left_out.get(name, 0) for name in model.species],
        "features used": (model.coef != 0).sum(axis=1),
    }
    if not model.groups:
        del columns["groups"]
    rows = zip(*columns.values(), strict=True)
    print_table(list(columns), rows, text_columns=1 + bool(model.groups))
    shared.say("")
    shared.say(
        f"{counted(len(model.species), 'species')}, {counted(len(model.groups), 'group')}, "
        f"{counted(len(model.terms), 'feature')}, {counted(model.settings['n_points'], 'point')}"
    )
