"""Scoring predictions against a presence-absence survey."""

from typing import NamedTuple

import numpy as np

from hme_cvx.arrays import Floats
from hme_cvx.errors import InputError
from hme_cvx.messages import quoted
from hme_cvx.modeling.data.covariates import coordinates, named_like_id
from hme_cvx.modeling.data.tables import Table
from hme_cvx.modeling.data.tables.labels import is_missing
from hme_cvx.modeling.data.tables.numerals import TRUTH_VALUES
from hme_cvx.modeling.evaluation.metrics import Ranking, auc
from hme_cvx.modeling.fitted.prediction import Predictor, Tally, predict_table

_SEEN = {"1": 1.0, "0": 0.0, **TRUTH_VALUES}


class SurveyScore(NamedTuple):
    """One species' result. The scores are NaN unless it was both found and missed."""

    species: str
    presences: int
    absences: int
    auc: float
    boyce: float


def score_survey(
    predictor: Predictor, sites: Table, survey: Table, clamp: bool, tally: Tally
) -> list[SurveyScore]:
    """The AUC of each species that has a 0/1 column in ``survey``, whose rows are ``sites``."""
    surveyed = survey.present(predictor.species)
    if not surveyed:
        raise InputError(
            f"{survey.source} has a column for none of the model's species, "
            f"such as {quoted(predictor.species[:5])}"
        )
    _check_same_sites(sites, survey)
    predictions = predict_table(predictor, sites, "log", clamp, tally)
    cloglog = predict_table(predictor, sites, "cloglog", clamp, Tally())
    scores = []
    for name in surveyed:
        predicted, seen = predictions[:, predictor.species.index(name)], _outcomes(survey, name)
        found, missed = (predicted[(seen == value) & ~np.isnan(predicted)] for value in (1, 0))
        area = boyce = np.nan
        if len(found) and len(missed):
            area, is_seen = auc(found, missed), ~np.isnan(seen + predicted)
            shown = cloglog[:, predictor.species.index(name)]
            boyce = Ranking(shown[is_seen]).boyce(shown[is_seen & (seen == 1)], np.asarray)
        scores.append(SurveyScore(name, len(found), len(missed), area, boyce))
    return scores


def _outcomes(survey: Table, name: str) -> Floats:
    labels = [label.lower() for label in survey.labels(name)]
    for label in dict.fromkeys(labels):
        if label not in _SEEN and not is_missing(label, survey.nodata):
            raise InputError(f"{survey.place(labels.index(label), name)}: {label!r} is not 0 or 1")
    return np.array([_SEEN.get(label, np.nan) for label in labels])


def _rounding(values: Floats) -> float:
    """Half a unit in the last decimal place that a column uses."""
    exact = (n for n in range(10) if np.array_equal(values.round(n), values, equal_nan=True))
    return 0.5 / 10.0 ** next(exact, 10)


def _check_same_sites(sites: Table, survey: Table) -> None:
    """Rows are paired in order, so the ids and coordinates that both tables have must agree."""
    advice = "The two tables must list the same sites in the same order"
    if len(sites) != len(survey):
        raise InputError(
            f"{sites.source} has {len(sites)} rows, but {survey.source} has {len(survey)}. {advice}"
        )
    places = coordinates(sites)
    for name in (name for name in sites.names if name and name in survey):
        if name in places:
            here, there = sites.numbers(name), survey.numbers(name)
            rounding = max(_rounding(here), _rounding(there))
            same = np.isclose(here, there, 1e-6, rounding, equal_nan=True)
        elif named_like_id(name):
            same = np.array(sites.labels(name)) == np.array(survey.labels(name))
        else:
            continue
        if not same.all():
            row = int(same.argmin())
            raise InputError(f"{survey.place(row, name)} differs from {sites.place(row)}. {advice}")
