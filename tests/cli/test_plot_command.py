import pytest

from tests.modeling.conftest import folder, study  # noqa: F401

# ruff: noqa: F811


@pytest.mark.parametrize(
    "picture",
    [
        "response model.json --species owl",
        "map model.json sites.csv --species owl",
        "hierarchy model.json",
    ],
)
def test_each_picture_is_written(study, folder, picture):
    folder.fit(*study, "--pool")
    folder.write(sites=study[1].assign(lon=study[1].temp, lat=study[1].rain / 200))
    folder.run(f"plot {picture} --out picture.png")
    assert (folder.path / "picture.png").read_bytes().startswith(b"\x89PNG")


def test_refusals(study, folder):
    folder.fit(*study)
    for words, message in (
        ("response model.json --out a.png", "--species must be one of"),
        ("response model.json --species owl --variables snow --out a.png", "no variable 'snow'"),
        ("map model.json bg.csv --species owl --out a.png", "give both x and y"),
        ("hierarchy model.json --out a.docx", "must end in .png"),
    ):
        assert message in folder.run(f"plot {words}", 2)


def test_a_wrong_picture_name_is_refused_before_any_work(folder):
    assert "must end in .png" in folder.run("plot map absent.json absent.csv --out map.tif", 2)
