"""``hme-cvx solve``: solve a problem file, and write an answer file."""

import argparse
from typing import get_args

from hme_cvx.cli.terminal import progress
from hme_cvx.driver import Method, solve
from hme_cvx.errors import InfeasibleError, InputError
from hme_cvx.messages import printable
from hme_cvx.output import check_outputs
from hme_cvx.referee import Submission, read_problem, write_answer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("problem", metavar="PROBLEM", help="a problem file")
    add("--out", required=True, metavar="FILE", help="the answer file to write")
    add("--method", choices=get_args(Method), help="newton, or primal for balls and ellipsoids")
    add("--tol", type=float, default=1e-8, help="the gap to certify (%(default)s)")
    add("--max-iter", type=int, metavar="N", help="a limit on the solver's steps")
    add("--densities", action="store_true", help="write the densities as well")


def run(args: argparse.Namespace) -> int:
    check_outputs([args.out], [args.problem])
    problem = read_problem(args.problem)
    try:
        with progress("solving") as show:
            solution = solve(
                problem,
                args.method,
                tol=args.tol,
                max_iter=args.max_iter,
                progress=lambda step, gap: show(f"solving: step {step:,}, gap about {gap:.1e}"),
            )
    except InfeasibleError as error:
        write_answer(problem, Submission.of_infeasible(error), args.out)
        raise InputError(f"{args.problem}: {error}. The evidence is in {args.out}") from None
    write_answer(problem, solution, args.out, densities=args.densities)
    note = ", with a relation that holds but for rounding taken as exact"
    kind = "a limit, which no finite coefficients attain" if solution.is_limit else "optimal"
    print(
        f"wrote {printable(args.out)}: {kind}; objective {solution.objective:.12g}, "
        f"certified gap {solution.certificate.gap:.2g}{note * solution.certificate.is_adjusted}"
    )
    return 0
