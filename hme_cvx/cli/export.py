"""``hme-cvx export``: write a problem for a conic solver, or the R function for maxnet."""

import argparse
from importlib.resources import files

from hme_cvx.output import check_outputs, whole_file
from hme_cvx.referee import cone_program, read_problem


def add_arguments(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("problem", nargs="?", metavar="PROBLEM", help="a problem file")
    what.add_argument("--maxnet", action="store_true", help="the R function write_maxnet instead")
    parser.add_argument(
        "--out",
        required=True,
        metavar="FILE",
        help="a .cbf file for the Conic Benchmark Format, a .json for standard cone data, or an .R",
    )


def run(args: argparse.Namespace) -> int:
    check_outputs([args.out], [args.problem])
    if args.maxnet:
        with whole_file(args.out) as draft:
            draft.write_bytes(files("hme_cvx.referee").joinpath("maxnet.R").read_bytes())
    else:
        cone_program(read_problem(args.problem)).write(args.out)
    return 0
