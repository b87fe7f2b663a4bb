import csv
import subprocess
import sys

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import hme_cvx
from tests.modeling.conftest import folder, study  # noqa: F401
from tests.modeling.synthetic import GROUP_OF, fit, grouped, sample_space

# ruff: noqa: F811


@pytest.mark.parametrize(
    ("options", "parameters"),
    [
        (
            "--pool --beta 1 --features LQH --knots 3",
            {"hierarchy": "all", "beta": 1, "features": "lqh", "n_knots": 3},
        ),
        ("--group group --target-group group", {"hierarchy": "group", "target_group": "group"}),
        ("--groups groups.csv --importance equal", {"hierarchy": "group", "importance": "equal"}),
        (
            "--pool --importance ranks.csv",
            {"hierarchy": "all", "importance": dict(zip(GROUP_OF, range(1, 5), strict=True))},
        ),
        ("--widths maxent --weights rain", {"widths": "maxent", "weights": "rain"}),
    ],
)
def test_the_command_and_the_estimator_agree(study, folder, options, parameters):
    presences, background = grouped(study[0]), study[1]
    folder.write(
        groups=presences[["species", "group"]].drop_duplicates(),
        ranks=pd.DataFrame({"species": list(GROUP_OF), "importance": range(1, 5)}),
    )
    assert "certified gap" in folder.fit(presences, background, options)
    expected = fit(presences, background, **parameters).predict(background)
    assert_array_equal(folder.predict(background), expected)


def test_swd_files_need_no_options(study, folder):
    presences, background = (
        table.reindex(columns=["species", "dd long", "dd lat", "temp", "rain"], fill_value=1.5)
        for table in (study[0], study[1].assign(species="background"))
    )
    folder.fit(presences.rename(columns={"species": "Taxon"}), background)
    assert_array_equal(folder.predict(background), fit(*study).predict(background))


def test_a_species_named_like_a_formula_stays_text(study, folder):
    presences = study[0].replace({"owl": "=1+1", "wren": "\x1b[31m[bold]"})
    printed = folder.fit(presences, study[1], "--coefficients coef.csv")
    assert "\\x1b[31m[bold]" in printed
    folder.predict(presences, "--keep species")
    folder.run("evaluate po.csv bg.csv --betas 1 --folds 2 --out cv.csv")
    folder.write(survey=pd.DataFrame({"=1+1": [0, 1] * 100}))
    folder.run("evaluate model.json bg.csv --survey survey.csv --out auc.csv")
    for name in ("coef", "out", "cv", "auc"):
        rows = csv.reader((folder.path / f"{name}.csv").read_text().splitlines())
        assert {cell for row in rows for cell in row if "=" in cell} == {"'=1+1"}


def test_inputs_are_never_overwritten(study, folder):
    folder.write(po=study[0], bg=study[1])
    assert "also uses it" in folder.run("fit po.csv bg.csv --out ./bg.csv", 2)
    assert "folder" in folder.run("fit po.csv bg.csv --out absent/model.json", 2)
    assert "--species" in folder.run("fit bg.csv po.csv --out model.json", 2)
    assert "nothing.csv" in folder.run("fit nothing.csv bg.csv --out model.json", 2)


def test_the_commands_import_no_heavy_library(study, folder):
    folder.write(po=study[0], bg=study[1])
    script = """
import sys
from hme_cvx.cli import main
assert main("fit po.csv bg.csv --out model.json".split()) == 0
assert main("predict model.json bg.csv --out out.csv".split()) == 0
assert not {"sklearn", "pandas", "matplotlib", "cvxpy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_the_australian_wet_tropics(nceas, folder):
    folder.run(
        f"fit {nceas}/AWTtrain_po.csv {nceas}/AWTtrain_bg.csv --species spid --group group "
        "--ignore siteid,x,y,occ --features lq --widths section6 --out model.json"
    )
    model = hme_cvx.load("model.json")
    assert model.certificate.gap <= 1e-8
    presences, background = (pd.read_csv(nceas / f"AWTtrain_{x}.csv") for x in ("po", "bg"))
    names = list(background)[6:]
    space = sample_space(presences, background, names).reset_index(drop=True)
    points = space.drop_duplicates().reset_index()
    scaled = (space - space.min()) / (space.max() - space.min())
    by_hand = hme_cvx.Problem.from_samples(
        pd.concat([scaled, scaled.add_suffix("^2") ** 2], axis=1),
        presences.merge(points, on=names).groupby("spid")["index"].agg(list).to_dict(),
        groups={"all": set(presences.spid), **presences.groupby("group").spid.agg(set)},
        widths=hme_cvx.widths.section6(0.3, min_sd=0.001),
    )
    assert model.certificate.lower == pytest.approx(hme_cvx.solve(by_hand).objective, abs=2e-8)
    predictions = folder.predict(pd.read_csv(nceas / "AWTtest_env_bird.csv"))
    assert predictions.shape == (340, 40)
    assert ((predictions >= 0) & (predictions <= 1)).all(axis=None)
