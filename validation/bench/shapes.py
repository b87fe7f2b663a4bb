"""Seeded synthetic data of any size: correlated variables, and classes with related niches."""

import numpy as np

from validation.benchmark_problems import to_unit


def variables(rng, n_points, n_variables):
    """Correlated columns on [0, 1], a third of them skewed, as climate layers are."""
    mixing = rng.normal(size=(4, n_variables))
    values = rng.normal(size=(n_points, 4)) @ mixing + rng.normal(size=(n_points, n_variables))
    values /= values.std(axis=0)
    values[:, ::3] = np.exp(values[:, ::3] / 2)
    return to_unit(values)


def taxonomy(n_classes, sizes):
    """Nested groups: ``sizes`` says how many there are at each level."""
    groups = {}
    for level, size in enumerate(sizes):
        for index, part in enumerate(np.array_split(np.arange(n_classes), size)):
            groups[f"level {level}, {index}"] = [f"class {member}" for member in part]
    return groups


def niches(rng, values, n_classes, groups):
    """5 to 300 records for each class, around an optimum that its groups pull on."""
    names = [f"class {index}" for index in range(n_classes)]
    optima = dict(zip(names, rng.normal(0, 0.6, (n_classes, values.shape[1])), strict=True))
    for members in groups.values():
        pull = rng.normal(0, 0.4, values.shape[1])
        for name in members:
            optima[name] += pull
    pool = rng.permutation(len(values))[:20_000]
    standard = (values[pool] - values.mean(axis=0)) / values.std(axis=0)
    samples = {}
    for name in names:
        fussiness = rng.exponential(1.5 / values.shape[1], values.shape[1])
        density = np.exp(-((standard - optima[name]) ** 2) @ fussiness)
        count = int(np.exp(rng.uniform(np.log(5), np.log(300))))
        samples[name] = rng.choice(pool, count, p=density / density.sum())
    return samples


def study(n_points, n_variables, n_classes, levels=(1,), seed=0):
    """Variables, samples and groups."""
    rng = np.random.default_rng(seed)
    values, groups = variables(rng, n_points, n_variables), taxonomy(n_classes, levels)
    return values, niches(rng, values, n_classes, groups), groups
