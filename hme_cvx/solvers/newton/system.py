"""The linear system of a Newton step, (A H Aᵀ + D) dw = b.

H is block diagonal, with one block for each class, and the diagonal matrix D holds the curvature of
the penalty. A small system is written out and solved directly. In a larger one, the classes'
entries are coupled only through the groups, so they are eliminated one class at a time. That leaves
a system for the groups' entries, whose matrix is the Schur complement.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import lapack

from hme_cvx.arrays import Floats, Indices
from hme_cvx.problem.checks import check_size
from hme_cvx.solvers.newton.layout import Layout

DENSE_GROUP_ENTRIES = 1200  # up to here, the groups' system is too small to be worth making sparse
MAX_DENSE_ENTRIES = 100_000_000  # the groups' system then takes 800 MB

Blocks = Iterator[tuple[Indices, Floats]]


class NotPositiveError(ArithmeticError):
    """Rounding has made the equations indefinite."""


def times(matrices: Floats, vectors: Floats) -> Floats:
    """Multiply each class's matrix by its vector."""
    return (matrices @ vectors[..., None])[..., 0]


def solve(layout: Layout, hessians: Floats, diagonal: Floats, right: Floats) -> Floats:
    """Solve the system for dw, given the blocks of H, the diagonal of D and the right side b.

    Each block of H is a class's covariance divided by its importance. This raises
    ``NotPositiveError`` if a factorisation fails.
    """
    if layout.matrix is not None:
        product = hessians @ layout.matrix.reshape(*layout.own.shape, -1)
        whole = layout.matrix.T.dot(product.reshape(layout.matrix.shape))
        return _solve_dense(whole, diagonal, right)

    own = diagonal[: layout.n_own].reshape(layout.own.shape)
    factors = _inverse_factors(hessians, own)

    def solve_classes(vectors: Floats) -> Floats:
        return (times(factors, vectors)[:, None] @ factors)[:, 0]

    own_step = solve_classes(right[: layout.n_own].reshape(own.shape))
    if not layout.n_shared:
        return own_step.ravel()
    blocks = (_crowded_block if layout.is_crowded else _schur_blocks)(
        layout, hessians, factors, own
    )
    left_over = right[layout.n_own :] - layout.to_groups(times(hessians, own_step))
    shared = _solve_groups(layout, blocks, diagonal[layout.n_own :], left_over)
    own_step -= solve_classes(times(hessians, layout.to_members(shared)))
    return np.concatenate([own_step.ravel(), shared])


def _inverse_factors(hessians: Floats, own: Floats) -> Floats:
    """Invert the Cholesky factor of each class's H + D, where ``own`` holds the diagonals D."""
    factors = hessians.copy()
    factors.reshape(len(own), -1)[:, :: own.shape[1] + 1] += own
    for block in factors.transpose(0, 2, 1):  # in Fortran order, LAPACK works in place
        if lapack.dpotrf(block, lower=0, clean=1, overwrite_a=1)[1]:
            raise NotPositiveError
        lapack.dtrtri(block, lower=0, overwrite_c=1)
    return factors


def _schur_blocks(layout: Layout, hessians: Floats, factors: Floats, own: Floats) -> Blocks:
    """Yield each cell's group entries, and its block of the Schur complement.

    The usual form of a class's term is W (H − H (H + D)⁻¹ H) Wᵀ. The equal form W H (H + D)⁻¹ D Wᵀ
    is used here, because it has no subtraction that could cancel. A share in W is m_y / m_k, so the
    classes' counts are applied before the sum over the cell, and the groups' counts after it.
    """
    scaled_diagonal = own * layout.scaled.problem.counts[:, None] ** 2
    for classes, entries, slots, used, scales in layout.cells:
        chosen = factors[classes]
        left = chosen @ hessians[classes, :, :used]
        right = chosen[:, :, :used] * scaled_diagonal[classes, None, :used]
        total = left.reshape(-1, used).T @ right.reshape(-1, used)
        yield entries, total.take(slots, axis=0).take(slots, axis=1) * scales * scales[:, None]


def _crowded_block(layout: Layout, hessians: Floats, factors: Floats, own: Floats) -> Blocks:
    """Yield the whole Schur complement, for groups that overlap so much that cells do not help.

    The rows of one feature's entries are a single product, which sums over all the classes.
    """
    terms = (factors @ hessians).mT @ (factors * own[:, None])
    features, slots, shares = layout.links
    schur, classes = np.empty((len(features), len(features))), np.arange(len(terms))
    for feature in np.unique(features):
        rows = np.flatnonzero(features == feature)
        by_slot = terms[classes, slots[:, rows].max(axis=1)]
        schur[rows] = shares[:, rows].T @ (np.take_along_axis(by_slot, slots, axis=1) * shares)
    yield np.arange(len(features)), schur


def _solve_groups(layout: Layout, blocks: Blocks, diagonal: Floats, right: Floats) -> Floats:
    """Solve the groups' system, as a sparse one if it is large and mostly zeros."""
    size = len(diagonal)
    is_large = size > DENSE_GROUP_ENTRIES and not layout.is_crowded
    if is_large and 4 * sum(len(cell.entries) ** 2 for cell in layout.cells) < size**2:
        return _solve_sparse(blocks, diagonal, right)
    advice = "Use fewer groups that overlap, or wider box widths for them."
    check_size("(groups' constraints in use)²", size**2, MAX_DENSE_ENTRIES, advice)
    if layout.is_crowded:
        return _solve_dense(next(blocks)[1], diagonal, right)
    schur = np.zeros((size, size))
    for entries, block in blocks:
        schur.ravel()[entries[:, None] * size + entries] += block
    return _solve_dense(schur, diagonal, right)


def _solve_dense(matrix: Floats, diagonal: Floats, right: Floats) -> Floats:
    """Add ``diagonal`` to ``matrix``, which is overwritten, and solve by Cholesky's method."""
    matrix.ravel()[:: len(matrix) + 1] += diagonal
    _, solution, failed = lapack.dposv(matrix.T, right, lower=1, overwrite_a=1)
    if failed:
        raise NotPositiveError
    return solution  # type: ignore[no-any-return]


def _solve_sparse(blocks: Blocks, diagonal: Floats, right: Floats) -> Floats:
    """Solve the groups' system by sparse elimination, in a minimum degree ordering.

    In a taxonomy most pairs of groups have no class in common, so their blocks are zero.
    Eliminating the groups from the leaves upwards keeps those blocks zero.
    """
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
