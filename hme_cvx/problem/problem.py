"""The ``Problem`` class, which holds the data of the paper's primal P′ and dual Q′."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from numbers import Real
from typing import Literal, get_args

import numpy as np

from hme_cvx.arrays import ByName, Exact, Floats, Indices, Mask, Name, Numbers, frozen
from hme_cvx.display import Report, Shown, Table, first_names, first_rows
from hme_cvx.errors import InputError
from hme_cvx.problem import arguments, checks
from hme_cvx.problem.base import Base
from hme_cvx.problem.exact import Given, fractions, if_rounded, unrounded
from hme_cvx.problem.features import Features
from hme_cvx.problem.hierarchy import Groups, Hierarchy
from hme_cvx.widths import Rule, Statistics, safe, section6, theorem3

Constraint = Literal["box", "gaussian", "ball", "ellipsoid"]
Samples = Mapping[str, Numbers] | Mapping[int, Numbers]

FAR_FROM_ZERO = (
    100  # a feature is far from zero if its origin is more than this many times its range
)


@dataclass(frozen=True, eq=False, repr=False)
class Problem(Shown):
    """A hierarchical maximum entropy problem. Build one with ``from_samples`` or ``from_means``.

    A problem never changes. ``with_widths`` and ``restricted`` return new ones.

    A *row* is a class or a group. A table of rows lists the classes and then the groups, so
    n_rows = n_classes + n_groups. A row's *residual* r is the fitted feature means less the
    records' feature means.

    Any number may be given exactly, as a ``Fraction``, a ``Decimal`` or text such as ``"1/3"``.
    The attributes then hold the nearest doubles, but certificates and proofs are about the exact
    values.

    Attributes
    ----------
    features : Features
        The features f of every point. ``np.asarray(problem.features)`` has the shape
        (n_points, n_features).
    hierarchy : Hierarchy
        The classes and their groups.
    means : ndarray of shape (n_classes, n_features)
        The feature means a of each class's records.
    variances : ndarray of shape (n_classes, n_features) or None
        The variances of each class's records, with divisor m, or None if they are unknown.
    counts : ndarray of shape (n_classes,)
        Each class's number of records, m.
    importance : ndarray of shape (n_classes,)
        The factor c of each class's term in the objective. These are positive and sum to 1.
    widths : ndarray of shape (n_rows, n_features)
        The width β of each constraint. It is infinite where there is no constraint.
    base : Base or None
        The base measure q0, or None if every point has the weight 1. ``np.asarray(problem.base)``
        has the shape (n_classes, n_points).
    records : tuple of ndarray or None
        Each class's records, as the positions of points, or None if only means were given.
    constraint : {"box", "gaussian", "ball", "ellipsoid"}
        How the widths limit each row's residual. A box requires \\|r\\| ≤ β, and a ball or an
        ellipsoid requires ‖r / β‖₂ ≤ 1. The Gaussian family adds c Σ r² / 2β to the objective
        instead.
    given : Given
        The exact values that the tables above have rounded. Read them with ``as_given``.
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
        features: Numbers | Features,
        samples: Samples,
        *,
        groups: Groups = None,
        widths: Rule | None = None,
        class_widths: ByName | None = None,
        group_widths: ByName | None = None,
        importance: ByName | None = None,
        base: ByName | None = None,
        constraint: Constraint = "box",
        feature_names: Iterable[Name] | None = None,
    ) -> Problem:
        """Build a problem from each class's records.

        Parameters
        ----------
        features : array_like, sparse matrix, data frame or Features, shape (n_points, n_features)
            The features of every point.
        samples : mapping from name to sequence of int
            Each class's records, as row numbers of ``features`` that start from 0. A point that
            is listed twice counts twice.
        groups : mapping from name to sequence of names, optional
            Each group's classes. Groups may overlap.
        widths : callable, optional
            A rule that computes the widths, such as those in ``hme_cvx.widths``. The default is
            ``safe(0.3)``, but Gaussian and ball constraints have no default.
        class_widths : float, array_like or mapping, optional
            The classes' widths, in place of the rule's. Give one number, a 2-D array that
            broadcasts to (n_classes, n_features), or a mapping from each class to one number or
            to one for each feature. With one class, a flat list has a width for each feature. If
            ``widths`` is given too, a mapping may leave classes to that rule.
            A width of 0 makes an equality, and infinity drops the constraint.
        group_widths : float, array_like or mapping, optional
            The groups' widths, in the same forms.
        importance : array_like of shape (n_classes,) or mapping, optional
            A positive number for each class, which multiplies its term in the objective. The
            numbers are scaled to sum to 1. The default is the numbers of records.
        base : array_like or mapping, optional
            The base measure: non-negative weights of shape (n_points,) or (n_classes, n_points),
            or a mapping from each class to its weights. A zero removes the point from that
            class's sample space. By default every weight is 1.
        constraint : {"box", "gaussian", "ball", "ellipsoid"}, default "box"
            How the widths limit the residuals, as described under ``Problem``.
        feature_names : sequence of str, optional
            The features' names. The default is a data frame's column names, or else "f0", "f1"
            and so on.

        Returns
        -------
        Problem
            The problem. It is always feasible, since the records meet its constraints.

        Raises
        ------
        InputError
            If an argument is wrong, or the problem is too large.

        Examples
        --------
        >>> from hme_cvx import Problem
        >>> problem = Problem.from_samples(
        ...     [[0.0], [1.0], [2.0], [3.0]],
        ...     {"wren": [0, 1], "owl": [1, 2, 3]},
        ...     groups={"birds": ["wren", "owl"]},
        ... )
        >>> problem.means.tolist()
        [[0.5], [2.0]]
        >>> problem.widths.shape  # two classes and one group, by one feature
        (3, 1)
        """
        table = arguments.read_features(features, feature_names)
        classes, records = arguments.read_samples(samples, len(table))
        hierarchy = _checked_hierarchy(table, classes, groups)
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
        features: Numbers | Features,
        means: ByName,
        *,
        counts: ByName | None = None,
        variances: ByName | None = None,
        groups: Groups = None,
        widths: Rule | None = None,
        class_widths: ByName | None = None,
        group_widths: ByName | None = None,
        importance: ByName | None = None,
        base: ByName | None = None,
        constraint: Constraint = "box",
        feature_names: Iterable[Name] | None = None,
    ) -> Problem:
        """Build a problem from given feature means, without records.

        It may be that no densities have such means. ``solve`` then raises ``InfeasibleError``.

        Parameters
        ----------
        features : array_like, sparse matrix, data frame or Features, shape (n_points, n_features)
            The features of every point.
        means : mapping, data frame or array_like of shape (n_classes, n_features)
            Each class's feature means. The class names are a mapping's keys or a pandas frame's
            index. Without those, they are the names in ``counts``, or else "0", "1" and so on.
        counts : float, array_like of shape (n_classes,) or mapping, optional
            Each class's number of records, which sets its share of its groups and its default
            importance. One number applies to every class. The default is 1.
        variances : mapping, data frame or array_like of shape (n_classes, n_features), optional
            The variances of each class's records, with divisor m. The rules ``safe`` and
            ``section6`` need them, so without them pass the widths or another rule.
        groups : mapping from name to sequence of names, optional
            Each group's classes. Groups may overlap.
        widths : callable, optional
            A rule that computes the widths, as for ``from_samples``.
        class_widths, group_widths : float, array_like or mapping, optional
            Widths in place of the rule's, as for ``from_samples``.
        importance : array_like of shape (n_classes,) or mapping, optional
            A positive number for each class, as for ``from_samples``.
        base : array_like or mapping, optional
            The base measure, as for ``from_samples``.
        constraint : {"box", "gaussian", "ball", "ellipsoid"}, default "box"
            How the widths limit the residuals, as described under ``Problem``.
        feature_names : sequence of str, optional
            The features' names, as for ``from_samples``.

        Returns
        -------
        Problem
            The problem, whose ``records`` is None.

        Raises
        ------
        InputError
            If an argument is wrong, or the problem is too large.

        Examples
        --------
        A die whose mean is within 0.1 of 4.5:

        >>> from hme_cvx import Problem
        >>> faces = [[1], [2], [3], [4], [5], [6]]
        >>> problem = Problem.from_means(faces, {"die": [4.5]}, class_widths=0.1)
        >>> problem.classes, problem.n_points
        (('die',), 6)
        """
        table = arguments.read_features(features, feature_names)
        classes, given, single = arguments.read_means(means, table.names, counts)
        hierarchy = _checked_hierarchy(table, classes, groups)
        counts = arguments.read_counts(counts, classes)
        if variances is not None:
            in_order = checks.by_labels("variances", variances, classes, table.names)
            variances = frozen(checks.numbers("variances", in_order, given.shape, nonnegative=True))
        importance = arguments.read_importance(importance, classes, counts)
        return cls(
            table,
            hierarchy,
            frozen(given.astype(float)),
            variances,
            frozen(counts.astype(float)),
            arguments.normalised(importance),
            np.empty(0),
            arguments.read_base(base, classes, len(table), None),
            None,
            constraint,
            Given(if_rounded(given), if_rounded(counts), importance, single_means=single),
        ).with_widths(widths, class_widths=class_widths, group_widths=group_widths)

    def with_widths(
        self,
        widths: Rule | None = None,
        *,
        class_widths: ByName | None = None,
        group_widths: ByName | None = None,
    ) -> Problem:
        """Return the same problem with other widths.

        The present widths are not kept. Any that are not given come from the rule.

        Parameters
        ----------
        widths : callable, optional
            A rule that computes the widths. The default is ``safe(0.3)``, but Gaussian and ball
            constraints have no default.
        class_widths, group_widths : float, array_like or mapping, optional
            Widths in place of the rule's, in the forms that ``from_samples`` takes.

        Returns
        -------
        Problem
            A new problem, which shares its other data with this one. A class or group that has
            no records gets infinite widths.

        Raises
        ------
        InputError
            If the widths are wrong, or the rule needs variances that the problem lacks.
        """
        if not isinstance(self.constraint, str) or self.constraint not in _CONSTRAINTS:
            raise InputError(f"constraint must be one of {_CONSTRAINTS}, not {self.constraint!r}")
        if widths is not None and (not callable(widths) or widths in _RULE_MAKERS):
            raise InputError(
                "widths must be a rule such as hme_cvx.widths.safe(0.3); "
                "give numbers as class_widths= and group_widths="
            )
        by_rule = cache(
            partial(self._widths_by_rule, widths)
        )  # run only if needed, as it may raise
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
        return self._with_table(table)

    def scaled(self, factor: float) -> Problem:
        """Return the same problem with every width multiplied by a factor.

        Parameters
        ----------
        factor : float
            A finite number, zero or more. An infinite width stays infinite.

        Returns
        -------
        Problem
            A new problem, whose widths are the rounded products.

        Raises
        ------
        InputError
            If ``factor`` is not such a number.
        """
        if not isinstance(factor, Real) or not 0 <= factor < np.inf:
            raise InputError(f"a scale must be a finite number, zero or more, not {factor!r}")
        table = self.widths.copy()
        table[table < np.inf] *= float(factor)
        return self._with_table(table)

    def has_data_of(self, other: Problem) -> bool:
        """Tell whether this problem and another share everything but their widths.

        Parameters
        ----------
        other : Problem
            The problem to compare.

        Returns
        -------
        bool
            True if they hold the very same objects, as after ``with_widths`` or ``scaled``.
        """
        names = self.__dataclass_fields__.keys() - {"widths", "given"}
        is_same = all(getattr(self, name) is getattr(other, name) for name in names)
        return is_same and self.given.means is other.given.means

    def _with_table(self, table: Exact) -> Problem:
        kept = self.given._replace(widths=if_rounded(table))
        result = replace(self, widths=frozen(table.astype(float)), given=kept)
        vars(result).update(vars(self) | vars(result))  # nothing cached depends on the widths
        return result

    def restricted(self, support: Mask) -> Problem:
        """Return the same problem with a smaller sample space for each class.

        Parameters
        ----------
        support : ndarray of bool, shape (n_classes, n_points)
            True at the points that each class keeps. These should include its records, which is
            not checked.

        Returns
        -------
        Problem
            A new problem, whose base measure is 0 outside ``support``.

        Raises
        ------
        InputError
            If a class would have no points left.
        """
        measure = support * (1.0 if self.base is None else self.base.as_given()[self.base.row_of])
        return replace(self, base=Base.build(measure, self.classes, self.n_points))

    def sample_space(self) -> Mask:
        """Find the points that each class may use.

        Returns
        -------
        ndarray of bool, shape (n_classes, n_points)
            True where the base measure is positive. The array may be read-only.
        """
        if self.base is None:
            return np.broadcast_to(True, (self.n_classes, self.n_points))
        return (self.base.weights > 0)[self.base.row_of]

    def as_given(self, name: Literal["means", "counts", "importance", "widths"]) -> Exact:
        """Return one of the problem's tables with nothing rounded.

        Parameters
        ----------
        name : {"means", "counts", "importance", "widths"}
            The attribute to return.

        Returns
        -------
        ndarray
            An array of that attribute's shape. It holds doubles, or else floats and ``Fraction``
            objects. The importance has exactly the given proportions, but may not sum to 1.
        """
        if name != "importance":
            return unrounded(getattr(self, name), getattr(self.given, name))
        given = self.given.importance
        if given is None or not np.array_equal(arguments.normalised(given), self.importance):
            return self.importance
        ratios = fractions(given) / fractions(self.importance)
        return self.importance if (ratios == ratios[0]).all() else given

    def _widths_by_rule(self, rule: Rule | None) -> Floats:
        """Run a width rule, or the default one, and check what it returns."""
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
        """The statistics of each class's and each group's records, which a width rule takes."""
        means, variances = [self.means], [self.variances]
        for shares in self.shares:
            members = shares.nonzero()[0]
            if not len(members):  # the group has no records, so its widths will be infinite
                members = np.zeros(1, dtype=np.intp)
            # Average the differences from one member, so that a mean common to all stays exact.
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
        """The feature names, in the order of every table."""
        return self.features.names

    @property
    def n_points(self) -> int:
        """The number of points, including any at which the base measure is 0."""
        return self.features.shape[0]

    @property
    def n_features(self) -> int:
        """The number of features."""
        return self.features.shape[1]

    @property
    def n_classes(self) -> int:
        """The number of classes."""
        return len(self.hierarchy.classes)

    @property
    def n_groups(self) -> int:
        """The number of groups."""
        return len(self.hierarchy.groups)

    @property
    def class_widths(self) -> Floats:
        """The classes' widths β_y, shape (n_classes, n_features)."""
        return self.widths[: self.n_classes]

    @property
    def group_widths(self) -> Floats:
        """The groups' widths β_k, shape (n_groups, n_features)."""
        return self.widths[self.n_classes :]

    @cached_property
    def centred_means(self) -> Floats:
        """The means less ``features.origin``, shape (n_classes, n_features).

        If a feature is far from zero, rounding has cost ``means`` some digits. These are then
        computed again from the records, if there are any.
        """
        origin = self.features.origin
        if self.records is not None and origin.any():
            ranges = self.features.ranges
            if (np.abs(origin) > FAR_FROM_ZERO * ranges)[ranges > 0].any():
                return frozen(self.features.sample_moments(self.records)[0])
        return frozen(self.means - origin)

    @cached_property
    def row_counts(self) -> Floats:
        """The number of records m of each class and then each group, shape (n_rows,)."""
        return frozen(np.concatenate([self.counts, self.hierarchy.membership @ self.counts]))

    @cached_property
    def row_importance(self) -> Floats:
        """The importance c of each class and then each group, shape (n_rows,)."""
        groups = self.hierarchy.membership @ self.importance
        return frozen(np.concatenate([self.importance, groups]))

    @property
    def group_importance(self) -> Floats:
        """Each group's importance c(k), which is the sum of its members', shape (n_groups,)."""
        return self.row_importance[self.n_classes :]

    @cached_property
    def shares(self) -> Floats:
        """Each class's share π̃(y|k) of each group's records, shape (n_groups, n_classes).

        The shares depend only on the counts, and not on the importance.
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


def _checked_hierarchy(features: Features, classes: tuple[str, ...], groups: Groups) -> Hierarchy:
    """Build the hierarchy, and refuse a problem whose tables would be too large."""
    n_points, n_features = features.shape
    checks.check_size("points × classes", n_points * len(classes), checks.MAX_POINTS_BY_CLASSES)
    hierarchy = Hierarchy.from_groups(classes, groups)
    n_constraints = (len(classes) + len(hierarchy.groups)) * n_features
    checks.check_size("(classes + groups) × features", n_constraints, checks.MAX_CONSTRAINTS)
    return hierarchy
