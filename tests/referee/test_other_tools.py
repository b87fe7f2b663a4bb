"""maxnet and elapid, against the real packages where they are installed."""

import subprocess

import numpy as np
import pytest

from hme_cvx import InputError, solve
from hme_cvx.cli import main
from hme_cvx.referee import compare_elapid, judge, read_answer, read_problem
from validation.peers.in_r import r_version

FIT = """
source("maxnet.R")
data <- maxnet::bradypus[, c("tmp6190_ann", "pre6190_ann", "ecoreg")]
p <- maxnet::bradypus$presence
f <- ~ tmp6190_ann + pre6190_ann - 1
model <- maxnet::maxnet(p, data, f, addsamplestobackground = FALSE, thresh = 1e-12)
write_maxnet(model, p, data, f, FALSE, "apart.json", "apart-answer.json")
stopifnot(inherits(try(write_maxnet(model, p, data, f), silent = TRUE), "try-error"))
stopifnot(inherits(try(write_maxnet(model, p, data), silent = TRUE), "try-error"))
others <- rbind(data[p == 0, ][1:9, ], data[p == 0, ])
wrong <- try(write_maxnet(model, rep(1:0, c(9, sum(p == 0))), others, f, FALSE), silent = TRUE)
stopifnot(grepl("presences", wrong))

model <- maxnet::maxnet(p, data, thresh = 1e-12)
stopifnot(anyDuplicated(rownames(model$beta)) > 0)
write_maxnet(model, p, data, problem = "added.json", answer = "added-answer.json")
"""


def test_the_r_function_writes_maxnets_problem(tmp_path):
    assert main(["export", "--maxnet", "--out", str(tmp_path / "maxnet.R")]) == 0
    assert "write_maxnet <- function" in (tmp_path / "maxnet.R").read_text()
    if not r_version("maxnet"):
        pytest.skip("needs Rscript on the PATH, with maxnet and jsonlite")
    subprocess.run(["Rscript", "-e", FIT], cwd=tmp_path, check=True, timeout=300)
    for name, tol in (("added", 1e-4), ("apart", 1e-2)):
        problem = read_problem(tmp_path / f"{name}.json")
        coef = read_answer(problem, tmp_path / f"{name}-answer.json").coef
        assert (problem.records is not None) == (name == "added")
        assert judge(problem, coef=coef, tol=tol)
        assert not judge(problem, coef=0.7 * coef, tol=tol, explain=False)


def test_repeated_feature_names_are_numbered(tmp_path):
    path = tmp_path / "p.json"
    path.write_text(
        '{"feature_names": ["h", "h"], "features": [[0, 0], [1, 1]], "classes": ["a"],'
        '"means": [[0.5, 0.5]], "class_widths": 0.1}'
    )
    problem = read_problem(path)
    assert problem.feature_names == ("h", "h (2)")
    assert judge(problem, {"feature_names": ["h", "h"], "coef": [0, 0]})


@pytest.mark.filterwarnings("ignore")
def test_elapid_is_measured_against_the_maxent_optimum():
    with pytest.raises(InputError, match="fitted"):
        compare_elapid(object(), [[0.0]], [0])
    elapid, rng = pytest.importorskip("elapid"), np.random.default_rng(0)
    x = np.vstack([rng.normal(0.7, 0.6, (60, 2)), rng.normal(size=(500, 2))])
    y = np.repeat([1, 0], [60, 500])
    model = elapid.MaxentModel(transform="raw").fit(x, y)
    result = compare_elapid(model, x, y)
    raw = model.predict(x[60:])
    distance = np.abs(raw / raw.sum() - solve(result.problem).densities[0]).sum() / 2
    assert result.distance == pytest.approx(distance, abs=1e-5)
    assert result.excess > 2 * distance**2 > 1e-4
    assert "different problem" in str(result)
    x[:60] += 9
    assert compare_elapid(elapid.MaxentModel().fit(x, y), x, y).has_presences
    with pytest.raises(InputError, match="background"):
        compare_elapid(model, x[:-100], y[:-100])
