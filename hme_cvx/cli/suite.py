"""``hme-cvx suite``: list and export the test problems, and score answers to them."""

import argparse

from hme_cvx.cli.terminal import print_table, progress
from hme_cvx.json_text import to_json
from hme_cvx.messages import printable
from hme_cvx.output import check_outputs
from hme_cvx.problem.checks import checked_tol
from hme_cvx.referee import schema, suite
from hme_cvx.referee.reference import DEFAULT_TOL
from hme_cvx.referee.suite.folders import SUFFIXES, explained_verdicts, read_answers
from hme_cvx.referee.suite.scoring import judge_all


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    listing = actions.add_parser("list", help="show each problem, its tags and what it tests")
    export = actions.add_parser("export", help="write a file for each problem")
    score = actions.add_parser("score", help="judge NAME.json for each problem")
    profile = actions.add_parser("profile", help="draw a performance profile of several solvers")
    printing = actions.add_parser("schema", help="print a file format's JSON Schema")
    export.add_argument("folder", metavar="FOLDER", help="where to write the problems")
    export.add_argument(
        "--format",
        choices=list(SUFFIXES),
        default="json",
        help="problem files (the default), the Conic Benchmark Format, or standard cone data",
    )
    profile.add_argument("folders", nargs="+", metavar="FOLDER", help="each solver's timed answers")
    profile.add_argument("--out", required=True, metavar="FILE", help="the picture to write")
    score.add_argument("folder", metavar="FOLDER", help="your solver's answers")
    score.add_argument(
        "--tol", type=float, default=DEFAULT_TOL, help="the error that passes (%(default)s)"
    )
    printing.add_argument("kind", choices=["problem", "answer"])
    for action in (listing, export, score, profile):
        action.add_argument(
            "--suite-version", type=int, default=suite.VERSION, metavar="N", help="(%(default)s)"
        )
        for option, summary in (("--only", "keep"), ("--without", "leave out")):
            action.add_argument(
                option,
                type=lambda text: text.replace(",", " ").split(),
                action="extend",
                default=[],
                metavar="A,B",
                help=f"{summary} the problems with any of these names or tags",
            )
    for action in (listing, score):
        action.add_argument("--json", action="store_true", help="print the result as JSON")
    acts = {listing: _list, export: _export, score: _score, profile: _profile, printing: _schema}
    for action, act in acts.items():
        action.set_defaults(act=act)


def run(args: argparse.Namespace) -> int:
    return int(args.act(args))


def _chosen(args: argparse.Namespace) -> list[suite.Case]:
    return suite.cases(args.only, args.without, version=args.suite_version)


def _list(args: argparse.Namespace) -> int:
    chosen = _chosen(args)
    if args.json:
        entries = [
            {
                "name": one.name,
                "tests": one.tests,
                "tags": sorted(one.tags),
                "since": one.since,
                "expected": one.expected,
                "optimum": None if one.optimum is None else f"{one.optimum:f}",
            }
            for one in chosen
        ]
        print(to_json({"suite_version": args.suite_version, "cases": entries}))
    else:
        rows = ([one.name, one.tests, " ".join(sorted(one.tags))] for one in chosen)
        print_table(["problem", "what it tests", "tags"], rows, text_columns=3)
    return 0


def _export(args: argparse.Namespace) -> int:
    paths = suite.export(args.folder, _chosen(args), args.format)
    print(f"problems written to {printable(args.folder)}: {len(paths)}")
    return 0


def _schema(args: argparse.Namespace) -> int:
    print(to_json(schema(args.kind)))
    return 0


def _profile(args: argparse.Namespace) -> int:
    from hme_cvx import plot
    from hme_cvx.plot.canvas import check_picture_path

    check_picture_path(args.out)
    check_outputs([args.out], [])
    with progress("judging"):
        chosen = _chosen(args)
        cards = {folder: suite.scorecard(folder, chosen) for folder in args.folders}
    plot.save(plot.performance_profile(cards), args.out)
    for folder, card in cards.items():
        print(f"{printable(folder)}: {card}")
    return 0


def _score(args: argparse.Namespace) -> int:
    with progress("judging"):
        chosen, tol = _chosen(args), checked_tol(args.tol)
        answers = read_answers(args.folder, chosen)
        verdicts, card = explained_verdicts(answers, tol), judge_all(answers, seconds={})
    failed = {name: verdict for name, verdict in verdicts.items() if not verdict.passed}
    n_passed = len(verdicts) - len(failed)
    if args.json:
        each = {name: verdict.as_dict() for name, verdict in verdicts.items()}
        totals = {"suite_version": card.version, "passed": n_passed, "total": len(verdicts)}
        passed_at = {f"{tol:.0e}": count for tol, count in card.n_passed.items()}
        print(to_json(totals | {"passed_at": passed_at, "verdicts": each}))
        return 1 if failed else 0
    rows = (
        [name, verdict.status, f"{verdict.error_at_most:.1e}" if verdict.passed else "FAILED"]
        for name, verdict in verdicts.items()
    )
    print_table(["problem", "verdict", "error at most"], rows, text_columns=2)
    for name, verdict in failed.items():
        if verdict.status != "missing":
            print(f"\n{name}: {suite.case(name).tests}\n{verdict}")
    print(f"\n{card}\n{n_passed} of {len(verdicts)} pass at tolerance {args.tol:g}")
    if any(verdict.status == "missing" for verdict in failed.values()):
        print("A missing answer fails. Choose the problems to score with --only and --without.")
    return 1 if failed else 0
