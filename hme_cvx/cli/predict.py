"""``hme-cvx predict``: apply a model to a table of sites or to rasters, a block at a time."""

import argparse
import os
from collections.abc import Callable, Iterable

from hme_cvx.cli import model_options as shared
from hme_cvx.cli.terminal import progress
from hme_cvx.errors import InputError
from hme_cvx.messages import counted
from hme_cvx.modeling.data.tables import Table
from hme_cvx.modeling.data.tables.column import check_decoded
from hme_cvx.modeling.data.tables.csv_writer import number_lines, text_lines
from hme_cvx.modeling.fitted.outputs import Quantity
from hme_cvx.modeling.fitted.prediction import (
    Predictor,
    Tally,
    column_names,
    predict_table,
    read_sites,
)
from hme_cvx.modeling.fitted.raster_output import predict_rasters
from hme_cvx.output import check_outputs, whole_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a model file, or a Java Maxent .lambdas file")
    add(
        "sites",
        nargs="?",
        metavar="SITES",
        help="CSV or SWD with the model's covariates, in any order",
    )
    add("--rasters", nargs="+", metavar="FILE", help="GeoTIFF or ASCII grids, in place of SITES")
    add("--out", required=True, metavar="FILE", help="the CSV to write, or with rasters the .tif")
    shared.add_list(parser, "--keep", "columns of SITES to copy into the output, such as x,y")
    shared.add_prediction_arguments(parser, with_output=True)
    shared.add_format_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if (args.sites is None) == (args.rasters is None) or (args.rasters and args.keep):
        raise InputError("give either SITES, with any columns to --keep, or --rasters")
    check_outputs([args.out], [args.model, args.sites, *(args.rasters or ())])
    predictor = shared.read_predictor(args.model, args.without, args.encoding)
    choices, form = shared.prediction_choices(args, predictor), shared.csv_format(args, predictor)
    with progress("predicting") as show:
        if args.rasters:
            tally = predict_rasters(
                predictor,
                args.rasters,
                args.out,
                *choices,
                form.nodata,
                lambda share: show(f"{share:.0%} done"),
            )
        else:
            tally = _predict_sites(
                args, predictor, read_sites(args.sites, predictor, form), *choices, show
            )
    shared.report(tally.notes())
    written = f"{choices[0]} for {counted(tally.sites, 'cell' if args.rasters else 'site')}"
    if choices[0] != "mess":  # which is the same for every species
        written += f", {counted(len(predictor.species), 'species')}"
    if os.path.isfile(args.out):  # a pipe must get the predictions alone
        shared.say(f"wrote {args.out}: {written}")
    return 0


def _predict_sites(
    args: argparse.Namespace,
    predictor: Predictor,
    blocks: Iterable[Table],
    output: Quantity,
    clamp: bool,
    show: Callable[[str], None],
) -> Tally:
    tally = Tally()
    with whole_file(args.out) as draft, draft.open("wb") as out:
        (header,) = text_lines([[*args.keep, *column_names(predictor, output)]])
        out.write(f"{header}\n".encode())
        for sites in blocks:
            lines = number_lines(predict_table(predictor, sites, output, clamp, tally))
            if args.keep:
                lines = _with_kept(sites, args.keep, lines)
            out.write(b"\n".join([*lines, b""]))
            show(f"{tally.sites:,} sites")
    return tally


def _with_kept(sites: Table, keep: list[str], lines: list[bytes]) -> list[bytes]:
    columns = [sites.column(name).cells for name in keep]
    for name, column in zip(keep, columns, strict=True):
        check_decoded("".join(column), f"{sites.source}, column {name!r}")
    kept = text_lines(zip(*columns, strict=True))
    return [b"%s,%s" % (start.encode(), line) for start, line in zip(kept, lines, strict=True)]
