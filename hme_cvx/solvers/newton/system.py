"""Newton's equations (A H Aᵀ + diagonal) dw = b, solved class by class and then by group."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import lapack

from hme_cvx.arrays import Floats, Indices
from hme_cvx.solvers.newton.layout import Layout

DENSE_GROUP_ENTRIES = 1200

Blocks = Iterator[tuple[Indices, Floats]]


class NotPositiveError(ArithmeticError):
    """Rounding has made the equations indefinite."""


def times(matrices: Floats, vectors: Floats) -> Floats:
    """Each class's matrix times its vector."""
    return (matrices @ vectors[..., None])[..., 0]


def solve(layout: Layout, hessians: Floats, diagonal: Floats, right: Floats) -> Floats:
    """``hessians`` holds each class's covariance over its importance."""
    if layout.matrix is not None:
        spread = hessians @ layout.matrix.reshape(*layout.own.shape, -1)
        whole = layout.matrix.T.dot(spread.reshape(layout.matrix.shape))
        return _solve_dense(whole, diagonal, right)

    own = diagonal[: layout.n_own].reshape(layout.own.shape)
    roots = _inverse_roots(hessians, own)

    def solve_classes(vectors: Floats) -> Floats:
        return (times(roots, vectors)[:, None] @ roots)[:, 0]

    alone = solve_classes(right[: layout.n_own].reshape(own.shape))
    if not layout.n_shared:
        return alone.ravel()
    shared = _solve_groups(
        layout,
        _schur_blocks(layout, hessians, roots, own),
        diagonal[layout.n_own :],
        right[layout.n_own :] - layout.to_groups(times(hessians, alone)),
    )
    alone -= solve_classes(times(hessians, layout.to_members(shared)))
    return np.concatenate([alone.ravel(), shared])


def _inverse_roots(hessians: Floats, own: Floats) -> Floats:
    """For each class, the inverse of the Cholesky factor of H + D."""
    roots = hessians.copy()
    roots.reshape(len(own), -1)[:, :: own.shape[1] + 1] += own
    for block in roots.transpose(0, 2, 1):  # in Fortran order, LAPACK works in place
        if lapack.dpotrf(block, lower=0, clean=1, overwrite_a=1)[1]:
            raise NotPositiveError
        lapack.dtrtri(block, lower=0, overwrite_c=1)
    return roots


def _schur_blocks(layout: Layout, hessians: Floats, roots: Floats, own: Floats) -> Blocks:
    """Each cell's part of Σ W H (H + D)⁻¹ D Wᵀ, a form that subtracts nothing."""
    weighted = own * layout.scaled.problem.counts[:, None] ** 2
    for classes, entries, slots, used, scales in layout.cells:
        chosen = roots[classes]
        left = chosen @ hessians[classes, :, :used]
        right = chosen[:, :, :used] * weighted[classes, None, :used]
        total = left.reshape(-1, used).T @ right.reshape(-1, used)
        yield entries, total.take(slots, axis=0).take(slots, axis=1) * scales * scales[:, None]


def _solve_groups(layout: Layout, blocks: Blocks, diagonal: Floats, right: Floats) -> Floats:
    size = len(diagonal)
    if size > DENSE_GROUP_ENTRIES and 4 * sum(len(c.entries) ** 2 for c in layout.cells) < size**2:
        return _solve_sparse(blocks, diagonal, right)
    schur = np.zeros((size, size))
    for entries, block in blocks:
        schur.ravel()[entries[:, None] * size + entries] += block
    return _solve_dense(schur, diagonal, right)


def _solve_dense(matrix: Floats, diagonal: Floats, right: Floats) -> Floats:
    matrix.ravel()[:: len(matrix) + 1] += diagonal
    _, solution, failed = lapack.dposv(matrix.T, right, lower=1, overwrite_a=1)
    if failed:
        raise NotPositiveError
    return solution  # type: ignore[no-any-return]


def _solve_sparse(blocks: Blocks, diagonal: Floats, right: Floats) -> Floats:
    """In a taxonomy most groups share no class, and elimination from the leaves keeps it so."""
    from scipy.sparse import csc_array
    from scipy.sparse.linalg import splu

    every = np.arange(len(diagonal))
    parts = [(diagonal, every, every)]
    parts += [(b.ravel(), e.repeat(len(e)), np.tile(e, len(e))) for e, b in blocks]
    values, rows, columns = map(np.concatenate, zip(*parts, strict=True))
    try:
        factor = splu(
            csc_array((values, (rows, columns))),
            permc_spec="MMD_AT_PLUS_A",
            diag_pivot_thresh=0,
            options={"SymmetricMode": True},
        )
    except RuntimeError:
        raise NotPositiveError from None
    return factor.solve(right)  # type: ignore[no-any-return]
