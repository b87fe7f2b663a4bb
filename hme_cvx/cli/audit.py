"""``hme-cvx audit``: measure how far a Java Maxent run is from its optimum."""

import argparse
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from hme_cvx.cli.terminal import print_table, progress
from hme_cvx.errors import InputError
from hme_cvx.json_text import to_json
from hme_cvx.messages import counted, printable
from hme_cvx.modeling.data.tables import CsvFormat
from hme_cvx.referee.java import Audit, Unverified, audit, audit_folder
from hme_cvx.referee.java.options import Options
from hme_cvx.referee.reference import DEFAULT_TOL

_ALWAYS_STATED = ("autofeature", "betamultiplier", "removeduplicates", "addsamplestobackground")
_NEVER_STATED = ("samplesfile", "environmentallayers", "outputdirectory")
_NOT_IN_JSON = ("problem", "coef", "n_background")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] (OUTPUT_FOLDER | SAMPLES LAYERS SPECIES.lambdas)"
    add = parser.add_argument
    add(
        "paths",
        nargs="+",
        metavar="PATH",
        help="Maxent's output folder, or one model's three files",
    )
    add("--samples", metavar="FILE", help="the run's samples file, if it has moved")
    add(
        "--layers", metavar="PATH", help="its background file or folder of grids, if that has moved"
    )
    add("--bias", metavar="FILE", help="its bias grid, if that has moved")
    add(
        "--options",
        action="append",
        default=[],
        metavar="TEXT",
        help='without maxent.log, the run\'s options, such as "autofeature=false hinge=false". '
        "Write a lone short flag as --options=-h",
    )
    add("--tol", type=float, default=DEFAULT_TOL, help="the excess that passes (%(default)s)")
    add("--species", metavar="NAME", help="the species to audit, or that of a renamed model")
    add("--decimal", choices=[".", ","], metavar="MARK", help="'.' or ',', if it is ambiguous")
    add("--encoding", metavar="NAME", help="for text that is not Unicode, such as cp1250")
    add("--json", action="store_true", help="print the result as JSON")


def run(args: argparse.Namespace) -> int:
    shared = {
        "options": " ".join(args.options),
        "tol": args.tol,
        "species": args.species,
        "form": CsvFormat(args.encoding, args.decimal),
    }
    moved = {"samples": args.samples, "layers": args.layers, "bias": args.bias}
    results: Sequence[Audit | Unverified]
    if len(args.paths) == 1:
        with progress("auditing") as show:
            results = audit_folder(args.paths[0], **moved, **shared, progress=show)
        if args.json:
            print(to_json([_facts(result) for result in results]))
        else:
            _print_all(results, args.tol)
    elif len(args.paths) == 3 and not any(moved.values()):
        with progress("auditing"):
            results = [result := audit(*args.paths, **shared)]
        print(to_json(_facts(result)) if args.json else "\n".join(map(printable, _report(result))))
    else:
        raise InputError(
            "give one output folder, with any of --samples, --layers and --bias; "
            "or else give SAMPLES LAYERS SPECIES.lambdas"
        )
    outcomes = {result.passed for result in results}
    return 1 if False in outcomes else 2 if None in outcomes else 0


def _facts(result: Audit | Unverified) -> dict[str, object]:
    """Collect a result's fields for JSON, with the problem's sizes in place of its tables."""
    facts: dict[str, object] = {
        name: getattr(result, name) for name in ("species", "verdict", "passed")
    }
    for name, value in vars(result).items():
        if name not in _NOT_IN_JSON:
            facts[name] = str(value) if isinstance(value, Path) else value
    if isinstance(result, Unverified):
        return facts
    return facts | {
        "excess": result.excess,
        "options": asdict(result.options),
        "samples": int(result.problem.counts[0]),
        "points": result.problem.n_points,
        "candidates": result.problem.n_features,
    }


def _print_all(results: Sequence[Audit | Unverified], tol: float) -> None:
    """Print a row for each model, and then each remark once, with the models that it concerns."""
    rows, remarks = [], defaultdict(list)
    for result in results:
        figures = [""] * 6
        if isinstance(result, Audit):
            sizes = result.problem.counts[0], result.problem.n_points, result.problem.n_features
            figures = [f"{size:,.0f}" for size in sizes]
            figures += [f"{result.gain:.9f}", f"{result.optimal_gain:.9f}", f"{result.excess:.1e}"]
        rows.append([result.species, result.verdict, *figures])
        for remark in result.notes if isinstance(result, Audit) else [result.reason]:
            remarks[remark].append(result.species)
    if first := next((one for one in results if isinstance(one, Audit)), None):
        print(printable(f"Maxent {first.release or '3.4.4 (assumed)'}: {_stated(first.options)}"))
    sizes_header = ["samples", "points", "candidates"]
    header = ["model", "verdict", *sizes_header, "Maxent's gain", "optimal gain", "excess"]
    print_table(header, rows, text_columns=2)
    for remark, names in remarks.items():
        is_common = len(names) == len(results) > 1
        print(printable(f"{'every model' if is_common else ', '.join(names)}: {remark}"))
    counts = Counter(result.passed for result in results)
    print(
        f"Of {counted(len(results), 'model')}, at the tolerance {tol:g}: {counts[True]} passed, "
        f"{counts[False]} failed and {counts[None]} could not be verified."
    )


def _stated(options: Options) -> str:
    """List the main options, and any others that were changed."""
    stated = [
        f"{name}={str(one).lower() if isinstance(one, bool) else one}"
        for name, value in asdict(options).items()
        if name in _ALWAYS_STATED or (value != getattr(Options, name) and name not in _NEVER_STATED)
        for one in (value if isinstance(value, tuple) else [value])
    ]
    return " ".join(stated) + "; otherwise Maxent's defaults"


def _report(result: Audit) -> list[str]:
    """Write the lines of one model's report."""
    problem, evidence = result.problem, result.log_file or result.results_file
    classes = [*result.feature_classes, *(f"categories of {name}" for name in result.categorical)]
    added = counted(problem.n_points - result.n_background, "sample")
    rows = {
        "Maxent's gain": f"{result.gain:.12f}",
        "optimal gain": f"{result.optimal_gain:.12f} (proved to within {result.gap:.1g})",
        "excess": f"{result.excess:.3g}",
        "options logged" if result.log_file else "options assumed": _stated(result.options),
        "features": f"{counted(problem.n_features, 'candidate')}: {', '.join(classes)}",
        "samples": f"{problem.counts[0]:,.0f}",
        "sample space": f"{counted(result.n_background, 'background point')} and {added}",
        "checked against": "the model's normalisers"
        + (f" and {evidence}" if evidence else " only"),
    }
    side = "within" if result.passed else "above"
    return [
        f"{result.species} {result.verdict}: the excess is {side} the tolerance {result.tol:g}",
        *(f"  {label:<16} {text}" for label, text in rows.items()),
        *(f"note: {note}" for note in result.notes),
    ]
