"""Seeded problems, and answers to them, that are built to draw a false bound."""

import numpy as np

from hme_cvx import Problem, widths
from hme_cvx.witness.constraints import total_coef

KINDS = ("skewed", "offset", "powers", "collinear", "rounded relation", "limit", "base", "plain")


def kind_of(seed):
    return KINDS[seed % len(KINDS)]


def hostile_features(kind, rng, n_points):
    x, other = rng.normal(size=(2, n_points))
    match kind:
        case "skewed":
            x = np.exp(rng.normal(2, rng.uniform(2, 6), n_points))
            x[:4] = np.arange(4)
            x = np.round(x) if rng.random() < 0.5 else x
            return np.column_stack([x, x * x])
        case "offset":
            x = np.round(8 * x) if rng.random() < 0.5 else x
            far = 10.0 ** rng.integers(3, 13) + x
            return np.column_stack([far, x if rng.random() < 0.5 else other])
        case "powers":
            x = rng.choice([0, 30, 1990, 3000]) + np.arange(n_points) * rng.choice([1, 0.37])
            return np.vander(x, rng.integers(3, 7), increasing=True)[:, 1:]
        case "collinear":
            return np.column_stack([x, x + other * 10.0 ** -rng.uniform(6, 14), x * x])
        case "rounded relation":
            if rng.random() < 0.3:
                return np.eye(3)[np.arange(n_points) % 3]
            x, other = (part.astype(rng.choice(["f4", "f8"])) for part in (x, other))
            return np.column_stack([x, other, x * 0.1 if rng.random() < 0.5 else x - other])
        case "limit":
            grid = rng.integers(0, 3, (n_points, 2)) * rng.choice([1, 0.1])
            return np.column_stack([grid, grid[:, 0] * grid[:, 1]])
    return np.column_stack([x, other, rng.random(n_points) < 0.3])


def hostile_problem(seed):
    """A small problem of the seed's kind, with any family, widths, groups and form of data."""
    rng, kind = np.random.default_rng([seed, 10]), kind_of(seed)
    n_points, n_classes = rng.integers(5, 25), rng.choice([1, 1, 2, 3])
    features = hostile_features(kind, rng, n_points)
    pool = np.arange(4 if kind == "skewed" and rng.random() < 0.7 else n_points)
    if kind == "limit":
        pool = np.flatnonzero(features[:, 0] == features[:, 0].max())
    names = list("abc"[:n_classes])
    samples = {name: rng.choice(pool, rng.choice([1, 3, 10, 40])) for name in names}
    groups = {
        f"g{index}": rng.choice(names, rng.integers(1, n_classes + 1), replace=False).tolist()
        for index in range(rng.integers(3) if n_classes > 1 else 0)
    }
    data = {"groups": groups, "importance": rng.uniform(0.1, 1, n_classes)}
    if kind == "base":
        data["base"] = 10.0 ** rng.uniform(-rng.choice([5, 50, 300]), 0, (n_classes, n_points))
    rule = widths.section6(0.5) if rng.random() < 0.5 else widths.safe(10.0 ** rng.uniform(-8, 0))
    plain = Problem.from_samples(features, samples, widths=rule, **data)

    table = plain.widths * (rng.random() < 0.6)
    for value in (0.0, 1e-15, 10.0 ** rng.uniform(6, 20), np.inf):
        if rng.random() < 0.15:
            table[rng.random(table.shape) < 0.3] = value
    data["constraint"] = rng.choice(["box"] * 7 + ["gaussian", "ellipsoid", "ball"]).item()
    if data["constraint"] == "ball":
        table = table[:, :1]
    data["class_widths"], data["group_widths"] = np.split(table, [n_classes])
    if rng.random() < 0.65:
        return Problem.from_samples(features, samples, **data)
    # Given means are rounded, and may be moved to the edge of their widths or far beyond it.
    own = np.where(table[:n_classes] < 1e3 * np.ptp(features, axis=0), table[:n_classes], 0)
    means = plain.means + own * rng.choice([0, 0, 0, 1, 1, 3])
    means = dict(zip(names, means.astype(features.dtype), strict=True))
    return Problem.from_means(features, means, counts=plain.counts, **data)


def hostile_answers(problem, parts, densities, seed):
    """Named answers around an optimum that are right, wrong, or built to cancel.

    Each is what ``certify`` takes, with the parts that its coefficients were made from.
    """
    rng, n_classes = np.random.default_rng([seed, 11]), problem.n_classes
    table = np.asarray(problem.features)
    unit = np.where(np.ptp(table, axis=0) > 0, np.ptp(table, axis=0), 1.0)
    flattest = np.linalg.svd((table - table.mean(axis=0)) / unit)[2][-1] / unit
    cancelling = np.where(np.isinf(problem.widths), 0, flattest) * 10.0 ** rng.uniform(0, 16)
    noise = 1 + 10.0 ** rng.uniform(-5, -1) * rng.normal(size=parts.shape)

    def by_parts(parts, **more):
        return {"class_coef": parts[:n_classes], "group_coef": parts[n_classes:], **more}, parts

    def by_coef(parts):
        return {"coef": total_coef(problem, parts * problem.row_importance[:, None])}, parts

    direction = np.split(cancelling - (np.arange(len(unit)) == 0) / unit, [n_classes])
    other = rng.dirichlet(np.ones(problem.n_points), n_classes)
    share = 10.0 ** rng.uniform(-8, 0)
    return {
        "right coefficients": by_parts(parts),
        "wrong coefficients": by_parts(parts * noise),
        "λ alone": by_coef(parts * noise if rng.random() < 0.5 else parts),
        "cancelling coefficients": by_parts(parts * rng.choice([0, 1]) + cancelling),
        "cancelling direction": by_parts(0 * parts, direction=tuple(direction)),
        "right densities": ({"densities": densities}, None),
        "wrong densities": ({"densities": densities + share * (other - densities)}, None),
    }
