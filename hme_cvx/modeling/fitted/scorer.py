"""The scores λ·f at new sites. A site's score has the same bits wherever it is in its table."""

from collections.abc import Iterator

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.modeling.features import Terms
from hme_cvx.modeling.features.operator import bins_of

# BLAS rounds differently for each shape and for ragged edges, so every product has this many rows.
_BLOCK = 768


class Scorer:
    """Scores for coefficients of shape (n_species, n_terms). Unused terms cost nothing."""

    def __init__(self, terms: Terms, coef: Floats) -> None:
        used = coef.any(axis=0)
        formed, binned = used & ~terms.piecewise, used & terms.piecewise
        self._formed = terms[formed]
        self._coef = np.ascontiguousarray(coef[:, formed].T)
        self._bins = bins_of(terms[binned])
        self._lines = None if self._bins is None else self._bins.lines(coef[:, binned])

    def blocks(self, values: Floats) -> Iterator[tuple[slice, Floats]]:
        """Each block's rows and scores, (n_rows, n_species), from (n_variables, n_sites)."""
        table = np.zeros((len(self._formed), _BLOCK))
        for start in range(0, values.shape[1], _BLOCK):
            block = values[:, start : start + _BLOCK]
            length = block.shape[1]
            table[:, :length] = self._formed.evaluate(block)
            scores = (table.T @ self._coef)[:length]
            if self._bins is not None:
                scores += self._bins.locate(block) @ self._lines
            yield slice(start, start + length), scores
