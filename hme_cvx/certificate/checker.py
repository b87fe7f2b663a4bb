"""Verify a proof about a hierarchical maximum entropy problem, with the standard library alone.

Usage: python checker.py PROBLEM PROOF. Exits with 0 if valid, 1 if invalid, 2 for a bad problem.

The problem is V* = min Σ c(y) Σ p ln(p / q0) over a density p for each class y. A class's residual
r is its features' mean under p less its given mean a, and a group's is an average of its members'.
Widths limit each r: |r| ≤ β for a box, and ‖r / β‖ ≤ 1 for a ball or an ellipsoid. Gaussian widths
add c r² / 2β to the objective instead. By weak duality, the dual objective Q′ at any coefficients
is at most V*, and the objective P′ at any feasible densities is at least V*. A proof gives both,
and this file evaluates them in fractions, with every exp, ln and sqrt rounded to weaken the bound.
"""

import json
import re
import sys
from decimal import MAX_PREC, ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from functools import cached_property
from math import ceil, floor, inf, isqrt, lcm
from operator import mul
from pathlib import Path
from typing import Any

# These limits keep the work in bounds. A proof's truth does not depend on them.
MAX_BYTES, MAX_DIGITS, MAX_NUMERAL, MAX_BITS, MAX_WORK = 2**28, 2000, 40_000, 2**17, 2 * 10**9
NUMERAL = re.compile(r"[-+]?(\d+/0*[1-9]\d*|(\d+(\.\d*)?|\.\d+)([eE][-+]?\d{1,4})?)", re.ASCII)
FIELDS = """$schema format version name description notes constraint feature_names features classes
counts importance means variances samples first_row groups membership class_widths group_widths base
single_features single_means"""
FAULTS = (ValueError, ArithmeticError, LookupError, TypeError, AttributeError, RecursionError)
Table = list[list[Any]]


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)


def number(cell: Any) -> Fraction:
    """Text such as "0.3" or "1/3" is exact. A JSON number was read as the nearest double."""
    if not isinstance(cell, str):
        return Fraction(cell)
    require(len(cell) <= MAX_NUMERAL, f"a number is longer than {MAX_NUMERAL} characters")
    require(NUMERAL.fullmatch(cell), f"{cell[:30]!a} is not a number")
    top, _, bottom = cell.partition("/")
    return Fraction(Decimal(top)) / int(Decimal(bottom)) if bottom else Fraction(Decimal(top))


def table(name: str, rows: Any, n_rows: int, n_columns: int, may_be_inf: bool = False) -> Table:
    sizes = type(rows) is list and [type(row) is list and len(row) for row in rows]
    require(sizes == [n_columns] * n_rows, f"{name} must be {n_rows} lists of {n_columns} numbers")
    return [[inf if may_be_inf and x == "Inf" else number(x) for x in row] for row in rows]


def only(fields: Any, known: str) -> None:
    require(not (others := set(fields) - set(known.split())), f"the fields {others!a} are unknown")


def dot(first: Any, second: Any) -> Any:
    return sum(map(mul, first, second))


class Rounding(Context):
    """Decimal arithmetic that only ever errs upwards, or only downwards."""

    def __init__(self, digits: int, up: bool) -> None:
        super().__init__(digits + 10, ROUND_CEILING if up else ROUND_FLOOR, Emin=-9999, Emax=99999)
        # exp and ln round to nearest whatever the context says, so step one further.
        self.widen = self.next_plus if up else self.next_minus

    def of(self, value: Fraction) -> Decimal:
        return self.divide(value.numerator, value.denominator)

    def log(self, value: Fraction) -> Fraction:
        return Fraction(self.widen(self.ln(self.of(value)))) if value != 1 else Fraction(0)

    def root(self, value: Any) -> Fraction:
        unit = 10**self.prec
        return Fraction(isqrt(floor(value * unit**2)) + (self.rounding == ROUND_CEILING), unit)


class Problem:
    """A problem file as exact numbers. A *row* is a class or a group; classes come first."""

    def __init__(self, fields: Any) -> None:
        only(fields, FIELDS)
        require(fields.get("version", 1) in (1, 2), "its version is unknown")
        self.fields, self.family = fields, fields.get("constraint", "box")
        require(self.family in ("box", "gaussian", "ball", "ellipsoid"), "unknown constraint")
        Y, K = len(fields["classes"]), len(fields.get("groups", []))
        N, F = len(fields["features"]), len(fields["feature_names"])
        self.n_classes, self.n_groups, self.n_points, self.n_features = Y, K, N, F
        self.widths = table("class_widths", fields["class_widths"], Y, F, may_be_inf=True)
        self.widths += table("group_widths", fields.get("group_widths", []), K, F, may_be_inf=True)
        counts = fields.get("counts", [1] * Y)
        if "samples" in fields:
            counts = [len(records) for records in fields["samples"] if type(records) is list]
        m, c = table("counts and importance", [counts, fields.get("importance", counts)], 2, Y)
        require(min(c) > 0 and min(map(min, [m, *self.widths])) >= 0, "a count or width is below 0")
        membership = table("membership", fields.get("membership", []), K, Y)
        groups = [[y for y in range(Y) if row[y]] for row in membership]
        rows, scale = [[y] for y in range(Y)] + groups, sum(c)
        self.importance = [sum(c[y] for y in row) / scale for row in rows]
        # Each row's members and their shares of its records. Without records it has none.
        totals = [sum(m[y] for y in row) for row in rows]
        self.shares = [{y: m[y] / totals[k] for y in row if m[y]} for k, row in enumerate(rows)]

    def whole(self, values: Any, bits: int = MAX_BITS) -> tuple[list[int], int]:
        """Whole numbers and their common denominator, which are much quicker than fractions."""
        common, bits = 1, min(bits, MAX_BITS, MAX_WORK // (self.n_classes * self.n_points))
        for denominator in {value.denominator for value in values}:
            common = lcm(common, denominator)
            require(common.bit_length() <= bits, f"a common denominator needs over {bits} bits")
        tops = [value.numerator * (common // value.denominator) for value in values]
        require(max(map(int.bit_length, tops)) <= bits, f"a numerator needs over {bits} bits")
        return tops, common

    @cached_property
    def columns(self) -> list[tuple[list[int], int]]:
        features = table("features", self.fields["features"], self.n_points, self.n_features)
        return [self.whole(column) for column in zip(*features, strict=True)]

    @cached_property
    def base(self) -> Table:
        given = self.fields.get("base", [[1] * self.n_points])
        rows = table("base", given, 1 if len(given) == 1 else self.n_classes, self.n_points)
        require(all(min(row) >= 0 and any(row) for row in rows), "base is negative, or all 0")
        return rows * self.n_classes if len(rows) == 1 else rows

    @cached_property
    def means(self) -> Table:
        if "samples" not in self.fields:
            return table("means", self.fields["means"], self.n_classes, self.n_features)
        first, means = self.fields["first_row"], []
        place = {first + x: x for x in range(self.n_points)}
        for records in self.fields["samples"]:
            rows, m = [place[record] for record in records], len(records) or 1
            means.append([Fraction(sum(f[x] for x in rows), m * d) for f, d in self.columns])
        return means

    def coef(self, parts: Table) -> Table:
        """λ: each class's own part, plus each of its groups' η times share × c(k) / c(y)."""
        coef = [[Fraction(0)] * self.n_features for _ in range(self.n_classes)]
        for part, shares, c in zip(parts, self.shares, self.importance, strict=True):
            for y, share in shares.items():
                factor = share * c / self.importance[y]
                coef[y] = [old + factor * new for old, new in zip(coef[y], part, strict=True)]
        return coef

    def scores(self, y: int, coef: list[Fraction]) -> tuple[dict[int, int], int, Fraction]:
        """λ·(f − a) on class y's points, as top + score / denominator with the best score 0."""
        scaled = [v / d for v, (_, d) in zip(coef, self.columns, strict=True)]
        tops, denominator = self.whole(scaled, isqrt(10**12 // (self.n_classes * self.n_points)))
        points = zip(*(f for f, _ in self.columns), strict=True)
        scores = {x: dot(tops, point) for x, point in enumerate(points) if self.base[y][x]}
        best = max(scores.values())
        top = Fraction(best, denominator) - dot(coef, self.means[y])
        return {x: score - best for x, score in scores.items()}, denominator, top

    def penalty(self, parts: Table, rounding: Rounding, far: bool = False) -> Any:
        """What Q′ subtracts, or if ``far``, its rate of growth. A width of 0 costs nothing."""
        total: Any = Fraction(0)
        for part, widths, c in zip(parts, self.widths, self.importance, strict=True):
            used = [(abs(v), width) for v, width in zip(part, widths, strict=True) if v and width]
            if any(width == inf or (far and self.family == "gaussian") for _, width in used):
                return inf
            if self.family == "gaussian":
                total += sum(c * width * v**2 / 2 for v, width in used)
            elif self.family == "box" or len(used) < 2:
                total += sum(c * width * v for v, width in used)
            else:
                total += c * rounding.root(sum((width * v) ** 2 for v, width in used))
        return total

    def dual(self, parts: Table, way: Rounding) -> Any:
        """Q′ = −(penalty + Σ c ln Σ q0 exp(λ·(f − a))), with the bracket rounded ``way``."""
        loss: Any = Fraction(0)
        for y, coef in enumerate(self.coef(parts)):
            scores, denominator, top = self.scores(y, coef)
            total, base, divisor = Decimal(0), self.base[y], Decimal(denominator)
            for x, score in scores.items():
                power = way.max(way.widen(way.exp(way.divide(score, divisor))), 0)
                total = way.fma(way.of(base[x]), power, total)
            loss += self.importance[y] * (top + way.log(Fraction(total)))
        penalty = self.penalty(parts, way)
        return -inf if penalty == inf else -loss - penalty

    def slope(self, parts: Table, up: Rounding) -> Any:
        """At most the rate at which Q′ grows far along ``parts``. If positive, V* is infinite."""
        tops = [self.scores(y, coef)[2] for y, coef in enumerate(self.coef(parts))]
        penalty = self.penalty(parts, up, far=True)
        return -inf if penalty == inf else -dot(self.importance, tops) - penalty

    def residuals(self, masses: Table) -> Table:
        """Each class's feature means under the density in proportion to its masses, less a."""
        result = []
        for row, base, means in zip(masses, self.base, self.means, strict=True):
            mass, _ = self.whole(row)
            total = sum(mass)
            require(min(mass) >= 0 and total > 0, "masses are negative, or all 0")
            require(all(base[x] for x, one in enumerate(mass) if one), "mass lies where base is 0")
            moments = [Fraction(dot(mass, f), total * d) for f, d in self.columns]
            result.append([moment - a for moment, a in zip(moments, means, strict=True)])
        return result

    def cost(self, residuals: Table) -> Any:
        """Check every constraint exactly. Returns the Gaussian terms of P′."""
        total: Any = Fraction(0)
        for k, (shares, widths) in enumerate(zip(self.shares, self.widths, strict=True)):
            r = [sum(s * residuals[y][j] for y, s in shares.items()) for j in range(len(widths))]
            used = [(one, width) for one, width in zip(r, widths, strict=True) if one]
            require(all(width for _, width in used), f"the masses break an equality of row {k}")
            used = [(one, width) for one, width in used if width != inf]
            if self.family == "gaussian":
                total += sum(self.importance[k] * one**2 / (2 * width) for one, width in used)
            else:
                squares = [0, *((one / width) ** 2 for one, width in used)]
                size = max(squares) if self.family == "box" else sum(squares)
                require(size <= 1, f"the masses break a constraint of row {k}")
        return total

    def primal(self, masses: Table, way: Rounding) -> Any:
        """P′ rounded ``way``, for masses that meet every constraint."""
        value = self.cost(self.residuals(masses))
        for row, base, c in zip(masses, self.base, self.importance[: self.n_classes], strict=True):
            # Σ p ln(p / q0) = Σ mass ln(mass / q0) / total − ln total
            logs = [way.log(one / q0) if one else 0 for one, q0 in zip(row, base, strict=True)]
            mass, denominator = self.whole(row)
            weighted = Fraction(way.of(dot(mass, logs) / Fraction(sum(mass))))
            value += c * (weighted + way.log(Fraction(denominator, sum(mass))))
        return value


def verify(problem: Problem, proof: Any) -> dict[str, Decimal]:
    """The bounds that ``proof`` establishes. Raises one of ``FAULTS`` if it is invalid."""
    require(type(proof) is dict and proof.get("format") == "hme-cvx-proof", "not a proof file")
    require(proof["version"] == 1, "this checker reads version 1 of the proof format")
    only(proof, "format version digits lower upper class_coef group_coef masses answer")
    only(answer := proof.get("answer", {}), "class_coef group_coef masses")
    Y, K, N, F = problem.n_classes, problem.n_groups, problem.n_points, problem.n_features
    require(proof["digits"] in range(1, MAX_DIGITS + 1), f"digits must be 1 to {MAX_DIGITS}")
    digits = int(proof["digits"])
    require(Y * N * digits**2 <= MAX_WORK, f"classes * points * digits^2 is over {MAX_WORK}")
    up, down = Rounding(digits, True), Rounding(digits, False)

    def parts(fields: Any) -> Table:
        return table("coefficients", fields["class_coef"] + fields.get("group_coef", []), Y + K, F)

    if "masses" not in proof:
        require(problem.slope(parts(proof), up) > 0, "no masses, and no proof that none exist")
        return {"lower": Decimal(inf), "upper": Decimal(inf)}
    masses = table("masses", proof["masses"], Y, N)
    upper, lower = problem.primal(masses, up), problem.dual(parts(proof), up)
    require(lower != -inf, "a constraint of infinite width has a coefficient")
    require(number(proof.get("lower", lower)) <= lower, "the stated lower bound is not proved")
    require(number(proof.get("upper", upper)) >= upper, "the stated upper bound is not proved")
    found = {"lower": lower, "upper": upper}
    if "class_coef" in answer:  # its error is V* − Q′
        low, high = (problem.dual(parts(answer), rounding) for rounding in (up, down))
        found |= {"error_lower": max(lower - high, 0), "error_upper": upper - low}
    if "masses" in answer:  # its distance is the largest total variation from the optimum
        ends = []
        for y, row in enumerate(table("the answer's masses", answer["masses"], Y, N)):
            (p, _), (q, _) = problem.whole(masses[y]), problem.whole(row)
            require(min(q) >= 0 and any(q), "the answer's masses are negative, or all 0")
            s, t = sum(p), sum(q)
            apart = Fraction(sum(abs(a * t - b * s) for a, b in zip(p, q, strict=True)), 2 * s * t)
            # Feasible p has Σ c KL(p ‖ p*) ≤ upper − lower, and Pinsker's inequality does the rest.
            pinsker = up.root((upper - lower) / (2 * problem.importance[y]))
            ends.append((max(apart - pinsker, 0), apart + pinsker))
        found["distance_lower"], found["distance_upper"] = map(max, zip(*ends, strict=True))
    return {name: outwards(value, digits + 3, "upper" in name) for name, value in found.items()}


def outwards(value: Any, places: int, up: bool) -> Decimal:
    scaled = value if value == inf else (ceil if up else floor)(value * 10**places)
    return Decimal(scaled).scaleb(-places, Context(MAX_PREC))


def load(path: str, most: float = MAX_BYTES) -> Any:
    require(Path(path).stat().st_size <= most, f"the file is over {most} bytes")
    return json.loads(Path(path).read_bytes(), parse_int=float)


def main(problem_path: str, proof_path: str, problem: Problem | None = None) -> int:
    path, status = problem_path, 2
    try:
        problem = problem or Problem(load(path, inf))
        _ = problem.columns, problem.means, problem.base  # so that a fault here is the problem's
        path, status = proof_path, 1
        bounds = verify(problem, load(path))
    except (OSError, *FAULTS) as error:
        print(f"{path!a} is refused: {type(error).__name__}: {error}"[:500], file=sys.stderr)
        return 2 if isinstance(error, OSError) else status
    print(json.dumps({name: f"{value:f}" for name, value in bounds.items()}))
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2]) if len(sys.argv) == 3 else __doc__)
