"""Seeded problems that are awkward on purpose."""

import numpy as np

import hme_cvx


def random_arguments(seed, max_points=500, max_features=12, max_classes=8):
    """Arguments for ``Problem.from_samples``.

    Across seeds they have unequal counts, importance unlike the counts, overlapping groups,
    one-record classes, duplicate and constant features, and units from 1e-6 to 1e6.
    """
    rng = np.random.default_rng(seed)
    n_points = rng.integers(20, max_points + 1)
    n_features, n_classes = rng.integers(1, max_features + 1), rng.integers(1, max_classes + 1)
    features = np.empty((n_points, n_features))
    for index in range(n_features):
        earlier = features[:, rng.integers(index)] if index else rng.random(n_points)
        kinds = (
            (0.3, rng.random(n_points)),
            (0.2, rng.normal(size=n_points)),
            (0.1, rng.lognormal(size=n_points)),
            (0.1, rng.random(n_points) < rng.uniform(0.05, 0.5)),
            (0.1, (earlier / (1 + np.abs(earlier).max())) ** 2),
            (0.05, earlier + 0.05 * rng.normal(size=n_points)),
            (0.1, earlier),
            (0.05, rng.integers(3)),
        )
        features[:, index] = kinds[rng.choice(len(kinds), p=[chance for chance, _ in kinds])][1]

    standard = (features - features.mean(axis=0)) / (features.std(axis=0) + 1e-9)
    shared = rng.normal(size=n_features)
    samples = {}
    for index in range(n_classes):
        scores = standard.clip(-3, 3) @ (shared + rng.normal(size=n_features))
        density = np.exp(scores * rng.uniform(0.2, 1.5) / np.sqrt(n_features))
        count = 1 if rng.random() < 0.15 else int(np.exp(rng.uniform(np.log(2), np.log(400))))
        samples[f"class {index}"] = rng.choice(n_points, count, p=density / density.sum())

    names = list(samples)
    groups = {
        f"group {index}": rng.choice(names, rng.integers(1, n_classes + 1), replace=False).tolist()
        for index in range(rng.integers(4))
    }
    if rng.random() < 0.5:
        features *= 10.0 ** rng.uniform(-6, 6, n_features)
    return {
        "features": features,
        "samples": samples,
        "groups": groups,
        "importance": rng.uniform(0.1, 1, n_classes) if rng.random() < 0.5 else None,
    }


def random_problem(seed, **sizes):
    """One such problem, with the safe widths."""
    return hme_cvx.Problem.from_samples(**random_arguments(seed, **sizes))


def harsh_problem(seed, **sizes):
    """The same data, with widths, importance and base weights from far corners."""
    arguments = random_arguments(seed, **sizes)
    rng = np.random.default_rng([seed, 1])
    n_points, n_classes = len(arguments["features"]), len(arguments["samples"])
    if rng.random() < 0.3:
        arguments["importance"] = 10.0 ** rng.uniform(-4, 0, n_classes)
    if rng.random() < 0.3:
        base = rng.lognormal(0, 2, (n_classes, n_points)) * (
            rng.random((n_classes, n_points)) < 0.7
        )
        for row, records in zip(base, arguments["samples"].values(), strict=True):
            row[records] += 0.01
        arguments["base"] = base
    if rng.random() < 0.2:
        arguments["features"] += 1e3 * np.abs(arguments["features"]).max(axis=0)
    beta = 10.0 ** rng.uniform(-3, 0.5)
    rule = hme_cvx.widths.section6(beta) if rng.random() < 0.2 else hme_cvx.widths.safe(beta)
    problem = hme_cvx.Problem.from_samples(**arguments, widths=rule)
    widths = problem.widths.copy()
    for value in (0.0, np.inf):
        if rng.random() < 0.25:
            widths[rng.random(widths.shape) < rng.uniform(0, 0.5)] = value
    return problem.with_widths(class_widths=widths[:n_classes], group_widths=widths[n_classes:])
