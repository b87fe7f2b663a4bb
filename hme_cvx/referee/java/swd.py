"""Read one species' samples and sample space from Maxent's SWD ("samples with data") files."""

import re
from dataclasses import dataclass

import numpy as np

from hme_cvx.arrays import Floats, Indices
from hme_cvx.errors import InputError
from hme_cvx.messages import counted, option, quoted
from hme_cvx.modeling.data.tables import CsvFormat, Table, read_csv
from hme_cvx.modeling.data.tables.labels import as_label
from hme_cvx.modeling.data.variables import read_values
from hme_cvx.output import FilePath
from hme_cvx.referee.java.lambdas import Lambdas
from hme_cvx.referee.java.options import Options

FIRST_VARIABLE = 3  # the first three columns are the species and two coordinates


@dataclass(frozen=True, eq=False)
class Data:
    """The data that Maxent trained on, with the variables in the order of the ``.lambdas`` file.

    Attributes
    ----------
    species : str
        The species' name, as Maxent spells it.
    samples : ndarray of shape (n_variables, n_samples)
        The variables at the species' presences.
    space : ndarray of shape (n_variables, n_points)
        The variables at the background rows, and then at any samples that were added to them.
    n_background : int
        How many of the points are background rows.
    records : ndarray of shape (n_samples,) or None
        Each sample's index among the points; None if the run had ``addsamplestobackground`` off.
    notes : tuple of str
        Remarks on the rows and variables that were left out.
    """

    species: str
    samples: Floats
    space: Floats
    n_background: int
    records: Indices | None
    notes: tuple[str, ...]


def maxent_spelling(species: str) -> str:
    """Spell a species' name as it appears in the names of Maxent's files."""
    return re.sub(r"[ ?!~'\\/{}()]", "_", as_label(species).replace('"', ""))


def read_data(
    samples_file: FilePath,
    background_file: FilePath,
    model: Lambdas,
    options: Options,
    species: str | None,
    form: CsvFormat,
) -> Data:
    """Read both files, with Maxent's rules for missing values, duplicates and added samples."""
    names = [variable.name for variable in model.variables]
    presences, background = (read_csv(p, names, form) for p in (samples_file, background_file))
    for table in (presences, background):
        table.require(names, f"It does not belong with {model.path}")
        if min(table.find(name) or 0 for name in names) < FIRST_VARIABLE:
            raise InputError(f"{table.source} is not SWD: species, x and y must come first")
    notes = _check_layers(background, model, options)

    species, presences = _of_species(presences, model, species)
    samples, kept = _complete_rows(presences, model, "sample", notes)
    if options.removeduplicates:
        x, y = (presences.numbers(name)[kept] for name in presences.names[1:FIRST_VARIABLE])
        sites = np.column_stack([x, y])
        sites[np.isnan(sites).any(axis=1)] = 0  # Maxent puts these samples at the origin.
        first = np.sort(np.unique(sites, axis=0, return_index=True)[1])
        if repeats := len(sites) - len(first):
            notes.append(f"left out {counted(repeats, 'sample')} with repeated coordinates")
        samples = samples[:, first]
    space, _ = _complete_rows(background, model, "background row", notes)
    n_background, records = space.shape[1], None
    if options.addsamplestobackground:
        point_of = {tuple(row): point for point, row in enumerate(space.T.tolist())}
        records = np.array([point_of.get(tuple(row), -1) for row in samples.T.tolist()])
        added = (records < 0) | options.addallsamplestobackground
        records[added] = n_background + np.arange(added.sum())
        space = np.hstack([space, samples[:, added]])
    return Data(species, samples, space, n_background, records, tuple(notes))


def _check_layers(background: Table, model: Lambdas, options: Options) -> list[str]:
    """Check the options that deselect variables or make them categorical, and return any notes.

    The model's file already shows which variables the run used and which were categorical, so these
    options can only confirm or contradict it.
    """
    layers = background.names[FIRST_VARIABLE:]
    used = [background.names[background.find(variable.name) or 0] for variable in model.variables]
    unused = {name for name in layers if name and name not in used}
    categorical = {used[index] for index in model.categorical}
    for switch, among, shown, what in (
        ("togglelayerselected", layers, unused, "leaves out"),
        ("togglelayertype", used, categorical, "has categories for"),
    ):
        toggles = getattr(options, switch)
        stated = {name for name in among if options.toggled(toggles, name)}
        if toggles and stated != shown:
            raise InputError(
                f"options: {switch} reaches {quoted(sorted(stated)) or 'no variable'}, but "
                f"{model.path} {what} {quoted(sorted(shown)) or 'none'}"
            )
    if unused and not options.togglelayerselected:
        return [f"the model has no line for {quoted(sorted(unused))}: taken to be deselected"]
    return []


def _of_species(presences: Table, model: Lambdas, species: str | None) -> tuple[str, Table]:
    """Choose the species, and return its name with its rows of the table."""
    labels = np.array([maxent_spelling(name) for name in presences.labels(presences.names[0])])
    present = sorted(set(labels.tolist()) - {""})
    wanted = maxent_spelling(species or model.species[0])
    if wanted not in present:
        if species or len(present) != 1:
            raise InputError(
                f"{presences.source} has no species {wanted!r}; it has {quoted(present[:20])}. "
                f"Name the species of {model.path} with {option('species')}"
            )
        wanted = present[0]
    return wanted, presences.take(np.flatnonzero(labels == wanted))


def _complete_rows(
    table: Table, model: Lambdas, noun: str, notes: list[str]
) -> tuple[Floats, Indices]:
    """Return the values and indices of the rows with no missing value, and add to ``notes``."""
    values = read_values(table, model.variables)
    kept = np.flatnonzero(~np.isnan(values).any(axis=0))
    if not len(kept):
        raise InputError(f"{table.source} has no {noun} with a value for every variable")
    if len(kept) < len(table):
        notes.append(f"left out {counted(len(table) - len(kept), noun)} with a missing value")
    return values[:, kept], kept
