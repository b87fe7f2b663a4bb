import numpy as np
import pytest

import hme_cvx
from hme_cvx import examples


def test_a_seed_fixes_the_draw_with_or_without_the_group():
    assert (examples.birds(seed=4).means == examples.birds(seed=4, grouped=False).means).all()
    assert (examples.birds(seed=4).means != examples.birds(seed=5).means).all()


def test_many_records_recover_the_papers_coefficients():
    solution = hme_cvx.solve(examples.birds(200_000, 200_000))
    assert solution.coef == pytest.approx(np.array([[-5, -2], [-3, 1]]), abs=0.05)


@pytest.mark.parametrize(
    ("call", "argument"),
    [
        (lambda: examples.birds(0), "n_icebird"),
        (lambda: examples.birds(seed=-1), "seed"),
        (lambda: examples.birds_truth().draw([1.5, 2]), "counts"),
        (lambda: examples.coin(11, 10), "heads"),
    ],
)
def test_bad_arguments_are_named(call, argument):
    with pytest.raises(hme_cvx.InputError, match=argument):
        call()
