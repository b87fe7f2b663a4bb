"""What each column is taken for, in files, data frames and arrays."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array

from hme_cvx import HierarchicalMaxent, InputError
from hme_cvx.modeling import DataWarning
from tests.modeling.synthetic import COVARIATES, fit


def covariates(model):
    return [variable.name for variable in model.model_.variables]


def test_an_array_keeps_the_order_of_training_when_covariates_reorder_it(study):
    presences, background = study
    model = HierarchicalMaxent(covariates=["rain", "temp"])
    model.fit(presences[COVARIATES], presences.species, background=background)
    assert_array_equal(model.predict(background.to_numpy()), model.predict(background))


def test_a_flag_in_arrays_is_left_out(study):
    presences, background = study
    X, sites = presences[COVARIATES].assign(occ=1).to_numpy(), background.assign(occ=0).to_numpy()
    with pytest.warns(DataWarning, match=r"left out x2 \(a flag"):
        model = HierarchicalMaxent().fit(X, presences.species, background=sites)
    assert_array_equal(model.predict(sites), fit(*study).predict(background))


def test_a_column_that_varies_only_among_the_presences_is_reported(study):
    presences, background = study
    model = fit(presences.assign(occ=np.arange(len(presences)) % 3), background.assign(occ=0))
    assert "occ varies among the presences but not in the background" in model.notes_[0]


@pytest.mark.parametrize(
    ("names", "fitted"),
    [
        (["x_3857", "y_3857"], False),
        (["Lon_NAD83", "Lat_NAD83"], False),
        (["UTM_E", "UTM_N"], False),
        (["cell"], False),
        (["pointid"], False),
        (["x_ray"], True),
        (["ph_x", "ph_y"], True),
    ],
)
def test_the_coordinates_and_ids_of_gis_programs(study, names, fitted):
    rng = np.random.default_rng(0)
    tables = (
        table.assign(**{name: rng.integers(10**6, size=len(table)) for name in names})
        for table in study
    )
    assert covariates(fit(*tables)) == COVARIATES + names * fitted


def test_true_and_false_mean_the_same_in_files_and_frames(study, folder):
    presences, background = (table.assign(wet=table.rain % 2 > 1) for table in study)
    expected = fit(presences, background).predict(background)
    folder.fit(presences, background.assign(wet=np.where(background.wet, "TRUE", "FALSE")))
    assert_array_equal(folder.predict(background.astype({"wet": int})), expected)
    assert_array_equal(folder.predict(background), expected)


@pytest.mark.parametrize("categorical", ["soil", None])
@pytest.mark.parametrize(("code", "nodata"), [(-3.4e38, -9999), (-99.9, -99.9)])
def test_single_precision_codes_for_no_data(study, categorical, code, nodata):
    presences, background = (t.assign(soil=(t.rain % 3 // 1).astype("float32")) for t in study)
    background.loc[0, "soil"] = np.float32(code)
    model = fit(presences, background, categorical=categorical, nodata=nodata)
    assert model.notes_ == ["left out 1 background row with a missing value"]


@pytest.mark.parametrize("target_group", [False, True])
def test_a_category_outside_the_sample_space_is_reported_as_unseen(study, target_group):
    presences, background = (t.assign(soil=np.where(t.rain > 1500, "clay", "sand")) for t in study)
    expected = fit(presences, background[1:], target_group=target_group)
    background.loc[0, ["soil", "temp"]] = "bog", 5 if target_group else np.nan
    model = fit(presences, background, target_group=target_group)
    with pytest.warns(DataWarning, match="soil is 'bog' in 1 row"):
        predictions = model.predict(background.fillna(5))
    assert_array_equal(predictions[1:], expected.predict(background[1:]))
    assert model.score(presences) == expected.score(presences)


def test_species_may_be_a_table_of_one_column(study):
    presences, background = study
    for y in (presences[["species"]], presences[["species"]].to_numpy()):
        model = HierarchicalMaxent().fit(presences[COVARIATES], y, background=background)
        assert_array_equal(model.coef_, fit(*study).coef_)


@pytest.mark.parametrize(
    ("name", "value"), [("clamp", "no"), ("one_per_site", "false"), ("widths", np.ones((4, 4)))]
)
def test_a_parameter_of_the_wrong_type_is_named(study, name, value):
    with pytest.raises(InputError, match=f"{name} must be"):
        fit(*study, **{name: value})


def test_sparse_input_is_named(study):
    with pytest.raises(InputError, match="X is sparse"):
        fit(*study).predict(csr_array(study[1].to_numpy()))
