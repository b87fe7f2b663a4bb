"""``hme-cvx prove``: enclose a problem file's optimum exactly, and optionally write the proof."""

import argparse

from hme_cvx.cli.terminal import progress
from hme_cvx.messages import printable
from hme_cvx.output import check_outputs
from hme_cvx.referee import read_answer, read_problem, write_proof
from hme_cvx.referee.proving import prove


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("problem", metavar="PROBLEM", help="a problem file")
    add("--digits", type=int, default=50, help="decimal places of the optimum (%(default)s)")
    add("--answer", metavar="FILE", help="any solver's answer file, whose error is proved too")
    add("--out", metavar="FILE", help="the proof file to write")


def run(args: argparse.Namespace) -> int:
    check_outputs([args.out], [args.problem, args.answer])
    with progress("proving"):
        problem = read_problem(args.problem)
        answer = None if args.answer is None else read_answer(problem, args.answer, exact=True)
        proof = prove(problem, args.digits, answer=answer)
    if args.out is not None:
        write_proof(proof, args.out)
        print(f"wrote {printable(args.out)}")
    print(proof)
    return 0
