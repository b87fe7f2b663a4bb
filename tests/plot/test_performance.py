"""The performance profile, against one worked by hand."""

import json

import pytest

from hme_cvx import InputError, plot
from hme_cvx.cli import main
from hme_cvx.referee import suite

CASES = suite.cases(["coin", "die"])
ANSWERS = {
    "quick": {"coin": (0.8472978604, 1.0), "die": (0.0, 1.0)},
    "sure": {"coin": (0.8472978604, 4.0), "die": (0.3710489381, 9.0)},
}


@pytest.fixture
def folders(tmp_path):
    for solver, answers in ANSWERS.items():
        (tmp_path / solver).mkdir()
        for name, (coef, seconds) in answers.items():
            text = json.dumps({"coef": [coef], "seconds": seconds})
            (tmp_path / solver / f"{name}.json").write_text(text)
    return [tmp_path / solver for solver in ANSWERS]


def test_a_wrong_answer_is_never_the_fastest(folders):
    figure = plot.performance_profile({one.name: suite.scorecard(one, CASES) for one in folders})
    quick, sure = (line.get_xydata().tolist() for line in figure.axes[1].lines)
    assert quick == [[1, 0.5], [8, 0.5]]
    assert sure == [[1, 0.5], [4, 1], [8, 1]]


def test_the_command_draws_it_and_needs_times(folders, tmp_path):
    words = ["suite", "profile", *map(str, folders), "--only", "coin,die"]
    assert main([*words, "--out", str(tmp_path / "profile.png")]) == 0
    (folders[0] / "coin.json").write_text('{"coef": [0.8472978604]}')
    with pytest.raises(InputError, match="no time for 'coin'"):
        plot.performance_profile({"quick": suite.scorecard(folders[0], CASES)})
