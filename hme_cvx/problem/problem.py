"""One hierarchical maxent problem: the data of the paper's P′ and Q′."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any, Literal, get_args

import numpy as np

from hme_cvx.arrays import Exact, Floats, Indices, Mask, frozen
from hme_cvx.display import Report, Shown, Table, first_names, first_rows
from hme_cvx.errors import InputError
from hme_cvx.problem import arguments, checks
from hme_cvx.problem.base import Base
from hme_cvx.problem.exact import Given, fractions, if_rounded, unrounded
from hme_cvx.problem.features import Features
from hme_cvx.problem.hierarchy import Hierarchy
from hme_cvx.widths import Rule, Statistics, safe, section6, theorem3

Constraint = Literal["box", "gaussian", "ball", "ellipsoid"]
Groups = Mapping[Any, Iterable[Any]] | None

FAR = 100  # times a feature's range


@dataclass(frozen=True, eq=False, repr=False)
class Problem(Shown):
    """Build one with ``from_samples`` or ``from_means``. It never changes.

    A *row* is a class or a group; tables of rows list the classes first.

    Any number may be given exactly, as a ``Fraction``, a ``Decimal`` or text such as ``"1/3"``.
    The attributes then hold the nearest doubles, but certificates and proofs are about the exact
    values.

    Attributes
    ----------
    features
        f. ``np.asarray(problem.features)`` has shape (n_points, n_features).
    hierarchy
        The classes and their groups.
    means
        a, each class's feature means, shape (n_classes, n_features).
    variances
        The records' variances (divisor m), the same shape; None if unknown.
    counts
        m, each class's number of records.
    importance
        c, positive and summing to 1.
    widths
        β for each row and feature, shape (n_classes + n_groups, n_features).
    base
        q0; None for the counting measure.
    records
        Each class's rows of ``features``; None if only means were given.
    constraint
        How the widths limit each row's residual r: ``"box"``, \\|r\\| ≤ β;
        ``"ball"`` or ``"ellipsoid"``, ‖r / β‖₂ ≤ 1; ``"gaussian"``, no limit, but
        c Σ r² / 2β joins the objective.
    given
        What rounding to doubles removed from these tables.
    """

    features: Features
    hierarchy: Hierarchy
    means: Floats
    variances: Floats | None
    counts: Floats
    importance: Floats
    widths: Floats
    base: Base | None
    records: tuple[Indices, ...] | None
    constraint: Constraint
    given: Given = Given()  # noqa: RUF009

    @classmethod
    def from_samples(
        cls,
        features: Any,
        samples: Mapping[Any, Any],
        *,
        groups: Groups = None,
        widths: Rule | None = None,
        class_widths: Any = None,
        group_widths: Any = None,
        importance: Any = None,
        base: Any = None,
        constraint: Constraint = "box",
        feature_names: Any = None,
    ) -> Problem:
        """A problem from each class's records.

        Parameters
        ----------
        features
            An array or data frame of shape (n_points, n_features), or a ``Features``.
        samples
            Each class's rows of ``features``. Repeats count.
        groups
            Each group's classes. Groups may overlap.
        widths
            a rule from ``hme_cvx.widths``; ``safe(0.3)`` by default.
        class_widths
            In place of the rule: a number, a 2-D array of classes by features,
            or a mapping from class to a number or a row. 0 makes an equality, and
            infinity drops the constraint.
        group_widths
            The same for the groups.
        importance
            a positive number for each class, as a sequence or a mapping. It is
            scaled to sum to 1. By default, the record counts.
        base
            non-negative weights on the points: one row, a row for each class, or a
            mapping. A zero removes the point from that class's sample space.
        constraint
            ``"box"``, ``"gaussian"``, ``"ball"`` or ``"ellipsoid"``.
        feature_names
            Names for reports; a data frame's columns by default.
        """
        table = arguments.read_features(features, feature_names)
        classes, records = arguments.read_samples(samples, len(table))
        hierarchy = _hierarchy_within_limits(table, classes, groups)
        counts = frozen(np.array([len(rows) for rows in records], dtype=float))
        if not counts.any():
            raise InputError("samples holds no records")
        means, variances = table.sample_moments(records)
        importance = arguments.read_importance(importance, classes, counts)
        return cls(
            table,
            hierarchy,
            frozen(means + table.origin),
            frozen(variances),
            counts,
            arguments.normalised(importance),
            np.empty(0),
            arguments.read_base(base, classes, len(table), records),
            records,
            constraint,
            Given(importance=importance),
        ).with_widths(widths, class_widths=class_widths, group_widths=group_widths)

    @classmethod
    def from_means(
        cls,
        features: Any,
        means: Any,
        *,
        counts: Any = None,
        variances: Any = None,
        groups: Groups = None,
        widths: Rule | None = None,
        class_widths: Any = None,
        group_widths: Any = None,
        importance: Any = None,
        base: Any = None,
        constraint: Constraint = "box",
        feature_names: Any = None,
    ) -> Problem:
        """A problem from given feature means, which may be infeasible.

        Parameters
        ----------
        means
            a mapping from class to its means, or an array (n_classes, n_features) whose
            classes take their names from ``counts``, or else are "0", "1" and so on.
        counts
            Each class's number of records, which sets its share of its groups: a
            sequence, a mapping, or one number for all. 1 by default.
        variances
            Like ``means``; the safe and section 6 rules need them.

        The other arguments are those of ``from_samples``.
        """
        table = arguments.read_features(features, feature_names)
        classes, given, single = arguments.read_means(means, table.names, counts)
        hierarchy = _hierarchy_within_limits(table, classes, groups)
        counts = arguments.read_counts(counts, classes)
        if variances is not None:
            variances = checks.by_labels("variances", variances, classes, table.names)
            variances = checks.numbers("variances", variances, given.shape, nonnegative=True)
        importance = arguments.read_importance(importance, classes, counts)
        return cls(
            table,
            hierarchy,
            frozen(given.astype(float)),
            None if variances is None else frozen(variances),
            frozen(counts.astype(float)),
            arguments.normalised(importance),
            np.empty(0),
            arguments.read_base(base, classes, len(table), None),
            None,
            constraint,
            Given(if_rounded(given), if_rounded(counts), importance, single_means=single),
        ).with_widths(widths, class_widths=class_widths, group_widths=group_widths)

    def with_widths(
        self, widths: Rule | None = None, *, class_widths: Any = None, group_widths: Any = None
    ) -> Problem:
        """The same data with other widths, given as to ``from_samples``."""
        if not isinstance(self.constraint, str) or self.constraint not in _CONSTRAINTS:
            raise InputError(f"constraint must be one of {_CONSTRAINTS}, not {self.constraint!r}")
        if widths is not None and (not callable(widths) or widths in _RULE_MAKERS):
            raise InputError(
                "widths must be a rule such as hme_cvx.widths.safe(0.3); "
                "give numbers as class_widths= and group_widths="
            )
        by_rule = cache(partial(self._apply, widths))  # a rule that is not needed may not apply
        n, has_rule = self.n_classes, widths is not None
        read = partial(arguments.read_widths, features=self.feature_names, rule_fills_gaps=has_rule)
        own = read("class_widths", class_widths, self.classes, by_rule=lambda: by_rule()[:n])
        shared = read("group_widths", group_widths, self.groups, by_rule=lambda: by_rule()[n:])
        table = np.concatenate([own, shared])
        if self.constraint == "ball" and (table != table[:, :1]).any():
            raise InputError(
                "class_widths and group_widths must give one radius for each class and group "
                "when constraint is 'ball'; use 'ellipsoid' for a width for each feature"
            )
        table[self.row_counts == 0] = np.inf
        kept = self.given._replace(widths=if_rounded(table))
        result = replace(self, widths=frozen(table.astype(float)), given=kept)
        vars(result).update(vars(self) | vars(result))  # nothing cached depends on the widths
        return result

    def restricted(self, support: Mask) -> Problem:
        """The same problem on a smaller space for each class; shape (n_classes, n_points)."""
        measure = support * (1.0 if self.base is None else self.base.as_given()[self.base.row_of])
        return replace(self, base=Base.build(measure, self.classes, self.n_points))

    def sample_space(self) -> Mask:
        """Which points each class may use, shape (n_classes, n_points). Callers must not write."""
        if self.base is None:
            return np.broadcast_to(True, (self.n_classes, self.n_points))
        return (self.base.weights > 0)[self.base.row_of]

    def as_given(self, name: Literal["means", "counts", "importance", "widths"]) -> Exact:
        """One of the tables with nothing rounded. The importance may not sum to 1."""
        if name != "importance":
            return unrounded(getattr(self, name), getattr(self.given, name))
        given = self.given.importance
        if given is None or not np.array_equal(arguments.normalised(given), self.importance):
            return self.importance
        ratios = fractions(given) / fractions(self.importance)
        return self.importance if (ratios == ratios[0]).all() else given

    def _apply(self, rule: Rule | None) -> Floats:
        if rule is None and self.constraint in ("gaussian", "ball"):
            raise InputError(
                f"constraint {self.constraint!r} has no default rule: "
                "pass class_widths=, and group_widths= if there are groups"
            )
        widths = (rule or safe())(self.statistics)
        shape = (len(self.row_counts), self.n_features)
        return checks.numbers("widths", widths, shape, nonnegative=True, infinite=True)

    @property
    def statistics(self) -> Statistics:
        """What width rules see."""
        means, variances = [self.means], [self.variances]
        for shares in self.shares:
            members = shares.nonzero()[0]
            if not len(members):  # a group without records, whose widths are never used
                members = np.zeros(1, dtype=np.intp)
            # Measured from one member, a value that all members share stays exact.
            offsets = self.means[members] - self.means[members[0]]
            shift = shares[members] @ offsets
            means.append(self.means[members[:1]] + shift)
            if self.variances is not None:
                spread = self.variances[members] + (offsets - shift) ** 2
                variances.append(shares[None, members] @ spread)
        return Statistics(
            np.where(self.row_counts > 0, self.row_counts, 1.0)[:, None],
            np.concatenate(means),
            None if self.variances is None else np.concatenate(variances),  # type: ignore[arg-type]
            self.features.summary.variance,
            self.features.ranges,
        )

    @property
    def classes(self) -> tuple[str, ...]:
        """The class names, in the order of every table."""
        return self.hierarchy.classes

    @property
    def groups(self) -> tuple[str, ...]:
        """The group names, in the order of every table."""
        return self.hierarchy.groups

    @property
    def feature_names(self) -> tuple[str, ...]:
        return self.features.names

    @property
    def n_points(self) -> int:
        return self.features.shape[0]

    @property
    def n_features(self) -> int:
        return self.features.shape[1]

    @property
    def n_classes(self) -> int:
        return len(self.hierarchy.classes)

    @property
    def n_groups(self) -> int:
        return len(self.hierarchy.groups)

    @property
    def class_widths(self) -> Floats:
        """β_y, shape (n_classes, n_features)."""
        return self.widths[: self.n_classes]

    @property
    def group_widths(self) -> Floats:
        """β_k, shape (n_groups, n_features)."""
        return self.widths[self.n_classes :]

    @cached_property
    def centred_means(self) -> Floats:
        """``means`` less the features' origin, with the digits that a far origin rounds away."""
        origin = self.features.origin
        if self.records is not None and origin.any():
            ranges = self.features.ranges
            if (np.abs(origin) > FAR * ranges)[ranges > 0].any():
                return frozen(self.features.sample_moments(self.records)[0])
        return frozen(self.means - origin)

    @cached_property
    def row_counts(self) -> Floats:
        """m for each class, then each group."""
        return frozen(np.concatenate([self.counts, self.hierarchy.membership @ self.counts]))

    @cached_property
    def row_importance(self) -> Floats:
        """c for each class, then each group."""
        groups = self.hierarchy.membership @ self.importance
        return frozen(np.concatenate([self.importance, groups]))

    @property
    def group_importance(self) -> Floats:
        """c(k), the sum of the members' importance."""
        return self.row_importance[self.n_classes :]

    @cached_property
    def shares(self) -> Floats:
        """W: π̃(y|k), each class's share of each group's records, (n_groups, n_classes).

        Shares follow the counts, whatever the importance.
        """
        totals = self.row_counts[self.n_classes :, None]
        return frozen(self.hierarchy.membership * self.counts / np.where(totals > 0, totals, 1.0))

    def _report(self) -> Report:
        facts = [
            ("points", f"{self.n_points:,}" + ("" if self.base is None else ", weighted")),
            ("features", first_names(self.feature_names)),
            ("classes", first_names(self.classes)),
            ("groups", first_names(self.groups)),
            ("data", "given means" if self.records is None else "records"),
            ("constraints", self.constraint),
        ]
        rows = []
        for row, label in first_rows(self.classes, self.groups).items():
            ends = dict.fromkeys(f"{end(self.widths[row]):.3g}" for end in (np.min, np.max))
            sizes = f"{self.row_counts[row]:,.10g}", f"{self.row_importance[row]:.3g}"
            rows.append((*label, *sizes, " to ".join(ends)))
        header = ("", "", "records", "importance", "widths")
        listing = Table(rows, header, text_columns=2, left_out=len(self.widths) - len(rows))
        return Report("Problem", [Table(facts, text_columns=2), listing])


_CONSTRAINTS = get_args(Constraint)
_RULE_MAKERS: tuple[object, ...] = (safe, section6, theorem3)


def _hierarchy_within_limits(
    features: Features, classes: tuple[str, ...], groups: Groups
) -> Hierarchy:
    n_points, n_features = features.shape
    checks.check_size("points × classes", n_points * len(classes), checks.MAX_POINTS_BY_CLASSES)
    hierarchy = Hierarchy.from_groups(classes, groups)
    n_constraints = (len(classes) + len(hierarchy.groups)) * n_features
    checks.check_size("(classes + groups) × features", n_constraints, checks.MAX_CONSTRAINTS)
    return hierarchy
