"""Write P′ as a cone program in the user's own units, and read back a conic solver's vectors.

The cvxpy models rescale the features, which helps a solver. This program does not, so that it
shows how a solver copes with the data as they are.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hme_cvx.arrays import Floats, blocks
from hme_cvx.errors import InputError
from hme_cvx.json_text import write_json
from hme_cvx.output import FilePath, whole_file
from hme_cvx.problem import Problem
from hme_cvx.problem.checks import check_size, require

if TYPE_CHECKING:
    from scipy.sparse import csc_array

MAX_ENTRIES = 50_000_000  # of the matrix A


@dataclass(frozen=True, eq=False, repr=False)
class ConeProgram:
    """The program "minimise cᵀx subject to b − Ax ∈ K", whose optimum is V*.

    The entries of x are the probabilities p, an upper bound t on each p ln(p / q0), the classes'
    residuals r and, for Gaussian terms, an upper bound on each class's and group's term. The
    probabilities run class by class, and leave out any point whose base weight is 0.

    Attributes
    ----------
    c : ndarray of shape (n_variables,)
        The objective.
    A : scipy.sparse.csc_array of shape (n_rows, n_variables)
        The constraints' matrix.
    b : ndarray of shape (n_rows,)
        The constraints' right-hand side.
    cones : dict
        The cone K, in the notation and the order of SCS: "z" rows that must be zero, "l" rows that
        must be non-negative, second-order cones of the sizes in "q", and "ep" exponential cones.
        Each of the last is three rows (u, v, w) with v exp(u / v) ≤ w.
    """

    c: Floats
    A: csc_array
    b: Floats
    cones: dict[str, Any]

    def write(self, path: FilePath) -> None:
        """Write the program to a file.

        Parameters
        ----------
        path : str or path-like
            A name that ends in ``.cbf``, for the Conic Benchmark Format, or else in ``.json``, for
            the four attributes with A in compressed sparse columns.

        Raises
        ------
        InputError
            If the name has another suffix, or its folder does not exist.
        """
        suffix = Path(path).suffix.lower()
        if suffix == ".json":
            matrix = {
                name: getattr(self.A, name) for name in ("shape", "indptr", "indices", "data")
            }
            fields = {"format": "hme-cvx-cone", "version": 1, "cones": self.cones}
            write_json(path, fields | {"c": self.c, "b": self.b, "A": matrix})
        elif suffix == ".cbf":
            with whole_file(path) as draft, draft.open("w", encoding="ascii", newline="") as file:
                file.writelines(f"{line}\n" for line in self._cbf_lines())
        else:
            raise InputError(f"cannot write {path}: its name must end in .cbf or .json")

    def _cbf_lines(self) -> Iterator[str]:
        """Yield the format's lines. It wants Ax + b ∈ K, and exponential cones as (w, v, u)."""
        (n_rows, n_variables), cones = self.A.shape, self.cones
        listed = [("L=", cones["z"]), ("L+", cones["l"]), *(("Q", size) for size in cones["q"])]
        listed = [cone for cone in listed if cone[1]] + [("EXP", 3)] * cones["ep"]
        yield from ("VER", "3", "", "OBJSENSE", "MIN", "")
        yield from ("VAR", f"{n_variables} 1", f"F {n_variables}", "")
        yield from ("CON", f"{n_rows} {len(listed)}", *(f"{name} {n}" for name, n in listed))
        place, first = np.arange(n_rows), n_rows - 3 * cones["ep"]
        place[first:] = place[first:].reshape(-1, 3)[:, ::-1].ravel()
        entries, costs, sides = self.A.tocoo(), self.c.nonzero()[0], self.b.nonzero()[0]
        for keyword, columns in {
            "OBJACOORD": (costs, self.c[costs]),
            "ACOORD": (place[entries.row], entries.col, -entries.data),
            "BCOORD": (place[sides], self.b[sides]),
        }.items():
            yield from ("", keyword, str(len(columns[0])))
            for part in blocks(len(columns[0]), len(columns)):
                rows = zip(*(column[part].tolist() for column in columns), strict=True)
                yield from (" ".join(map(repr, row)) for row in rows)

    def __repr__(self) -> str:
        return f"<ConeProgram with {self.A.shape[1]:,} variables and {self.A.shape[0]:,} rows>"


def cone_program(problem: Problem) -> ConeProgram:
    """Convert a problem to standard cone data, without rescaling it.

    Give the solver's vectors to ``judge`` as ``primal=x`` or ``dual=y``, where y is in the dual
    cone and c + Aᵀy = 0. Numbers that the problem holds exactly are rounded to doubles.

    Parameters
    ----------
    problem : Problem
        The problem.

    Returns
    -------
    ConeProgram
        Its entropy primal P′.

    Raises
    ------
    InputError
        If the matrix would have more than 50 million entries.

    Examples
    --------
    >>> from hme_cvx import examples, referee
    >>> program = referee.cone_program(examples.die(4.5))
    >>> program.cones
    {'z': 3, 'l': 0, 'q': [], 'ep': 6}
    >>> program.write("die.cbf")
    """
    from scipy import sparse

    require("problem", problem, Problem)
    spaces = problem.sample_space()
    owner, point = spaces.nonzero()
    n, n_residuals = len(point), problem.means.size
    features = _sparse_features(problem)
    moments = sparse.block_diag([features[:, space] for space in spaces])
    totals = sparse.coo_array((np.ones(n), (owner, np.arange(n))))
    limits, sides, cones = _residual_rows(problem)
    n_terms = limits.shape[1] - n_residuals
    # The exponential cone (−t, p, q0) says that t ≥ p ln(p / q0).
    entropy_p, entropy_t = (sparse.kron(sparse.eye_array(n), rows) for rows in _ENTROPY_ROWS)
    base = np.ones(n)
    if problem.base is not None:
        base = problem.base.as_given().astype(float)[problem.base.row_of[owner], point]
    matrix = sparse.block_array(
        [
            [-moments, None, sparse.eye_array(n_residuals, n_residuals + n_terms)],
            [totals, None, None],
            [None, None, limits],
            [entropy_p, entropy_t, None],
        ],
        format="csc",
    )
    matrix.eliminate_zeros()
    b = [
        -problem.means.ravel(),
        np.ones(problem.n_classes),
        sides,
        np.outer(base, [0, 0, 1]).ravel(),
    ]
    c = [np.zeros(n), problem.importance[owner], np.zeros(n_residuals)]
    cones |= {"z": cones["z"] + n_residuals + problem.n_classes, "ep": n}
    return ConeProgram(
        np.concatenate([*c, problem.row_importance[:n_terms]]), matrix, np.concatenate(b), cones
    )


_ENTROPY_ROWS = [[0], [-1.0], [0]], [[1.0], [0], [0]]


def _sparse_features(problem: Problem) -> Any:
    """Copy the features to a sparse matrix of shape (n_features, n_points), a few at a time."""
    from scipy import sparse

    parts, n_entries = [], 0
    for chosen in blocks(problem.n_features, problem.n_points):
        parts.append(sparse.csr_array(problem.features.as_given(chosen).astype(float)))
        n_entries += parts[-1].nnz
        size = (n_entries + 3 * problem.n_points) * problem.n_classes
        check_size("the number of entries in the cone program", size, MAX_ENTRIES)
    return sparse.vstack(parts, format="csc")


def _residual_rows(problem: Problem) -> tuple[Any, Floats, dict[str, Any]]:
    """Build A, b and the cones for the widths, on the residuals and any Gaussian terms' bounds."""
    from scipy import sparse

    widths, is_gaussian = problem.widths, problem.constraint == "gaussian"
    pooling = np.vstack([np.eye(problem.n_classes), problem.shares])
    residuals = sparse.kron(pooling, sparse.eye_array(problem.n_features), format="csr")
    n_terms = len(widths) * is_gaussian
    residuals.resize(residuals.shape[0], residuals.shape[1] + n_terms)
    is_positive = (widths > 0) & (widths < np.inf)
    matrices = [residuals[np.flatnonzero(widths == 0)]]
    sides: list[Any] = [np.zeros(matrices[0].shape[0])]
    cones: dict[str, Any] = {"z": len(sides[0]), "l": 0, "q": []}
    if problem.constraint == "box":
        bounded = residuals[np.flatnonzero(is_positive)]
        matrices += [bounded, -bounded]
        sides += [widths[is_positive]] * 2
        cones["l"] = 2 * bounded.shape[0]
        return sparse.vstack(matrices), np.concatenate(sides), cones
    for row, chosen in enumerate(is_positive):
        own = residuals[row * problem.n_features + np.flatnonzero(chosen)]
        if is_gaussian:  # u ≥ Σ r² / 2β exactly when u + 1 ≥ ‖(u − 1, r √(2 / β))‖.
            bound = sparse.eye_array(1, own.shape[1], k=problem.means.size + row)
            head, start, scales = [-bound, -bound], [1.0, -1.0], np.sqrt(2 / widths[row, chosen])
        else:
            head, start, scales = (
                [sparse.csr_array((1, own.shape[1]))],
                [1.0],
                1 / widths[row, chosen],
            )
        matrices += [*head, -own.multiply(scales[:, None])]
        sides += [start, np.zeros(len(scales))]
        cones["q"].append(len(start) + len(scales))
    return sparse.vstack(matrices), np.concatenate(sides), cones


def vector_lengths(problem: Problem) -> tuple[int, int]:
    """Count the cone program's variables and rows, without building its features."""
    limits, n = _residual_rows(problem)[0], int(problem.sample_space().sum())
    return 2 * n + limits.shape[1], problem.means.size + problem.n_classes + limits.shape[0] + 3 * n


def primal_densities(problem: Problem, primal: Floats) -> Floats:
    """Take the densities from the start of a primal vector."""
    space = problem.sample_space()
    densities = np.zeros(space.shape)
    densities[space] = primal[: space.sum()]
    return densities


def dual_coef(problem: Problem, dual: Floats) -> Floats:
    """Take λ from a dual vector, which starts with c(y) λ, the multipliers of r = E f − a."""
    return dual[: problem.means.size].reshape(problem.means.shape) / problem.importance[:, None]
