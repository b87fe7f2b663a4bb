import pytest

from tests.modeling.synthetic import Folder, make_study


@pytest.fixture
def study():
    return make_study()


@pytest.fixture
def folder(tmp_path, monkeypatch, capsys):
    return Folder(tmp_path, monkeypatch, capsys)
