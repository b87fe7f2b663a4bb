"""The checks of the lessons' exercises. Most ask the library, so they give little away."""

from itertools import product
from typing import Any

import numpy as np
from scipy.special import entr, softmax

from hme_cvx import examples, theory, widths
from hme_cvx.arrays import Floats
from hme_cvx.certification import certify
from hme_cvx.driver import solve
from hme_cvx.lessons.feedback import compare, exercise, numbers, require, result_of
from hme_cvx.plain import maxent
from hme_cvx.problem import Problem
from hme_cvx.referee import suite

FACES = np.arange(1.0, 7.0)


def _six_probabilities(attempt: Any) -> Floats:
    """Read a die, whose probabilities may have been rounded."""
    p = numbers(attempt, (6,))
    require(p.min() >= 0, "A probability is zero or more.")
    require(abs(p.sum() - 1) < 2e-3, f"They should sum to 1, but they sum to {p.sum():.5g}.")
    return np.asarray(p / p.sum())


# Lesson 1


@exercise
def entropy(function: Any) -> None:
    for p, hint in (
        ([0.5, 0.5], "Use the natural logarithm, and mind the sign."),
        ([0.1, 0.2, 0.7], "Weight each logarithm by its probability."),
        ([0.0, 0.25, 0.75], "An outcome with probability 0 adds nothing."),
    ):
        compare(function, [np.array(p)], entr(p).sum(), hint)


@exercise
def gibbs(function: Any) -> None:
    for values, coef, hint in (
        (FACES, 0.0, "The probabilities must sum to 1."),
        (np.array([2.0, -1.0, 0.5]), -0.7, "Each weight is exp(coef * value)."),
        (FACES, 1000.0, "Subtract the largest exponent from every exponent first."),
        (FACES / 1000, 1000.0, "Do not limit the coefficient. Shift the exponents instead."),
        (FACES, -1000.0, "With a negative coefficient, which exponent is largest?"),
    ):
        compare(function, [values.copy(), coef], softmax(coef * values), hint)


@exercise
def mirrored_die(coef: Any) -> None:
    coef = numbers(coef)
    require(np.isfinite(coef), "The coefficient is a finite number.")
    require(
        abs(coef - solve(examples.die(2.5)).coef.item()) < 0.006,
        f"That die averages {softmax(coef * FACES) @ FACES:.2f}. Compare 2.5 and 4.5 with 3.5.",
    )


# Lesson 2


@exercise
def lower_bound(function: Any) -> None:
    for coef, hint in (
        (0.0, "At 0, only −ln Z is left, and Z is a sum over the six faces."),
        (0.5, "Start from λa, and subtract ln Z and the penalty. The faces are 1 to 6."),
        (-0.5, "The penalty is on the size of λ, whatever its sign."),
    ):
        compare(function, [coef], certify(examples.die(4.5, width=0.25), coef=[coef]).lower, hint)


@exercise
def upper_bound(probabilities: Any) -> None:
    p = _six_probabilities(probabilities)
    mean = p @ FACES
    require(abs(mean - 4.5) <= 0.251, f"The mean is {mean:.4f}, but it must be from 4.25 to 4.75.")
    excess = -entr(p).sum() - solve(examples.die(4.5, width=0.25)).objective
    require(excess <= 0.01, f"It is feasible, but {excess:.3f} above V*. Make it more even.")


@exercise
def predicted_change(change: Any) -> None:
    change, problem = numbers(change), examples.birds()
    wider = problem.class_widths + np.array([[0, 0.001], [0, 0]])
    after = problem.with_widths(class_widths=wider, group_widths=problem.group_widths)
    actual = solve(after, tol=1e-9).objective - solve(problem, tol=1e-9).objective
    require(change < 0, "P′ is a minimum. What does more room do to it?")
    require(abs(change / actual - 1) < 0.05, "Multiply that constraint's price by the 0.001.")


# Lesson 3


@exercise
def fair_width(width: Any) -> None:
    width = float(numbers(width))
    require(width > 0, "The width is positive.")
    at, below = (solve(examples.die(4.5, width=w)).coef.item() for w in (width, 0.99 * width))
    require(abs(at) < 1e-3, f"At that width λ is still {at:.3f}.")
    require(abs(below) > 1e-3, "The die is fair at that width, but at a smaller one too.")


@exercise
def fitted_chance(function: Any) -> None:
    for heads, width, hint in (
        (8, 0.1, "Which allowed probability has the most entropy?"),
        (1, 0.15, "The fit moves towards one half, from either side."),
        (6, 0.3, "The fit has no reason to pass one half."),
    ):
        fitted = solve(examples.coin(heads, 10, width=width)).densities[0, 1]
        compare(function, [heads / 10, width], fitted, hint)


@exercise
def limit_rolls(rolls: Any) -> None:
    rolls = numbers(rolls, None)
    require(rolls.ndim == 1 and np.isin(rolls, FACES).all(), "Give a list of faces, from 1 to 6.")
    require(len(set(rolls)) > 1, "Use at least two different faces.")
    features = np.column_stack([FACES, FACES**2])
    fit = maxent(features, rows=rolls.astype(int) - 1)
    require(
        fit.is_limit,
        "Every face keeps some probability. Try rolls that vary as little as possible.",
    )


# Lesson 4


@exercise
def group_residual(function: Any) -> None:
    fitted, observed = np.array([0.5, 0.2]), np.array([0.3, 0.3])
    for counts, hint in (
        (np.array([5, 5]), "Take an average of fitted − observed, and not a sum."),
        (np.array([30, 2]), "Weight each member by its share of the records."),
        (np.array([5, 95]), "A residual can be negative, so take no absolute value."),
    ):
        expected = np.average(fitted - observed, weights=counts)
        compare(function, [fitted.copy(), observed.copy(), counts], expected, hint)


@exercise
def log_prior(function: Any) -> None:
    class_alpha, group_alpha = np.array([0.5, 2.0]), 3.0
    # A constant feature has the same likelihood at every λ, which leaves the prior.
    problem = theory.problem_from_prior(
        [[0.0]],
        {"a": [0], "b": [0]},
        groups={"both": ["a", "b"]},
        class_alpha=class_alpha[:, None],
        group_alpha=group_alpha,
    )
    for nodes, hint in (
        (np.array([1.0, -2.0, 0.0]), "Subtract each class's α times its distance from η."),
        (np.array([1.0, -2.0, -1.5]), "Each class is measured from η, and η from 0."),
        (np.array([1.0, -2.0, 0.5]), "The group's term has the absolute value of η."),
    ):
        expected = theory.log_posterior(problem, nodes[:, None])
        compare(function, [nodes[:2], nodes[2], class_alpha.copy(), group_alpha], expected, hint)


@exercise
def pooling_widths(class_widths: Any) -> None:
    width = float(numbers(class_widths))
    require(width >= 0, "A width is zero or more.")
    icebird, sunbird = solve(examples.birds(5, 100, seed=13, class_widths=width)).densities
    apart = abs(icebird - sunbird).sum() / 2
    require(apart < 1e-6, f"They are {apart:.2g} apart in total variation. What holds them apart?")


# Lesson 5


@exercise
def beta0(function: Any) -> None:
    for n, delta, hint in (
        (1, 0.05, "Solve 2 exp(−2 β0²) = δ / n for β0."),
        (60, 0.01, "Each of the n constraints gets δ / n."),
    ):
        compare(function, [n, delta], widths.theorem3_beta(n, 1, delta), hint)


@exercise
def records_needed(records: Any) -> None:
    records, beta = numbers(records), widths.theorem3_beta(1, 1000, 0.05)
    require(records >= 1 and records % 1 == 0, "The answer is a positive whole number.")
    require(beta / np.sqrt(records) <= 0.1, f"The widths are still {beta / np.sqrt(records):.4f}.")
    require(beta / np.sqrt(records - 1) > 0.1, "That is enough, but fewer would do.")


@exercise
def tight_coin(chance: Any) -> None:
    chance, problem = float(numbers(chance)), examples.coin(6, 10, width=0.1)
    require(0 <= chance <= 1, "A probability is between 0 and 1.")
    require(chance != 0.5, "Give a probability other than one half.")
    truth = [1 - chance, chance]
    loss = theory.loss(problem, truth, solve(problem).densities)
    bound = theory.tightest_bound(problem, truth)
    sides = f"The loss is {loss:.4f} and the bound is {bound:.4f}"
    require(theory.meets_constraints(problem, truth), f"{sides}, but that truth is not feasible.")
    require(abs(loss - bound) < 1e-6, f"{sides}.")


# Lesson 6


@exercise
def is_optimal(function: Any) -> None:
    hints = {
        0: "With a coefficient of 0, the residual may be from −width to width, to within 1e-6.",
        1: "With a positive coefficient, the residual must equal −width, to within 1e-6.",
        -1: "With a negative coefficient, the residual must equal width, to within 1e-6.",
    }
    for width, coef in product((0.1, 2.0, 0.0), (0.0, 2.0, -2.0, 0.01, -0.01)):
        edges = [side * width + miss for side in (-1, 1) for miss in (0, 1e-7, -1e-7, 1e-5, -1e-5)]
        for residual in (0.0, width / 2, -width / 2, width + 0.1, -width - 0.1, *edges):
            sign = int(np.sign(coef))
            expected = (abs(residual + sign * width) if sign else abs(residual) - width) <= 1e-6
            found = result_of(function, coef, residual, width)
            require(np.asarray(found).dtype == bool, f"Return True or False, not {found!r}.")
            shown = f"({coef:g}, {residual:.8g}, {width:g})"
            require(found == expected, f"For {shown} it gives {found}. {hints[sign]}")


@exercise
def scaled_solver(solver: Any) -> None:
    _run_cases(solver, "coef", ["die", "lasso", "units"])


@exercise
def primal_solver(solver: Any) -> None:
    _run_cases(solver, "densities", ["die", "coin-with-width", "lasso"])


def _run_cases(solver: Any, field: str, names: list[str]) -> None:
    def answer(problem: Problem) -> Any:
        found = result_of(solver, problem)
        require(isinstance(found, dict) and field in found, f'Return {{"{field}": ...}}.')
        return found

    for case in suite.cases(only=names):
        verdict = case.run(answer)
        require(verdict.passed, f"On {case.name!r}, {verdict.summary}. " + " ".join(verdict.hints))


# Lesson 7


@exercise
def blue_and_left(share: Any) -> None:
    fit = maxent([[1, 1], [1, 0], [0, 1], [0, 0]], lower=[0.5, 0.2], upper=[0.5, np.inf])
    is_right = abs(numbers(share) - fit.probabilities[0]) < 1e-3
    require(is_right, "A fifth is only a lower bound. Which allowed share has the most entropy?")


@exercise
def die_with_sixes(probabilities: Any) -> None:
    p = _six_probabilities(probabilities)
    require(abs(p[5] - 0.25) < 1e-3, f"A six has the probability {p[5]:.3f}, not a quarter.")
    require(abs(p @ FACES - 4.5) < 1e-2, f"The mean is {p @ FACES:.3f}, not 4.5.")
    best = maxent(np.column_stack([FACES, FACES == 6]), [4.5, 0.25]).probabilities
    require(
        np.allclose(p, best, atol=1e-3),
        "It is feasible, but it is not the optimum to three decimal places.",
    )
