"""Rebuild the problem that Maxent was solving, and express its model in that problem's features."""

import numpy as np

from hme_cvx.arrays import Floats, blocks
from hme_cvx.errors import InputError
from hme_cvx.messages import option
from hme_cvx.modeling.features import Kind, TermFeatures, Terms
from hme_cvx.modeling.features.maxent import maxent_candidates, maxent_widths
from hme_cvx.problem import Problem
from hme_cvx.referee.java.lambdas import Lambdas
from hme_cvx.referee.java.options import Options
from hme_cvx.referee.java.swd import Data

KNOT_TOL = 1e-12  # This relative tolerance can be tight, because Maxent writes every digit.


def rebuild(data: Data, model: Lambdas, options: Options) -> tuple[Problem, Floats]:
    """Return the problem, and Maxent's coefficients as an array of shape (1, n_features).

    The problem has every candidate feature, including those that Maxent left at 0. If the samples
    were added to the background, they are the problem's records. Otherwise they need not be points
    of the sample space, and the problem is given their means and variances.
    """
    letters = options.letters(data.samples.shape[1])
    samples, knot_values = data.samples, data.space
    if data.records is None:
        samples = _clamped_samples(data, model) if options.doclamp else samples
        knot_values = np.hstack([data.space, samples])
    terms = maxent_candidates(model.variables, knot_values, samples, letters, model.categorical)
    if data.records is None:
        terms = _with_known_categories(terms.scaled_to(data.space), data.space)
    if not len(terms):
        raise InputError("options: they leave Maxent no features")
    coef = _coef_on_candidates(model, terms)
    features = TermFeatures(terms, data.space)
    rule = maxent_widths(terms, letters, options.betamultiplier, options.betas)
    if data.records is not None:
        return Problem.from_samples(features, {data.species: data.records}, widths=rule), coef
    means, variances = np.empty((2, 1, len(terms)))
    for part in blocks(len(terms), samples.shape[1]):
        table = terms[part].evaluate(samples)
        table = table.clip(0, 1) if options.doclamp else table
        means[0, part], variances[0, part] = table.mean(axis=1), table.var(axis=1)
    problem = Problem.from_means(
        features,
        {data.species: means[0]},
        variances=variances,
        counts=[samples.shape[1]],
        widths=rule,
    )
    return problem, coef


def _clamped_samples(data: Data, model: Lambdas) -> Floats:
    """Limit the samples' continuous variables to their ranges over the sample space."""
    samples = data.samples.clip(data.space.min(axis=1)[:, None], data.space.max(axis=1)[:, None])
    samples[model.categorical] = data.samples[model.categorical]
    return samples


def _with_known_categories(terms: Terms, space: Floats) -> Terms:
    """Drop the categories that are absent from the sample space, as Maxent does."""
    kept = np.ones(len(terms), dtype=bool)
    for index in np.flatnonzero(terms.kind == Kind.CATEGORY):
        kept[index] = terms.lo[index] in space[terms.first[index]]
    return terms[kept]


def _coef_on_candidates(model: Lambdas, candidates: Terms) -> Floats:
    """Match each feature that the model uses to a candidate, and refuse one that has no match."""
    coef = np.zeros((1, len(candidates)))
    for term, value, line in zip(model.terms.listed(), model.weights, model.lines, strict=True):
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
