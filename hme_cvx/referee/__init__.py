"""Decide whether any solver's answer to a problem is optimal.

``judge`` reaches a verdict in up to four steps:

1. It certifies the answer. A certified gap within the tolerance proves that it is optimal.
2. Otherwise the bounds may merely be loose, so it solves the problem itself. Subtracting one proved
   bound from another then gives an interval that contains the answer's error. The answer passes if
   the whole interval is within the tolerance, and fails if the whole interval is above it.
3. If the tolerance lies inside the interval and the problem is small, it repeats the comparison in
   exact arithmetic. An answer that is still unsettled is "undecided".
4. For an answer that fails, it lists the optimality conditions that are broken, and tests whether
   correcting one of the usual mistakes would make the answer pass.

To pass, densities must also meet the constraints to within the tolerance, and an answer's fields
must not contradict each other. A claim that the problem is infeasible passes if the answer's own
evidence, or our solver, proves it.

To follow the code, read ``judging``, and then ``measure`` and ``coefficients``, which compute the
interval. ``reference`` solves the problem for step 2, and ``conditions`` and ``hints`` are step 4.
Beside them, ``proving`` makes exact proofs, ``files`` reads and writes the file formats, ``suite``
holds the test problems, and ``search`` looks for a failure among random ones. ``java``, ``elapid``,
``conic`` and ``maxnet.R`` connect the referee to other people's solvers.
"""

from hme_cvx.referee import java as java
from hme_cvx.referee import suite
from hme_cvx.referee.conic import ConeProgram, cone_program
from hme_cvx.referee.elapid import ElapidComparison, compare_elapid
from hme_cvx.referee.files.answer import read_answer, write_answer
from hme_cvx.referee.files.document import schema
from hme_cvx.referee.files.problem import read_problem, write_problem
from hme_cvx.referee.files.proof import read_proof, write_proof
from hme_cvx.referee.judging import judge
from hme_cvx.referee.search import Failure, find_failure
from hme_cvx.referee.submission import Submission
from hme_cvx.referee.verdict import Verdict

__all__ = [
    "ConeProgram",
    "ElapidComparison",
    "Failure",
    "Submission",
    "Verdict",
    "compare_elapid",
    "cone_program",
    "find_failure",
    "judge",
    "read_answer",
    "read_problem",
    "read_proof",
    "schema",
    "suite",
    "write_answer",
    "write_problem",
    "write_proof",
]
