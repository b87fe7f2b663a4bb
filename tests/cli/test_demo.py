import re
from decimal import Decimal

import pytest

import hme_cvx
from hme_cvx.cli import main


def test_three_methods_agree_on_the_objective_and_on_what_binds(capsys):
    assert main(["demo"]) == 0
    rows = [re.split(r"\s{2,}", line.strip()) for line in capsys.readouterr().out.splitlines()]
    table = {row[0]: row[1:] for row in rows if len(row) == 4}
    optimum = hme_cvx.solve(hme_cvx.examples.birds(), "sequential").objective
    assert [float(cell) for cell in table["objective"]] == pytest.approx([optimum] * 3, abs=1e-7)
    assert max(map(float, table["certified gap"])) <= 1e-8
    # As in the paper, the birds share a liking for dry places and differ on temperature.
    assert all(cell.startswith("binds, -") for cell in table["birds, prec"])
    assert table["birds, temp"] == ["slack"] * 3


def test_one_record_gives_a_limit_and_says_so(capsys):
    assert main(["demo", "--records", "1"]) == 0
    assert "limit" in capsys.readouterr().out


@pytest.mark.parametrize("option", ["--records", "--seed"])
def test_bad_options_are_named(option, capsys):
    assert main(["demo", option, "-1"]) == 2
    assert option in capsys.readouterr().err


def test_it_ends_with_an_exact_proof(capsys):
    assert main(["demo"]) == 0
    lower, upper = (Decimal(line.split()[-1]) for line in capsys.readouterr().out.splitlines()[-2:])
    assert 0 <= upper - lower <= Decimal("1e-50")
    assert float(lower) == pytest.approx(
        hme_cvx.solve(hme_cvx.examples.birds()).objective, abs=1e-8
    )
