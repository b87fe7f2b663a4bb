"""Section 5: the optimum is the mode of the posterior, found directly over node coefficients."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

import hme_cvx
from hme_cvx import theory
from validation.checking import each, main, show, total_variation
from validation.common import markdown_table

ALLOWED = {
    "log posterior at the two modes": 1e-6,
    "`log_posterior` against the sum over records": 1e-9,
    "m·Q′ against the log posterior": 1e-6,
    "densities, in total variation": 1e-4,
    "node coefficients": 1e-3,
}


@dataclass(frozen=True)
class Model:
    """The paper's Eqs. 5 to 7, from raw records. Nodes are the classes, then the inner ones."""

    features: np.ndarray
    records: list
    parent: list  # None for a root
    alpha: np.ndarray

    @property
    def steps(self):
        """The matrix that takes node coefficients to their differences from their parents'."""
        matrix = np.eye(len(self.parent))
        for node, parent in enumerate(self.parent):
            if parent is not None:
                matrix[node, parent] = -1
        return matrix

    def log_likelihood(self, coef):
        """Its value and its gradient."""
        value, gradient = 0.0, np.zeros(coef.shape)
        for leaf, rows in enumerate(self.records):
            logs = log_softmax(self.features @ coef[leaf])
            value += logs[rows].sum()
            gradient[leaf] = (self.features[rows] - np.exp(logs) @ self.features).sum(axis=0)
        return value, gradient

    def log_posterior(self, coef):
        return self.log_likelihood(coef)[0] - np.sum(self.alpha * np.abs(self.steps @ coef))

    def mode(self):
        """By SLSQP, over the node coefficients and a ceiling on each |λ_n − λ_parent|."""
        size, scale = self.alpha.size, sum(map(len, self.records)) / 100
        steps = np.kron(self.steps, np.eye(self.features.shape[1]))
        ceilings = np.block([[steps, np.eye(size)], [-steps, np.eye(size)]])

        def loss(x):
            value, gradient = self.log_likelihood(x[:size].reshape(self.alpha.shape))
            prior = self.alpha.ravel() @ x[size:]
            return (prior - value) / scale, np.append(-gradient, self.alpha) / scale

        result = minimize(
            loss,
            np.zeros(2 * size),
            jac=True,
            method="SLSQP",
            constraints={"type": "ineq", "fun": lambda x: ceilings @ x, "jac": lambda _: ceilings},
            options={"ftol": 1e-13, "maxiter": 1000},
        )
        return result.x[:size].reshape(self.alpha.shape)

    def problem(self, factor=1.0):
        """The same model in the package's terms, with α times ``factor``."""
        n_classes = len(self.records)
        ancestry = np.linalg.inv(self.steps)[:n_classes] > 0.5
        return theory.problem_from_prior(
            self.features,
            dict(enumerate(self.records)),
            groups={n: ancestry[:, n].nonzero()[0] for n in range(n_classes, len(self.parent))},
            class_alpha=factor * self.alpha[:n_classes],
            group_alpha=factor * self.alpha[n_classes:],
        )


def random_model(seed):
    """A random tree, or a forest, with coefficients drawn down it."""
    rng = np.random.default_rng(seed)
    n_classes, n_features = rng.integers(2, 9), rng.integers(1, 4)
    parent, roots = [None] * n_classes, list(range(n_classes))
    while len(roots) > 1 + (seed % 4 == 3):
        rng.shuffle(roots)
        children = rng.integers(2, 4)
        for child in roots[:children]:
            parent[child] = len(parent)
        roots = [*roots[children:], len(parent)]
        parent.append(None)
    coef = rng.laplace(size=(len(parent), n_features))
    for node in reversed(range(len(parent))):
        coef[node] += 0 if parent[node] is None else coef[parent[node]]
    features = rng.random((60, n_features))
    densities = softmax(coef[:n_classes] @ features.T, axis=1)
    records = [rng.choice(60, rng.integers(1, 60), p=density) for density in densities]
    return Model(features, records, parent, rng.uniform(0.2, 1.5, coef.shape))


def compare(seed, factor=1.0):
    """The differences, in the order of ``ALLOWED``."""
    model = random_model(seed)
    problem = model.problem(factor)
    solution = hme_cvx.solve(problem, tol=1e-10)
    ours, direct = theory.node_coef(solution), model.mode()
    densities = softmax(direct[: problem.n_classes] @ model.features.T, axis=1)
    return (
        abs(model.log_posterior(ours) - model.log_posterior(direct)),
        abs(theory.log_posterior(problem, direct) - model.log_posterior(direct)),
        abs(problem.counts.sum() * solution.objective - model.log_posterior(direct)),
        total_variation(solution.densities, densities),
        np.abs(ours - direct).max(),
    )


def run(quick):
    count = 4 if quick else 100
    worst = np.max(each(compare, zip(range(count)), quick), axis=0)
    rows = list(zip(ALLOWED, worst, ALLOWED.values(), compare(0, factor=1.1), strict=True))
    failures = [f"{name}: {found:.1e}" for name, found, most, _ in rows if not found <= most]
    failures += [f"{name}: the control passed" for name, _, most, wrong in rows if wrong <= most]
    header = ["difference in", f"largest of {count} trees", "allowed", "control: α 10% too large"]
    cells = [[name, *(f"{value:.0e}" for value in values)] for name, *values in rows]
    show("posterior", markdown_table(header, cells), quick)
    return failures


if __name__ == "__main__":
    raise SystemExit(main(run, __doc__))
