"""The hierarchy, with the size of each group's and each species' own effects."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from hme_cvx.arrays import Floats
from hme_cvx.modeling.fitted.model import Fitted, Model, as_model
from hme_cvx.modeling.fitted.profiles import transect
from hme_cvx.plot.canvas import new_figure, plain

_MAX_ROWS = 150


class _Node(NamedTuple):
    label: str
    members: frozenset[int]
    coef: Floats
    is_group: bool


def hierarchy_effects(model: Model | Fitted) -> Figure:
    """Draw the groups and species as a tree, with the size of each one's effect on each variable.

    The colour shows how far a row's own effect moves the log density across the variable's training
    range, and a blank means exactly no effect. Where groups overlap, a row stands under the
    smallest group that contains it. Past 150 rows, only those with the most species are drawn.

    Parameters
    ----------
    model : Model or fitted estimator
        The model to draw.

    Returns
    -------
    matplotlib.figure.Figure
        The picture.
    """
    fitted = as_model(model)
    nodes = _nodes(fitted)
    shown = nodes[:_MAX_ROWS]
    rows = list(_tree(shown))
    coef = np.array([shown[index].coef for index, _, _ in rows])
    sizes = np.array([_ranges(fitted, index, coef) for index in range(len(fitted.variables))]).T

    indents = max(depth + 0.4 * len(shown[index].label) for index, depth, _ in rows)
    inches = [0.19 * indents, max(0.3 * sizes.shape[1], 1.2)]
    figure = new_figure(sum(inches) + 1.5, max(1.2 + 0.19 * len(rows), 3.2))
    tree, grid = figure.subplots(1, 2, sharey=True, width_ratios=inches)
    row_of = {index: row for row, (index, _, _) in enumerate(rows)}
    for row, (index, depth, parent) in enumerate(rows):
        weight = "bold" if shown[index].is_group else "normal"
        tree.text(depth, row, shown[index].label, va="center", fontsize=8, weight=weight)
        if parent is not None:
            elbow = [depth - 0.7, depth - 0.7, depth - 0.15], [row_of[parent] + 0.45, row, row]
            tree.plot(*elbow, color="0.6", linewidth=0.7)
    tree.set_xlim(-0.2, indents)
    tree.axis("off")
    largest = float(np.quantile(sizes[sizes > 0], 0.95)) if sizes.any() else 1.0
    cells = np.ma.masked_equal(sizes, 0)
    image = grid.imshow(cells, "viridis_r", aspect="auto", vmin=0, vmax=largest)
    names = [plain(variable.name, 20) for variable in fitted.variables]
    grid.set_xticks(range(len(names)), names, rotation=90, fontsize=8)
    grid.xaxis.tick_top()
    grid.set_yticks([])
    label = "range of the effect on log density"
    figure.colorbar(image, label=label, extend="max", shrink=min(1, 20 / len(rows)))
    if len(shown) < len(nodes):
        figure.suptitle(f"the {len(shown)} largest of {len(nodes):,} groups and species")
    return figure


def _ranges(model: Model, variable: int, coef: Floats) -> Floats:
    """Find how far each row of ``coef`` moves the log density across one variable's range."""
    involved = (model.terms.first == variable) | (model.terms.second == variable)
    features = model.terms[involved].evaluate(transect(model, variable, model.typical))
    return np.asarray(np.ptp(coef[:, involved] @ features, axis=1))


def _nodes(model: Model) -> list[_Node]:
    """Groups from the largest down, then species."""
    groups = [
        _Node(plain(name, 30), frozenset(group.members.tolist()), group.coef, True)
        for name, group in model.groups.items()
    ]
    species = [
        _Node(f"{plain(name, 30)} ({count:,})", frozenset([index]), coef, False)
        for index, (name, count, coef) in enumerate(
            zip(model.species, model.n_records, model.class_coef, strict=True)
        )
    ]
    return sorted(groups, key=lambda node: -len(node.members)) + species


def _tree(nodes: list[_Node]) -> Iterator[tuple[int, int, int | None]]:
    """Each node's index, depth and parent, with children after their parent."""
    children: dict[int | None, list[int]] = {}
    for index, node in enumerate(nodes):
        above = [at for at in range(index) if nodes[at].members >= node.members]
        children.setdefault(max(above, default=None), []).append(index)

    def below(parent: int | None, depth: int) -> Iterator[tuple[int, int, int | None]]:
        for index in children.get(parent, ()):
            yield index, depth, parent
            yield from below(index, depth + 1)

    return below(None, 0)
