"""Create and save figures without pyplot or a display, and make users' text safe for labels."""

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
    """A matplotlib figure that displays itself in a notebook, though pyplot does not manage it."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def new_figure(width: float, height: float) -> Figure:
    """Create an empty figure of the given size in inches."""
    return Picture(figsize=(width, height), layout="constrained")


def plain(text: object, longest: int = 40) -> str:
    """Shorten a user's text for a label, and stop matplotlib from reading it as mathematics."""
    return shortened(text, longest).replace("$", r"\$")


def legend_label(text: str) -> str:
    """Put a space before a label, as matplotlib hides one that starts with an underscore."""
    return f" {text}"


def check_picture_path(path: FilePath) -> None:
    """Refuse a path whose suffix is not that of a supported picture format."""
    if Path(path).suffix.lower() not in (".png", ".pdf", ".svg", ".jpg", ".jpeg"):
        raise InputError(f"cannot write {path}: its name must end in .png, .pdf, .svg or .jpg")


def save(figure: Figure, path: FilePath, dpi: int = 130) -> None:
    """Write a figure to a file.

    Parameters
    ----------
    figure : matplotlib.figure.Figure
        The figure to write.
    path : str or path-like
        The file, whose suffix chooses the format: .png, .pdf, .svg, .jpg or .jpeg. An existing file
        is replaced only once the new one is complete.
    dpi : int, default 130
        The resolution, in dots per inch.

    Raises
    ------
    InputError
        If the suffix is not one of those, ``path`` is a folder, or its folder does not exist.

    Examples
    --------
    >>> from hme_cvx import examples, plot
    >>> plot.save(plot.primal_and_dual(examples.die(4.5)), "die.png")
    """
    check_picture_path(path)
    with whole_file(path) as draft:
        figure.savefig(draft, dpi=dpi)
