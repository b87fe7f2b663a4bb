"""What a problem, a solution and a certificate show of themselves."""

from collections.abc import Sequence

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.certificate import Certificate, Proof
from hme_cvx.errors import InputError
from hme_cvx.problem import Problem
from hme_cvx.report.tables import MOST_ROWS, Report, Table, name, signed
from hme_cvx.solution import Solution

MOST_FEATURES = 4


def describe(subject: Problem | Solution | Certificate) -> Report:
    """A short labelled table, however large ``subject`` is."""
    if isinstance(subject, Problem):
        return _problem(subject)
    if isinstance(subject, Solution):
        return _solution(subject)
    if isinstance(subject, Certificate):
        return _certificate(subject)
    raise InputError(
        f"subject must be a Problem, a Solution or a Certificate, not {type(subject).__name__}"
    )


def _problem(problem: Problem) -> Report:
    facts = [
        ("points", f"{problem.n_points:,}" + ("" if problem.base is None else ", weighted")),
        ("features", _counted_names(problem.feature_names)),
        ("classes", _counted_names(problem.classes)),
        ("groups", _counted_names(problem.groups)),
        ("data", "given means" if problem.records is None else "records"),
        ("constraints", problem.constraint),
    ]
    labels = _row_labels(problem)
    rows = [
        (
            *label,
            f"{problem.row_counts[row]:,.10g}",
            f"{problem.row_importance[row]:.3g}",
            _span(problem.widths[row]),
        )
        for row, label in labels.items()
    ]
    header = ("", "", "records", "importance", "widths")
    listing = Table(rows, header, text_columns=2, left_out=len(problem.widths) - len(rows))
    return Report("Problem", [Table(facts, text_columns=2), listing])


def _solution(solution: Solution) -> Report:
    problem, certificate = solution.problem, solution.certificate
    steps = f"{solution.iterations:,} step{'' if solution.iterations == 1 else 's'}"
    facts = [
        ("method", f"{solution.method}, {steps}"),
        ("objective", f"{solution.objective:.10g}"),
        ("certified gap", f"{certificate.gap:.1e}"),
        *_remarks(certificate),
    ]
    shown = slice(MOST_FEATURES)
    coef = np.vstack([solution.coef[:, shown], solution.group_coef[:, shown]])
    rows = [(*label, *map(signed, coef[row])) for row, label in _row_labels(problem).items()]
    caption = "λ for each class" + (", and η for each group" if problem.n_groups else "")
    if problem.n_features > MOST_FEATURES:
        caption += f" (the first {MOST_FEATURES} of {problem.n_features:,} features)"
    header = ("", "", *map(name, problem.feature_names[shown]))
    listing = Table(rows, header, caption, text_columns=2, left_out=len(coef) - len(rows))
    return Report("Solution", [Table(facts, text_columns=2), listing])


def _certificate(certificate: Certificate) -> Report:
    furthest = int(certificate.distances.argmax())
    facts = [
        ("lower bound", f"{certificate.lower:.12g}"),
        ("upper bound", f"{certificate.upper:.12g}"),
        ("gap", f"{certificate.gap:.1e}"),
        ("violation", f"{certificate.violation:.1e} of a feature's range"),
        (
            "distance to optimum",
            f"at most {certificate.distances[furthest]:.1e} in total variation "
            f"({name(certificate.problem.classes[furthest])})",
        ),
    ]
    return Report("Certificate", [Table(facts + _remarks(certificate), text_columns=2)])


def _remarks(certificate: Certificate) -> list[tuple[str, str]]:
    remarks = []
    if certificate.is_adjusted:
        most = f"{certificate.adjustments.max():.1e}"
        remarks.append(
            ("adjusted", f"constraints relaxed by up to {most}, for rounding in the data")
        )
    if isinstance(certificate.witness, Proof):
        remarks.append(("exact proof", "doubles were not enough, so λ is only a rounding"))
    if certificate.direction is not None:
        remarks.append(("limit", "some probabilities are 0, and λ holds on the other points alone"))
    return remarks


def _row_labels(problem: Problem) -> dict[int, tuple[str, str]]:
    """The first few classes and the first few groups, by their row."""
    n_groups = min(problem.n_groups, max(MOST_ROWS // 3, MOST_ROWS - problem.n_classes))
    classes = enumerate(problem.classes[: MOST_ROWS - n_groups])
    groups = enumerate(problem.groups[:n_groups], problem.n_classes)
    return {row: ("class", name(text)) for row, text in classes} | {
        row: ("group", name(text)) for row, text in groups
    }


def _counted_names(names: Sequence[str]) -> str:
    listed = ", ".join(map(name, names[:MOST_FEATURES])) + ", …" * (len(names) > MOST_FEATURES)
    return f"{len(names):,}: {listed}" if names else "none"


def _span(values: Floats) -> str:
    least, most = f"{values.min():.3g}", f"{values.max():.3g}"
    return least if least == most else f"{least} to {most}"
