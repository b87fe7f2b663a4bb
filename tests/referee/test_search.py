"""The search finds a solver's fault, shrinks the problem, and accuses no right solver."""

import pytest

from hme_cvx import InputError, solve
from hme_cvx.referee import find_failure, judge, read_problem
from hme_cvx.referee.search import EXTRAS
from validation.peers import faulty


@pytest.mark.parametrize(
    ("solver", "allow"),
    [
        (faulty.wrong_sign, ()),
        (faulty.repeated_points_merged, ()),
        (faulty.small_coef_dropped, ()),
        (faulty.base_ignored, "base"),
        (faulty.dropped_group, "groups"),
        (faulty.shares_from_importance, ["groups", "importance"]),
        (faulty.capped_limit, "limit"),
    ],
)
def test_a_fault_is_found_and_shrunk(tmp_path, solver, allow):
    failure = find_failure(solver, tmp_path / "f.json", allow=allow)
    problem = read_problem(failure.path)
    assert problem.n_points <= 6
    assert problem.n_features <= 2
    assert problem.n_classes <= 2
    assert not failure.verdict
    if solver is not faulty.repeated_points_merged:  # Its smallest problem is infeasible to it.
        assert not judge(problem, solver(problem))


def test_a_fault_of_size_keeps_its_size(tmp_path):
    def crashes(problem):
        if problem.n_points > 40:
            raise IndexError("too many")
        return solve(problem)

    failure = find_failure(crashes, tmp_path / "f.json")
    assert failure.problem.n_points == 41
    assert "IndexError: too many" in str(failure)


def test_a_right_solver_leaves_no_file(tmp_path):
    assert find_failure(solve, tmp_path / "f.json", allow=EXTRAS[:7], tries=40) is None
    assert not list(tmp_path.iterdir())


def test_the_seed_decides_the_problem(tmp_path):
    paths = [
        find_failure(faulty.wrong_sign, tmp_path / f"{at}", seed=at % 2).path for at in range(3)
    ]
    assert paths[0].read_text() == paths[2].read_text() != paths[1].read_text()


def test_wrong_arguments_are_refused_before_any_run(tmp_path):
    with pytest.raises(InputError, match="'trees'"):
        find_failure(pytest.fail, allow="trees")
    with pytest.raises(InputError, match="folder does not exist"):
        find_failure(pytest.fail, tmp_path / "absent" / "f.json")
