"""Fits and predictions on rasters equal those on tables that were extracted by rasterio."""

import numpy as np
import pandas as pd
import pytest
import rasterio
import rasterio.warp
from numpy.testing import assert_allclose, assert_array_equal

import hme_cvx
from hme_cvx import HierarchicalMaxent, HierarchicalMaxentCV, InputError, plot
from hme_cvx.modeling.data import rasters
from tests.modeling.synthetic import fit

pytestmark = pytest.mark.filterwarnings("ignore::hme_cvx.modeling.DataWarning")

SHAPE, GRID = (40, 50), rasterio.Affine(0.25, 0, 140, 0, -0.25, -10)
RNG = np.random.default_rng(0)
TEMP = (np.linspace(5, 25, 40)[:, None] + RNG.normal(0, 2, SHAPE)).astype("float32")
RAIN, SOIL = (
    RNG.integers(400, 2400, SHAPE).astype("int16"),
    RNG.integers(3, 6, SHAPE).astype("uint8"),
)
TEMP[:, :3], RAIN[:2], SOIL[5, 5] = np.nan, -32768, 255
RECORDS = pd.DataFrame(
    {
        "species": ["owl"] * 40 + ["fern"] * 20,
        "lon": RNG.uniform(142, 152, 60),
        "lat": [*RNG.uniform(-20, -15, 40), *RNG.uniform(-15, -12, 20)],
    }
)
FILES = ["temp.tif", "rain.asc", "other.tif"]
GRIDS = f"--rasters {' '.join(FILES)}"
FIT = f"fit po.csv {GRIDS} --categorical soil --out model.json"


def write(path, *bands, names=(), mask=None, scale=None, **profile):
    profile = {"crs": "EPSG:4326", "transform": GRID, "dtype": bands[0].dtype} | profile
    height, width = bands[0].shape
    with rasterio.open(path, "w", height=height, width=width, count=len(bands), **profile) as file:
        file.write(np.array(bands))
        if names:
            file.descriptions = names
        if mask is not None:
            file.write_mask(mask)
        if scale is not None:
            file.scales = [scale]


@pytest.fixture(autouse=True)
def grids(folder):
    write("temp.tif", TEMP, nodata=np.nan, tiled=True, blockxsize=16, blockysize=16)
    write("rain.asc", RAIN, nodata=-32768, driver="AAIGrid")
    write("other.tif", SOIL, names=["soil"], nodata=255)
    folder.write(po=RECORDS)


def as_tables():
    cells = pd.DataFrame({"temp": TEMP.ravel(), "rain": RAIN.ravel(), "soil": SOIL.ravel()})
    cells = cells.astype(float).mask((cells.rain < 0) | (cells.soil == 255))
    rows, columns = rasterio.transform.rowcol(GRID, RECORDS.lon, RECORDS.lat)
    records = cells.iloc[np.ravel_multi_index((rows, columns), SHAPE)]
    return records.assign(species=RECORDS.species.to_numpy()), cells


def fitted(records=RECORDS, files=FILES, **options):
    return HierarchicalMaxent(categorical="soil", **options).fit(records, rasters=files)


def read(path):
    with rasterio.open(path) as file:
        return file.read().reshape(file.count, -1).T


@pytest.mark.parametrize("window_cells", [100, 10_000])
@pytest.mark.parametrize("files", [FILES, FILES[::-1]])
def test_rasters_give_what_their_tables_give(folder, monkeypatch, files, window_cells):
    monkeypatch.setattr("hme_cvx.modeling.fitted.raster_output.WINDOW_CELLS", window_cells)
    records, cells = as_tables()
    table_model = fit(records, cells, categorical="soil")
    folder.run(FIT)
    folder.run(f"predict model.json --rasters {' '.join(files)} --out maps.tif")
    assert_allclose(read("maps.tif"), table_model.predict(cells), rtol=1e-6)
    with rasterio.open("maps.tif") as file:
        assert (file.descriptions, file.transform, file.crs) == (("fern", "owl"), GRID, "EPSG:4326")
        assert np.isnan(file.nodata)
    fitted().predict_rasters(files, "mess.tif", output="mess")
    assert_allclose(read("mess.tif"), table_model.predict(cells, output="mess"), rtol=1e-6)
    assert fitted().score(RECORDS) == pytest.approx(table_model.score(records))


def test_records_that_cannot_be_used_or_share_a_cell_are_counted(folder):
    odd = [
        ("owl", 100, -15),
        ("emu", 141, 5),
        ("owl", 140.1, -15),
        ("owl", None, -15),
        *RECORDS.to_numpy()[:3],
    ]
    folder.write(po=pd.concat([RECORDS, pd.DataFrame(odd, columns=RECORDS.columns)]))
    printed = folder.run(f"{FIT} --one-per-site")
    distinct = len(as_tables()[0].drop_duplicates())
    for note in (
        "2 records off the grid",
        "1 record on cells with no data",
        "1 record with no coordinates",
        "no record left: 'emu'",
        f"{63 - distinct} records repeat a cell",
    ):
        assert note in printed
    assert hme_cvx.load("model.json").n_records.sum() == distinct


def test_the_background_is_seeded_even_and_the_same_for_any_layout(monkeypatch):
    def background(files=FILES, **options):
        model = fitted(files=files, n_background=600, covariates=["temp", "rain"], **options)
        return model._dataset.background.values

    expected = background()
    assert expected.shape == (3, 600)
    assert expected[0].mean() == pytest.approx(as_tables()[1].temp.mean(), abs=0.6)
    assert not np.array_equal(background(random_state=1), expected)
    monkeypatch.setattr(rasters.Stack.scan, "__defaults__", (100, None))
    assert_array_equal(background(), expected)
    assert_array_equal(background(FILES[::-1]), expected)


def test_masks_scales_and_undeclared_codes_are_honoured():
    expected = fitted().coef_
    write("rain.tif", np.where(RAIN < 0, 7, 4 * RAIN), mask=RAIN > 0, scale=0.25)
    assert_array_equal(fitted(files=["temp.tif", "rain.tif", "other.tif"]).coef_, expected)
    write("rain.asc", RAIN, driver="AAIGrid")
    assert_array_equal(fitted().coef_, expected)
    fitted().predict_rasters(FILES, "maps.tif")
    assert np.isnan(read("maps.tif")[:100]).all()


def test_bands_can_be_chosen_or_hold_the_effort():
    records, cells = as_tables()
    assert fitted(ignore="rain").covariates_ == ["temp", "soil"]
    expected = fit(records, cells, categorical="soil", weights="rain").coef_
    assert_array_equal(fitted(weights="rain").coef_, expected)


@pytest.mark.parametrize(
    ("band", "profile", "cause"),
    [
        (SOIL[1:], {}, "50 × 39 cells"),
        (SOIL, {"transform": rasterio.Affine(0.25, 0, 140.125, 0, -0.25, -10)}, "from (140.125"),
        (SOIL, {"crs": "EPSG:3857"}, "its coordinate system is EPSG:3857"),
        (SOIL, {"names": ["rock"]}, "no band 'soil'"),
    ],
)
def test_a_wrong_stack_is_refused(folder, band, profile, cause):
    write("other.tif", band, **{"names": ["soil"]} | profile)
    assert cause in folder.run(FIT, 2)


def test_coordinates_in_another_system_are_refused_or_transformed(folder):
    assert "swapped" in folder.run(f"{FIT} --coordinates lat,lon", 2)
    east, north = rasterio.warp.transform("EPSG:4326", "EPSG:3857", RECORDS.lon, RECORDS.lat)
    metres = RECORDS.assign(lon=east, lat=north)
    with pytest.raises(InputError, match=r"none is on the grid.*crs="):
        fitted(metres)
    assert_array_equal(fitted(metres, crs="EPSG:3857").coef_, fitted().coef_)
    with pytest.raises(InputError, match="crs=: the records cannot"):
        fitted(crs="nonsense")
    around_zero = rasterio.Affine(1000, 0, -25_000, 0, -1000, 20_000)
    write("other.tif", SOIL, names=["soil"], crs="EPSG:3577", transform=around_zero)
    with pytest.raises(InputError, match="seem to be degrees"):
        fitted(files="other.tif")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("fit po.csv --out m.json", "either a BACKGROUND table or --rasters"),
        ("fit po.csv --rasters po.csv --out m.json", "po.csv is not a raster"),
        ("fit po.csv --rasters absent.tif --out m.json", "absent.tif is not a file"),
        (
            "fit po.csv --rasters temp.tif --background-size 0 --out m.json",
            "--background-size must",
        ),
        ("predict model.json --rasters temp.tif --out o.tif", "no band 'rain', 'soil'"),
        ("predict model.json --rasters temp.tif --out temp.tif", "also uses it"),
        ("predict model.json --rasters temp.tif --out o.csv", "must end in .tif"),
    ],
)
def test_bad_commands(folder, command, cause):
    folder.run(FIT)
    assert cause in folder.run(command, 2)


def test_progress_is_reported_and_an_interruption_leaves_no_file(folder, monkeypatch):
    def interrupt(share):
        raise KeyboardInterrupt

    monkeypatch.setattr("hme_cvx.modeling.fitted.raster_output.WINDOW_CELLS", 100)
    model, shares, before = fitted(), [], set(folder.path.iterdir())
    with pytest.raises(KeyboardInterrupt):
        model.predict_rasters(FILES, "maps.tif", progress=interrupt)
    assert set(folder.path.iterdir()) == before
    model.predict_rasters(FILES, "maps.tif", progress=shares.append)
    assert_allclose(shares, np.arange(1, 13) / 12)


def test_a_map_shows_the_predictions_and_the_species_records(folder):
    model = fitted()
    panel = plot.prediction_map(model, FILES, "fern", records=RECORDS).axes[0]
    assert_allclose(
        panel.images[0].get_array().filled(np.nan).ravel(), model.predict(as_tables()[1])[:, 0]
    )
    assert (panel.get_xlim(), panel.get_ylim()) == ((140, 152.5), (-20, -10))
    assert_allclose(panel.collections[0].get_offsets(), RECORDS[["lon", "lat"]][40:])
    folder.run(FIT)
    folder.run(f"plot map model.json {GRIDS} --species owl --records po.csv --out m.png")


def test_spatial_blocks_by_command_and_by_estimator(folder):
    folder.run(f"evaluate po.csv {GRIDS} --blocks 2 --betas 0.3,1 --out cv.csv")
    search = HierarchicalMaxentCV(betas=[0.3, 1], blocks=2).fit(RECORDS, rasters=FILES)
    assert_allclose(pd.read_csv("cv.csv").iloc[:, 3:], search.cv_results_.iloc[:, 3:])


def test_the_rattlesnakes_are_not_tuned_to_the_narrowest_width(real_rasters):
    records = pd.read_csv(real_rasters / "crotalus.csv")
    search = HierarchicalMaxentCV(betas=[0.05, 0.3], categorical="biome", tol=1e-6, cv=3)
    search.fit(records, rasters=[real_rasters / "bio.tif", real_rasters / "biome.tif"])
    assert search.beta_ == 0.3
    assert search.notes_[0] == "left out 621 records off the grid"


def test_files_with_one_description_are_named_by_their_files(folder):
    expected = fitted().coef_
    write("temp.tif", TEMP, names=["layer"])
    write("soil.tif", SOIL, names=["layer"], nodata=255)
    assert_array_equal(fitted(files=["temp.tif", "rain.asc", "soil.tif"]).coef_, expected)
    write("pair.tif", TEMP, TEMP, names=["soil", "soil"])
    assert "both have a band named 'soil'" in folder.run("fit po.csv --rasters pair.tif --out m", 2)


def test_a_band_is_not_matched_by_its_position(folder):
    write("bio1.tif", TEMP)
    write("bio.tif", TEMP + 1, TEMP)
    model = HierarchicalMaxent().fit(RECORDS, rasters="bio1.tif")
    with pytest.raises(InputError, match="no band 'bio1'"):
        model.predict_rasters("bio.tif", "out.tif")


def test_a_scale_does_not_disguise_a_code():
    expected = fitted().coef_
    write("rain.tif", RAIN, scale=0.5)
    assert_allclose(fitted(files=["temp.tif", "rain.tif", "other.tif"]).coef_, expected, atol=1e-6)


def test_an_undeclared_code_is_reported():
    write("rain.tif", RAIN)
    notes = fitted(files=["temp.tif", "rain.tif", "other.tif"]).notes_
    assert "rain is -32768 in 100 cells, which was read as a code for no data" in notes


def test_the_fourth_band_of_bytes_is_data_unless_it_is_a_mask():
    bands = np.random.default_rng(1).integers(0, 4, (4, *SHAPE)).astype("uint8")
    write("cover.tif", *bands)
    model = HierarchicalMaxent().fit(RECORDS, rasters="cover.tif")
    assert (len(model.covariates_), model.n_records_.sum()) == (4, 60)
    write("cover.tif", *bands[:3], (bands[3] > 0) * np.uint8(255))
    model = HierarchicalMaxent().fit(RECORDS, rasters="cover.tif")
    assert len(model.covariates_) == 3
    assert model.n_records_.sum() < 60


@pytest.mark.parametrize(
    ("word", "cause"), [("NA", "line 46: a value is not a number"), ("", "1999 values for 50 × 40")]
)
def test_a_damaged_ascii_grid_is_refused(folder, word, cause):
    path = folder.path / "rain.asc"
    path.write_text(f"{path.read_text().rsplit(maxsplit=1)[0]} {word}\n")
    assert cause in folder.run(FIT, 2)


def test_a_file_that_was_cut_short_is_named(folder):
    write("temp.tif", TEMP)
    path = folder.path / "temp.tif"
    path.write_bytes(path.read_bytes()[:4000])
    assert "temp.tif is damaged" in folder.run(FIT, 2)


def test_longitudes_are_wrapped_to_the_grid():
    assert_array_equal(fitted(RECORDS.assign(lon=RECORDS.lon - 360)).coef_, fitted().coef_)


def test_the_outer_edges_belong_to_the_grid_and_an_impossible_latitude_does_not():
    extra = pd.DataFrame({"species": "owl", "lon": [152.5, 145], "lat": [-20, -95]})
    model = fitted(pd.concat([RECORDS, extra]), crs="OGC:CRS84")
    assert model.n_records_.sum() == fitted().n_records_.sum() + 1
    assert "left out 1 record off the grid" in model.notes_


def test_two_pairs_of_coordinates_must_be_chosen_between():
    with pytest.raises(InputError, match="several columns named like coordinates"):
        fitted(RECORDS.assign(x=1.0, y=2.0))


def test_an_export_loses_its_absences_and_unnamed_records():
    extra = RECORDS[:3].assign(species=["owl", "owl", None], status=["ABSENT", "ABSENT", "PRESENT"])
    export = pd.concat([RECORDS.assign(status="PRESENT"), extra])
    export = export.rename(columns={"status": "occurrenceStatus"})
    model = fitted(export, ignore="occurrenceStatus")
    assert_array_equal(model.coef_, fitted().coef_)
    assert "left out 1 record with no species" in model.notes_
    figure = plot.prediction_map(model, FILES, "owl", records=export)
    assert len(figure.axes[0].collections[0].get_offsets()) == 40


def test_a_map_transforms_its_records_and_follows_the_estimator():
    x, y = rasterio.warp.transform("EPSG:4326", "EPSG:3857", RECORDS.lon, RECORDS.lat)
    records, model = RECORDS.assign(lon=x, lat=y), fitted().set_params(output="raw")
    figure = plot.prediction_map(model, FILES, "fern", records=records, crs="EPSG:3857")
    assert_allclose(figure.axes[0].collections[0].get_offsets(), RECORDS[["lon", "lat"]][40:])
    assert figure.axes[1].get_ylabel() == "raw"


def test_an_ignored_band_is_not_fitted_as_categories():
    assert fitted(ignore="soil").covariates_ == ["temp", "rain"]
