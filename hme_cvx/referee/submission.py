"""What a solver hands in."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from hme_cvx.arrays import Floats, Mask
from hme_cvx.certificate import Proof
from hme_cvx.errors import InputError
from hme_cvx.problem import Problem
from hme_cvx.problem.answer import Direction
from hme_cvx.solution import Solution

Claim = Literal["optimal", "limit", "infeasible", "failed"]


@dataclass(frozen=True, eq=False)
class Submission:
    """Anyone's answer: finite and of the right shapes, but not yet believed.

    Attributes
    ----------
    status
        What the solver says of it.
    coef
        λ, shape (n_classes, n_features).
    class_coef
        Each class's own part of λ, the same shape.
    group_coef
        η, shape (n_groups, n_features).
    densities
        Shape (n_classes, n_points).
    support
        For a limit, where the densities are positive; the same shape.
    direction
        The evidence for a limit, or for infeasibility.
    proof
        The contents of a proof file, of which the other fields are the rounding.
    """

    status: Claim = "optimal"
    coef: Floats | None = None
    class_coef: Floats | None = None
    group_coef: Floats | None = None
    densities: Floats | None = None
    support: Mask | None = None
    direction: Direction | None = None
    proof: Mapping[str, Any] | None = None

    @classmethod
    def of(cls, solution: Solution, *, densities: bool = False) -> Submission:
        """One of our own solutions. P′'s answer is its densities, so it always keeps them."""
        return cls(
            "limit" if solution.is_limit else "optimal",
            solution.coef,
            solution.class_coef,
            solution.group_coef,
            solution.densities if densities or solution.method == "primal" else None,
            solution.support if solution.is_limit else None,
            solution.direction,
            None if solution.proof is None else solution.proof.fields,
        )

    @property
    def has_coefficients(self) -> bool:
        return self.coef is not None or self.class_coef is not None

    def own_proof(self, problem: Problem) -> Proof | None:
        """``proof``, if it is valid and every other field is its rounding."""
        try:
            proof = None if self.proof is None else Proof.check(problem, dict(self.proof))
        except InputError:
            return None
        if proof is None or proof.is_infeasible != (self.status == "infeasible"):
            return None
        if proof.exact_densities is None:
            return proof
        if proof.rounded_parts is None:
            return None
        for name in ("coef", "class_coef", "group_coef", "densities"):
            table = getattr(self, name)
            if table is not None:
                exact = getattr(proof, name).astype(float)
                if not np.allclose(table, exact, 1e-14, 1e-300):
                    return None
        is_inside = self.support is None or not proof.exact_densities[~self.support].any()
        return proof if is_inside else None
