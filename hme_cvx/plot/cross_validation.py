"""Held-out scores against β0."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hme_cvx.errors import InputError
from hme_cvx.modeling.evaluation.cross_validation import METRICS, CrossValidation
from hme_cvx.plot.canvas import new_figure, plain

_TITLES = {"log_likelihood": "held-out log-likelihood above uniform", "auc": "held-out AUC"}


def cross_validation_curves(scores: Any, axes: Sequence[Axes] | None = None) -> Figure:
    """Mean log-likelihood and AUC for each hierarchy.

    ``scores`` is a fitted ``HierarchicalMaxentCV`` or a ``CrossValidation``. ``axes`` are two
    panels to draw on, in place of a new figure.
    """
    scores = getattr(scores, "cross_validation_", scores)
    if not isinstance(scores, CrossValidation):
        raise InputError("scores must be a fitted HierarchicalMaxentCV")
    panels = list(new_figure(9, 3.6).subplots(1, 2) if axes is None else axes)
    for panel, metric in zip(panels, METRICS, strict=True):
        for index, means in enumerate(scores.mean(metric)):
            style: dict[str, Any] = {} if index else {"color": "0.35", "linestyle": "--"}
            label = f" {plain(scores.hierarchies[index])}"  # a leading underscore would hide it
            panel.plot(scores.betas, means, marker="o", markersize=3.5, label=label, **style)
        panel.set(xlabel="β0", ylabel=_TITLES[metric])
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].legend(frameon=False, fontsize="small")
    return cast(Figure, panels[0].figure)
