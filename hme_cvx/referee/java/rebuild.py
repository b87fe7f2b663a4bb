"""Rebuild the problem that Maxent was solving, and express its model in that problem's features."""

from dataclasses import replace

import numpy as np

from hme_cvx.arrays import Floats, blocks
from hme_cvx.errors import InputError
from hme_cvx.messages import option
from hme_cvx.modeling.features import Kind, TermFeatures, Terms
from hme_cvx.modeling.features.maxent import maxent_candidates, maxent_widths, separated_values
from hme_cvx.problem import Problem
from hme_cvx.referee.java.conventions import single
from hme_cvx.referee.java.lambdas import Lambdas
from hme_cvx.referee.java.log import Log
from hme_cvx.referee.java.options import Options
from hme_cvx.referee.java.training import Data

KNOT_TOL = 1e-12  # This relative tolerance can be tight, because Maxent writes every digit.


def rebuild(
    data: Data, model: Lambdas, options: Options, log: Log | None
) -> tuple[Problem, Floats]:
    """Return the problem, and Maxent's coefficients as an array of shape (1, n_features).

    The problem has every candidate feature, including those that Maxent left at 0. It is built from
    records if Maxent's means are exactly the means of some points. Otherwise it is given the means
    and variances that Maxent used.
    """
    n_samples = data.samples.shape[1]
    letters, multiplier = options.letters(n_samples), options.betamultiplier
    samples = _clamped_samples(data, model) if options.doclamp else data.samples
    points = single(data.space) if log and log.rounds_samples else data.space
    sorted_on = np.hstack([points, samples])
    terms = maxent_candidates(model.variables, sorted_on, samples, letters, model.categorical)
    terms = _with_matching_categories(terms.scaled_to(data.space), data.space)
    if not len(terms):
        raise InputError("options: they leave Maxent no features")
    coef = _coef_on_candidates(model, terms)
    features = TermFeatures(terms, data.space)
    least = log.least_width(model.path.stem, multiplier) if log else None
    rule = maxent_widths(terms, letters, multiplier, options.betas(n_samples), least)
    skipped = _skipped_samples(terms, sorted_on, samples)
    if data.records is not None and not skipped:
        records = {data.species: data.records}
        return Problem.from_samples(features, records, widths=rule, base=data.base), coef
    means, variances = np.empty((2, 1, len(terms)))
    for part in blocks(len(terms), n_samples):
        table = terms[part].evaluate(samples)
        if options.doclamp:
            table = np.where(terms[part].piecewise[:, None], table, table.clip(0, 1))
        for term in skipped.keys() & range(*part.indices(len(terms))):
            table[term - part.start, skipped[term]] = 0
        means[0, part], variances[0, part] = table.mean(axis=1), table.var(axis=1)
    problem = Problem.from_means(
        features,
        {data.species: means[0]},
        variances=variances,
        counts=[n_samples],
        widths=rule,
        base=data.base,
    )
    return problem, coef


def fitted_terms(model: Lambdas) -> Terms:
    """Return a model's features as they were in training, with codes in single precision."""
    terms = model.terms
    codes = np.where(terms.kind == Kind.CATEGORY, single(terms.lo), terms.lo)
    return replace(terms, lo=codes, hi=np.where(terms.kind == Kind.CATEGORY, codes, terms.hi))


def _clamped_samples(data: Data, model: Lambdas) -> Floats:
    """Limit the samples' continuous variables to their ranges over the sample space."""
    samples = data.samples.clip(data.space.min(axis=1)[:, None], data.space.max(axis=1)[:, None])
    samples[model.categorical] = data.samples[model.categorical]
    return samples


def _with_matching_categories(terms: Terms, space: Floats) -> Terms:
    """Keep the samples' categories that are codes of the sample space, rounded to single precision.

    Maxent rounds a code and then compares it with unrounded values, so 0.1 matches nothing.
    """
    kept = np.ones(len(terms), dtype=bool)
    for variable in np.unique(terms.first[terms.kind == Kind.CATEGORY]):
        own = terms.first == variable
        kept[own] = np.isin(terms.lo[own], single(space[variable]))
    return terms[kept]


def _skipped_samples(terms: Terms, sorted_on: Floats, samples: Floats) -> dict[int, list[int]]:
    """Find the samples that Maxent leaves out of the mean of a hinge or a threshold, by term.

    It puts no knot between values that differ only by rounding. Its running sums start at the first
    value after a knot that is not such a one, so they miss any that lie between the two.
    """
    skipped: dict[int, list[int]] = {}
    for variable in np.unique(terms.first[terms.piecewise]):
        for sign in (1, -1):  # A reverse hinge is a forward hinge of the negated variable.
            is_own = (terms.kind == Kind.REVERSE_HINGE) == (sign < 0)
            own = np.flatnonzero(is_own & terms.piecewise & (terms.first == variable))
            kept, values = separated_values(sign * sorted_on[variable]), sign * samples[variable]
            own_knots = sign * terms.knots[own]
            after = kept.searchsorted(values, "right").clip(max=len(kept) - 1)
            knots = (kept[after - 1] + kept[after]) / 2
            for sample in np.flatnonzero((knots < values) & (values < kept[after])).tolist():
                for term in own[own_knots == knots[sample]].tolist():
                    skipped.setdefault(term, []).append(sample)
    return skipped


def _coef_on_candidates(model: Lambdas, candidates: Terms) -> Floats:
    """Match each feature that the model uses to a candidate, and refuse one that has no match."""
    coef = np.zeros((1, len(candidates)))
    terms = fitted_terms(model).listed()
    for term, value, line in zip(terms, model.weights, model.lines, strict=True):
        if not value:
            continue
        of_kind = candidates.kind == term.kind
        similar = np.flatnonzero(
            of_kind & (candidates.first == term.first) & (candidates.second == term.second)
        )
        mismatch = abs(candidates.lo[similar] - term.lo) + abs(candidates.hi[similar] - term.hi)
        if not len(similar) or mismatch.min() > KNOT_TOL * (abs(term.lo) + abs(term.hi)):
            kind = term.kind.name.lower().replace("reverse_", "")
            cause = (
                "is not among those that these samples and background give, so the files do "
                "not belong together"
                if of_kind.any()
                else "is of a class that the options assumed do not allow for this species. Give "
                f'the run\'s own, such as {option("options")} "autofeature=false {kind}=true"'
            )
            raise InputError(f"{model.path}, line {line}: this {kind} feature {cause}")
        coef[0, similar[mismatch.argmin()]] += value
    return coef
