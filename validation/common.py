"""What every validation command shares: where data and results live, and how tables look."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from hme_cvx.output import whole_file

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("HME_CVX_DATA", ROOT.parent / "shared"))
RESULTS = ROOT / "docs" / "results"


def markdown_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join("| " + " | ".join(map(str, line)) + " |\n" for line in lines)


def publish(name: str, text: str, folder: Path | None = RESULTS) -> None:
    """Print a result, and write it where the manual includes it. No folder, no file."""
    print(text, flush=True)
    if folder is not None:
        folder.mkdir(parents=True, exist_ok=True)
        with whole_file(folder / f"{name}.md") as draft:
            draft.write_text(text, encoding="utf-8")
