"""Covariate selection: which columns of the presences and the background are fitted.

Ids, flags and coordinates are left out, because they would fit well and mean nothing.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from hme_cvx.errors import InputError
from hme_cvx.messages import option, quoted
from hme_cvx.modeling.data.tables import Table
from hme_cvx.modeling.data.tables.column import Column
from hme_cvx.modeling.data.tables.labels import levels, name_key
from hme_cvx.modeling.data.variables import Variable

_AFFIX = r"(?:dd|dec|decimal|deg|degrees|utm|wgs84|point|coord|coords|coordinate|proj|site)*"
_AXES = tuple(
    re.compile(rf"{_AFFIX}(?:{words}){_AFFIX}m?")
    for words in (
        "x|lon|long|lng|longitude|easting|coordsx1|utme|utmeast",
        "y|lat|latitude|northing|coordsx2|utmn|utmnorth",
    )
)
_ID_NAME = re.compile(r".*id|index|row|rownames?|cells?|no|number|record|site|x")
_ID_WORD = re.compile(
    r"(^|[\s_.-])[iI][dD]$|[a-z]I[dD]$"
    r"|(?i:^(site|object|f|o|point|plot|cell|grid|record|row)id$|^cell(s|[_.]?(no|num|number))?$)"
)
_QUALIFIED_X = re.compile(r"(?:x|lon|long|longitude)([\s_.].+)", re.IGNORECASE)
_FLAG = "a flag: it only tells presences from background"
_FEWEST_ROWS_OF_AN_ID = 20  # in fewer, distinct whole numbers are no evidence
# Presences with so many words or dates of their own come from a database, such as GBIF. Their own
# numbers, such as the year, are then no sign that the background lacks a covariate.
_FEWEST_FIELDS_OF_AN_EXPORT = 3


@dataclass(frozen=True)
class Columns:
    """What the user said about the columns.

    Attributes
    ----------
    covariates
        Exactly these, with no guessing; by default every column that can be one.
    ignore
        Columns to leave out.
    categorical
        Columns whose values are labels.
    coordinates
        The columns of x and y; by default those with the usual names.
    effort, folds
        The columns that hold the sampling effort, and each record's fold.
    """

    covariates: Sequence[str] = ()
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    coordinates: Sequence[str] = ()
    effort: str | None = None
    folds: str | None = None

    def __post_init__(self) -> None:
        if len(self.coordinates) not in (0, 2):
            raise InputError(f"{option('coordinates')} must name two columns: x, and then y")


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
    found = sorted(east, key=lambda name: name == "X")[:1]
    at = table.names.index(found[0]) + 0.25 if found else 0  # its partner is the nearest column
    found += sorted(north, key=lambda name: abs(table.names.index(name) - at)) + east
    return [name for name in dict.fromkeys(found) if (east and north) or len(name) > 1]


def axes_of(table: Table, given: Sequence[str], purpose: str) -> tuple[str, str]:
    """Name the columns of x and y, which are needed for ``purpose``."""
    found = list(given) or coordinates(table)
    if len(found) < 2:
        raise InputError(
            f"{purpose} needs coordinates, but {table.source} has no columns with the usual names. "
            f"Name them with {option('coordinates')}"
        )
    if {*found[2:]} - {"X"}:
        raise InputError(
            f"{table.source} has several columns named like coordinates: {quoted(found)}. "
            f"Choose two with {option('coordinates')}"
        )
    table.require(found[:2])
    return found[0], found[1]


def is_swd(presences: Table, background: Table) -> bool:
    """Whether two files start as Maxent's SWD files do: a label, and then two numbers.

    The background's label must be one word that no record has. If the two labels have different
    headers, the presences must have no other column of words.
    """
    names = presences.names
    if min(len(names), len(background.names)) < 4 or presences.unit != "line":
        return False
    if not all([*names[:3], background.names[0]]) or [*map(background.find, names[1:3])] != [1, 2]:
        return False
    own, label = presences.column(names[0]), background.column(background.names[0])
    numeric = [presences.column(name).is_numeric for name in names[1:] if name]
    is_label = label.is_constant and not label.is_numeric and not label.distinct & own.distinct
    return is_label and all(numeric[:2] if background.find(names[0]) == 0 else numeric)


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
    presences.require([*columns.coordinates, *filter(None, [columns.folds])])
    jobs = [*reserved, *columns.ignore, *filter(None, [columns.effort, columns.folds])]
    taken = _as_spelt(tables, jobs)
    if clash := [name for name in columns.covariates if name in taken]:
        raise InputError(f"covariates has {quoted(clash)}, which is ignored or has another job")
    notes: list[str] = []
    if columns.covariates:
        chosen = _as_spelt(tables, columns.covariates)
        names = [*dict.fromkeys(columns.covariates)]
        names += [name for name in columns.categorical if name not in chosen]
    elif presences.named:
        taken |= _as_spelt(tables, columns.coordinates)
        _refuse_unknown_axes(presences, background, taken)
        names = _screened(
            presences, background, taken, _as_spelt(tables, columns.categorical), notes
        )
    else:
        # With no names to go by, only a flag is beyond doubt.
        names = [name for name in presences.names if name not in {*taken, *columns.coordinates}]
        if flags := [
            name
            for name in names
            if name not in categorical and _is_flag(presences.get(name), background.get(name))
        ]:
            notes.append(f"left out {', '.join(flags)} ({_FLAG})")
            names = [name for name in names if name not in flags]
    if not names:
        raise InputError(
            f"{presences.source} and {background.source} share no covariate"
            + "".join(f"; {note}" for note in notes)
            + f". To fit on such columns, name them with {option('covariates')}"
        )
    declared = _as_spelt(tables, categorical)
    variables = []
    for name in names:
        pair = [table.get(name) for table in tables]
        if name not in declared and any(column.is_numeric for column in pair):
            variables.append(Variable(name))
            continue
        categories = levels([label for column in pair for label in column.labels], presences.nodata)
        pair[1].refuse_lookalikes()
        pair[0].refuse_lookalikes(pair[1].distinct)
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
    absent: dict[str, list[str]] = {}
    for table in tables:
        _refuse_unnamed(table)
    own = [
        presences.get(name)
        for name in names
        if name and name not in taken and name not in background
    ]
    is_export = (
        sum(bool(one.sample) and not one.is_quantity for one in own) >= _FEWEST_FIELDS_OF_AN_EXPORT
    )
    for name in dict.fromkeys(names):
        if not name or name in taken:
            continue
        if name in declared:
            kept.append(name)
            continue
        pair = [table.get(name) for table in tables]
        if any(_holds_row_names(table, name) for table in tables):
            reason: str | None = "an id"
        else:
            reason = "coordinates" if name_key(name) in places else _reason_to_leave_out(*pair)
        if not reason and is_export and name not in background:
            reason = f"only in {presences.source}"
        if reason:
            left_out.setdefault(reason, []).append(name)
        elif lacking := [column.place.source for column in pair if not column.sample]:
            absent.setdefault(lacking[0], []).append(name)
        else:
            kept.append(name)
    if absent:
        raise InputError(
            "; ".join(
                f"{source} has no values of {quoted(names)}" for source, names in absent.items()
            )
            + f". A covariate must be in both tables; leave out any other with {option('ignore')}"
        )
    notes += [f"left out {', '.join(found)} ({reason})" for reason, found in left_out.items()]
    return kept


def _refuse_unknown_axes(presences: Table, background: Table, taken: set[str]) -> None:
    """Maxent takes an SWD file's second and third columns as coordinates, whatever their names."""
    axes = presences.names[1:3]
    if not (coordinates(presences) or taken & {*axes}) and is_swd(presences, background):
        raise InputError(
            f"{presences.source} is laid out like an SWD file, so {quoted(axes)} may be "
            f"coordinates. If they are, name them with {option('coordinates')}; if they are not, "
            f"name the columns to fit with {option('covariates')}"
        )


def _refuse_unnamed(table: Table) -> None:
    # R and pandas write row labels in a first column with no name.
    for index, (name, column) in enumerate(zip(table.names, table.cells, strict=True)):
        if index and not name and any(column):
            raise InputError(f"{table.source}: column {index + 1} has values but no name")


def _holds_row_names(table: Table, name: str) -> bool:
    """Whether a column is row labels that pandas, readr or R named on reading an earlier file."""
    if re.fullmatch(r"Unnamed: \d+(\.\d+)?|\.\.\.\d+", name):
        return True
    if name not in ("X", "index") or name != next(filter(None, table.names)):
        return False
    column = table.column(name)
    is_whole = all(map(str.isdecimal, column.sample)) and _is_long(column) and _is_unique(column)
    return is_whole and name not in coordinates(table)[:2]


def _reason_to_leave_out(presence: Column, background: Column) -> str | None:
    filled = [column for column in (presence, background) if column.sample]
    if not filled:
        return "empty"
    if _is_id(presence, background):
        return "an id"
    numeric = any(column.is_numeric for column in filled)
    if len(filled) == 1:
        # Presence files carry notes of all kinds, but a background's words are covariates.
        spare = filled[0].is_constant or (presence.sample and not presence.is_quantity)
        return f"only in {filled[0].place.source}" if spare else None
    if _is_flag(presence, background):
        return _FLAG
    if not numeric and background.is_constant and presence.is_constant:
        return "the same words in every row"
    return None


def _is_flag(presence: Column, background: Column) -> bool:
    return (
        background.is_constant
        and (presence.is_constant or not (presence.is_numeric or background.is_numeric))
        and not {*background.levels} & {*presence.levels}
    )


def _is_id(presence: Column, background: Column) -> bool:
    pair = [column for column in (presence, background) if column.sample]
    name, last = presence.name, pair[-1]
    if not last.is_numeric and _is_long(last) and len(last.distinct) > 0.9 * len(last):
        return True
    if named_like_id(name):
        if any(len(column.distinct) > len(column) / 2 for column in pair):
            return True
        if len(pair) == 1 and last is presence:
            return True
        raise InputError(
            f"{last.place.source}: column {name!r} is named like an id, but its values repeat. "
            f"Use {option('ignore')} to leave it out, or {option('categorical')} to fit it"
        )
    running = [column for column in pair if is_sequence(column)]
    if running and len(name) > 1 and _ID_NAME.fullmatch(name_key(name)):
        return True
    if running and (len(pair) == 1 or not all(column.is_numeric for column in pair)):
        return any(_is_long(column) for column in running)
    if not any(_is_long(column) for column in running) or (_is_long(last) and not _is_unique(last)):
        return False
    # Python callers make gradients with arange, and draw their presences from them.
    drawn = len(running) == 1 and set(presence.distinct) <= set(background.distinct)
    if drawn and not (presence.place.noun == "line" and _is_unique(presence)):
        return False
    raise InputError(
        f"{running[-1].place.source}: column {name!r} counts up row by row, like an id. "
        f"{option('ignore')} leaves it out, and {option('covariates')} names the columns to fit"
    )


def _is_long(column: Column) -> bool:
    return len(column) >= _FEWEST_ROWS_OF_AN_ID


def _is_unique(column: Column) -> bool:
    return len(column.distinct) == len(column)


def is_sequence(column: Column) -> bool:
    """Whether the rows hold distinct whole numbers with few gaps, as after deleting some."""
    sample = [cell.strip() for cell in column.sample]
    if len(set(sample)) < max(len(sample), 2) or not all(map(str.isdecimal, sample)):
        return False
    if not (_is_unique(column) and all(map(str.isdecimal, column.distinct))):
        return False
    return bool(np.ptp(np.array([*column.distinct], dtype=float)) < 1.25 * len(column))
