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
        steps, failed = [], []
        for seed in range(count):
            try:
                steps.append(hme_cvx.solve(generator(seed, **sizes)).iterations)
            except hme_cvx.ConvergenceError:
                failed.append(seed)
        seeds = ", ".join(map(str, failed)) or "none"
        rows.append(
            [name, f"{len(steps):,} of {count:,}", f"{np.median(steps):.0f}", max(steps), seeds]
        )
    return markdown_table(
        ["problems", "certified", "median steps", "most", "seeds that fail"], rows
    )
