"""The paper's Q′, written out in plain loops from the raw records.

Every method and the certificate take their means and shares from ``Problem``. This takes nothing.
"""

from math import exp, log

import numpy as np
import pytest

import hme_cvx

RNG = np.random.default_rng(5)
FEATURES = RNG.random((12, 2))
RECORDS = [
    (x, y)
    for y, count, coef in (("a", 4, [3, 0]), ("b", 11, [3, -2]), ("c", 25, [2, -3]))
    for x in np.argmax(FEATURES @ coef + RNG.gumbel(size=(count, 12)), axis=1)
]
GROUPS = {"ab": ["a", "b"], "bc": ["b", "c"]}
IMPORTANCE = {"a": 0.5, "b": 0.2, "c": 0.3}
BETA = {"a": 0.08, "b": 0.05, "c": 0.04, "ab": 0.01, "bc": 0.015}
PROBLEM = hme_cvx.Problem.from_samples(
    FEATURES,
    {name: [x for x, y in RECORDS if y == name] for name in IMPORTANCE},
    groups=GROUPS,
    importance=IMPORTANCE,
    class_widths={name: BETA[name] for name in IMPORTANCE},
    group_widths={name: BETA[name] for name in GROUPS},
)


def printed_dual(coef, group_coef):
    lam, eta = dict(zip(IMPORTANCE, coef, strict=True)), dict(zip(GROUPS, group_coef, strict=True))

    def empirical(classes):
        return sum(y in classes for _, y in RECORDS) / len(RECORDS)

    def c(classes):
        return sum(IMPORTANCE[y] for y in classes)

    def q(y, x):
        weights = [exp(lam[y][0] * point[0] + lam[y][1] * point[1]) for point in FEATURES]
        return weights[x] / sum(weights)

    value = sum(c([y]) / empirical([y]) * log(q(y, x)) for x, y in RECORDS) / len(RECORDS)
    for f in range(2):
        for y in IMPORTANCE:
            own = lam[y][f]
            for k, members in GROUPS.items():
                if y in members:
                    own -= empirical([y]) / empirical(members) / (c([y]) / c(members)) * eta[k][f]
            value -= c([y]) * BETA[y] * abs(own)
        for k, members in GROUPS.items():
            value -= c(members) * BETA[k] * abs(eta[k][f])
    return value


def test_the_lower_bound_is_the_printed_objective_anywhere():
    for point in np.random.default_rng(0).normal(size=(5, 5, 2)):
        certificate = hme_cvx.certify(PROBLEM, coef=point[:3], group_coef=point[3:])
        assert certificate.lower == pytest.approx(printed_dual(point[:3], point[3:]), abs=1e-12)


@pytest.mark.parametrize("method", ["newton", "primal", "dual", "sequential"])
def test_every_method_maximises_it(method):
    solution = hme_cvx.solve(PROBLEM, method)
    assert solution.group_coef.any(axis=1).all()
    best = printed_dual(solution.coef, solution.group_coef)
    assert best == pytest.approx(solution.objective, abs=1e-8)
    for step in np.random.default_rng(1).normal(0, 0.01, (20, 5, 2)):
        assert printed_dual(solution.coef + step[:3], solution.group_coef + step[3:]) < best


def test_it_is_the_joint_entropy_less_that_of_the_importance():
    primal, dual = hme_cvx.solve(PROBLEM, "primal"), hme_cvx.solve(PROBLEM, "dual")
    joint = [c * p for y, c in IMPORTANCE.items() for p in primal.density(y)]
    entropy = sum(c * log(c) for c in IMPORTANCE.values()) - sum(p * log(p) for p in joint)
    assert entropy == pytest.approx(-printed_dual(dual.coef, dual.group_coef), abs=1e-7)
