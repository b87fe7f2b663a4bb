"""Problem and answer files."""

import copy
import json
import subprocess
from pathlib import Path

import jsonschema
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hme_cvx import InputError, Problem, solve
from hme_cvx.referee import (
    judge,
    read_answer,
    read_problem,
    schema,
    suite,
    write_answer,
    write_problem,
)
from validation.peers.in_r import r_version

# Written by the release that introduced each version. Never write them again.
KEPT = Path(__file__).parent / "files"
PROBLEM, ANSWER = (json.loads((KEPT / f"v1-{k}.json").read_bytes()) for k in ("problem", "answer"))
PROBLEM_TABLES = ["features", "means", "class_widths", "group_widths", "membership", "base"]
ANSWER_TABLES = ["coef", "class_coef", "group_coef", "densities", "support"]


def contents(problem):
    tables = problem.means, problem.widths, problem.counts, problem.importance, problem.shares
    return (
        (problem.classes, problem.groups, problem.feature_names, problem.constraint),
        [np.asarray(table).tolist() for table in (problem.features, problem.base, *tables)],
        [rows.tolist() for rows in problem.records or ()],
    )


@pytest.fixture(scope="module")
def kept():
    return read_problem(KEPT / "v1-problem.json")


@pytest.fixture(scope="module")
def load(tmp_path_factory, kept):
    path = tmp_path_factory.mktemp("files") / "given.json"

    def load(fields, kind="problem"):
        path.write_bytes(fields if isinstance(fields, bytes) else json.dumps(fields).encode())
        return read_problem(path) if kind == "problem" else read_answer(kept, path)

    return load


@pytest.mark.parametrize("case", suite.cases(without=["wide", "many-points", "large"]), ids=str)
def test_problems_keep_every_bit_and_meet_the_schema(case, tmp_path):
    write_problem(case.problem, tmp_path / "p.json", name=case.name, description=case.tests)
    assert contents(read_problem(tmp_path / "p.json")) == contents(case.problem)
    fields = json.loads((tmp_path / "p.json").read_bytes(), parse_constant=pytest.fail)
    jsonschema.Draft202012Validator(schema("problem")).validate(fields)


@pytest.mark.parametrize("name", ["tree", "group-at-a-limit", "die"])
def test_answers_keep_exact_zeros_and_limits(name, tmp_path):
    problem = suite.case(name).problem
    solution = solve(problem)
    write_answer(problem, solution, tmp_path / "a.json", densities=True)
    jsonschema.validate(json.loads((tmp_path / "a.json").read_bytes()), schema("answer"))
    answer = read_answer(problem, tmp_path / "a.json")
    limit = ("support",) if solution.is_limit else ()
    for field in ("coef", "class_coef", "group_coef", "densities", *limit):
        assert np.array_equal(getattr(answer, field), getattr(solution, field))
    for ours, theirs in zip(answer.direction or (), solution.direction or (), strict=True):
        assert np.array_equal(ours, theirs)


def test_variances_of_given_means_are_kept(tmp_path):
    problem = Problem.from_means([[0.0], [1]], [0.25], variances=[[0.1875]], counts=[8])
    write_problem(problem, tmp_path / "p.json")
    assert read_problem(tmp_path / "p.json").variances.tolist() == [[0.1875]]


def test_files_of_version_1_still_open(kept):
    assert kept.class_widths.tolist() == [[0.25, np.inf], [0.25, 0.125], [0.5, 0.5]]
    assert [rows.tolist() for rows in kept.records] == [[2, 3, 3], [3, 4, 4, 4], [0, 1]]
    assert kept.hierarchy.members == {"birds": ["icebird", "sunbird"]}
    assert judge(kept, read_answer(kept, KEPT / "v1-answer.json"), tol=1e-8).status == "limit"
    seven = read_problem(KEPT / "v1-means-problem.json")
    verdict = judge(seven, read_answer(seven, KEPT / "v1-means-answer.json"))
    assert "direction proves" in verdict.summary


def changed(fields, keys, change):
    return fields | {key: change(fields[key]) for key in keys}


def by_columns(table):
    return [list(column) for column in zip(*table, strict=True)]


def by_class(rows):
    return dict(reversed(list(zip(PROBLEM["classes"], rows, strict=True))))


def records(table):
    return [dict(zip(PROBLEM["feature_names"], row, strict=True)) for row in table]


FORMS = {
    "boxed scalars": changed(PROBLEM, ["format", "version", "first_row"], lambda one: [one]),
    "unboxed vectors": changed(PROBLEM, ["groups", "membership", "group_widths"], lambda v: v[0]),
    "boxed cells": changed(PROBLEM, ["means"], lambda t: [[[x] for x in row] for row in t]),
    "R's NULL": PROBLEM | {"variances": {}, "counts": None},
    "data frames": changed(PROBLEM, ["features", "means"], records),
    "named rows": changed(PROBLEM, ["means", "samples", "importance", "base"], by_class),
    "columns": changed(PROBLEM, PROBLEM_TABLES, by_columns),
    "flat columns": changed(
        PROBLEM, PROBLEM_TABLES, lambda t: np.ravel(np.array(t, object), "F").tolist()
    )
    | {"layout": "columns"},
    "from one": changed(PROBLEM, ["samples"], lambda s: [[x + 1 for x in r] for r in s])
    | {"first_row": 1},
    "bare Infinity": changed(PROBLEM, ["class_widths"], lambda t: np.array(t, float).tolist()),
    "booleans": changed(PROBLEM, ["membership"], lambda t: np.array(t, bool).tolist()),
    "BOM and CRLF": json.dumps(PROBLEM, indent=1).replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": json.dumps(PROBLEM).encode("utf-16"),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_that_mean_one_thing(load, kept, form):
    assert contents(load(FORMS[form])) == contents(kept)


def test_a_square_table_among_columns_needs_its_layout(load):
    fields = {
        "feature_names": ["u", "v"],
        "classes": ["a", "b"],
        "features": [[0, 1, 0], [0, 0, 1]],
        "means": [[0.1, 0.2], [0.3, 0.4]],
        "class_widths": 0,
    }
    with pytest.raises(InputError, match=r"square table means .*layout"):
        load(fields)
    assert load(fields | {"layout": "columns"}).means.tolist() == [[0.1, 0.3], [0.2, 0.4]]


@pytest.mark.parametrize("unbox", ["TRUE", "FALSE"])
def test_a_round_trip_through_jsonlite(tmp_path, unbox):
    if not r_version("jsonlite"):
        pytest.skip("needs Rscript, with jsonlite, on the PATH")
    cases = suite.cases(["coin", "one-record", "groups-only", "separate-spaces", "group-conflict"])
    paths = suite.export(tmp_path, cases)
    code = (
        "for (p in commandArgs(TRUE)) jsonlite::write_json("
        f"jsonlite::fromJSON(p), p, digits = NA, auto_unbox = {unbox})"
    )
    subprocess.run(["Rscript", "-e", code, *paths], check=True, timeout=60)
    for case, path in zip(cases, paths, strict=True):
        assert read_problem(path).widths == pytest.approx(case.problem.widths, rel=1e-14)
        assert read_problem(path).means == pytest.approx(case.problem.means, rel=1e-14)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3}, "version is 3.*Upgrade"),
        ({"format": "hme-cvx-answer"}, "format must be"),
        ({"group_width": 1}, "Did you mean 'group_widths'"),
        ({"group_widths": [[None, 1]]}, r'group_widths\[0\]\[0\].*"Inf"'),
        ({"group_widths": None}, "group_widths is missing"),
        ({"class_widths": [0.1, 0.2]}, "class_widths must have a row for each class"),
        ({"class_widths": -1}, "class_widths must be zero or more"),
        ({"first_row": None}, "first_row"),
        ({"first_row": 1}, r"samples\[2\] must be whole numbers from 1"),
        ({"counts": [3, 4, 3]}, r"counts\[2\]"),
        ({"means": np.round(PROBLEM["means"], 4).tolist()}, "digits = NA"),
        ({"classes": ["a", "a", "b"]}, "classes uses the name 'a' twice"),
        ({"groups": ["\ud800"]}, r"groups\[0\] must be a name"),
        ({"membership": [[0, 0, 0]]}, "membership"),
        ({"groups": []}, "membership"),
        ({"constraint": "cone"}, "constraint"),
    ],
)
def test_a_wrong_problem_names_the_field(load, change, message):
    with pytest.raises(InputError, match=f"given.json: .*{message}"):
        load(PROBLEM | change)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({}, "needs coef, class_coef or densities"),
        (PROBLEM, "format must be 'hme-cvx-answer'"),
        (ANSWER | {"classes": ["sunbird", "icebird", "fern"]}, "classes must be the problem's"),
        (ANSWER | {"direction": {"coef": 1}}, "direction.coef"),
        ({"class_coef": ANSWER["class_coef"]}, "needs group_coef"),
        ({"coef": [0] * 6}, "coef must have .*layout"),
        (b'{"coef": 1, "coef": 2}', "'coef' twice"),
        (b"[" * 100_000, "recursion|line"),
    ],
    ids=range(8),
)
def test_a_wrong_answer_names_the_field(load, fields, message):
    with pytest.raises(InputError, match=message):
        load(fields, "answer")


DOCUMENTS = {"problem": PROBLEM, "answer": ANSWER}
tables = st.sampled_from(
    [("problem", key) for key in PROBLEM_TABLES] + [("answer", key) for key in ANSWER_TABLES]
)
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=8,
)


@settings(max_examples=150)
@given(st.sampled_from(list(DOCUMENTS)), st.data())
def test_a_truncated_file_names_the_line(load, kind, data):
    text = (KEPT / f"v1-{kind}.json").read_bytes().rstrip()
    with pytest.raises(InputError, match=r"given.json: line \d+"):
        load(text[: data.draw(st.integers(0, len(text) - 1))], kind)


@settings(max_examples=200)
@given(
    tables, st.sampled_from([np.nan, -np.inf, "NA", "1/0", None, {}, [1, 2], 10**400]), st.data()
)
def test_a_bad_cell_names_its_place(load, table, cell, data):
    kind, key = table
    fields = copy.deepcopy(DOCUMENTS[kind])
    row = data.draw(st.integers(0, len(fields[key]) - 1))
    column = data.draw(st.integers(0, len(fields[key][row]) - 1))
    fields[key][row][column] = cell
    with pytest.raises(InputError, match=rf"{key}\[{row}(\]\[|, ){column}\]"):
        load(fields, kind)


@settings(max_examples=100)
@given(tables, st.sampled_from(["ragged", "wider", "taller"]))
def test_a_wrong_shape_names_the_field(load, table, fault):
    kind, key = table
    rows = DOCUMENTS[kind][key]
    wrong = {
        "ragged": [*rows, rows[0][:-1]],
        "wider": [[*row, 1, 1] for row in rows],
        "taller": rows * 2,
    }[fault]
    # More points are a fault only beside the base weights.
    with pytest.raises(InputError, match="base" if (key, fault) == ("features", "taller") else key):
        load(DOCUMENTS[kind] | {key: wrong}, kind)


@settings(max_examples=400)
@given(st.sampled_from([(k, f) for k in DOCUMENTS for f in schema(k)["properties"]]), anything)
def test_anything_in_any_field_is_read_or_refused(load, place, value):
    kind, key = place
    try:
        load(DOCUMENTS[kind] | {key: value}, kind)
    except InputError as error:
        message = str(error)
    else:
        return
    assert any(name in message for name in schema(kind)["properties"])


def test_a_version_3_answer_keeps_its_time(tmp_path):
    problem = suite.case("coin").problem
    answer = read_answer(problem, Path(__file__).with_name("files") / "v3-answer.json")
    write_answer(problem, answer, tmp_path / "again.json")
    assert read_answer(problem, tmp_path / "again.json").seconds == 0.25
    assert json.loads((tmp_path / "again.json").read_text())["version"] == 3
