"""Copy the notebooks out of the installed package."""

import json
from functools import partial
from importlib.resources import files
from pathlib import Path

from hme_cvx.errors import InputError
from hme_cvx.messages import option
from hme_cvx.output import FilePath, write_together


def copy(folder: FilePath, *, answers: bool = True, overwrite: bool = False) -> list[Path]:
    """Write the lessons to a folder, as Jupyter notebooks.

    Parameters
    ----------
    folder : str or path-like
        The folder to write to. It is created if need be.
    answers : bool, default True
        Whether to keep the worked answer that is folded away below each exercise.
    overwrite : bool, default False
        Whether to replace a notebook in the folder that differs, and so may hold a student's work.

    Returns
    -------
    list of Path
        The notebooks, in the order of the lessons.

    Raises
    ------
    InputError
        If a notebook that differs would be replaced without ``overwrite``. Nothing is written then.
    """
    contents = {}
    for source in sorted(files(__package__).iterdir(), key=lambda one: one.name):
        if source.name.endswith(".ipynb"):
            notebook = json.loads(source.read_bytes())
            cells = notebook["cells"]
            notebook["cells"] = [
                one for one in cells if answers or "answer" not in one["metadata"].get("tags", ())
            ]
            text = json.dumps(notebook, indent=1, ensure_ascii=False)
            contents[Path(folder) / source.name] = f"{text}\n".encode()
    for path, data in contents.items():
        if not overwrite and path.is_file() and path.read_bytes() != data:
            raise InputError(
                f"{path} exists and may hold your work, so nothing was written. Choose another "
                f"folder, or replace the lessons with {option('overwrite')}"
            )
    Path(folder).mkdir(parents=True, exist_ok=True)
    write_together((path, partial(Path.write_bytes, data=data)) for path, data in contents.items())
    return list(contents)
