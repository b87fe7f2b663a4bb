"""Every code block of the README and the manual is run, in order, a page at a time."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sysconfig
import tomllib
from pathlib import Path
from typing import NamedTuple

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEEDS_DATA = "<!-- needs data -->"
NOT_CODE = {"text", "csv", "{toctree}", "{eval-rst}", "{include}", "{literalinclude}"}
# These would install things or run the tests again, so they are read instead.
SETUP = re.compile(r"(make|pip install|git clone)\b")


class Block(NamedTuple):
    language: str
    code: str
    line: int
    needs_data: bool


def blocks(text):
    lines = ["", *text.splitlines()]
    for token in MarkdownIt().parse(text):
        if token.type in ("fence", "code_block"):
            start, language = token.map[0], token.info.partition(" ")[0]
            yield Block(language, token.content, start + 1, lines[start].strip() == NEEDS_DATA)


def run_page(text, name, has_data=False):
    """Run a page's blocks in the current folder."""
    namespace = {"__name__": "__main__"}
    for block in blocks(text):
        block = block._replace(needs_data=block.needs_data and not has_data)
        place = f"{name}:{block.line}"
        if block.language == "python":
            # Padded, so that a traceback gives the line of the page.
            code = compile("\n" * block.line + block.code, name, "exec")
            if not block.needs_data:
                exec(code, namespace)
        elif block.language == "bash":
            run_shell(block, place)
        elif block.language == "r":
            assert block.needs_data, f"{place}: R is not run, so mark it as needing data"
        elif block.language == "json":
            json.loads(block.code)
        else:
            assert block.language in NOT_CODE, f"{place}: unknown language {block.language!r}"


def run_shell(block, place):
    lines = [line.strip() for line in block.code.replace("\\\n", " ").splitlines()]
    commands = [part.strip() for line in lines for part in line.split("&&")]
    if any(map(SETUP.match, commands)):
        for command in commands:
            check_setup(command, place)
        return
    options = ["-n"] if block.needs_data else ["-e", "-o", "pipefail"]
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    done = subprocess.run(
        ["bash", *options, "-c", block.code],
        env={**os.environ, "PATH": path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, f"{place}: status {done.returncode}\n{done.stdout}{done.stderr}"


def check_setup(command, place):
    match shlex.split(command, comments=True):
        case ["make", *words]:
            targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
            for word in words:
                assert "=" in word or word in targets, f"{place}: no make target {word!r}"
        case ["pip", "install", *words]:
            project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
            for word in words:
                source, _, extras = word.rstrip("]").partition("[")
                assert source.replace("_", "-") != project["name"], f"{place}: install by path"
                for extra in filter(None, extras.split(",")):
                    assert extra in project["optional-dependencies"], f"{place}: no extra {extra!r}"
        case [] | ["git", "clone", *_] | ["cd", _]:
            pass
        case _:
            raise AssertionError(f"{place}: {command!r} needs a block apart from the set-up")


def check_inline_commands(text, name):
    """Commands within sentences are not run, but what they name must exist."""
    for command in re.findall(r"(?<!`)`([^`]+)`", re.sub(r"(?ms)^```.*?^```", "", text)):
        if SETUP.match(command):
            check_setup(command, name)
        elif found := re.match(r"python\s+-m\s+(validation\.[a-z_0-9.]+)", command):
            module = ROOT / found[1].replace(".", "/")
            assert module.is_dir() or module.with_suffix(".py").exists(), f"{name}: no {found[1]}"


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_runs(page):
    text = page.read_text(encoding="utf-8")
    check_inline_commands(text, str(page))
    run_page(text, str(page))


@pytest.mark.filterwarnings("ignore::hme_cvx.modeling.DataWarning")
def test_the_rattlesnakes_run_on_their_data(real_rasters):
    for path in real_rasters.iterdir():
        shutil.copy(path, path.name)
    run_page((ROOT / "docs" / "rasters.md").read_text(encoding="utf-8"), "rasters.md", True)
    assert all(Path(name).stat().st_size for name in ("maps.tif", "map.png", "curves.png"))


def test_blocks_share_state_and_files_and_skip_what_needs_data():
    run_page(
        "```python\nword = 'owl'\n```\n"
        "```bash\nhme-cvx --help > help.txt\n```\n"
        f"{NEEDS_DATA}\n```python\nword = 'wren'\n```\n"
        f"{NEEDS_DATA}\n```bash\nrm help.txt\n```\n"
        "- in a list\n\n  ```python\n  import os\n  os.rename('help.txt', word)\n  ```\n",
        "page",
    )
    assert "demo" in Path("owl").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("```python\nimport hme_cvx\nhme_cvx.solver\n```", AttributeError, "solver"),
        ("```bash\nfalse | cat\ntrue\n```", AssertionError, "page:1: status 1"),
        (f"{NEEDS_DATA}\n```python\nprint(\n```", SyntaxError, "line 3"),
        (f"{NEEDS_DATA}\n```bash\necho 'open\n```", AssertionError, "status 2"),
        ("```py\n1\n```", AssertionError, "unknown language 'py'"),
        ("Run:\n\n    hme-cvx demo\n", AssertionError, "unknown language ''"),
        ("```r\n1\n```", AssertionError, "R is not run"),
        ("```json\n{,}\n```", ValueError, "Expecting"),
        ("```bash\nmake tests\n```", AssertionError, "no make target 'tests'"),
        ('```bash\npip install ".[plots]"\n```', AssertionError, "no extra 'plots'"),
        ("```bash\npip install hme_cvx\n```", AssertionError, "install by path"),
        ("```bash\nmake demo\nhme-cvx demo\n```", AssertionError, "needs a block apart"),
    ],
)
def test_a_broken_block_fails(text, error, message):
    with pytest.raises(error, match=message):
        run_page(text, "page")


@pytest.mark.parametrize("command", ["make tests", "python -m validation.absent"])
def test_a_broken_inline_command_fails(command):
    with pytest.raises(AssertionError, match="page: no "):
        check_inline_commands(f"Run `{command}`.", "page")
