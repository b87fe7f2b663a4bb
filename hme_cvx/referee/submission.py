"""The form in which the referee holds any solver's answer."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from hme_cvx.arrays import Floats, Mask
from hme_cvx.certificate import Proof
from hme_cvx.errors import InfeasibleError, InputError
from hme_cvx.problem import Problem
from hme_cvx.problem.answer import Direction
from hme_cvx.solution import Solution

Claim = Literal["optimal", "limit", "infeasible", "failed"]


@dataclass(frozen=True, eq=False)
class Submission:
    """A solver's answer to a problem, which has not yet been judged.

    The fields are those of an answer file. ``judge`` and ``read_answer`` check that the tables are
    finite and have the right shapes; the constructor does not.

    Attributes
    ----------
    status : {"optimal", "limit", "infeasible", "failed"}
        What the solver claims. The first two are judged alike.
    coef : ndarray of shape (n_classes, n_features) or None
        The coefficients λ.
    class_coef : ndarray of shape (n_classes, n_features) or None
        Each class's own part of λ, which no group supplies. If the problem has groups, it needs
        ``group_coef`` beside it.
    group_coef : ndarray of shape (n_groups, n_features) or None
        The groups' coefficients η.
    densities : ndarray of shape (n_classes, n_points) or None
        Each class's density.
    support : ndarray of bool, of shape (n_classes, n_points), or None
        For a limit, the points where each density is positive.
    direction : Direction or None
        A ray of coefficients, as ``class_coef`` and ``group_coef``. For a limit it exposes the
        support, and for an infeasible problem Q′ grows along it without bound.
    proof : mapping or None
        The contents of a proof file. It is used only if it is valid and the other fields are its
        numbers, rounded to doubles.
    seconds : float or None
        The time that the solver took, for a performance profile. It is not judged.
    """

    status: Claim = "optimal"
    coef: Floats | None = None
    class_coef: Floats | None = None
    group_coef: Floats | None = None
    densities: Floats | None = None
    support: Mask | None = None
    direction: Direction | None = None
    proof: Mapping[str, Any] | None = None
    seconds: float | None = None

    @classmethod
    def of(cls, solution: Solution, *, densities: bool = False) -> Submission:
        """Convert a solution from ``solve`` to an answer.

        Parameters
        ----------
        solution : Solution
            The solution to convert.
        densities : bool, default False
            Whether to include its densities. They are always included for the method "primal",
            which solves for them directly.

        Returns
        -------
        Submission
            Its coefficients, with its support, direction and proof where it has them.
        """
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

    @classmethod
    def of_infeasible(cls, error: InfeasibleError) -> Submission:
        """Make the answer that a problem is infeasible, with the evidence that ``solve`` found.

        Parameters
        ----------
        error : InfeasibleError
            The error that ``solve`` raised.

        Returns
        -------
        Submission
            An answer with the status "infeasible", and the error's direction and proof.
        """
        proof = None if error.proof is None else error.proof.fields
        return cls("infeasible", direction=error.direction, proof=proof)

    @property
    def has_coefficients(self) -> bool:
        """Whether the answer has ``coef`` or ``class_coef``."""
        return self.coef is not None or self.class_coef is not None

    def own_proof(self, problem: Problem) -> Proof | None:
        """Verify the proof that came with the answer.

        Parameters
        ----------
        problem : Problem
            The problem that the answer is for.

        Returns
        -------
        Proof or None
            The checked proof. It is None if there is no proof, if the proof is invalid, or if it
            disagrees with the answer's status, coefficients, densities or support.
        """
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
            if (table := getattr(self, name)) is not None:
                exact = getattr(proof, name).astype(float)
                if not np.allclose(table, exact, rtol=1e-14, atol=1e-300):
                    return None
        is_inside = self.support is None or not proof.exact_densities[~self.support].any()
        return proof if is_inside else None
