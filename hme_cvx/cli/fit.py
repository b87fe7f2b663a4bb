"""``hme-cvx fit``: fit species to presence and background tables."""

import argparse
from dataclasses import replace

from hme_cvx.cli import model_options as shared
from hme_cvx.cli.terminal import print_table, progress
from hme_cvx.messages import counted
from hme_cvx.modeling.data.dataset import Dataset
from hme_cvx.modeling.data.tables.csv_writer import write_csv
from hme_cvx.modeling.fitted.model import Model
from hme_cvx.modeling.fitting import fit
from hme_cvx.output import check_outputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("presences", metavar="PRESENCES", help="CSV or SWD: a row for each record")
    add("background", metavar="BACKGROUND", help="CSV or SWD: a row for each background site")
    add("--out", required=True, metavar="FILE", help="the model file to write")
    add("--coefficients", metavar="FILE", help="also write each group's and species' as CSV")
    add("--beta", type=float, help="scales all widths (0.3; tapered widths 0.5, maxent 1)")
    shared.add_dataset_arguments(parser)


def run(args: argparse.Namespace) -> int:
    check_outputs(
        [args.out, args.coefficients],
        [args.presences, args.background, args.groups, args.importance],
    )
    with progress("reading the tables"):
        dataset, settings = shared.read_dataset_files(
            args, args.presences, args.background, args.beta
        )
    shared.report(dataset.notes)
    with progress("fitting") as show:
        model, _ = fit(
            dataset, settings, lambda step, gap: show(f"step {step}: gap near {gap:.0e}")
        )
    model = replace(model, nodata=shared.csv_format(args).nodata)
    if args.coefficients:
        rows = ([*label, *row.tolist()] for label, row in model.effects().items())
        write_csv(args.coefficients, ["part", "name", *model.terms.names], rows)
    model.save(args.out)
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
        "left out": dataset.left_out,
        "features used": (model.coef != 0).sum(axis=1),
    }
    if not model.groups:
        del columns["groups"]
    rows = zip(*columns.values(), strict=True)
    print_table(list(columns), rows, text_columns=1 + bool(model.groups))
    covariates = [name + " (categorical)" * bool(labels) for name, labels in model.variables]
    shared.say("")
    shared.say(f"covariates: {', '.join(covariates)}")
    shared.say(
        f"{counted(len(model.species), 'species')}, {counted(len(model.groups), 'group')}, "
        f"{counted(len(model.terms), 'feature')}, {counted(model.settings['n_points'], 'point')}"
    )
