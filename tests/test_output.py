import os
import subprocess
import sys

import pytest

from hme_cvx import InputError
from hme_cvx.messages import printable
from hme_cvx.output import whole_file


def test_an_interrupted_write_leaves_the_old_file_and_no_draft(tmp_path):
    def interrupted():
        with whole_file(path) as draft:
            draft.write_text("half")
            raise KeyboardInterrupt

    path = tmp_path / "out.txt"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match="folder does not exist"), whole_file(tmp_path / "a" / "b"):
        pass


def test_control_characters_are_written_out():
    assert printable("é\x1b[2J\n") == "é\\x1b[2J\\n"


def test_a_narrow_code_page_does_not_crash_a_command():
    narrow = {**os.environ, "PYTHONIOENCODING": "ascii"}
    shown = subprocess.check_output([sys.executable, "-m", "hme_cvx", "demo"], env=narrow)
    assert b"icebird" in shown
