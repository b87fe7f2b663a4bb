"""Sliders that choose among pictures drawn beforehand, so that they need no running Python."""

from __future__ import annotations

import json
from base64 import b64encode
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from html import escape
from inspect import signature
from io import BytesIO
from itertools import product
from math import prod

from matplotlib.figure import Figure

from hme_cvx.errors import InputError
from hme_cvx.problem.checks import check_size, require

MAX_FRAMES = 200
_DPI = 80

# Each slider shows its value, and their positions together number the picture to show.
_ON_INPUT = """
let frame = 0;
for (const slider of this.querySelectorAll('input')) {
  const values = JSON.parse(slider.dataset.values);
  slider.nextElementSibling.textContent = values[slider.value];
  frame = frame * values.length + Number(slider.value);
}
this.querySelectorAll('img').forEach((image, index) => {
  image.style.display = index === frame ? 'block' : 'none';
});
"""


@dataclass(frozen=True, repr=False)
class Sliders:
    """The result of ``sliders``, which a notebook shows.

    Attributes
    ----------
    html : str
        A fragment of HTML that holds the sliders and every picture, and loads nothing else.
    """

    html: str

    def _repr_html_(self) -> str:
        return self.html

    def __repr__(self) -> str:
        return "<Sliders, which need a notebook or a browser>"


def sliders(draw: Callable[..., Figure], **choices: Iterable[float | str]) -> Sliders:
    """Draw a figure for every combination of some values, and make a slider for each argument.

    Each slider starts at the argument's default in ``draw`` if that is one of its values, and
    otherwise at its first value.

    Parameters
    ----------
    draw : callable
        A function that takes the arguments by name and returns a matplotlib figure.
    **choices : iterable
        The values of each argument. There may be at most 200 combinations.

    Returns
    -------
    Sliders
        The sliders and the pictures, which work in a notebook and in a saved web page.

    Raises
    ------
    InputError
        If there are no values or too many, or ``draw`` does not return a figure.
    """
    listed = {name: list(values) for name, values in choices.items()}
    if not listed or not all(listed.values()):
        raise InputError("sliders needs one or more values for each of one or more arguments")
    check_size("the number of pictures", prod(map(len, listed.values())), MAX_FRAMES)
    defaults = {name: one.default for name, one in signature(draw).parameters.items()}
    start, parts = [], []
    for name, values in listed.items():
        start.append(values.index(defaults[name]) if defaults.get(name) in values else 0)
        texts = [f"{value:g}" if isinstance(value, float) else str(value) for value in values]
        parts.append(
            f'<label style="display:block">{escape(name)} <input type="range" autocomplete="off" '
            f'min="0" max="{len(values) - 1}" value="{start[-1]}" style="vertical-align:middle" '
            f'data-values="{escape(json.dumps(texts))}">'
            f"<output>{escape(texts[start[-1]])}</output></label>"
        )
    for positions in product(*(range(len(values)) for values in listed.values())):
        arguments = {name: listed[name][at] for name, at in zip(listed, positions, strict=True)}
        figure, image = draw(**arguments), BytesIO()
        require("the result of draw", figure, Figure)
        figure.savefig(image, format="png", dpi=_DPI)
        display = "block" if list(positions) == start else "none"
        caption = ", ".join(f"{name} {value}" for name, value in arguments.items())
        parts.append(
            f'<img alt="{escape(caption)}" style="display:{display}" '
            f'src="data:image/png;base64,{b64encode(image.getvalue()).decode()}">'
        )
    return Sliders(f'<div oninput="{escape(_ON_INPUT)}">{"".join(parts)}</div>')
