import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hme_cvx
from hme_cvx.cli import predict
from tests.modeling.conftest import folder, study  # noqa: F401
from tests.modeling.synthetic import make_sites

# ruff: noqa: F811


def test_options_and_kept_columns(study, folder):
    folder.fit(*study, "--pool")
    sites = (make_sites(9000) * 1.5).assign(site="007", x=-1.5)
    written = folder.predict(sites, "--keep site,x --output log --no-clamp --without all")
    assert list(written) == ["site", "x", "fern", "moss", "owl", "wren"]
    assert (written[["site", "x"]] == ["007", "-1.5"]).all(axis=None)
    expected = hme_cvx.load("model.json").predict(sites, output="log", clamp=False, without="all")
    assert_array_equal(written.iloc[:, 2:].astype(float), expected)


def test_memory_does_not_grow_with_the_file(study, folder):
    folder.fit(*study)
    peaks = []
    for n_sites in (10_000, 50_000):
        folder.write(sites=make_sites(n_sites))
        tracemalloc.start()
        folder.run("predict model.json sites.csv --out out.csv")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


def test_a_failed_or_interrupted_run_leaves_the_earlier_output(study, folder, monkeypatch):
    folder.fit(*study)
    folder.predict(study[1])
    folder.write(sites=make_sites(9000).to_csv(index=False) + "1,2,3\n")
    before = {path.name: path.read_bytes() for path in folder.path.iterdir()}
    assert "line 9002" in folder.run("predict model.json sites.csv --out out.csv", 2)

    def interrupt(values):
        raise KeyboardInterrupt

    monkeypatch.setattr(predict, "number_lines", interrupt)
    folder.run("predict model.json sites.csv --out out.csv", 130)
    folder.run("fit po.csv bg.csv --max-iter 1 --out model.json", 1)
    assert {path.name: path.read_bytes() for path in folder.path.iterdir()} == before


@pytest.mark.parametrize(
    ("lambdas", "sites", "java", "options"),
    [
        ("c_defaults/awt01", "awt_projection", "c_defaults/awt01_awt_projection", ""),
        ("a_lq_default/awt27", "awt_background", "a_lq_default/awt27", "--output raw"),
        ("e_categorical/nsw19", "nsw_background", "e_categorical/nsw19", ""),
    ],
)
def test_java_maxents_predictions(maxent_runs, folder, lambdas, sites, java, options):
    files = f"{maxent_runs}/{lambdas}.lambdas {maxent_runs}/inputs/{sites}.csv"
    folder.run(f"predict {files} --out out.csv {options}")
    expected = np.array(pd.read_csv(maxent_runs / f"{java}.csv").iloc[:, -1])
    assert_allclose(pd.read_csv("out.csv")[lambdas[-5:]][: len(expected)], expected, rtol=2e-5)


def test_empty_rows_at_the_end_are_counted(study, folder):
    folder.fit(*study)
    predictions = folder.predict("temp,rain\n1,900\nNA,NA\n,\n2,NA\n3,900\n,\n,\n")
    assert predictions.owl.isna().tolist() == [False, True, True, True, False]
    assert "passed over 2 empty rows at the end" in folder.printed
