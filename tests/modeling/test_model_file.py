"""Model files: exact, lasting, and safe to open."""

import json
import math
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import hme_cvx
from hme_cvx import InputError
from hme_cvx.modeling.fitted.schema import VERSION
from tests.modeling.synthetic import fit, grouped, make_sites

KEPT = Path(__file__).parent / "model_files"
TEXT = (KEPT / "version1.json").read_text(encoding="utf-8")


def test_a_loaded_model_predicts_the_same_bits(study, tmp_path):
    presences, background, sites = (
        table.assign(soil=np.where(table.rain % 3 < 1, "clay", "lœss"))
        for table in (grouped(study[0]), study[1], make_sites(50, seed=5) * 1.2)
    )
    model = fit(presences, background, features="lqpht", hierarchy="group", output="logistic")
    model.save(tmp_path / "a.json")
    loaded = hme_cvx.load(tmp_path / "a.json")
    for options in ({}, {"output": "raw", "clamp": False}, {"without": "bird"}):
        assert_array_equal(loaded.predict(sites, **options), model.predict(sites, **options))
    assert loaded.coefficients().equals(model.coefficients())
    loaded.save(tmp_path / "b.json")
    assert (tmp_path / "a.json").read_bytes() == (tmp_path / "b.json").read_bytes()


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_file_of_each_version_still_predicts(version):
    model = hme_cvx.load(KEPT / f"version{version}.json")
    kept = pd.read_csv(KEPT / f"version{version}.csv")
    assert_allclose(model.predict(kept), kept[list(model.species)], rtol=1e-12)
    assert_allclose(model.predict(kept, without="all")[:, 0], kept["without"], rtol=1e-12)


def test_the_documented_formulas_are_enough_to_predict():
    file, site = json.loads(TEXT), pd.read_csv(KEPT / "version1.csv").iloc[0]
    variables = file["variables"]
    values = [
        one["categories"].index(site[one["name"]])
        if one["categories"]
        else min(max(site[one["name"]], one["lowest"]), one["highest"])
        for one in variables
    ]

    def value_of(feature):
        v, lo, hi = values[feature["variables"][0]], feature["lo"], feature["hi"]
        if feature["kind"] in ("category", "threshold"):
            return v == lo if feature["kind"] == "category" else v > lo
        shifted = [values[at] - variables[at]["shift"] for at in feature["variables"]]
        tops = {"linear": v - lo, "hinge": max(0, v - lo), "reverse_hinge": max(0, hi - v)}
        return tops.get(feature["kind"], shifted[0] * shifted[-1] - lo) / (hi - lo)

    for species in file["species"]:
        score = np.dot(species["coef"], [value_of(feature) for feature in file["features"]])
        odds = math.exp(score - species["log_normalizer"] + species["entropy"])
        assert 1 - math.exp(-odds) == pytest.approx(site[species["name"]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TEXT[:-40], "cut short"),
        ("", "not an hme-cvx model"),
        ("[1, 2]", "not an hme-cvx model"),
        ('{"format": "hme-cvx-problem", "version": 1}', "its format is 'hme-cvx-problem'"),
        (pickle.dumps({"coef": [1.0]}), "not an hme-cvx model"),
        (json.dumps({"format": "hme-cvx-model", "version": 99}), "newer.*version 99"),
        (TEXT.replace('"entropy"', '"entropi"'), "missing required field `entropy`"),
    ],
    ids=["truncated", "empty", "list", "foreign", "pickle", "newer", "field"],
)
def test_wrong_files_get_a_clear_error(tmp_path, content, message):
    path = tmp_path / "model.json"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(InputError, match=f"model.json .*{message}"):
        hme_cvx.load(path)


@given(data=st.data())
def test_a_damaged_file_is_refused_or_still_works(tmp_path_factory, data):
    file = node = json.loads(TEXT)
    while True:
        key = data.draw(st.sampled_from(list(node if isinstance(node, dict) else range(len(node)))))
        if not (isinstance(node[key], dict | list) and node[key] and data.draw(st.integers(0, 5))):
            break
        node = node[key]
    node[key] = data.draw(st.sampled_from([None, -1, 99, 0.5, "x", [], [7], {}, math.inf]))
    path = tmp_path_factory.getbasetemp() / "damaged.json"
    path.write_text(json.dumps(file))
    try:
        model = hme_cvx.load(path)
    except InputError:
        return
    assert not np.isnan(model.predict_values(model.typical[:, None], "cloglog", True)).any()
    model.coefficients()
