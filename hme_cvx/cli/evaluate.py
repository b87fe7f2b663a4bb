"""``hme-cvx evaluate``: cross-validate widths and hierarchies, or score against a survey."""

import argparse

import numpy as np

from hme_cvx.cli import model_options as shared
from hme_cvx.cli.terminal import print_table, progress
from hme_cvx.errors import InputError
from hme_cvx.messages import counted, quoted
from hme_cvx.modeling.data.tables import read_csv
from hme_cvx.modeling.data.tables.csv_writer import write_csv
from hme_cvx.modeling.evaluation.cross_validation import HEADER, CrossValidation, cross_validate
from hme_cvx.modeling.evaluation.folds import block_splits, column_splits, random_splits
from hme_cvx.modeling.evaluation.survey import SurveyScore, score_survey
from hme_cvx.modeling.fitted.prediction import Tally
from hme_cvx.output import check_outputs, write_together

_FOR_SURVEYS = {"survey", "clamp", "without"}
_FOR_BOTH = {"first", "second", "out", "nodata", "decimal", "encoding"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s PRESENCES BACKGROUND [options]\n"
        "       %(prog)s PRESENCES --rasters FILE [FILE ...] [options]\n"
        "       %(prog)s MODEL SITES --survey FILE [options]"
    )
    add = parser.add_argument
    add("first", metavar="PRESENCES | MODEL", help="the records, or a model to score")
    add(
        "second",
        nargs="?",
        metavar="BACKGROUND | SITES",
        help="the background, or the surveyed sites",
    )
    add("--out", metavar="FILE", help="write every species' scores as CSV")
    add("--survey", metavar="FILE", help="a 0/1 column for each species, a row for each of SITES")
    folds = parser.add_argument_group("cross-validation")
    folds.add_argument(
        "--betas",
        "--beta",
        type=numbers,
        metavar="A,B",
        help="values of beta (six around the default)",
    )
    folds.add_argument("--folds", type=int, default=5, metavar="N", help="(%(default)s)")
    spatial = folds.add_mutually_exclusive_group().add_argument
    spatial("--blocks", type=float, metavar="SIZE", help="hold out squares, in coordinate units")
    spatial("--fold-column", metavar="COLUMN", help="the column that holds each record's fold")
    folds.add_argument("--jobs", type=int, metavar="N", help="folds at once; -1 for every core")
    folds.add_argument("--plot", metavar="FILE", help="draw the curves")
    shared.add_dataset_arguments(parser)
    shared.add_prediction_arguments(parser, with_output=False)


def numbers(text: str) -> list[float]:
    return [float(one) for one in shared.names(text)]


def run(args: argparse.Namespace) -> int:
    _refuse_other_modes_options(args)
    inputs = [args.first, args.second, args.survey, *shared.input_files(args)]
    check_outputs([args.out, args.plot], inputs)
    if args.survey:
        _score_survey(args)
    else:
        _cross_validate(args)
    return 0


def _refuse_other_modes_options(args: argparse.Namespace) -> None:
    """An option that would have no effect must not seem to have had one."""
    parser = argparse.ArgumentParser()
    add_arguments(parser)
    for name, default in vars(parser.parse_args(["", ""])).items():
        given = getattr(args, name) != default and name not in _FOR_BOTH
        if given and (name in _FOR_SURVEYS) != bool(args.survey):
            mode = "without" if args.survey else "with"
            raise InputError(f"--{name.replace('_', '-')} applies only {mode} --survey")
    if args.fold_column is not None and args.folds != parser.get_default("folds"):
        raise InputError("--folds does not apply with --fold-column, which sets their number")
    if not args.survey and args.first.lower().endswith((".json", ".lambdas")):
        raise InputError("to score a model, give the presences and absences with --survey FILE")


def _score_survey(args: argparse.Namespace) -> None:
    if args.second is None:
        raise InputError("--survey needs SITES, a table of the covariates at the surveyed sites")
    predictor, tally = shared.read_predictor(args.first, args.without, args.encoding), Tally()
    form = shared.csv_format(args, predictor)
    sites = read_csv(args.second, [variable.name for variable in predictor.variables], form)
    survey = read_csv(args.survey, predictor.species, form)
    _, clamp = shared.prediction_choices(args, predictor)
    scores = score_survey(predictor, sites, survey, clamp, tally)
    shared.report(tally.notes())
    scored = {score.species for score in scores}
    if absent := [name for name in predictor.species if name not in scored]:
        count = counted(len(absent), "species")
        shared.report([f"{args.survey} has no column for {count}, such as {quoted(absent[:3])}"])
    areas = [score.auc for score in scores if not np.isnan(score.auc)]
    if not areas:
        raise InputError(f"{args.survey}: no species has both presences and absences")
    if args.out:
        write_csv(args.out, SurveyScore._fields, scores)
    print_table(
        ["species", "presences", "absences", "AUC", "Boyce"],
        ([*score[:3], *map(_shown, score[3:])] for score in scores),
    )
    shared.say("")
    shared.say(f"mean AUC {np.mean(areas):.4f} over {counted(len(areas), 'species')}")


def _cross_validate(args: argparse.Namespace) -> None:
    if args.plot:
        from hme_cvx import plot  # matplotlib is slow to import

        plot.canvas.check_picture_path(args.plot)
    dataset, settings = shared.read_dataset_files(args, args.first, args.second)
    if args.fold_column is not None:
        splits = column_splits(dataset.records)
    else:
        make = random_splits if args.blocks is None else block_splits
        splits = make(dataset.records, args.folds, args.seed)
    with progress("fitting") as show:
        scores = cross_validate(
            dataset,
            settings,
            betas=args.betas,
            splits=splits,
            n_jobs=args.jobs,
            progress=lambda done, total: show(f"{done} of {total} folds done"),
        )
    write_together(
        [
            (args.out, lambda path: write_csv(path, HEADER, scores.rows())),
            (args.plot, lambda path: plot.save(plot.cross_validation_curves(scores), path)),
        ]
    )
    _describe(scores)


def _shown(score: float) -> str:
    return "" if np.isnan(score) else f"{score:.4f}"


def _describe(scores: CrossValidation) -> None:
    likelihood, improved = scores.mean(), scores.n_improved()
    tables = likelihood, scores.standard_error(), scores.mean("auc"), scores.mean("boyce")
    n_scored = int(scores.n_held_out.any(axis=0).sum())
    print_table(
        [
            "hierarchy",
            "beta",
            "log-likelihood",
            "±",
            "AUC",
            "Boyce",
            "species better than with none",
        ],
        (
            [
                scores.hierarchies[row],
                f"{scores.betas[column]:g}",
                *(_shown(table.item(row, column)) for table in tables),
                f"{improved[row, column]} of {n_scored}" if row else "",
            ]
            for row, column in np.ndindex(likelihood.shape)
        ),
    )
    best = int(likelihood.max(axis=1).argmax())
    shared.say("")
    shared.say("means over species; log-likelihood is in nats a record above the uniform density's")
    if n_single := len(scores.species) - n_scored:
        shared.say(f"{counted(n_single, 'species')} went unscored, having records in only one fold")
    shared.say(f"best: hierarchy {scores.hierarchies[best]}, beta {scores.best_beta(best):g}")
    if len(scores.betas) > 1 and scores.best_beta(best) in scores.betas[[0, -1]]:
        shared.say("that beta is at an end of those tried; a better one may lie beyond (--betas)")
    shared.say(f"every fit certified to a gap of {scores.gap:.1e}")
