"""Small seeded problems for each family of constraints and each case of Theorem 1."""

import numpy as np

import hme_cvx

FAMILIES = ("box", "gaussian", "ball", "ellipsoid")
CASES = ("positive widths", "zero widths", "infinite widths", "own spaces", "given means", "limit")
TAKES = {
    "newton": ("box", "gaussian"),
    "sequential": ("box",),
    "primal": FAMILIES,
    "dual": FAMILIES,
}
CLASSES = ("a", "b", "c", "d")
GROUPS = {"abc": ["a", "b", "c"], "cd": ["c", "d"]}
N_POINTS, N_FEATURES = 30, 3


def small_problem(family, case, seed):
    """Four classes of unequal counts, with importance unlike them, in two groups that overlap."""
    rng = np.random.default_rng([seed, CASES.index(case)])
    features = rng.random((N_POINTS, N_FEATURES))
    features[:, 0] = rng.permutation(N_POINTS) % 5 / 4  # ties, so that a face has several points
    coef = rng.normal(0, 1.5, N_FEATURES) + rng.normal(0, 1, (len(CLASSES), N_FEATURES))
    weights, base = np.exp(coef @ features.T), None
    if case == "own spaces":
        base = rng.lognormal(size=weights.shape) * (rng.random(weights.shape) < 0.7)
        weights *= base
    counts = rng.integers(12, 80, len(CLASSES))

    row_counts = np.append(counts, [counts[:3].sum(), counts[2:].sum()])
    widths = rng.uniform(0.1, 0.3, (len(row_counts), N_FEATURES)) / np.sqrt(row_counts)[:, None]
    chosen = rng.permutation(widths.size).reshape(widths.shape) < widths.size / 3
    if case in ("zero widths", "infinite widths"):
        chosen[:, 0] |= rng.permutation(len(widths)) == 0
        widths[chosen] = 0 if case == "zero widths" else np.inf
    if case == "limit":  # a class, or a whole group, with every record at a feature's largest value
        row, members = (0, [0]) if seed % 2 else (-1, [2, 3])
        weights[members] *= features[:, 0] == 1
        widths[row, 0] = 0
    units = 10.0 ** rng.uniform(-0.5, 0.5, N_FEATURES)
    widths = widths[:, :1] if family == "ball" else widths * units
    if family == "gaussian":
        widths *= units

    samples = {
        name: rng.choice(N_POINTS, count, p=row / row.sum())
        for name, count, row in zip(CLASSES, counts, weights, strict=True)
    }
    features *= units
    options = _options(family, widths, importance=rng.uniform(0.2, 1, len(CLASSES)), base=base)
    if case == "given means" or (case == "limit" and seed % 4 > 1):
        means = hme_cvx.Problem.from_samples(features, samples).means
        means = dict(zip(CLASSES, means, strict=True))
        return hme_cvx.Problem.from_means(features, means, counts=counts, **options)
    return hme_cvx.Problem.from_samples(features, samples, **options)


def infeasible_problem(family, seed):
    """Means beyond a corner of the unit cube, for one class or, on odd seeds, for a group.

    The box around a ball or an ellipsoid still reaches the cube, so only its roundness refutes it.
    """
    rng = np.random.default_rng(seed)
    features = np.vstack([rng.random((N_POINTS, N_FEATURES)), np.ones(N_FEATURES)])
    means, widths = np.full((len(CLASSES), N_FEATURES), 0.5), np.ones((len(CLASSES) + 2, 1))
    row, members = (-1, [2, 3]) if seed % 2 else (0, [0])
    means[members] = 1 + rng.uniform(0.07, 0.09, (len(members), N_FEATURES))
    widths[row] = {"box": 0.06, "gaussian": 0}.get(family, 0.1)
    options = _options(family, widths, importance=rng.uniform(0.2, 1, len(CLASSES)))
    means, counts = dict(zip(CLASSES, means, strict=True)), rng.integers(1, 50, len(CLASSES))
    return hme_cvx.Problem.from_means(features, means, counts=counts, **options)


def _options(family, widths, **others):
    own, shared = np.split(widths, [len(CLASSES)])
    return dict(groups=GROUPS, class_widths=own, group_widths=shared, constraint=family, **others)
