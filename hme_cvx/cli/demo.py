"""``hme-cvx demo``: solve the paper's icebird and sunbird three ways, and prove the optimum."""

import argparse

import numpy as np

from hme_cvx.cli.terminal import print_table
from hme_cvx.driver import Method, solve
from hme_cvx.examples import birds
from hme_cvx.problem.checks import whole_number
from hme_cvx.referee.proving import prove
from hme_cvx.solution import Solution

METHODS: dict[Method, str] = {"primal": "P′, entropy", "dual": "Q′, likelihood", "newton": "fast"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--records", type=int, default=10, help="icebird records to draw (10)")
    parser.add_argument("--seed", type=int, default=0, help="seed of the draw (0)")


def run(args: argparse.Namespace) -> int:
    records = whole_number("--records", args.records, 1, 1_000_000)
    problem = birds(records, seed=whole_number("--seed", args.seed, 0))
    solutions = [solve(problem, method) for method in METHODS]
    labels = ["solver", "objective", "certified gap"] + [
        f"{row}, {feature}"
        for row in problem.classes + problem.groups
        for feature in problem.feature_names
    ]
    print(
        f"Two birds on a map of {problem.n_points} pixels, in one group. "
        f"Records: {args.records} icebird, 100 sunbird.\n"
    )
    print_table(["", *METHODS.values()], zip(labels, *map(_column, solutions), strict=True))
    print(
        "\nThe optimum is proved to lie within each gap. A constraint that binds shows its\n"
        "coefficient: a class's own part of λ, or the group's η."
    )
    if solutions[0].is_limit:
        print(
            "The icebird's records are all alike, so its widths are 0 and its density is a limit:\n"
            "the coefficients hold only on the pixels that are left to it."
        )
    print("\nLast, the optimum to 50 digits, checked in exact arithmetic.\n")
    print(prove(problem, digits=50))
    return 0


def _column(solution: Solution) -> list[str]:
    """Format one solution's column of the table: a summary, then a cell for each constraint."""
    solver = "Newton" if solution.method == "newton" else solution.status.split(":")[0]
    parts = np.concatenate([solution.class_coef, solution.group_coef]).ravel()
    return [
        solver,
        f"{solution.objective:.9f}",
        f"{solution.certificate.gap:.1e}",
        *(
            f"binds, {part:+.4f}" if binds else "slack"
            for part, binds in zip(parts, solution.explain().binds.ravel(), strict=True)
        ),
    ]
