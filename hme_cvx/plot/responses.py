"""Response curves for a species beside its groups."""

from __future__ import annotations

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from hme_cvx.arrays import Floats, Name
from hme_cvx.errors import InputError
from hme_cvx.messages import counted, quoted
from hme_cvx.modeling.fitted.model import Fitted, Model, as_model
from hme_cvx.modeling.fitted.profiles import profile
from hme_cvx.plot.canvas import new_figure, plain


def response_curves(
    model: Model | Fitted, species: Name, variables: Sequence[str] | None = None
) -> Figure:
    """Draw a species' response to each variable, beside those of its groups.

    The other variables are held at their medians, and each curve is scaled to a peak of 1. A
    group's curve is the one that a member with no effect of its own would have.

    Parameters
    ----------
    model : Model or fitted estimator
        The model to draw.
    species : str or int
        The species to draw.
    variables : list of str, optional
        The variables to draw; by default all of them.

    Returns
    -------
    matplotlib.figure.Figure
        The picture.
    """
    fitted = as_model(model)
    index = fitted.index(species)
    names = [variable.name for variable in fitted.variables]
    chosen = [variables] if isinstance(variables, str) else list(variables or names)
    if unknown := [name for name in chosen if name not in names]:
        raise InputError(f"the model has no variable {quoted(unknown)}; it has {quoted(names)}")
    inherited = _inherited(fitted, index)
    coef = np.array([*inherited.values(), fitted.coef[index]])
    styles: list[dict[str, Any]] = [{"linestyle": "--", "linewidth": 1.4} for _ in inherited]
    styles.append({"color": "black", "linewidth": 2, "zorder": 1.9})

    n_columns = min(len(chosen), 5 if len(chosen) > 12 else 4)
    n_rows = ceil(len(chosen) / n_columns)
    figure = new_figure(max(2.4 * n_columns + 0.6, 5), 2 * n_rows + 0.9)
    for place, name in enumerate(chosen):
        axes = figure.add_subplot(n_rows, n_columns, place + 1)
        grid, scores = profile(fitted, names.index(name), coef)
        labels = fitted.variables[names.index(name)].categories
        curves = np.exp(scores - scores.max(axis=1, keepdims=True))
        marks: dict[str, Any] = {"marker": "o", "linestyle": "none", "ms": 4} if labels else {}
        # Markers stand side by side, so that equal values do not hide one another.
        offsets = (np.arange(len(coef)) - (len(coef) - 1) / 2) * 0.5 / len(coef) * bool(labels)
        lines = [
            axes.plot(grid + offset, curve, **style | marks)[0]
            for curve, offset, style in zip(curves, offsets, styles, strict=True)
        ]
        if labels:
            upright = sum(map(len, labels)) < 24
            axes.set_xticks(
                grid, [plain(label, 14) for label in labels], rotation=90 * (not upright)
            )
        axes.set(xlabel=plain(name), ylim=(-0.04, 1.08), yticks=[0, 0.5, 1])
        axes.spines[["top", "right"]].set_visible(False)
    own = f"{plain(species)} ({counted(fitted.n_records[index], 'record')})"
    legend = [*(f"group {plain(name)}" for name in inherited), own]
    for line, label in zip(lines, legend, strict=True):
        line.set_label(f" {label}")  # a leading underscore would hide it
    figure.legend(
        handles=[_as_line(line, style) for line, style in zip(lines, styles, strict=True)],
        loc="outside upper center",
        ncols=min(len(legend), max(n_columns, 2)),
        frameon=False,
    )
    figure.supylabel("relative density", fontsize="medium")
    return figure


def _as_line(drawn: Any, style: dict[str, Any]) -> Any:
    """A legend entry in the style of the curves, even if the last panel has only markers."""
    return type(drawn)([], [], **{"color": drawn.get_color(), "label": drawn.get_label()} | style)


def _inherited(model: Model, species: int) -> dict[str, Floats]:
    """For each of a species' groups, largest first, its effect plus those of wider groups."""
    own = {name: group for name, group in model.groups.items() if species in group.members}
    return {
        name: np.sum(
            [wider.coef for wider in own.values() if set(wider.members) >= set(group.members)],
            axis=0,
        )
        for name, group in sorted(own.items(), key=lambda item: -len(item[1].members))
    }
