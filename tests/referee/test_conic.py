"""The cone program has the problem's optimum, and a conic solver's vectors are judged."""

import json

import numpy as np
import pytest
from scipy.sparse import csc_array, csc_matrix

from hme_cvx import InputError, Problem
from hme_cvx.cli import main
from hme_cvx.referee import cone_program, judge, suite, write_problem
from validation import conic_files
from validation.peers.in_python import clarabel_result

EASY = suite.cases(
    without=["ill-conditioned", "scaled", "large", "realistic", "wide", "infeasible"]
)
EASY.remove(suite.case("many-points"))


def with_clarabel(program):
    return clarabel_result(program.c, csc_matrix(program.A), program.b, program.cones)


@pytest.mark.parametrize("case", EASY, ids=str)
def test_both_vectors_give_the_optimum(case):
    result = with_clarabel(cone_program(case.problem))
    assert result.obj_val == pytest.approx(float(case.optimum), abs=1e-5)
    assert judge(case.problem, primal=result.x, tol=1e-4)
    assert judge(case.problem, dual=result.z, tol=1e-4)


def test_wrong_vectors_fail():
    problem = suite.case("tree").problem
    result = with_clarabel(cone_program(problem))
    assert "sign" in judge(problem, dual=-np.array(result.z)).hints[0]
    assert not judge(problem, primal=np.roll(result.x, 1))
    with pytest.raises(InputError, match="dual"):
        judge(problem, dual=result.x)
    with pytest.raises(InputError, match="in place of"):
        judge(problem, dual=result.z, coef=problem.means)


def test_the_data_keep_their_units_and_their_zeros():
    features = csc_array(([1e9, 3e-9], ([0, 999], [0, 1])), (1000, 2))
    program = cone_program(Problem.from_means(features, [5e8, 1e-9], class_widths=0))
    assert {-1e9, -3e-9} < set(program.A.data)
    assert program.A.nnz == 3 * 1000 + 2 + 2 + 2


def test_a_coin_in_the_conic_benchmark_format(tmp_path):
    (path,) = suite.export(tmp_path, suite.cases("coin"), "cbf")
    sections = dict(part.split("\n", 1) for part in path.read_text().strip().split("\n\n"))
    assert sections["CON"].split("\n") == ["9 3", "L= 3", "EXP 3", "EXP 3"]
    # Rows 3 to 5 are (1, p, −t) for tails: 1 ≥ p exp(−t / p).
    assert {"4 0 1.0", "5 2 -1.0"} < set(sections["ACOORD"].split("\n"))
    assert sections["BCOORD"].split("\n") == ["4", "0 -0.7", "1 1.0", "3 1.0", "6 1.0"]


@pytest.mark.parametrize("name", ["base-zeros", "overlap-importance", "gaussian-tree", "ball"])
def test_an_independent_reader_finds_the_optimum(tmp_path, name):
    pytest.importorskip("mosek")
    assert conic_files.error(suite.case(name), tmp_path) < 1e-6


def test_the_commands_export_and_judge(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    problem = suite.case("two-birds").problem
    write_problem(problem, "p.json")
    assert main(["export", "p.json", "--out", "p.json"]) == 2
    assert main(["export", "p.json", "--out", "p.txt"]) == 2
    assert main(["export", "p.json", "--out", "cone.json"]) == 0
    assert main(["suite", "export", "all", "--only", "two-birds", "--format", "cone"]) == 0
    text = (tmp_path / "cone.json").read_text()
    assert text == (tmp_path / "all" / "two-birds.cone.json").read_text()
    program, A = cone_program(problem), json.loads(text)["A"]
    assert not (csc_array((A["data"], A["indices"], A["indptr"]), A["shape"]) - program.A).nnz
    (tmp_path / "a.json").write_text(json.dumps({"dual": with_clarabel(program).z}))
    assert main(["certify", "p.json", "a.json"]) == 0
