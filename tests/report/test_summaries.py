"""What the core's objects show, as text and as HTML."""

import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

from hme_cvx import InputError, Problem, examples, report, solve


def everything(problem):
    solution = solve(problem, tol=1e-6)
    return problem, solution, solution.certificate, solution.explain()


def words_of_html(shown):
    return " ".join(ElementTree.fromstring(shown._repr_html_()).itertext()).split()


def test_tables_hold_the_numbers():
    problem, solution, certificate, _ = everything(examples.birds())
    assert repr(problem).splitlines()[-1].split()[:4] == ["group", "birds", "110", "1"]
    icebird = next(line for line in repr(solution).splitlines() if "icebird" in line)
    assert [float(cell) for cell in icebird.split()[2:]] == pytest.approx(solution.coef[0], 1e-3)
    lower, upper = (float(line.split()[-1]) for line in repr(certificate).splitlines()[1:3])
    assert (lower, upper) == pytest.approx((certificate.lower, certificate.upper), 1e-11)


@pytest.mark.parametrize("problem", [examples.birds(), examples.die(6), examples.coin()])
def test_text_and_html_say_the_same(problem):
    for shown in everything(problem):
        assert words_of_html(shown) == str(shown).split()


def test_a_limit_says_so():
    assert "limit" in repr(solve(examples.die(6)))
    assert "limit" not in repr(solve(examples.die(4)))


def test_names_stay_text():
    odd = "<b>&\x1b[2J\n$x$"
    problem = Problem.from_samples(
        np.arange(9.0)[:, None],
        {odd: [0, 1], "z" * 5000: [0, 1, 2, 1, 0, 1]},
        groups={odd + "s": [odd, "z" * 5000]},
        feature_names=[odd],
    )
    for shown in everything(problem):
        assert "<b>&\\x1b[2J\\n$x$" in repr(shown)
        assert max(map(len, repr(shown).splitlines())) < 150
        assert ElementTree.fromstring(shown._repr_html_()).find(".//b") is None
        assert "$x$" not in shown._repr_html_()


def test_wide_letters_keep_the_columns_straight():
    lines = report.Table([("鳥", "1"), ("ab", "22")]).as_text().splitlines()
    assert lines == ["  鳥   1", "  ab  22"]


@pytest.mark.parametrize(("n_classes", "n_features"), [(2000, 2), (2, 2000)])
def test_output_stays_short(n_classes, n_features):
    rng = np.random.default_rng(0)
    samples = {f"c{index}": rng.integers(10, size=30) for index in range(n_classes)}
    features = rng.random((30, n_features))
    for shown in everything(Problem.from_samples(features, samples, groups={"all": samples})):
        lines = repr(shown).splitlines()
        assert len(lines) <= 30
        assert max(map(len, lines)) <= 100


def test_showing_loads_no_heavy_library():
    code = (
        "import sys, hme_cvx; s = hme_cvx.solve(hme_cvx.examples.birds()); print(s, s.explain());"
        "sys.exit(bool({'pandas', 'rich', 'matplotlib', 'cvxpy'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


def test_other_things_are_refused():
    with pytest.raises(InputError, match="subject must be"):
        report.describe("birds")
