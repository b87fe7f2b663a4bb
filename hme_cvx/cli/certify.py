"""``hme-cvx certify``: judge an answer file against its problem file."""

import argparse

from hme_cvx.cli.terminal import progress
from hme_cvx.errors import InputError
from hme_cvx.json_text import to_json
from hme_cvx.problem.checks import checked_tol
from hme_cvx.referee import judge, read_answer, read_problem
from hme_cvx.referee.reference import DEFAULT_TOL


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("problem", metavar="PROBLEM", help="a problem file")
    add("answer", metavar="ANSWER", help="any solver's answer to it")
    add("--tol", type=float, default=DEFAULT_TOL, help="the error that passes (%(default)s)")
    add("--json", action="store_true", help="print the verdict as JSON")


def run(args: argparse.Namespace) -> int:
    tol = checked_tol(args.tol)
    with progress("judging"):
        problem = read_problem(args.problem)
        answer = read_answer(problem, args.answer)
        try:
            verdict = judge(problem, answer, tol=tol)
        except InputError as error:
            raise InputError(f"{args.answer}: {error}") from None
    print(to_json(verdict.as_dict()) if args.json else verdict)
    return 0 if verdict.passed else 1
