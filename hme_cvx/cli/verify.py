"""``hme-cvx verify``: run the exact checker, or print its source."""

import argparse
import sys
from math import inf
from pathlib import Path

from hme_cvx.certificate import checker
from hme_cvx.certificate.proof import exactly
from hme_cvx.errors import InputError
from hme_cvx.referee.files import read_problem


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("problem", nargs="?", metavar="PROBLEM", help="a problem file")
    add("proof", nargs="?", metavar="PROOF", help="a proof file")
    add("--source", action="store_true", help="print the checker, which runs by itself")


def run(args: argparse.Namespace) -> int:
    if args.source:
        sys.stdout.buffer.write(Path(checker.__file__).read_bytes())
        return 0
    if args.proof is None:
        raise InputError("verify needs a problem file and a proof file, or --source")
    problem = read_problem(args.problem)  # our reader refuses more mistakes, and names them
    try:
        exact = checker.Problem(checker.load(args.problem, inf))
        _ = exact.columns, exact.means, exact.base
    except checker.FAULTS:
        print(
            "note: the lone checker cannot read this problem, so hme-cvx read it", file=sys.stderr
        )
        exact = exactly(problem)
    return checker.main(args.problem, args.proof, exact)
