"""Prove every problem of the suite, and confirm the small ones with mpmath.

Run ``python -m validation.prove_suite``; ``--write`` stores the optima that the suite ships.
"""

import argparse
import json
import sys
import time
from decimal import Context, Decimal

import hme_cvx
from hme_cvx.output import whole_file
from hme_cvx.referee import suite
from validation import confirm_suite
from validation.common import ROOT, markdown_table, publish

OPTIMA = ROOT / "hme_cvx" / "referee" / "suite" / "optima.json"
DECIMALS, GUARD = 50, 5


def optimum_of(problem):
    """V* rounded to 50 decimals, which both ends of a proof must agree on, and the time taken."""
    began = time.perf_counter()
    proof = hme_cvx.prove(problem, DECIMALS + GUARD)
    seconds = time.perf_counter() - began
    if proof.is_infeasible:
        return proof.lower, seconds
    unit, context = Decimal(1).scaleb(-DECIMALS), Context(2 * DECIMALS)
    lower, upper = (end.quantize(unit, context=context) for end in (proof.lower, proof.upper))
    if lower != upper:
        raise ArithmeticError(f"the ends round differently: {lower}, {upper}")
    return upper, seconds


def agree(confirmed, optimum):
    return confirmed == optimum or abs(confirmed - optimum) < 10.0**-confirm_suite.DECIMALS


def main(argv=None) -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--write", action="store_true", help="store the optima in the package")
    args = parser.parse_args(argv)
    rows, optima, times, wrong, n_confirmed = [], {}, {}, [], 0
    for case in suite.cases():
        problem = case.problem
        optimum, times[case.name] = optimum_of(problem)
        optima[case.name] = f"{optimum:f}"
        if not args.write and optimum != case.optimum:
            wrong.append(f"{case.name}: the stored optimum is not {optimum:f}")
        if confirm_suite.is_small(problem):
            is_hard = "ill-conditioned" in case.tags  # mpmath takes its tiny probabilities for 0
            other = confirm_suite.prove(problem, confirm_suite.N_SMOOTHINGS * (1 + is_hard))
            n_confirmed += 1
            is_same_kind = is_hard or other.status == case.expected
            if not is_same_kind or not agree(Decimal(other.digits), optimum):
                wrong.append(f"{case.name}: mpmath says {other.status}, {other.digits}")
        sizes = problem.n_points, problem.n_features, problem.n_classes, problem.n_groups
        shown = "infeasible" if optimum.is_infinite() else f"{optimum:.25f}"
        tests = case.tests.replace("|", r"\|")
        rows.append([f"`{case.name}`", tests, ", ".join(map(str, sizes)), shown])
    if wrong:
        print(*wrong, sep="\n")
        return 1
    if args.write:
        with whole_file(OPTIMA) as draft:
            draft.write_text(json.dumps(optima, indent=1) + "\n", encoding="utf-8")
    slowest = max(times, key=times.get)
    summary = (
        f"All {len(rows)} problems are proved, and mpmath confirms the {n_confirmed} small ones. "
        f"The slowest proof, of `{slowest}`, takes {times[slowest]:.1f} s.\n\n"
    )
    header = ["problem", "what it tests", "points, features, classes, groups", "V*, to 25 decimals"]
    publish("suite", summary + markdown_table(header, rows))
    return 0


if __name__ == "__main__":
    sys.exit(main())
