"""The candidate features of a fit, among which the ℓ1 penalty chooses."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.modeling.data.variables import Variable
from hme_cvx.modeling.features.terms import Kind, Term, Terms

LETTERS = {"l": "linear", "q": "quadratic", "p": "product", "h": "hinge", "t": "threshold"}


def candidates(variables: Sequence[Variable], values: Floats, letters: str, n_knots: int) -> Terms:
    """Features that each span [0, 1] on ``values``, shape (n_variables, n_points).

    Knots are evenly spaced inside each range. A variable that never varies gets no feature.
    """
    lowest, highest = values.min(axis=1), values.max(axis=1)
    varying = np.flatnonzero(highest > lowest).tolist()
    continuous = [index for index in varying if not variables[index].categories]
    terms = list(polynomial_terms(continuous, letters))
    for index in varying:
        if index not in continuous:
            terms += indicator_terms(Kind.CATEGORY, index, np.unique(values[index]))
    for index in continuous if set(letters) & set("ht") else ():
        lo, hi = lowest[index], highest[index]
        knots = np.unique(lo + (hi - lo) * (np.arange(1, n_knots + 1) / (n_knots + 1)))
        knots = knots[(lo < knots) & (knots < hi)]
        if "h" in letters:
            terms += hinge_terms(index, lo, hi, knots, knots)
        if "t" in letters:
            # Knots with no point between them would give the same feature.
            _, distinct = np.unique(np.sort(values[index]).searchsorted(knots, "right"), True)
            terms += indicator_terms(Kind.THRESHOLD, index, knots[distinct])
    scaled = Terms.of(variables, terms, shifts=lowest).scaled_to(values)
    return scaled[(scaled.kind != Kind.PRODUCT) | (scaled.hi > scaled.lo)]


def polynomial_terms(indices: Sequence[int], letters: str) -> Iterator[Term]:
    """Linear, quadratic and product terms of the given variables, not yet scaled."""
    for letter, kind in (("l", Kind.LINEAR), ("q", Kind.QUADRATIC)):
        if letter in letters:
            yield from (Term(kind, index, index, 0.0, 1.0) for index in indices)
    if "p" in letters:
        yield from (Term(Kind.PRODUCT, *pair, 0.0, 1.0) for pair in combinations(indices, 2))


def hinge_terms(index: int, lo: float, hi: float, forward: Floats, reverse: Floats) -> list[Term]:
    """Hinges at the given knots of a variable that runs from ``lo`` to ``hi``."""
    return [
        *(Term(Kind.HINGE, index, index, knot, hi) for knot in forward.tolist()),
        *(Term(Kind.REVERSE_HINGE, index, index, lo, knot) for knot in reverse.tolist()),
    ]


def indicator_terms(kind: Kind, index: int, places: Floats) -> list[Term]:
    """A threshold, or a category, at each of ``places``."""
    return [Term(kind, index, index, place, place) for place in places.tolist()]
