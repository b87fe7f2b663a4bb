"""The scoreboard counts claims rightly, and each peer is given the problem that we mean."""

import numpy as np
import pytest

from hme_cvx.referee import suite
from validation import scoreboard
from validation.peers.entrant import GAVE_UP, Entrant, installed, timed

CASES = suite.cases(["die", "die-fair", "lasso", "overlap-importance", "separate-spaces"])


def test_claims_are_counted():
    def always_zero(problem):
        return GAVE_UP if problem.n_groups else {"coef": np.zeros(problem.means.shape)}

    entrants = [
        Entrant("zero", lambda: "1", bool, timed(always_zero)),
        Entrant("aside", lambda: "2", bool, timed(always_zero), aim="nothing at all"),
        Entrant("absent", installed("a-package-that-is-not-installed"), bool, None),
    ]
    text = scoreboard.scoreboard([scoreboard.Record(entrant, CASES) for entrant in entrants])
    assert "| zero (1) | 5 | 1 | 1 | 1 | 2 | 2 |" in text
    assert "| aside (2) | nothing at all | 5 | 2 |" in text
    assert text.count("aside") == 1
    assert "Not run, since not installed: absent." in text


@pytest.mark.parametrize("entrant", scoreboard.ENTRANTS, ids=lambda entrant: entrant.name)
def test_each_entrant_comes_near_on_easy_problems(entrant):
    record = scoreboard.Record(entrant, CASES)
    if not record.version:
        pytest.skip(f"{entrant.name} is not installed")
    assert len(record.verdicts) == len(record.cases) > 0
    for verdict in record.verdicts.values():
        assert max(verdict.distances.values()) < (0.5 if entrant.aim else 0.01)
