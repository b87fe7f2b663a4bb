"""``hme-cvx predict``: apply a model to a table of sites, a block at a time."""

import argparse
import os

from hme_cvx.cli import model_options as shared
from hme_cvx.cli.terminal import progress
from hme_cvx.messages import counted
from hme_cvx.modeling.data.tables import Table
from hme_cvx.modeling.data.tables.column import check_decoded
from hme_cvx.modeling.data.tables.csv_writer import number_lines, text_lines
from hme_cvx.modeling.fitted.prediction import Tally, predict_table, read_sites
from hme_cvx.output import check_outputs, whole_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a model file, or a Java Maxent .lambdas file")
    add("sites", metavar="SITES", help="CSV or SWD with the model's covariates, in any order")
    add("--out", required=True, metavar="FILE", help="the CSV to write, a column for each species")
    shared.add_list(parser, "--keep", "columns of SITES to copy into the output, such as x,y")
    shared.add_prediction_arguments(parser, with_output=True)
    shared.add_format_arguments(parser)


def run(args: argparse.Namespace) -> int:
    check_outputs([args.out], [args.model, args.sites])
    predictor = shared.read_predictor(args.model, args.without)
    output, clamp = shared.prediction_choices(args, predictor)
    tally = Tally()
    with (
        progress("predicting") as show,
        whole_file(args.out) as draft,
        draft.open("wb") as out,
    ):
        (header,) = text_lines([[*args.keep, *predictor.species]])
        out.write(f"{header}\n".encode())
        for sites in read_sites(args.sites, predictor, shared.csv_format(args, predictor)):
            lines = number_lines(predict_table(predictor, sites, output, clamp, tally))
            if args.keep:
                lines = _with_kept(sites, args.keep, lines)
            out.write(b"\n".join([*lines, b""]))
            show(f"{tally.sites:,} sites")
    shared.report(tally.notes())
    species = counted(len(predictor.species), "species")
    if os.path.isfile(args.out):  # a pipe must get the predictions alone
        shared.say(f"wrote {args.out}: {output} for {counted(tally.sites, 'site')}, {species}")
    return 0


def _with_kept(sites: Table, keep: list[str], lines: list[bytes]) -> list[bytes]:
    columns = [sites.column(name).cells for name in keep]
    for name, column in zip(keep, columns, strict=True):
        check_decoded("".join(column), f"{sites.source}, column {name!r}")
    kept = text_lines(zip(*columns, strict=True))
    return [b"%s,%s" % (start.encode(), line) for start, line in zip(kept, lines, strict=True)]
