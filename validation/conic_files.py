"""Load the suite's Conic Benchmark Format files with MOSEK's reader, and solve what it read.

Run ``python -m validation.conic_files``. It needs the package ``mosek``, whose reader takes no
licence. Clarabel, or failing that ECOS, then solves the program as MOSEK holds it, so none of our
code lies between the file and the optimum.
"""

import sys
from tempfile import TemporaryDirectory

import cvxpy as cp
import numpy as np
from scipy.sparse import coo_array

from hme_cvx.referee import suite
from validation.common import publish

TOL = 1e-6


def read_with_mosek(path) -> cp.Problem:
    import mosek

    with mosek.Task() as task:
        task.readdata(str(path))
        x, n = cp.Variable(task.getnumvar()), task.getnumvar()
        constraints = []
        if n_rows := task.getnumcon():
            rows, columns, values = task.getatrip()
            sums = coo_array((values, (rows, columns)), (n_rows, n)).tocsr() @ x
            _, lower, upper = map(np.array, task.getconboundslice(0, n_rows))
            kinds = np.array(
                [task.getconbound(row)[0] == mosek.boundkey.fx for row in range(n_rows)]
            )
            constraints += [sums[kinds] == lower[kinds]] if kinds.any() else []
            constraints += [sums[~kinds] >= lower[~kinds]] if not kinds.all() else []
            assert (upper[~kinds] >= 1e30).all()
        n_sides = task.getnumafe()
        rows, columns, values = task.getafeftrip()
        sides = coo_array((values, (rows, columns)), (n_sides, n)).tocsr() @ x
        sides += np.array(task.getafegslice(0, n_sides))
        triples = []
        for cone in range(task.getnumacc()):
            at, kind = (
                list(task.getaccafeidxlist(cone)),
                task.getdomaintype(task.getaccdomain(cone)),
            )
            assert not any(task.getaccb(cone))
            if kind == mosek.domaintype.primal_exp_cone:
                triples.append(at)
            elif kind == mosek.domaintype.quadratic_cone:
                constraints.append(cp.norm(sides[at[1:]]) <= sides[at[0]])
            else:
                constraints.append(
                    sides[at] == 0 if kind == mosek.domaintype.rzero else sides[at] >= 0
                )
        constraints.append(cp.ExpCone(*(sides[at] for at in np.transpose(triples)[::-1])))
        assert task.getobjsense() == mosek.objsense.minimize
        return cp.Problem(cp.Minimize(np.array(task.getc()) @ x + task.getcfix()), constraints)


def error(case, folder) -> float:
    """How far the optimum of a case's file is from V*."""
    (path,) = suite.export(folder, [case], "cbf")
    program = read_with_mosek(path)
    for solver in (cp.CLARABEL, cp.ECOS):
        try:
            program.solve(solver)
        except cp.SolverError:
            continue
        if program.status in (cp.OPTIMAL, cp.INFEASIBLE):
            optimum = float(case.optimum)
            return 0.0 if program.value == optimum else abs(program.value - optimum)
    return np.inf


def main() -> int:
    awkward = suite.cases(["ill-conditioned", "scaled", "realistic", "large"])
    with TemporaryDirectory() as folder:
        for path in suite.export(folder, awkward, "cbf"):
            read_with_mosek(path)
        errors = {case.name: error(case, folder) for case in suite.cases() if case not in awkward}
    missed = [f"`{name}` ({size:.0e})" for name, size in errors.items() if not size <= TOL]
    publish(
        "conic-files",
        f"MOSEK reads all {len(suite.cases())} files. Of the {len(errors)} problems that are not "
        "tagged `ill-conditioned`, `scaled`, `realistic` or `large`, "
        f"{len(errors) - len(missed)} then give V* to within {TOL:g}."
        + f" The others are {', '.join(missed)}." * bool(missed)
        + "\n",
    )
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
