"""Every solver we can find, on each problem of the suite that it can express.

Run ``python -m validation.scoreboard``. It finds ``Rscript`` on the PATH and Python peers by their
packages, and lists an absent one as not run. It fails if one of our methods makes a false claim, or
if a deliberately faulty solver gets through.
"""

import platform
import sys
from statistics import median

from threadpoolctl import threadpool_limits

from hme_cvx import plot
from hme_cvx.referee import suite
from hme_cvx.referee.suite.scoring import ACCURACIES, judge_all
from validation.common import RESULTS, markdown_table, publish
from validation.peers import in_python, in_r
from validation.peers.entrant import GAVE_UP
from validation.peers.faulty import FAULTY

ENTRANTS = (*in_python.ENTRANTS, *in_r.ENTRANTS)
TOL = 1e-6
NAMED = 3  # problems, in a list of false claims
# R's clock is too coarse for the profile.
PROFILED = (
    "hme-cvx newton",
    "scipy L-BFGS-B",
    "glum",
    "adelie",
    "ECOS, raw",
    "Clarabel, raw",
    "SCS, raw",
)


class Record:
    """One entrant's results. ``verdicts`` has those at ``TOL`` on the answers that it stood by."""

    def __init__(self, entrant, cases):
        self.entrant, self.version = entrant, entrant.version()
        self.cases = [case for case in cases if entrant.takes(case)] if self.version else []
        attempts = dict(zip(self.cases, self.cases and entrant.attempts(self.cases), strict=True))
        self.card = judge_all(
            {case: attempt.answer for case, attempt in attempts.items()},
            {case.name: attempt.seconds for case, attempt in attempts.items()},
        )
        self.verdicts = {
            case.name: self.card.verdicts[TOL][case.name]
            for case, attempt in attempts.items()
            if not _gave_up(attempt.answer)
        }

    @property
    def false_claims(self):
        """Their errors, worst first. An answer that we cannot decide is not held against it."""
        errors = {
            name: _error(verdict)
            for name, verdict in self.verdicts.items()
            if not verdict.passed and verdict.status != "undecided"
        }
        return dict(sorted(errors.items(), key=lambda pair: -pair[1]))

    @property
    def label(self):
        return f"{self.entrant.name} ({self.version})"

    @property
    def milliseconds(self):
        return f"{1000 * median(self.card.seconds.values()):.1f}"


def _gave_up(answer):
    return isinstance(answer, dict) and answer.get("status") == GAVE_UP["status"]


def _error(verdict):
    if verdict.status == "invalid":
        return float("inf")
    return max(verdict.error_at_most, verdict.violation)


def scores(records):
    rows = []
    for record in records:
        false = record.false_claims
        worst = (f"`{name}` {error:.0e}" for name, error in list(false.items())[:NAMED])
        counts = (
            *record.card.n_passed.values(),
            len(record.cases) - len(record.verdicts),
            len(false),
        )
        rows.append(
            [record.label, len(record.cases), *counts, record.milliseconds, ", ".join(worst)]
        )
    header = ["solver", "problems", *(f"pass at {tol:.0e}" for tol in ACCURACIES), "gave up"]
    return markdown_table([*header, "false claims", "median CPU ms", "worst false claims"], rows)


def other_aims(records):
    rows = []
    for record in records:
        apart = [max(verdict.distances.values(), default=1) for verdict in record.verdicts.values()]
        spread = f"{median(apart):.0e}; {max(apart):.0e}" if apart else ""
        counts = len(record.cases), len(record.cases) - len(apart)
        rows.append([record.label, record.entrant.aim, *counts, spread, record.milliseconds])
    header = ["solver", "what it solves", "problems", "gave up"]
    distance = "total variation from our optimum: median; most"
    return markdown_table([*header, distance, "median CPU ms"], rows)


def scoreboard(records):
    ran = [record for record in records if record.cases]
    parts = [scores([record for record in ran if not record.entrant.aim])]
    if others := [record for record in ran if record.entrant.aim]:
        parts += ["A tool that means to solve another problem is not scored:\n"]
        parts += [other_aims(others)]
    if absent := [record.entrant.name for record in records if not record.version]:
        parts.append(f"Not run, since not installed: {', '.join(absent)}.\n")
    machine = f"{platform.system()} {platform.machine()}, Python {platform.python_version()}"
    return "\n".join([*parts, f"Version {suite.VERSION} of the suite, on one thread: {machine}.\n"])


def caught_by(solver, cases):
    """The names of the cases whose answer from ``solver`` fails."""
    return [case.name for case in cases if not case.run(solver, TOL, explain=False).passed]


def main(folder=RESULTS):
    cases = suite.cases()
    with threadpool_limits(1):
        records = [Record(entrant, cases) for entrant in ENTRANTS]
        publish("scoreboard", scoreboard(records), folder)
        cards = {one.entrant.name: one.card for one in records if one.cases}
        profile = plot.performance_profile(
            {name: cards[name] for name in PROFILED if name in cards}
        )
        plot.save(profile, folder / "scoreboard.png")
        caught = {solver: caught_by(solver, cases) for solver in FAULTY}
    rows = [
        [solver.__doc__.replace("|", r"\|"), len(names), f"`{names[0]}`" if names else ""]
        for solver, names in caught.items()
    ]
    header = ["fault", f"problems failed, of {len(cases)}", "the first"]
    publish("faulty-solvers", markdown_table(header, rows), folder)
    ours = [record for record in records if record.entrant.name.startswith("hme-cvx")]
    return int(any(record.false_claims for record in ours) or not all(caught.values()))


if __name__ == "__main__":
    sys.exit(main())
