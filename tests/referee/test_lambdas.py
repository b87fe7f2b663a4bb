"""Reading a ``.lambdas`` file, and predicting from it."""

from math import exp

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hme_cvx import InputError
from hme_cvx.referee.java import read_lambdas
from validation import audits

TEXT = """\
(soil=2.0), 0.25, 0.0, 1.0
rain, 1.5, 0.0, 10.0
temp, 0.0, -2.0, 4.0
temp^2, -2.0, 0.0, 16.0
rain*temp, 5.0E-1, -20.0, 30.0
'rain, -1.0, 6.0, 10.0
`temp, 0.75, -2.0, 1.0
(2.5<rain), 0.125, 0.0, 1.0
linearPredictorNormalizer, 1.5
densityNormalizer, 40.0
numBackgroundPoints, 100
entropy, 4.123456789012345
"""
LINES = TEXT.splitlines()


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("lambdas") / "oak.lambdas"

    def read(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding) if isinstance(text, str) else text)
        return read_lambdas(path)

    return read


def test_predictions_by_hand(read):
    model = read(TEXT)
    assert model.species == ("oak",)
    assert [variable.name for variable in model.variables] == ["soil", "rain", "temp"]
    sites = np.array([[2, 8, -1], [1, 2.5, 2], [3, 12, 5]], dtype=float).T
    inside = [0.25 + 1.2 - 2 / 16 + 0.5 * 12 / 50 - 0.5 + 0.5 + 0.125, 0.375 - 0.5 + 0.25 + 0.125]
    clamped = 1.5 - 2 + 0.5 - 1 + 0.125
    free = 1.8 - 2 * 25 / 16 + 0.5 * 80 / 50 - 1.5 + 0.125
    for clamp, last in ((True, clamped), (False, free)):
        raw = np.exp(np.array([*inside, last]) - 1.5) / 40
        odds = raw * exp(4.123456789012345)
        scales = {"raw": raw, "cloglog": 1 - np.exp(-odds), "logistic": odds / (1 + odds)}
        for output, expected in scales.items():
            assert model.predict_values(sites, output, clamp)[:, 0] == pytest.approx(expected)


def test_raw_output_stops_at_one(read):
    far = np.array([[1.0], [-1e9], [-1e3]])
    assert read(TEXT).predict_values(far, "raw", False)[0, 0] == pytest.approx(1)


@pytest.mark.parametrize("run", audits.RUNS)
def test_maxents_own_predictions(maxent_runs, run):
    errors = audits.prediction_errors(maxent_runs, run)
    assert np.less_equal(errors, list(audits.PREDICTION_TOLERANCES.values())).all()


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (TEXT.replace("\n", "\r\n"), "utf-8-sig"),
        (TEXT.replace("\n", "\r"), "utf-8"),
        (TEXT.rstrip(), "utf-8"),
        ("\n" + TEXT.replace(", ", ",") + "\n\n", "utf-16"),
    ],
)
def test_files_as_editors_save_them(read, text, encoding):
    ours, plain = read(text, encoding), read(TEXT)
    assert ours.terms.listed() == plain.terms.listed()
    assert (ours.weights.tolist(), ours.entropy) == (plain.weights.tolist(), plain.entropy)


def test_every_truncation_names_a_line(read):
    for length in range(len(TEXT) - 6):  # after which entropy has eleven digits
        with pytest.raises(InputError, match=r"oak.lambdas, line \d+"):
            read(TEXT[:length])


@given(
    st.integers(0, len(LINES) - 1),
    st.integers(1, 3),
    st.sampled_from(["NaN", "Infinity", "-Infinity", "1e999", "x", "1,5", "1_0", "0x1", "1..2"]),
)
def test_a_bad_number_names_its_line(read, line, field, cell):
    cells = LINES[line].split(", ")
    cells[min(field, len(cells) - 1)] = cell
    with pytest.raises(InputError, match=f"line {line + 1}: "):
        read("\n".join([*LINES[:line], ", ".join(cells), *LINES[line + 1 :], ""]))


@pytest.mark.parametrize(
    "line",
    [LINES[1], "rain^p, 1, 0, 1", "(soil=x), 1, 0, 1", "'rain, 1, 9, 2", "rain, 1", ", 1, 0, 1"],
)
def test_a_bad_feature_names_its_line(read, line):
    with pytest.raises(InputError, match="line 3: "):
        read("\n".join([*LINES[:2], line, *LINES[2:], ""]))


@given(st.integers(0, len(TEXT)), st.integers(0, 5), st.binary(max_size=5))
def test_any_damage_is_read_or_names_a_line(read, start, length, junk):
    data = TEXT.encode()
    try:
        outcome = read(data[:start] + junk + data[start + length :])
    except InputError as error:
        outcome = str(error)
    assert ", line " in outcome if isinstance(outcome, str) else np.isfinite(outcome.weights).all()
