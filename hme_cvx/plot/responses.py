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
from hme_cvx.modeling.fitted.outputs import on_scale
from hme_cvx.modeling.fitted.profiles import transect, typical_conditions
from hme_cvx.plot.canvas import legend_label, new_figure, plain


def response_curves(
    model: Model | Fitted, species: Name, variables: Sequence[str] | None = None
) -> Figure:
    """Draw a species' predictions along each variable, beside the responses of its groups.

    The other variables are held at their medians among the species' records, and ticks mark those
    records. A group's curve has the shape that a member with no effect of its own would have, and
    meets the species' curve at the medians.

    Parameters
    ----------
    model : Model or fitted estimator
        The model to draw. A file of release 0.1.0 does not know its records, so it is drawn at the
        medians of the sample space.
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
    coef, conditions = (
        np.array([*inherited.values(), fitted.coef[index]]),
        typical_conditions(fitted, index),
    )
    typical = coef @ fitted.terms.evaluate(conditions[:, None])
    offsets = typical[-1] - typical - fitted.scale.log_normalizers[index]
    styles: list[dict[str, Any]] = [{"linestyle": "--", "linewidth": 1.4} for _ in inherited]
    styles.append({"color": "black", "linewidth": 2, "zorder": 1.9})

    n_columns = min(len(chosen), 5 if len(chosen) > 12 else 4)
    n_rows = ceil(len(chosen) / n_columns)
    figure = new_figure(max(2.4 * n_columns + 0.6, 5), 2 * n_rows + 0.9)
    for place, name in enumerate(chosen):
        axes = figure.add_subplot(n_rows, n_columns, place + 1)
        variable = names.index(name)
        values, labels = (
            transect(fitted, variable, conditions),
            fitted.variables[variable].categories,
        )
        grid, logs = values[variable], coef @ fitted.terms.evaluate(values) + offsets
        curves = on_scale(logs, fitted.scale.entropies[index], fitted.output)
        marks: dict[str, Any] = {"marker": "o", "linestyle": "none", "ms": 4} if labels else {}
        # Markers stand side by side, so that equal values do not hide one another.
        shifts = (np.arange(len(coef)) - (len(coef) - 1) / 2) * 0.5 / len(coef) * bool(labels)
        lines = [
            axes.plot(grid + shift, curve, **style | marks)[0]
            for curve, shift, style in zip(curves, shifts, styles, strict=True)
        ]
        if labels:
            upright = max(map(len, labels)) * len(labels) < 22
            axes.set_xticks(
                grid, [plain(label, 14) for label in labels], rotation=90 * (not upright)
            )
        if fitted.recorded is not None:
            seen, at_foot = np.unique(fitted.recorded[index][variable]), axes.get_xaxis_transform()
            axes.vlines(seen, 0.01, 0.06, "0.3", linewidth=0.6, transform=at_foot)
        axes.set_xlabel(plain(name))
        if fitted.output in ("cloglog", "logistic"):
            axes.set(ylim=(-0.1, 1.05), yticks=[0, 0.5, 1])
        axes.spines[["top", "right"]].set_visible(False)
    own = f"{plain(species)} ({counted(fitted.n_records[index], 'record')})"
    legend = [*(f"group {plain(name)}" for name in inherited), own]
    for line, label in zip(lines, legend, strict=True):
        line.set_label(legend_label(label))
    figure.legend(
        handles=[_as_line(line, style) for line, style in zip(lines, styles, strict=True)],
        loc="outside upper center",
        ncols=min(len(legend), max(n_columns, 2)),
        frameon=False,
    )
    figure.supylabel(fitted.output, fontsize="medium")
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
