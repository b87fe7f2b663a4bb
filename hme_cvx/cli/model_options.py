"""The options and reports that the modelling commands share."""

import argparse
import os
import sys
from collections.abc import Callable, Iterable

from hme_cvx.cli.terminal import progress
from hme_cvx.errors import InputError
from hme_cvx.messages import printable
from hme_cvx.modeling.data.covariates import Columns, is_swd
from hme_cvx.modeling.data.dataset import Dataset
from hme_cvx.modeling.data.groups import ALL_SPECIES
from hme_cvx.modeling.data.importance import IMPORTANCE_RULES, read_importance
from hme_cvx.modeling.data.inputs import Inputs
from hme_cvx.modeling.data.rasters import Rasters
from hme_cvx.modeling.data.reading import Design, read_dataset
from hme_cvx.modeling.data.tables import NODATA, CsvFormat, read_csv
from hme_cvx.modeling.features.candidates import LETTERS
from hme_cvx.modeling.fitted.model import Model, load
from hme_cvx.modeling.fitted.outputs import OUTPUTS, Quantity
from hme_cvx.modeling.fitted.prediction import Predictor
from hme_cvx.modeling.settings import NAMED_RULES, Settings


def names(text: str) -> list[str]:
    """An option's value ``a,b``."""
    return [name.strip() for name in text.split(",") if name.strip()]


def add_list(group: argparse._ActionsContainer, option: str, summary: str) -> None:
    """An option that takes ``A,B`` and may be repeated."""
    group.add_argument(option, type=names, action="extend", default=[], metavar="A,B", help=summary)


def add_format_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading files").add_argument
    add("--nodata", metavar="NUMBER", help=f"the code for a missing value, or none ({NODATA:g})")
    add("--decimal", choices=[".", ","], metavar="MARK", help="'.' or ',', if it is ambiguous")
    add("--encoding", metavar="NAME", help="for files that are not Unicode, such as cp1252")


def csv_format(args: argparse.Namespace, predictor: Predictor | None = None) -> CsvFormat:
    """The options for reading. A model remembers the no-data code that it was fitted with."""
    nodata = predictor.nodata if isinstance(predictor, Model) else NODATA
    if args.nodata is not None:
        try:
            nodata = None if args.nodata.lower() == "none" else float(args.nodata)
        except ValueError:
            raise InputError(f"--nodata must be a number or none, not {args.nodata!r}") from None
    return CsvFormat(args.encoding, args.decimal, nodata)


def add_dataset_arguments(parser: argparse.ArgumentParser) -> None:
    defaults = Settings()
    columns = parser.add_argument_group("columns")
    columns.add_argument("--species", metavar="COLUMN", help="the species column (species)")
    add_list(columns, "--ignore", "columns to leave out")
    add_list(columns, "--covariates", "fit exactly these; by default all but ids, flags and x, y")
    add_list(columns, "--categorical", "columns of category codes")
    add_list(columns, "--coordinates", "the columns of x and y, if they have unusual names")
    columns.add_argument(
        "--one-per-site", action="store_true", help="keep one record of a species at each site"
    )

    add = parser.add_argument_group("rasters").add_argument
    add(
        "--rasters",
        nargs="+",
        metavar="FILE",
        help="GeoTIFF or ASCII grids, in place of BACKGROUND",
    )
    add("--crs", metavar="NAME", help="the records' system, such as EPSG:4326, if not the rasters'")
    add(
        "--background-size",
        type=int,
        default=Rasters.n_background,
        metavar="N",
        help="cells to draw (%(default)s)",
    )
    add(
        "--seed", type=int, default=0, metavar="N", help="of the background, folds and shuffles (0)"
    )

    groups = parser.add_argument_group("groups").add_mutually_exclusive_group()
    add_list(groups, "--group", "taxonomy columns: a group for each value, and one of all species")
    groups.add_argument("--groups", metavar="FILE", help="a table of species and their groups")
    groups.add_argument("--pool", action="store_true", help="just the group of all species")

    bias = parser.add_argument_group("sampling bias").add_mutually_exclusive_group()
    bias.add_argument(
        "--target-group",
        nargs="?",
        const=True,
        default=False,
        metavar="COLUMN",
        help="use as background the recorded sites of a column's groups, or of all",
    )
    bias.add_argument("--weights", metavar="COLUMN", help="the sampling effort at each site")

    add = parser.add_argument_group("model").add_argument
    add(
        "--features",
        default=defaults.features,
        metavar="LETTERS",
        help=", ".join(map(" ".join, LETTERS.items())) + " (%(default)s)",
    )
    add("--knots", type=int, default=defaults.n_knots, help="for each variable (%(default)s)")
    add("--widths", choices=NAMED_RULES, help="the rule (safe; tapered with --target-group)")
    add(
        "--importance",
        default=defaults.importance,
        metavar="HOW",
        help="empirical, equal, or a table with species and importance columns (%(default)s)",
    )
    add("--tol", type=float, default=defaults.tol, help="the gap to certify (%(default)s)")
    add("--max-iter", type=int, metavar="N", help="a limit on the solver's steps")
    add_format_arguments(parser)


def input_files(args: argparse.Namespace) -> list[str | None]:
    """List the files that the options of ``add_dataset_arguments`` name."""
    return [args.groups, args.importance, *(args.rasters or ())]


def read_dataset_files(
    args: argparse.Namespace,
    presence_file: str,
    background_file: str | None,
    beta: float | None = None,
) -> tuple[Dataset, Settings]:
    """Read and check all that a fit needs, and report how the columns were taken."""
    if (background_file is None) == (args.rasters is None):
        raise InputError("give either a BACKGROUND table or --rasters")
    if args.rasters is None and (args.crs or args.background_size != Rasters.n_background):
        raise InputError("--crs and --background-size apply only with --rasters")
    form, column = csv_format(args), args.species or "species"
    with progress("reading") as show:
        presences, background = read_csv(presence_file, [column, *args.coordinates], form), None
        if background_file is not None:
            background = read_csv(background_file, list(filter(None, presences.names)), form)
            if args.species is None and column not in presences and is_swd(presences, background):
                column = presences.names[0]
        presences.require([column], "Name the species column with --species")
        design = _design(args, column, lambda share: show(f"reading the rasters: {share:.0%}"))
        dataset = read_dataset(Inputs.of(presences, column, background), design)
    report(dataset.notes)
    covariates = [name + " (categorical)" * bool(labels) for name, labels in dataset.variables]
    say(f"species column: {column}")
    say(f"coordinates: {', '.join(dataset.coordinates) or 'none'}")
    say(f"covariates: {', '.join(covariates)}")
    say("")
    return dataset, _settings(args, column, beta)


def _design(args: argparse.Namespace, column: str, show: Callable[[float], None]) -> Design:
    hierarchy = args.group or (ALL_SPECIES if args.pool else None)
    roles = args.covariates, args.ignore, args.categorical, args.coordinates, args.weights
    return Design(
        Columns(*roles, folds=getattr(args, "fold_column", None)),
        read_csv(args.groups, [column, "species"], csv_format(args)) if args.groups else hierarchy,
        target_group=args.target_group,
        one_per_site=args.one_per_site,
        blocks=getattr(args, "blocks", None),
        rasters=args.rasters
        and Rasters(args.rasters, args.crs, args.background_size, args.seed, show),
    )


def _settings(args: argparse.Namespace, column: str, beta: float | None) -> Settings:
    importance = args.importance
    if importance not in IMPORTANCE_RULES:
        if not os.path.exists(importance):
            raise InputError(f"--importance must be empirical, equal or a file: {importance!r}")
        importance = read_importance(read_csv(importance, ["importance"], csv_format(args)), column)
    return Settings(
        features=args.features,
        beta=beta,
        widths=args.widths,
        n_knots=args.knots,
        importance=importance,
        target_group=args.target_group,
        tol=args.tol,
        max_iter=args.max_iter,
    )


def add_prediction_arguments(parser: argparse.ArgumentParser, *, with_output: bool) -> None:
    add = parser.add_argument_group("prediction").add_argument
    if with_output:
        add("--output", choices=[*OUTPUTS, "mess"], help="the scale (cloglog), or similarity")
    add(
        "--clamp",
        action=argparse.BooleanOptionalAction,
        help="hold each covariate within its training range (on)",
    )
    add("--without", metavar="GROUP", help="leave out this group's effect, such as all")


def prediction_choices(args: argparse.Namespace, predictor: Predictor) -> tuple[Quantity, bool]:
    """The output scale and clamping: as asked, else as the model was saved."""
    saved = predictor if isinstance(predictor, Model) else Model  # the class holds the defaults
    if saved is Model and getattr(args, "output", None) == "mess":
        raise InputError("--output mess needs the training sites, which a .lambdas file lacks")
    output: Quantity = getattr(args, "output", None) or saved.output
    return output, saved.clamp if args.clamp is None else args.clamp


def read_predictor(path: str, without: str | None, encoding: str | None = None) -> Predictor:
    """One of our models, or a Java Maxent ``.lambdas`` file."""
    if not path.lower().endswith(".lambdas"):
        model = load(path)
        return model if without is None else model.without(without)
    if without is not None:
        raise InputError("--without needs a model with groups; a .lambdas file has none")
    from hme_cvx.referee.java import read_lambdas

    return read_lambdas(path, encoding)


def say(text: str) -> None:
    print(printable(text))


def report(notes: Iterable[str]) -> None:
    for note in notes:
        print("note:", printable(note), file=sys.stderr)
