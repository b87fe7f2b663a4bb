"""The scores λ·f at new sites. A site's score has the same bits wherever it is in its table."""

from collections.abc import Iterator
from math import ceil

import numpy as np

from hme_cvx.arrays import BLOCK_ENTRIES, Floats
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
        n_blocks = max(1, BLOCK_ENTRIES // (_BLOCK * max(1, *self._coef.shape)))
        table = np.zeros((len(self._formed), n_blocks * _BLOCK))
        stacked = table.reshape(len(table), n_blocks, _BLOCK).transpose(1, 2, 0)
        for start in range(0, values.shape[1], table.shape[1]):
            block = values[:, start : start + table.shape[1]]
            length = block.shape[1]
            self._formed.evaluate(block, out=table[:, :length])
            scores = stacked[: ceil(length / _BLOCK)] @ self._coef
            scores = scores.reshape(-1, self._coef.shape[1])[:length]
            if self._bins is not None:
                scores += self._bins.locate(block) @ self._lines
            yield slice(start, start + length), scores
