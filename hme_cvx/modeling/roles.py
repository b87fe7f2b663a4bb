"""Which columns are covariates. Ids, flags and coordinates would fit well and mean nothing."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.errors import InputError
from hme_cvx.modeling.tables import Table
from hme_cvx.modeling.tables.labels import is_missing, levels, refuse_lookalikes
from hme_cvx.modeling.tables.numerals import are_truth_values
from hme_cvx.modeling.tables.table import name_key
from hme_cvx.modeling.variables import Variable
from hme_cvx.modeling.wording import quoted

_AFFIX = r"(?:dd|dec|decimal|deg|degrees|utm|wgs84|point|coord|coords|coordinate|proj|site)*"
_AXES = tuple(
    re.compile(rf"{_AFFIX}(?:{words}){_AFFIX}m?")
    for words in (
        "x|lon|long|lng|longitude|easting|coordsx1|utme|utmeast",
        "y|lat|latitude|northing|coordsx2|utmn|utmnorth",
    )
)
_ID_NAME = re.compile(r".*id|index|row|rownames?|cells?|no|number|record|site|unnamed:\d+|x")
_ID_WORD = re.compile(
    r"(^|[\s_.-])[iI][dD]$|[a-z]I[dD]$"
    r"|(?i:^(site|object|f|o|point|plot|cell|grid|record|row)id$|^cell(s|[_.]?(no|num|number))?$)"
)
_QUALIFIED_X = re.compile(r"(?:x|lon|long|longitude)([\s_.].+)", re.IGNORECASE)
_FLAG = "a flag: it only tells presences from background"
_FEWEST_ROWS_OF_AN_ID = 20  # in fewer, distinct whole numbers are no evidence


@dataclass(frozen=True)
class Columns:
    """What the user said about the columns.

    Attributes:
        covariates: exactly these, with no guessing; by default every column that can be one.
        ignore: columns to leave out.
        categorical: columns whose values are labels.
    """

    covariates: Sequence[str] = ()
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()


def coordinates(table: Table) -> list[str]:
    """The columns named like coordinates, x first. A lone ``x`` or ``y`` is just a name."""
    east, north = (
        [name for name in table.names if axis.fullmatch(re.sub(r"\W", "", name_key(name)))]
        for axis in _AXES
    )
    for name in table.names:  # a pair with a projection's name, such as x_3857 and y_3857
        if match := _QUALIFIED_X.fullmatch(name):
            partners = {f"{axis}{match[1]}".lower() for axis in ("y", "lat", "latitude")}
            if others := [other for other in table.names if other.lower() in partners]:
                east.append(name)
                north += others
    # R calls its row numbers X, so prefer any other name for the first axis.
    found = sorted(east, key=lambda name: name == "X")[:1] + north + east
    return [name for name in dict.fromkeys(found) if (east and north) or len(name) > 1]


def named_like_id(name: str) -> bool:
    """Whether ``id`` is the name's last word, as in ``site_id`` but not in ``humid``."""
    return bool(_ID_WORD.search(name))


def choose_variables(
    presences: Table, background: Table, columns: Columns, reserved: Collection[str]
) -> tuple[tuple[Variable, ...], list[str]]:
    """The covariates, and a note on each guess. ``reserved`` columns have other jobs."""
    tables = presences, background
    for name in columns.ignore:
        if name not in background:
            presences.require([name], "Check the names to ignore")
    categorical = {*columns.categorical, *presences.declared_labels, *background.declared_labels}
    for table in tables:
        table.require([*columns.covariates, *columns.categorical])
    taken = _as_spelt(tables, [*reserved, *columns.ignore])
    if clash := [name for name in columns.covariates if name in taken]:
        raise InputError(f"covariates has {quoted(clash)}, which is ignored or has another job")
    notes: list[str] = []
    if columns.covariates:
        chosen = _as_spelt(tables, columns.covariates)
        names = [*dict.fromkeys(columns.covariates)]
        names += [name for name in columns.categorical if name not in chosen]
    elif presences.named:
        names = _screened(
            presences, background, taken, _as_spelt(tables, columns.categorical), notes
        )
    else:
        # With no names to go by, only a flag is beyond doubt.
        names = [name for name in presences.names if name not in taken]
        if flags := [
            name
            for name in names
            if name not in categorical and _is_flag(_View(presences, name), _View(background, name))
        ]:
            notes.append(f"left out {', '.join(flags)} ({_FLAG})")
            names = [name for name in names if name not in flags]
    if not names:
        raise InputError(
            f"{presences.source} and {background.source} share no covariate"
            + "".join(f"; {note}" for note in notes)
            + ". To fit on such columns, name them with --covariates"
        )
    declared = _as_spelt(tables, categorical)
    variables = []
    for name in names:
        views = [_View(table, name) for table in tables]
        if name not in declared and any(view.numeric for view in views):
            variables.append(Variable(name))
            continue
        categories = levels([label for view in views for label in view.labels], presences.nodata)
        refuse_lookalikes(background, name, views[1].labels)
        refuse_lookalikes(presences, name, views[0].labels, known=views[1].distinct)
        variables.append(Variable(name, categories))
        if name not in declared:
            notes.append(f"{name} holds words, so it is fitted as {len(categories)} categories")
    return tuple(variables), notes


def _as_spelt(tables: Sequence[Table], names: Collection[str]) -> set[str]:
    """The names, and the tables' own spellings of them."""
    found = ((table, table.find(name)) for table in tables for name in names)
    return {*names, *(table.names[index] for table, index in found if index is not None)}


def _screened(
    presences: Table, background: Table, taken: set[str], declared: set[str], notes: list[str]
) -> list[str]:
    """The columns that can be covariates; refuses those that are in doubt."""
    tables = presences, background
    places = {name_key(name) for table in tables for name in coordinates(table)}
    names = [*presences.names, *(name for name in background.names if name not in presences)]
    kept: list[str] = []
    left_out: dict[str, list[str]] = {}
    absent: dict[Table, list[str]] = {}
    for table in tables:
        _refuse_unnamed(table)
    for name in dict.fromkeys(names):
        if not name or name in taken:
            continue
        if name in declared:
            kept.append(name)
            continue
        views = [_View(table, name) for table in tables]
        reason = "coordinates" if name_key(name) in places else _reason_to_leave_out(*views)
        if reason:
            left_out.setdefault(reason, []).append(name)
        elif lacking := [view.table for view in views if not view.filled]:
            absent.setdefault(lacking[0], []).append(name)
        else:
            kept.append(name)
    if absent:
        raise InputError(
            "; ".join(
                f"{table.source} has no values of {quoted(missing)}"
                for table, missing in absent.items()
            )
            + ". A covariate must be in both tables; --ignore a column that is not one"
        )
    notes += [f"left out {', '.join(found)} ({reason})" for reason, found in left_out.items()]
    return kept


def _refuse_unnamed(table: Table) -> None:
    # R and pandas write row labels in a first column with no name.
    for index, (name, column) in enumerate(zip(table.names, table.columns, strict=True)):
        if index and not name and any(column):
            raise InputError(f"{table.source}: column {index + 1} has values but no name")


def _reason_to_leave_out(presence: _View, background: _View) -> str | None:
    filled = [view for view in (presence, background) if view.filled]
    if not filled:
        return "empty"
    if _is_id(presence, background):
        return "an id"
    numeric = any(view.numeric for view in filled)
    if len(filled) == 1:
        # Presence files carry notes of all kinds, but a background's words are covariates.
        spare = filled[0].constant or (not numeric and presence.filled)
        return f"only in {filled[0].table.source}" if spare else None
    if _is_flag(presence, background):
        return _FLAG
    if not numeric and background.constant and presence.constant:
        return "the same words in every row"
    return None


def _is_flag(presence: _View, background: _View) -> bool:
    return (
        background.constant
        and (presence.constant or not (presence.numeric or background.numeric))
        and not background.levels & presence.levels
    )


def _is_id(presence: _View, background: _View) -> bool:
    views = [view for view in (presence, background) if view.filled]
    name, last = presence.name, views[-1]
    if not last.numeric and last.long and len(last.distinct) > 0.9 * len(last.table):
        return True
    if named_like_id(name):
        if any(len(view.distinct) > len(view.table) / 2 for view in views):
            return True
        if len(views) == 1 and last is presence:
            return True
        raise InputError(
            f"{last.table.source}: column {name!r} is named like an id, but its values repeat. "
            "--ignore it, or fit it with --categorical or --covariates"
        )
    running = [view for view in views if view.in_sequence]
    if running and len(name) > 1 and _ID_NAME.fullmatch(name_key(name)):
        return True
    if running and (len(views) == 1 or not all(view.numeric for view in views)):
        return any(view.long for view in running)
    if not any(view.long for view in running) or (last.long and not last.all_distinct):
        return False
    # Python callers make gradients with arange, and draw their presences from them.
    drawn = len(running) == 1 and set(presence.distinct) <= set(background.distinct)
    if drawn and not (presence.table.from_file and presence.all_distinct):
        return False
    raise InputError(
        f"{running[-1].table.source}: column {name!r} counts up row by row, like an id. "
        "--ignore it, or name all the covariates with --covariates"
    )


@dataclass
class _View:
    """One table's column, examined no further than the questions asked."""

    table: Table
    name: str

    @cached_property
    def _sample(self) -> list[object]:
        """The first values that are not missing."""
        if self.name not in self.table:
            return []
        column = self.table.column(self.name)
        if not isinstance(column, list):
            return list(column[column == column][:50].tolist())
        present = (cell for cell in column if not is_missing(cell.strip(), self.table.nodata))
        return list(islice(present, 50))

    @property
    def filled(self) -> bool:
        return bool(self._sample)

    @property
    def long(self) -> bool:
        return len(self.table) >= _FEWEST_ROWS_OF_AN_ID

    @cached_property
    def numeric(self) -> bool:
        """Whether most cells start like numbers. The rest are then slips, not categories."""
        starts = [bool(re.match(r"\W*\d", str(cell))) for cell in self._sample]
        return 2 * sum(starts) > len(starts) or are_truth_values(map(str, self._sample))

    @cached_property
    def labels(self) -> list[str]:
        return self.table.labels(self.name)

    @cached_property
    def distinct(self) -> list[str]:
        return [label for label in set(self.table.labels(self.name, strict=False)) if label]

    @cached_property
    def levels(self) -> set[str]:
        return set(levels(self.distinct, self.table.nodata))

    @property
    def constant(self) -> bool:
        return len(set(self._sample)) < 3 and len(self.levels) == 1

    @property
    def all_distinct(self) -> bool:
        return len(self.distinct) == len(self.table)

    @cached_property
    def in_sequence(self) -> bool:
        """Whether the rows hold distinct whole numbers with few gaps, as after deleting some."""
        sample = self._sample
        if len(sample) < 2 or len(set(sample)) < len(sample):
            return False
        if not all(re.fullmatch(r"\s*\d+\s*", str(cell)) for cell in sample):
            return False
        if not (self.all_distinct and all(map(str.isdecimal, self.distinct))):
            return False
        numbers: Floats = np.array(self.distinct, dtype=float)
        return bool(np.ptp(numbers) < 1.25 * len(numbers))
