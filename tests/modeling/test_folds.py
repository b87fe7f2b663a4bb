"""Folds keep equal sites, and spatial blocks, together."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import GroupKFold, KFold, LeaveOneGroupOut, PredefinedSplit

from hme_cvx import HierarchicalMaxentCV, InputError
from hme_cvx.modeling import SpeciesKFold
from hme_cvx.modeling.data.covariates import Columns
from hme_cvx.modeling.data.inputs import Inputs
from hme_cvx.modeling.data.reading import Design, read_dataset
from hme_cvx.modeling.data.tables import as_table
from hme_cvx.modeling.evaluation.folds import block_splits, random_splits
from tests.modeling.synthetic import COVARIATES, make_study

pytestmark = pytest.mark.filterwarnings("ignore:left out")


def clustered():
    """Records that repeat 40 sites, which the species share, each at its own coordinates."""
    rng, (_, background) = np.random.default_rng(0), make_study()
    presences = background.iloc[rng.integers(40, size=300)].reset_index(drop=True)
    x, y = rng.uniform(-10, 10, (2, 300))
    return presences.assign(species=rng.choice(["a", "b", "c"], 300), x=x, y=y), background


def records_of(presences, background, **design):
    inputs = Inputs.of(as_table("X", presences), "species", as_table("background", background))
    return read_dataset(inputs, Design(Columns(), **design)).records


def sites(table):
    return set(table[COVARIATES].itertuples(index=False))


def scores(presences, background, **options):
    search = HierarchicalMaxentCV(betas=[0.5], **options)
    return search.fit(presences, background=background).cross_validation_


def test_records_with_the_same_covariates_share_a_fold():
    presences, background = clustered()
    ours = [np.flatnonzero(one.test) for one in random_splits(records_of(presences, background))]
    assert sorted(np.concatenate(ours)) == list(range(300))
    table = presences.assign(id=range(300))
    for (train, test), same in zip(SpeciesKFold().split(table, table.species), ours, strict=True):
        assert not sites(presences.iloc[train]) & sites(presences.iloc[test])
        assert set(presences.species[test]) == {"a", "b", "c"}
        assert test.tolist() == same.tolist()


def test_repeating_every_record_does_not_favour_a_narrower_width():
    presences, background = make_study((12,))
    search = HierarchicalMaxentCV("lqh", betas=[0.01, 3])
    assert search.fit(pd.concat([presences] * 10), background=background).beta_ == 3


def test_a_block_is_held_out_whole_and_its_sites_do_not_train():
    presences, background = clustered()
    blocks = pd.Series(zip(presences.x // 5, presences.y // 5, strict=True))
    splits = block_splits(records_of(presences, background, blocks=5), 4, 0)
    assert len(splits) == 4
    assert sum(test for _, test in splits).tolist() == [1] * 300
    for train, test in splits:
        assert blocks[test].nunique() == 4
        assert not set(blocks[train]) & set(blocks[test])
        assert not sites(presences[train]) & sites(presences[test])


def test_a_column_a_splitter_and_a_list_give_the_same_folds(study, folder):
    presences, background = study
    folds = np.arange(len(presences)) % 3
    presences.loc[4, "rain"] = np.nan  # a row that is left out must not shift the others
    marked = presences.assign(part=np.array(["north", "east", "west"])[folds])
    expected = scores(marked, background, fold_column="part").log_likelihood
    for table, options in (
        (presences, {"cv": PredefinedSplit(folds)}),
        (presences, {"cv": list(PredefinedSplit(folds).split())}),
        (marked, {"cv": LeaveOneGroupOut(), "fold_column": "part"}),
    ):
        assert_allclose(scores(table, background, **options).log_likelihood, expected)
    folder.write(po=marked, bg=background)
    folder.run("evaluate po.csv bg.csv --fold-column part --betas 0.5 --out cv.csv")
    assert_allclose(pd.read_csv("cv.csv").log_likelihood, expected.ravel())


def test_a_species_in_one_fold_sits_that_fold_out(study):
    presences, background = study
    found = scores(presences, background, cv=KFold(2), hierarchy="all", importance=[1, 2, 3, 4])
    assert found.species == ("fern", "moss", "owl", "wren")
    assert np.isnan(found.log_likelihood[1, 0]).tolist() == [True, True, True, False]


def test_the_standard_error_is_that_of_the_folds_means(study):
    found = scores(*study, cv=3)
    means = found.by_fold[:, 0, 0, 0].mean(axis=1)
    assert found.standard_error()[0, 0] == pytest.approx(pd.Series(means).sem())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"blocks": 0}, "positive size"),
        ({"blocks": 1000, "coordinates": COVARIATES[:1]}, "two columns"),
        ({"blocks": 5, "fold_column": "x"}, "not both"),
        ({"fold_column": "species"}, "in different folds"),
        ({"cv": GroupKFold()}, "blocks or fold_column"),
    ],
)
def test_bad_folds_are_named(options, message):
    with pytest.raises(InputError, match=message):
        scores(*clustered(), **options)


def test_blocks_need_coordinates(study, folder):
    folder.write(po=study[0], bg=study[1])
    assert "--coordinates" in folder.run("evaluate po.csv bg.csv --blocks 5", 2)
