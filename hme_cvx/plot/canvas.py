"""Figures that need no screen, and labels that stay text."""

from __future__ import annotations

import io
from pathlib import Path

from hme_cvx.errors import InputError
from hme_cvx.messages import shortened
from hme_cvx.output import FilePath, whole_file

try:
    from matplotlib.figure import Figure
except ImportError:
    raise InputError("plots need matplotlib: pip install matplotlib") from None


class Picture(Figure):
    """A matplotlib figure that shows itself in a notebook and that pyplot does not hold on to."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def new_figure(width: float, height: float) -> Figure:
    """An empty figure; sizes in inches."""
    return Picture(figsize=(width, height), layout="constrained")


def plain(text: object, longest: int = 40) -> str:
    """A user's text as a label, which matplotlib will not read as mathematics."""
    return shortened(text, longest).replace("$", r"\$")


def check_picture_path(path: FilePath) -> None:
    if Path(path).suffix.lower() not in (".png", ".pdf", ".svg", ".jpg", ".jpeg"):
        raise InputError(f"cannot write {path}: its name must end in .png, .pdf, .svg or .jpg")


def save(figure: Figure, path: FilePath, dpi: int = 130) -> None:
    """Write a figure, whole or not at all, in the format that its name ends in."""
    check_picture_path(path)
    with whole_file(path) as draft:
        figure.savefig(draft, dpi=dpi)
