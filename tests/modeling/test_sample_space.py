"""Which points each species' density is spread over."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hme_cvx import HierarchicalMaxentCV, InputError
from tests.modeling.synthetic import COVARIATES, fit, grouped, make_study


def test_species_share_one_space_in_which_each_site_counts_once(study):
    presences, background = study
    both = pd.concat([background, presences[COVARIATES][::2]])
    assert fit(presences, both).solution_.problem.n_points == fit(*study).solution_.problem.n_points
    assert_allclose(fit(presences, both).coef_, fit(*study).coef_, atol=1e-3)
    assert fit(*study).solution_.problem.base is None


def test_a_record_is_never_put_where_nobody_searched(study):
    presences, background = study[0].assign(effort=1), study[1]
    background = pd.concat([presences[COVARIATES][:1], background]).assign(effort=[0] + [1] * 200)
    assert_allclose(
        fit(presences, background, weights="effort", beta=0).coef_,
        fit(*study, beta=0).coef_,
        atol=1e-3,
    )


def with_areas():
    presences, background = make_study((30, 40))
    areas = {"owl": background[background.rain > 900], "wren": background[background.temp > 3]}
    return presences, areas, pd.concat([one.assign(species=name) for name, one in areas.items()])


def test_a_labelled_background_gives_each_species_its_own_area():
    presences, areas, background = with_areas()
    model = fit(presences, background, beta=0, output="raw", clamp=False, tol=1e-11)
    for index, (name, area) in enumerate(areas.items()):
        own = presences[presences.species == name]
        alone = fit(own, area, beta=0, output="raw", tol=1e-11)
        assert_allclose(model.predict(area)[:, index], alone.predict(area)[:, 0], rtol=1e-4)
    pooled = fit(presences, background, ignore="species")
    assert_array_equal(pooled.coef_, fit(presences, background[COVARIATES]).coef_)


def test_areas_hold_in_cross_validation_and_in_scores():
    presences, areas, background = with_areas()
    both = HierarchicalMaxentCV(betas=[0], cv=2, fold_column="fold", clamp=False)
    presences["fold"] = np.arange(70) % 2
    with pytest.warns(UserWarning, match="rows of background with its name"):
        scores = both.fit(presences, background=background).cross_validation_.auc[0, 0]
    assert both.score(presences, background=background) == pytest.approx(both.score(presences))
    alone = both.fit(presences[:30], background=areas["owl"]).cross_validation_.auc[0, 0]
    assert scores[0] == pytest.approx(alone[0], abs=5e-3)


def test_a_species_without_an_area_takes_the_unlabelled_rows_or_is_refused():
    presences, _, background = with_areas()
    common = fit(presences, background.replace("wren", "background"))
    assert_allclose(common.coef_, fit(presences, background).coef_)
    with pytest.raises(InputError, match=r"no usable row for 'wren'.*ignore="):
        fit(presences, background[background.species == "owl"])


def test_all_species_records_are_not_mistaken_for_areas(study):
    with pytest.raises(InputError, match="the species' own records"):
        fit(study[0], study[0])


def test_the_target_group_is_named_apart_from_the_hierarchy(study, folder):
    presences = grouped(study[0]).assign(survey=lambda t: t.species.isin(["owl", "fern"]))
    printed = folder.fit(
        presences.drop(columns="survey"), study[1], "--group group --target-group", 2
    )
    assert "'all' for all species, or 'group' for" in printed
    for target, members in (("all", list(presences.species)), ("survey", ["owl", "fern"])):
        ignore = None if target == "survey" else "survey"
        model = fit(presences, study[1], hierarchy="group", target_group=target, ignore=ignore)
        sites = presences[presences.species.isin(members)].drop_duplicates(COVARIATES)
        assert model.predict(sites, output="raw")[:, 2].sum() == pytest.approx(1)
    assert_array_equal(fit(*study, target_group=True).coef_, fit(*study, target_group="all").coef_)
