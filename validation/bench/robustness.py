"""Speed must not cost robustness: thousands of awkward problems, each to the default 1e-8."""

import numpy as np

import hme_cvx
from validation.common import markdown_table
from validation.random_problems import harsh_problem, random_problem

LARGE = {"max_points": 20_000, "max_features": 40, "max_classes": 20}
WIDE = {"max_points": 3_000, "max_features": 400, "max_classes": 5}
SETS = (
    ("awkward, up to 500 points", random_problem, 5_000, {}),
    ("harsh, up to 500 points", harsh_problem, 2_000, {}),
    ("awkward, up to 20,000 points", random_problem, 200, LARGE),
    ("harsh, up to 20,000 points", harsh_problem, 200, LARGE),
    ("awkward, up to 400 features", random_problem, 100, WIDE),
)


def robustness():
    rows = []
    for name, generator, count, sizes in SETS:
        steps, failed, extended = [], [], 0
        for seed in range(count):
            try:
                solution = hme_cvx.solve(generator(seed, **sizes))
                steps.append(solution.iterations)
                extended += solution.proof is not None
            except hme_cvx.ConvergenceError:
                failed.append(seed)
        seeds = ", ".join(map(str, failed)) or "none"
        certified = f"{len(steps):,} of {count:,}"
        rows.append([name, certified, extended, f"{np.median(steps):.0f}", max(steps), seeds])
    header = ["problems", "certified", "in extended precision", "median steps", "most"]
    return markdown_table([*header, "seeds that fail"], rows)
