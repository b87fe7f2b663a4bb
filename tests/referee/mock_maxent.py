"""A small run in Java Maxent's files, with its rules written out in loops and solved by scipy.

It shares no code with the package, so the audit can be tested without Maxent's own output.
"""

from itertools import combinations, pairwise
from math import log, sqrt
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

NAMES = ("rain", "soil", "temp")
BETA = {
    "p": ([0, 10, 17, 30, 100], [2.6, 1.6, 0.9, 0.55, 0.05]),
    "q": ([0, 10, 17, 30, 100], [1.3, 0.8, 0.5, 0.25, 0.05]),
    "l": ([10, 30, 100], [1.0, 0.2, 0.05]),
    "h": ([0], [0.5]),
    "t": ([0, 100], [2.0, 1.0]),
    "c": ([0, 10, 17], [0.65, 0.5, 0.25]),
}


class Run(NamedTuple):
    files: list
    gain: float
    optimal_gain: float
    n_candidates: int


def sites(seed):
    """Rows of x, y and the variables, with gaps, repeats and a sample outside the background."""
    rng = np.random.default_rng(seed)

    def row(at, low):
        values = rng.integers(low, 12), rng.integers(1, 4), rng.integers(low - 4, 8) / 2
        return [float(at), 0.5, *map(float, values)]

    background = [row(at, 0) for at in range(60)]
    samples = [row(100 + at, 4) for at in range(16)]
    samples += [[200.0, 1.0, *background[3][2:]], [201.0, 1.0, 13.0, 7.0, 0.5]]
    samples += [[*samples[0][:2], 9.0, 2.0, 1.0], [202.0, 1.0, *samples[1][2:]]]
    samples.insert(0, [*samples[5][:2], -9999.0, 1.0, 1.0])
    background[7][4] = -9999.0
    return samples, background


def candidates(space, samples, letters, continuous, categorical):
    """(kind, name, function of a site, lo, hi) for each."""

    def scaled(kind, name, raw):
        lo, hi = min(map(raw, space)), max(map(raw, space))
        return kind, name, lambda s: (raw(s) - lo) / (hi - lo), lo, hi

    for v in categorical:
        for c in sorted({s[v] for s in samples} & {s[v] for s in space}):
            yield "c", f"({v}={c})", lambda s, v=v, c=c: float(s[v] == c), 0.0, 1.0
    for v in continuous:
        yield scaled("l", v, lambda s, v=v: s[v])
        if "q" in letters:
            yield scaled("q", f"{v}^2", lambda s, v=v: s[v] * s[v])
        values, seen = sorted({s[v] for s in space + samples}), [s[v] for s in samples]
        lo, hi = values[0], values[-1]
        for t in ((a + b) / 2 for a, b in pairwise(values)):
            if "h" in letters:
                yield "h", f"'{v}", lambda s, v=v, t=t, hi=hi: max(0, s[v] - t) / (hi - t), t, hi
                yield "h", f"`{v}", lambda s, v=v, t=t, lo=lo: max(0, t - s[v]) / (t - lo), lo, t
            if "t" in letters and min(seen) <= t < max(seen):
                yield "t", f"({t}<{v})", lambda s, v=v, t=t: float(s[v] > t), 0.0, 1.0
    for v, u in combinations(continuous, 2) if "p" in letters else ():
        yield scaled("p", f"{v}*{u}", lambda s, v=v, u=u: s[v] * s[u])


def run(
    folder,
    letters="lqh",
    *,
    categorical=(),
    used=NAMES,
    add="new",
    clamp=True,
    repeats=False,
    multiplier=1.0,
    betas=None,
    shrink=1.0,
    seed=0,
):
    """Write a run whose weights are ``shrink`` times the optimal ones."""
    rows = sites(seed)
    files = [folder / name for name in ("samples.csv", "background.csv", "Fagus_alba.lambdas")]
    for path, label, table in zip(files, ("Fagus alba", "background"), rows, strict=False):
        lines = [",".join([label, *map(str, row)]) for row in table]
        lines += ["other,0,0,1,1,1"] * (label != "background")
        path.write_text("\n".join(["species,x,y," + ",".join(NAMES), *lines, ""]))

    def complete(table):
        named = [(tuple(row[:2]), dict(zip(NAMES, row[2:], strict=True))) for row in table]
        named = [(place, {v: site[v] for v in used}) for place, site in named]
        return [pair for pair in named if -9999 not in pair[1].values()]

    located, space = complete(rows[0]), [site for _, site in complete(rows[1])]
    places = [place for place, _ in located]
    samples = [s for at, (xy, s) in enumerate(located) if repeats or places.index(xy) == at]
    space += [s for s in samples if add == "all" or (add == "new" and s not in space)]
    continuous = [v for v in used if v not in categorical]
    for v in continuous if clamp else ():
        lo, hi = min(s[v] for s in space), max(s[v] for s in space)
        samples = [s | {v: min(max(s[v], lo), hi)} for s in samples]

    listed = list(candidates(space, samples, letters, continuous, categorical))
    active = [one for one in listed if one[0] in letters + "c"]
    m, means, widths = len(samples), [], []
    for kind, _, value, _, _ in active:
        at_samples = [min(max(value(s), 0), 1) if clamp else value(s) for s in samples]
        table = next((k for k in "pq" if k in letters), "l") if kind in "lqp" else kind
        beta = (betas or {}).get("l" if kind in "lqp" else kind, np.interp(m, *BETA[table]))
        deviation = max(min(stdev(at_samples), 0.5), (kind == "h") / sqrt(m))
        means.append(fmean(at_samples))
        widths.append(multiplier * max(beta * deviation / sqrt(m), 0.001))
    f = np.array([[one[2](site) for one in active] for site in space])
    means, widths = np.array(means), np.array(widths)

    def gains(w):
        plain = log(len(space)) - logsumexp(f @ w) + means @ w
        return plain - widths @ np.abs(w), plain

    def loss(parts):
        w = np.subtract(*parts.reshape(2, -1))
        r, costs = softmax(f @ w) @ f - means, np.tile(widths, 2)
        return costs @ parts - gains(w)[1], costs + np.concatenate([r, -r])

    limits = {"ftol": 0, "gtol": 1e-10, "maxcor": 30}
    bounds = [(0, None)] * 2 * len(active)
    best = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds, options=limits).x
    best = np.subtract(*best.reshape(2, -1))
    w = shrink * best
    weight_of = {id(one): float(weight) for one, weight in zip(active, w, strict=True)}
    lines = [
        f"{one[1]}, {weight_of.get(id(one), 0.0)}, {one[3]}, {one[4]}"
        for at, one in enumerate(listed)
        if weight_of.get(id(one)) or one[0] == "l" or at == 0
    ]
    scores = f @ w
    lines += [
        f"linearPredictorNormalizer, {scores.max()}",
        f"densityNormalizer, {np.exp(scores - scores.max()).sum()}",
        f"numBackgroundPoints, {len(space)}",
        f"entropy, {-softmax(scores) @ np.log(softmax(scores))}",
    ]
    files[2].write_text("\n".join([*lines, ""]))
    (folder / "maxentResults.csv").write_text(
        "Species,#Training samples,Regularized training gain,Unregularized training gain,"
        f"#Background points\nFagus_alba,{m},{gains(w)[0]:.4f},{gains(w)[1]:.4f},{len(space)}\n"
    )
    return Run(files, gains(w)[0], gains(best)[0], len(active))
