"""``hme-cvx audit``: measure how far a Java Maxent run is from its optimum."""

import argparse
from dataclasses import asdict

from hme_cvx.cli.terminal import progress
from hme_cvx.json_text import to_json
from hme_cvx.messages import counted, printable
from hme_cvx.modeling.data.tables import CsvFormat
from hme_cvx.referee.java import Audit, audit
from hme_cvx.referee.java.options import Options
from hme_cvx.referee.reference import DEFAULT_TOL

_ALWAYS_STATED = ("autofeature", "betamultiplier", "removeduplicates", "addsamplestobackground")
_NOT_IN_JSON = ("problem", "coef", "n_background")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("samples", metavar="SAMPLES", help="the run's SWD file of presences")
    add("background", metavar="BACKGROUND", help="its SWD file of background points")
    add("lambdas", metavar="SPECIES.lambdas", help="the model that it wrote for one species")
    add(
        "--options",
        action="append",
        default=[],
        metavar="TEXT",
        help="the run's options, such as \"autofeature=false hinge=false\" (Maxent's defaults). "
        "Write a lone short flag as --options=-h",
    )
    add("--tol", type=float, default=DEFAULT_TOL, help="the excess that passes (%(default)s)")
    add("--species", metavar="NAME", help="the species in SAMPLES (the name of the .lambdas file)")
    add("--decimal", choices=[".", ","], metavar="MARK", help="'.' or ',', if it is ambiguous")
    add("--encoding", metavar="NAME", help="for SWD files that are not Unicode, such as cp1252")
    add("--json", action="store_true", help="print the result as JSON")


def run(args: argparse.Namespace) -> int:
    with progress("auditing"):
        result = audit(
            args.samples,
            args.background,
            args.lambdas,
            " ".join(args.options),
            tol=args.tol,
            species=args.species,
            form=CsvFormat(args.encoding, args.decimal),
        )
    print(to_json(_facts(result)) if args.json else "\n".join(map(printable, _report(result))))
    return 0 if result.passed else 1


def _facts(result: Audit) -> dict[str, object]:
    """Collect the audit's fields for JSON, with the problem's sizes in place of its tables."""
    fields = {name: value for name, value in vars(result).items() if name not in _NOT_IN_JSON}
    return {"species": result.species, "excess": result.excess, **fields} | {
        "options": asdict(result.options),
        "results_file": None if result.results_file is None else str(result.results_file),
        "samples": int(result.problem.counts[0]),
        "points": result.problem.n_points,
        "candidates": result.problem.n_features,
    }


def _report(result: Audit) -> list[str]:
    """Write the lines of the report, which states the main options and any that were changed."""
    problem, defaults = result.problem, Options()
    stated = [
        f"{name}={str(one).lower() if isinstance(one, bool) else one}"
        for name, value in asdict(result.options).items()
        if name in _ALWAYS_STATED or value != getattr(defaults, name)
        for one in (value if isinstance(value, tuple) else [value])
    ]
    classes = [*result.feature_classes, *(f"categories of {name}" for name in result.categorical)]
    added = problem.n_points - result.n_background
    rows = {
        "Maxent's gain": f"{result.gain:.12f}",
        "optimal gain": f"{result.optimal_gain:.12f} (proved to within {result.gap:.1g})",
        "excess": f"{result.excess:.3g}",
        "options assumed": " ".join(stated) + "; otherwise Maxent's defaults",
        "features": f"{counted(problem.n_features, 'candidate')}: {', '.join(classes)}",
        "samples": f"{problem.counts[0]:,.0f}",
        "sample space": f"{result.n_background:,} background rows and {counted(added, 'sample')}",
        "checked against": "the model's normalisers"
        + (f" and {result.results_file}" if result.results_file else " only: no results file"),
    }
    outcome = "passes: the excess is within" if result.passed else "fails: the excess is above"
    return [
        f"{result.species} {outcome} the tolerance {result.tol:g}",
        *(f"  {label:<16} {text}" for label, text in rows.items()),
        *(f"note: {note}" for note in result.notes),
    ]
