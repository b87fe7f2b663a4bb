"""The exercises' checks. Most ask the library, so they give little away."""

import numpy as np
from feedback import compare, exercise, numbers, require, result_of
from scipy.special import entr, softmax

from hme_cvx import InputError, Problem, certify, examples, solve, theory, widths
from hme_cvx.referee import suite

FACES = np.arange(1.0, 7.0)


# Lesson 1


@exercise
def entropy(function):
    for p, hint in (
        ([0.5, 0.5], "Use the natural logarithm, and mind the sign."),
        ([0.1, 0.2, 0.7], "Weight each logarithm by its probability."),
        ([0.0, 0.25, 0.75], "A point with probability 0 adds nothing."),
    ):
        compare(function, [np.array(p)], entr(p).sum(), hint)


@exercise
def gibbs(function):
    for values, coef, hint in (
        (FACES, 0.0, "The probabilities must sum to 1."),
        (np.array([2.0, -1.0, 0.5]), -0.7, "Each weight is exp(coef * value)."),
        (FACES, 1000.0, "Take the largest score from every score first."),
        (FACES, -1000.0, "The largest score need not belong to the largest value."),
    ):
        compare(function, [values.copy(), coef], softmax(coef * values), hint)


@exercise
def mirrored_die(coef):
    coef = numbers(coef)
    require(
        abs(coef - solve(examples.die(2.5)).coef.item()) < 0.006,
        f"That die averages {softmax(coef * FACES) @ FACES:.2f}. Compare 2.5 and 4.5 with 3.5.",
    )


# Lesson 2


@exercise
def lower_bound(function):
    for coef, hint in (
        (0.0, "At 0, only −ln Z is left."),
        (0.5, "There are three terms: the mean's, ln Z and the penalty."),
        (-0.5, "The penalty is on the size of λ, whatever its sign."),
    ):
        compare(function, [coef], certify(examples.die(4.5, width=0.25), coef=[coef]).lower, hint)


@exercise
def upper_bound(probabilities):
    p = numbers(probabilities, (6,))
    require(p.min() >= 0 and abs(p.sum() - 1) < 1e-6, "They must be 0 or more, and sum to 1.")
    mean = p @ FACES
    require(abs(mean - 4.5) <= 0.25 + 1e-6, f"The mean is {mean:.4f}, so this bounds nothing.")
    excess = -entr(p).sum() - solve(examples.die(4.5, width=0.25)).objective
    require(excess <= 0.01, f"It is feasible, but {excess:.3f} above V*. Make it more even.")


@exercise
def predicted_change(change):
    change, problem = numbers(change), examples.birds()
    wider = problem.class_widths + np.array([[0, 0.001], [0, 0]])
    after = problem.with_widths(class_widths=wider, group_widths=problem.group_widths)
    actual = solve(after, tol=1e-9).objective - solve(problem, tol=1e-9).objective
    require(change < 0, "P′ is a minimum. What does more room do to it?")
    require(abs(change / actual - 1) < 0.05, "Multiply that constraint's price by the 0.001.")


# Lesson 3


@exercise
def fair_width(width):
    width = float(numbers(width))
    require(width > 0, "The width is positive.")
    at, below = (solve(examples.die(4.5, width=w)).coef.item() for w in (width, 0.99 * width))
    require(abs(at) < 1e-3, f"At that width λ is still {at:.3f}.")
    require(abs(below) > 1e-3, "The die is fair at that width, but at a smaller one too.")


@exercise
def fitted_chance(function):
    for heads, width, hint in (
        (8, 0.1, "Which allowed chance has the most entropy?"),
        (1, 0.15, "The fit moves towards one half, from either side."),
        (6, 0.3, "The fit has no reason to pass one half."),
    ):
        fitted = solve(examples.coin(heads, 10, width=width)).densities[0, 1]
        compare(function, [heads / 10, width], fitted, hint)


@exercise
def limit_rolls(rolls):
    rolls = numbers(rolls, None)
    require(rolls.ndim == 1 and np.isin(rolls, FACES).all(), "Give a list of faces, from 1 to 6.")
    require(len(set(rolls)) > 1, "Use at least two different faces.")
    features = np.column_stack([FACES, FACES**2])
    fit = solve(Problem.from_samples(features, {"die": rolls.astype(int) - 1}, class_widths=0))
    require(fit.is_limit, "Every face keeps some probability. Try the least spread for a mean.")


# Lesson 4


@exercise
def group_residual(function):
    fitted, observed = np.array([0.5, 0.2]), np.array([0.3, 0.3])
    for counts, hint in (
        (np.array([5, 5]), "Average the fitted means less the observed ones, keeping their signs."),
        (np.array([5, 95]), "Weight each member by its share of the records."),
    ):
        expected = np.average(fitted - observed, weights=counts)
        compare(function, [fitted.copy(), observed.copy(), counts], expected, hint)


@exercise
def log_prior(function):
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
        (np.array([1.0, -2.0, 0.0]), "Each class pays its α times the length of its step."),
        (np.array([1.0, -2.0, -1.5]), "Classes step from the group, and the group from 0."),
    ):
        expected = theory.log_posterior(problem, nodes[:, None])
        compare(function, [nodes[:2], nodes[2], class_alpha.copy(), group_alpha], expected, hint)


@exercise
def pooling_widths(class_widths):
    try:
        problem = examples.birds(5, 100, seed=6, class_widths=class_widths)
    except InputError as error:
        require(False, f"{error}.")
    icebird, sunbird = solve(problem).densities
    apart = abs(icebird - sunbird).sum() / 2
    require(apart < 1e-6, f"They are {apart:.2g} apart in total variation. What holds them apart?")


# Lesson 5


@exercise
def beta0(function):
    for n, delta, hint in (
        (1, 0.05, "Set Hoeffding's bound equal to δ, and solve."),
        (60, 0.01, "Each of the n constraints gets δ / n."),
    ):
        compare(function, [n, delta], widths.theorem3_beta(n, 1, delta), hint)


@exercise
def records_needed(records):
    records, beta = numbers(records), widths.theorem3_beta(1, 1000, 0.05)
    require(records >= 1 and records % 1 == 0, "The answer is a positive whole number.")
    require(beta / np.sqrt(records) <= 0.1, f"The widths are still {beta / np.sqrt(records):.4f}.")
    require(beta / np.sqrt(records - 1) > 0.1, "That is enough, but fewer would do.")


@exercise
def tight_coin(chance):
    chance, problem = float(numbers(chance)), examples.coin(6, 10, width=0.1)
    require(0 <= chance <= 1 and chance != 0.5, "Give a probability other than one half.")
    truth = [1 - chance, chance]
    loss = theory.loss(problem, truth, solve(problem).densities)
    bound = theory.tightest_bound(problem, truth)
    sides = f"The loss is {loss:.4f} and the bound is {bound:.4f}"
    require(theory.meets_constraints(problem, truth), f"{sides}, but that truth is not feasible.")
    require(abs(loss - bound) < 1e-6, f"{sides}.")


# Lesson 6


@exercise
def is_optimal(function):
    for coef, residual, expected, hint in (
        (0.0, 0.05, True, "A slack constraint with no price is as it should be."),
        (0.0, -0.2, False, "The residual must be within the width."),
        (2.0, -0.1 + 1e-8, True, "A positive coefficient goes with the lower edge, to 1e-6."),
        (-2.0, 0.1, True, "A negative coefficient goes with the upper edge."),
        (2.0, 0.1, False, "That is the wrong edge."),
        (2.0, -0.05, False, "A constraint with room to spare has no price."),
    ):
        found = bool(result_of(function, coef, residual, 0.1))
        require(found == expected, f"For ({coef}, {residual}, 0.1) it gives {found}. {hint}")


@exercise
def scaled_solver(solver):
    _run_cases(solver, "coef", ["die", "lasso", "units"])


@exercise
def primal_solver(solver):
    _run_cases(solver, "densities", ["die", "coin-with-width", "lasso"])


def _run_cases(solver, field, names):
    def answer(problem):
        found = result_of(solver, problem)
        require(isinstance(found, dict) and field in found, f'Return {{"{field}": ...}}.')
        return found

    for case in suite.cases(only=names):
        verdict = case.run(answer)
        require(verdict.passed, f"On {case.name!r} the verdict is {verdict}")
