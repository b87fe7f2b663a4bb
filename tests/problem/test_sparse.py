"""A sparse matrix states the same problem as its dense form, and is never made dense."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from hme_cvx import InfeasibleError, InputError, Problem, certify, solve
from hme_cvx.certificate import sums
from validation.bench.fastest import raking

RNG = np.random.default_rng(0)
TABLE = RNG.normal(size=(3000, 12)) * (RNG.random((3000, 12)) < 0.2)
TABLE[:, 0], TABLE[:, 1], TABLE[:, 2] = 0, 3, RNG.random(3000) + 1
SAMPLES = {name: RNG.integers(0, 3000, 40) for name in "abc"}


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
@pytest.mark.parametrize("options", [{}, {"groups": {"g": ["a", "b"]}}, {"class_widths": 0}])
def test_sparse_and_dense_agree(kind, options):
    given, dense = (Problem.from_samples(one, SAMPLES, **options) for one in (kind(TABLE), TABLE))
    assert_array_equal(np.asarray(given.features), TABLE)
    assert_allclose(given.widths, dense.widths, atol=1e-15)
    assert solve(given).objective == pytest.approx(solve(dense).objective, abs=1e-8)


def test_a_wrong_answer_fails_when_the_check_uses_the_sparse_sums(monkeypatch):
    monkeypatch.setattr(sums, "HUGE_TABLE", 3000)
    problem = Problem.from_samples(sparse.csr_array(TABLE), SAMPLES)
    coef = solve(problem).coef
    assert certify(problem, coef=coef).gap < 1e-8
    assert certify(problem, coef=coef * (np.arange(12) < 6)).gap > 1e-3


def test_the_matrix_is_copied_and_checked():
    matrix = sparse.csr_array(TABLE)
    problem = Problem.from_samples(matrix, SAMPLES)
    matrix[7, 2] = np.nan
    assert_array_equal(np.asarray(problem.features), TABLE)
    with pytest.raises(InputError, match="nan at row 7, column 2"):
        Problem.from_samples(matrix, SAMPLES)
    with pytest.raises(InputError, match="real numbers"):
        Problem.from_samples(matrix.astype(complex), SAMPLES)


def test_raking_agrees_with_proportional_fitting_in_little_memory():
    codes, table, shares = raking(100_000, 20, 11)
    tracemalloc.start()
    solution = solve(Problem.from_means(table, [shares.ravel()], class_widths=0))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    weights = np.full(100_000, 1e-5)
    for row, target in [*zip(codes, shares, strict=True)] * 8:
        weights *= (target / np.bincount(row, weights))[row]
    assert_allclose(solution.densities[0], weights, rtol=1e-5)
    assert peak < 8 * np.prod(table.shape) / 2


def test_shares_that_do_not_sum_to_one_are_infeasible():
    _, table, shares = raking(5000, 3, 4)
    shares[1, 0] += 0.01
    with pytest.raises(InfeasibleError):
        solve(Problem.from_means(table, [shares.ravel()], class_widths=0))


def test_a_column_far_from_zero_keeps_its_digits():
    table = np.round(TABLE * 1024) / 1024
    far = table + 2.0**30 * (np.arange(12) == 2)
    solution = solve(Problem.from_samples(sparse.csr_array(far), SAMPLES))
    assert solution.method == "newton"
    assert_array_equal(np.asarray(solution.problem.features), far)
    assert solution.objective == pytest.approx(
        solve(Problem.from_samples(table, SAMPLES)).objective
    )


def test_repeated_entries_add_up_as_scipy_adds_them():
    matrix = sparse.csr_array((np.ones(4, bool), [0] * 4, [0, 3, 4, 4]), shape=(3, 1))
    assert_array_equal(
        np.asarray(Problem.from_samples(matrix, {"a": [0]}).features), matrix.toarray()
    )
