"""Install the committed tree as strangers would, and test it in other environments.

Run ``make installs``. It needs Python 3.11 and 3.13, which uv finds or fetches.
"""

import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from validation.common import DATA, ROOT, markdown_table, publish

UV = [sys.executable, "-m", "uv", "--quiet"]
# Python, extras, uv's resolution, and whether ECOS is taken out.
TESTED = {
    "Python 3.11, with ECOS": ("3.11", "test,ecos", "highest", False),
    "Python 3.11, without ECOS": ("3.11", "test", "highest", True),
    "Python 3.13, with ECOS": ("3.13", "test,ecos", "highest", False),
    "Python 3.13, without ECOS": ("3.13", "test", "highest", False),
    "Python 3.11, the lowest versions declared": ("3.11", "test", "lowest-direct", False),
}


def run(*words, folder, path=None):
    """A command's output. A failure stops everything."""
    variables = {**os.environ, "HME_CVX_DATA": str(DATA), "OPENBLAS_NUM_THREADS": "1"}
    variables.pop("PYTHONPATH", None)
    if path is not None:
        variables["PATH"] = f"{path}{os.pathsep}{variables['PATH']}"
    done = subprocess.run(words, cwd=folder, env=variables, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, words))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def environment(folder, python, *requirement):
    run(*UV, "venv", "--clear", "--python", python, "env", folder=folder)
    run(*UV, "pip", "install", "--python", "env", *requirement, folder=folder)
    return folder / "env" / "bin"


def installs(folder, clone):
    run(*UV, "build", "--out-dir", folder / "dist", folder=clone)
    readme = (clone / "README.md").read_text(encoding="utf-8")
    example = re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1]
    for name, source in (
        ("the wheel", *folder.glob("dist/*.whl")),
        ("the source distribution", *folder.glob("dist/*.tar.gz")),
        ("a git URL", f"git+{clone.as_uri()}"),
    ):
        programs = environment(folder, "3.11", source)
        run(programs / "hme-cvx", "demo", folder=folder)
        run(programs / "python", "-c", example, folder=folder)
        run(programs / "hme-cvx", "lessons", "course", "--overwrite", folder=folder)
        yield name, "the demo and the README's example run, and the lessons are there"


def tests(folder, clone):
    for name, (python, extras, resolution, without_ecos) in TESTED.items():
        requirement = "--resolution", resolution, "--editable", f"{clone}[{extras}]"
        programs = environment(folder, python, *requirement)
        if without_ecos:
            run(*UV, "pip", "uninstall", "--python", "env", "ecos", folder=folder)
        report = run(programs / "pytest", "-q", "-n", "auto", folder=clone, path=programs)
        yield name, re.search(r"\d+ passed(, \d+ skipped)?", report)[0]


def main():
    with TemporaryDirectory() as name:
        folder, rows = Path(name), []
        run("git", "clone", ROOT, "clone", folder=folder)
        for check in (installs, tests):
            for row in check(folder, folder / "clone"):
                print(*row, sep=": ", flush=True)
                rows.append(row)
    publish("installs", markdown_table(["environment", "result"], rows))


if __name__ == "__main__":
    main()
