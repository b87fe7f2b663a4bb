"""Held-out scores against β0."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hme_cvx.errors import InputError
from hme_cvx.modeling.evaluation.cross_validation import METRICS, CrossValidation
from hme_cvx.plot.canvas import legend_label, new_figure, plain

_TITLES = {"log_likelihood": "held-out log-likelihood above uniform", "auc": "held-out AUC"}


class Tuned(Protocol):
    """A fitted ``HierarchicalMaxentCV``."""

    cross_validation_: CrossValidation


def cross_validation_curves(
    scores: CrossValidation | Tuned, axes: Sequence[Axes] | None = None
) -> Figure:
    """Draw each hierarchy's mean held-out log-likelihood and AUC against β0.

    A bar reaches one standard error each way, estimated from how the folds vary.

    Parameters
    ----------
    scores : fitted HierarchicalMaxentCV or CrossValidation
        The scores to draw.
    axes : list of two Axes, optional
        Panels to draw on, in place of a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The picture.
    """
    scores = getattr(scores, "cross_validation_", scores)
    if not isinstance(scores, CrossValidation):
        raise InputError("scores must be a fitted HierarchicalMaxentCV")
    panels = list(new_figure(9, 3.6).subplots(1, 2) if axes is None else axes)
    for panel, metric in zip(panels, METRICS, strict=True):
        # The bars stand side by side, so that they do not hide one another.
        errors, gap = scores.standard_error(metric), 0.006 * np.ptp(scores.betas)
        for index, means in enumerate(scores.mean(metric)):
            style: dict[str, Any] = {} if index else {"color": "0.35", "linestyle": "--"}
            label = legend_label(plain(scores.hierarchies[index]))
            (line,) = panel.plot(
                scores.betas, means, marker="o", markersize=3.5, label=label, **style
            )
            low, high = means - errors[index], means + errors[index]
            panel.vlines(scores.betas + gap * index, low, high, line.get_color(), linewidth=1)
        panel.set(xlabel="β0", ylabel=_TITLES[metric])
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].legend(frameon=False, fontsize="small")
    return cast(Figure, panels[0].figure)
