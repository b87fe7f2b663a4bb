"""Groups that repeat one another, and the forms that a hierarchy or importance may take."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hme_cvx
from hme_cvx import InputError
from tests.modeling.synthetic import fit, grouped, make_study, sample_space


@pytest.fixture
def birds():
    presences, background = make_study(counts=(10, 40))
    return grouped(presences), background


@pytest.mark.parametrize("name", ["all", "bird"])
def test_groups_with_the_same_members_are_left_out_together(birds, name):
    model, space = fit(*birds, hierarchy="group"), sample_space(*birds)
    assert model.group_coef_.any()
    assert_allclose(model.model_.without(name).coef, model.class_coef_, atol=1e-9)
    raw = model.predict(space, output="raw", without=name)
    assert_allclose(raw.sum(axis=0), 1)
    pooled = fit(*birds, hierarchy="all").predict(space, output="raw", without="all")
    assert np.abs(raw - pooled).sum(axis=0).max() < 1e-3


def test_a_group_of_one_species_cannot_be_left_out(study):
    model = fit(*study, hierarchy={1: ["owl"], 2: ["fern", "moss"]})
    model.predict(study[1], without=2)
    with pytest.raises(InputError, match="'1' has one species"):
        model.predict(study[1], without=1)


def test_a_model_without_a_group_says_so_in_its_file(birds, tmp_path):
    fit(*birds, hierarchy="all").model_.without("all").save(tmp_path / "model.json")
    loaded = hme_cvx.load(tmp_path / "model.json")
    assert loaded.settings["without"] == "all"
    assert_array_equal(loaded.class_coef, loaded.coef)


def test_a_layer_that_adds_no_group_is_not_cross_validated(birds, folder):
    folder.write(po=birds[0], bg=birds[1])
    printed = folder.run("evaluate po.csv bg.csv --group group --betas 3,10 --folds 2 --out cv.csv")
    assert set(pd.read_csv("cv.csv").hierarchy) == {"none", "all"}
    assert "at an end of those tried" in printed


@pytest.mark.parametrize("hierarchy", [{"owl": "bird"}, pd.Series({"owl": "bird"}), 3])
def test_other_forms_of_hierarchy_are_told_the_right_ones(study, hierarchy):
    with pytest.raises(InputError, match="from each group to a list of its species"):
        fit(*study, hierarchy=hierarchy)


def test_importance_may_be_a_table_and_may_list_more_species(study, folder):
    given = {"owl": 3, "wren": 1, "fern": 2, "moss": 1}
    expected = fit(*study, hierarchy="all", importance=given).predict(study[1])
    table = pd.DataFrame([*given.items(), ("dodo", 1)], columns=["species", "importance"])
    assert_array_equal(fit(*study, hierarchy="all", importance=table).predict(study[1]), expected)
    folder.write(weights=table)
    folder.fit(*study, "--pool --importance weights.csv")
    assert_array_equal(folder.predict(study[1]), expected)
    with pytest.raises(InputError, match="no value for 'owl'"):
        fit(*study, importance=table[1:])


@pytest.mark.parametrize("rows", ["fern,NA", "fern,n/a", "fern,-9999", "fern,０", "fern,0\n,units"])
def test_a_gap_among_marks_of_membership_means_no(study, folder, rows):
    folder.write(groups=f"species,night\nowl,1\nwren,1\nmoss,0\n{rows}\n")
    assert list(fit(*study, hierarchy="groups.csv").groups_) == ["all", "night"]


def test_a_slip_among_marks_is_refused_but_numbered_groups_are_read(study):
    table = pd.DataFrame({"species": ["owl", "wren", "moss", "fern"], "night": [1, 1, 0, "#REF!"]})
    with pytest.raises(InputError, match="row 3, column 'night': '#REF!' is not 0 or 1"):
        fit(*study, hierarchy=table)
    numbered = fit(*study, hierarchy=table.assign(night=[1, 1, 0, 2]))
    assert list(numbered.groups_) == ["all", "0", "1", "2"]
