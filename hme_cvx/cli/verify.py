"""``hme-cvx verify``: check a proof file with the exact checker, or print the checker's source."""

import argparse
import sys
from math import inf
from pathlib import Path

from hme_cvx.certificate import checker
from hme_cvx.certificate.proof import exact_problem
from hme_cvx.errors import InputError
from hme_cvx.referee import read_problem


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("problem", nargs="?", metavar="PROBLEM", help="a problem file")
    add("proof", nargs="?", metavar="PROOF", help="a proof file")
    add("--source", action="store_true", help="print the checker, which runs by itself")


def run(args: argparse.Namespace) -> int:
    """Verify the proof, and return the checker's exit status.

    The package's reader sees the problem first, because it catches more mistakes and explains them.
    The checker then reads the file for itself, so that the result rests on the checker alone. If
    only the package can read the file, the package's reading is used and a note says so.
    """
    if args.source:
        sys.stdout.buffer.write(Path(checker.__file__).read_bytes())
        return 0
    if args.proof is None:
        raise InputError("verify needs a problem file and a proof file, or --source")
    problem = read_problem(args.problem)
    try:
        exact = checker.Problem(checker.load(args.problem, inf))
        _ = exact.columns, exact.means, exact.base  # These are parsed only when first used.
    except checker.FAULTS:
        print(
            "note: the lone checker cannot read this problem, so hme-cvx read it", file=sys.stderr
        )
        exact = exact_problem(problem)
    return checker.main(args.problem, args.proof, exact)
