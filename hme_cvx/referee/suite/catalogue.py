"""The suite's problems. A released case must never change, so add a new one instead, with the
next ``VERSION`` as its ``since``.

``survey``, ``means`` and ``samples`` each return a function that builds a problem later, so that
importing this module builds none. ``optima.json`` holds the proved optimum of every case.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from hme_cvx.problem import Problem
from hme_cvx.referee.suite import generators as make
from hme_cvx.referee.suite.case import Case
from hme_cvx.referee.suite.generators import FACES, setting

survey = partial(partial, make.survey)
means = partial(partial, make.from_data, Problem.from_means)
samples = partial(partial, make.from_data, Problem.from_samples)

VERSION = 2

COIN = [[0], [1]]
GRID = [[x, y] for x in range(3) for y in range(3)]
MOMENTS = np.hstack([FACES, FACES**2])
UNITS = np.array([2.0**20, 1.0, 2.0**-20])
PAIR = {"all": "ab"}
TREE = {"all": "abcd", "left": "ab", "right": "cd"}
OVERLAP = {"first": "abc", "second": "bcd"}
BOTH = {"groups": {"all": ["a", "b"]}}

_TEXTBOOK = (
    Case(
        "coin",
        "Seven heads in ten tosses give p = 0.7.",
        samples(COIN, [1] * 7 + [0] * 3),
        "textbook gentle",
    ),
    Case(
        "coin-with-width",
        "The mean stops at the width's edge, 0.6.",
        samples(COIN, [1] * 7 + [0] * 3, 0.1),
        "textbook gentle",
    ),
    Case(
        "die", "Jaynes's die with mean 4.5: one equality.", means(FACES, [4.5]), "textbook gentle"
    ),
    Case(
        "die-low",
        "A negative coefficient, on the upper edge.",
        means(FACES, [2.0], 0.25),
        "textbook gentle",
    ),
    Case(
        "die-fair",
        "A width that holds the uniform mean gives λ = 0.",
        means(FACES, [3.75], 0.5),
        "textbook gentle",
    ),
    Case(
        "die-two-moments",
        "Two equalities on correlated features.",
        means(MOMENTS, [4.0, 17.5]),
        "textbook",
    ),
    Case(
        "independence",
        "Given margins give their product.",
        means([[0, 0], [0, 1], [1, 0], [1, 1]], [0.25, 0.625]),
        "textbook gentle",
    ),
    Case(
        "die-steep",
        "A finite optimum near a limit: λ is about 7.",
        means(FACES, [5.999]),
        "textbook",
    ),
)

_ONE_CLASS = (
    Case(
        "lasso",
        "Some constraints bind and some do not.",
        survey(1, [60], size=(30, 6), beta=(0.7, 0.7)),
        "gentle",
    ),
    Case(
        "quadratic",
        "Linear and quadratic features, as in species models.",
        survey(2, [60], size=(40, 3), features=make.with_squares, beta=(0.3, 0.3)),
        "gentle",
    ),
    Case(
        "one-record",
        "A single record, with no variance of its own.",
        survey(3, [1], beta=(0.3, 0.3)),
        "gentle",
    ),
    Case(
        "tiny-widths",
        "Widths near rounding are still not equalities.",
        survey(4, [50], beta=(1e-4, 0)),
        "gentle",
    ),
    Case(
        "equalities",
        "Every width is 0, and the optimum is finite.",
        survey(5, [40], beta=(0, 0)),
        "gentle",
    ),
    Case(
        "some-equalities",
        "Zero widths beside positive ones.",
        survey(6, [40], size=(24, 4), widths=setting(0, (0, 0), (0, 2))),
        "gentle",
    ),
    Case(
        "dropped-constraint",
        "An infinite width holds its coefficient at 0.",
        survey(7, [80], widths=setting(np.inf, (0, 0))),
        "gentle",
    ),
    Case(
        "base-weights",
        "Entropy is relative to weights that do not sum to 1.",
        survey(8, [40], base=lambda weights: 8 * weights),
        "gentle",
    ),
    Case(
        "base-zeros",
        "A base weight of 0 removes the point.",
        survey(9, [40], base=setting(0, np.s_[:, ::3])),
        "gentle",
    ),
    Case(
        "units",
        "Features in units from 1e-6 to 1e6.",
        survey(10, [80], features=lambda v: v * UNITS, beta=(0.3, 0.3)),
        "scaled gentle",
    ),
    Case(
        "far-from-zero",
        "exp(λ·f) overflows unless it is shifted.",
        survey(11, [64], features=lambda v: v + 4096),
        "scaled gentle",
    ),
    Case(
        "outlier",
        "One point lies a thousand ranges from the rest.",
        means([[0], [0.25], [0.5], [0.75], [1], [1024]], [0.625], 0.01),
        "scaled",
    ),
    Case(
        "repeated-feature",
        "Two equal features: λ is not unique.",
        survey(12, [60], features=lambda v: v[:, [0, 1, 2, 0, 1]]),
        "collinear gentle",
    ),
    Case(
        "constant-feature",
        "A feature with no range, and width 0.",
        survey(13, [60], features=setting(7, np.s_[:, 1])),
        "collinear gentle",
    ),
    Case(
        "indicators",
        "Indicators that sum to 1, with equalities: a singular Hessian.",
        survey(14, [60], features=make.with_categories, beta=(0, 0)),
        "collinear gentle",
    ),
    Case(
        "nearly-collinear",
        "Two features that differ by a thousandth.",
        survey(
            15, [80], features=lambda v: v @ [[1, 1, 0], [0, 2**-10, 0], [0, 0, 1]], beta=(0, 0)
        ),
        "collinear",
    ),
    Case(
        "more-features-than-points",
        "60 features on 20 points.",
        survey(16, [25], size=(20, 60), beta=(0.5, 0.5)),
        "wide",
    ),
    Case(
        "hinges",
        "124 hinges, with neighbours nearly alike.",
        survey(17, [100], size=(200, 4), features=make.with_hinges, beta=(0.5, 0.5)),
        "wide",
    ),
    Case(
        "thresholds",
        "310 steps, of which few matter.",
        survey(18, [150], size=(300, 10), features=make.with_steps, beta=(1.5, 1.5)),
        "wide",
    ),
    Case("many-points", "Sums over 5,000 points.", survey(19, [300], size=(5000, 4)), "gentle"),
)

_HIERARCHIES = (
    Case(
        "no-groups",
        "Without groups, each class is its own fit.",
        survey(20, [10, 30, 90]),
        "gentle",
    ),
    Case(
        "two-birds",
        "A rare class borrows from a common one.",
        survey(21, [3, 100], PAIR),
        "tree gentle",
    ),
    Case(
        "group-of-one",
        "A group that repeats its class, with narrower widths.",
        survey(22, [30, 40], {"alone": "a"}),
        "tree gentle",
    ),
    Case(
        "tree",
        "Two levels of groups, with unequal counts.",
        survey(23, [4, 12, 25, 60], TREE),
        "tree gentle",
    ),
    Case(
        "deep-tree",
        "Four nested groups.",
        survey(
            24,
            [5, 9, 14, 20, 33],
            {"two": "ab", "three": "abc", "four": "abcd", "all": "abcde"},
            size=(16, 2),
        ),
        "tree gentle",
    ),
    Case(
        "overlap",
        "Groups that share members, so no tree holds them.",
        survey(25, [6, 15, 20, 45], OVERLAP),
        "overlap gentle",
    ),
    Case(
        "ring",
        "Three groups that overlap in a cycle.",
        survey(26, [8, 20, 50], {"ab": "ab", "bc": "bc", "ca": "ca"}),
        "overlap gentle",
    ),
    Case(
        "twin-groups",
        "Two groups with the same members: η is not unique.",
        survey(27, [10, 35], {"one": "ab", "other": "ab"}),
        "overlap collinear gentle",
    ),
    Case(
        "equal-importance",
        "Shares follow the counts, though importance does not.",
        survey(28, [4, 80], PAIR, importance=[1, 1]),
        "tree gentle",
    ),
    Case(
        "reversed-importance",
        "The rarest class matters most.",
        survey(29, [5, 15, 30, 70], TREE, importance=[8, 4, 3, 1]),
        "tree gentle",
    ),
    Case(
        "overlap-importance",
        "π̃(y|k) / c(y|k) differs between a class's groups.",
        survey(30, [40, 6, 25, 10], OVERLAP, importance=[1, 6, 2, 7]),
        "overlap gentle",
    ),
    Case(
        "slight-importance",
        "One class carries a thousandth of the objective.",
        survey(31, [30, 30], PAIR, importance=[1023, 1]),
        "tree scaled",
    ),
    Case(
        "class-with-no-records",
        "It has no constraint and no share, so it stays uniform.",
        survey(32, [20, 0, 40], {"all": "abc"}, importance=[1, 1, 2]),
        "tree gentle",
    ),
    Case(
        "groups-only",
        "With infinite class widths, all of λ comes from η.",
        survey(33, [10, 20, 30, 40], TREE, widths=setting(np.inf, np.s_[:4])),
        "tree gentle",
    ),
    Case(
        "group-equalities",
        "A group's means are met exactly.",
        survey(34, [7, 45], PAIR, beta=(1, 0)),
        "tree gentle",
    ),
    Case(
        "separate-spaces",
        "Each class has its own sample space and weights.",
        survey(35, [15, 40], PAIR, base=setting(0, np.s_[0, :8], np.s_[1, -8:])),
        "tree gentle",
    ),
    Case(
        "tree-units",
        "Groups, with features in units from 1e-6 to 1e6.",
        survey(36, [4, 12, 25, 60], TREE, features=lambda v: v * UNITS),
        "tree scaled gentle",
    ),
    Case(
        "mean-outside-the-hull",
        "One die's mean is impossible, but its width reaches back.",
        means(FACES, {"a": [6.5], "b": [3.0]}, 1.0, counts=[1, 7], group_widths=0.125, **BOTH),
        "tree gentle",
    ),
    Case(
        "many-classes",
        "24 classes in five groups.",
        survey(
            37,
            range(2, 50, 2),
            {
                "all": "abcdefghijklmnopqrstuvwx",
                "p": "abcdef",
                "q": "ghijkl",
                "r": "mnopqr",
                "s": "stuvwx",
            },
            size=(100, 4),
        ),
        "tree",
    ),
    Case(
        "wide-tree",
        "93 hinges for four classes and three groups.",
        survey(38, [8, 20, 40, 80], TREE, size=(100, 3), features=make.with_hinges),
        "tree wide",
    ),
)

_NO_FINITE_OPTIMUM = (
    Case(
        "coin-all-heads",
        "No finite λ puts all the mass on heads.",
        samples(COIN, [1] * 5),
        "limit textbook",
    ),
    Case("die-six", "A mean of 6 leaves one face.", means(FACES, [6.0]), "limit textbook"),
    Case(
        "die-width-to-the-edge",
        "A positive width that only just reaches the hull.",
        means(FACES, [6.5], 0.5),
        "limit",
    ),
    Case(
        "edge",
        "One feature forces an edge, and the other is fitted on it.",
        samples(GRID, [6, 7, 8, 8, 8], [[0, 0.125]]),
        "limit",
    ),
    Case(
        "slanted-edge",
        "No single feature is at its extreme.",
        means(MOMENTS, [3.25, 10.75]),
        "limit",
    ),
    Case(
        "one-class-at-a-limit",
        "One class collapses while its sibling stays finite.",
        samples(
            GRID,
            {"a": [6, 8, 8], "b": [0, 1, 3, 4, 5]},
            [[0, 0.25], [0.25, 0.25]],
            group_widths=0.0625,
            **BOTH,
        ),
        "limit tree",
    ),
    Case(
        "group-at-a-limit",
        "A group's equality collapses both members.",
        samples(GRID, {"a": [6, 6, 7], "b": [7, 8, 8, 8]}, 0.25, group_widths=[[0, 0.125]], **BOTH),
        "limit tree",
    ),
    Case("die-seven", "No die has mean 7.", means(FACES, [7.0]), "infeasible textbook"),
    Case(
        "negative-variance",
        "Each mean is possible, but not both.",
        means(MOMENTS, [4.0, 15.0], 0.0625),
        "infeasible",
    ),
    Case(
        "base-rules-it-out",
        "The mean needs faces that the base removes.",
        means(FACES, [4.5], 0.25, base=[1, 1, 1, 1, 0, 0]),
        "infeasible",
    ),
    Case(
        "group-conflict",
        "Each class is feasible, but the group is not.",
        means(FACES, {"a": [6.5], "b": [6.25]}, 1.0, group_widths=0.125, **BOTH),
        "infeasible tree",
    ),
)

_OTHER_CONSTRAINTS = (
    Case(
        "gaussian", "A Gaussian prior in place of the box.", survey(40, [40], constraint="gaussian")
    ),
    Case(
        "gaussian-tree",
        "Gaussian terms are weighted by importance.",
        survey(41, [5, 15, 30, 70], TREE, constraint="gaussian", importance=[4, 1, 2, 1]),
        "tree",
    ),
    Case(
        "ball",
        "One radius for all of a class's residuals.",
        survey(42, [60], constraint="ball", widths=lambda table: table[:, :1]),
    ),
    Case(
        "ball-overlap",
        "Balls for groups that overlap.",
        survey(43, [6, 15, 20, 45], OVERLAP, constraint="ball", widths=lambda table: table[:, :1]),
        "overlap",
    ),
    Case(
        "ellipsoid",
        "A width for each feature, in units from 1e-6 to 1e6.",
        survey(44, [60], constraint="ellipsoid", features=lambda v: v * UNITS),
        "scaled",
    ),
    Case(
        "ellipsoid-pair",
        "Ellipsoids for a group, with equal importance.",
        survey(45, [8, 50], PAIR, constraint="ellipsoid", importance=[1, 1]),
        "tree",
    ),
)

_REALISTIC = (
    Case(
        "repeated-points",
        "200 points with only 9 different rows, each of which counts every time.",
        survey(46, [80], size=(200, 2), features=lambda v: np.floor(3 * v * v), beta=(0.3, 0.3)),
        "repeated gentle",
    ),
    Case(
        "repeated-records",
        "Most of the records are at one point.",
        samples(GRID, [8] * 12 + [0, 1, 3, 5], 0.0625),
        "repeated gentle",
    ),
    Case(
        "tiny-coefficients",
        "Areas in square metres, so that coefficients of 1e-11 matter.",
        survey(47, [80], features=lambda v: v * 2.0**36, beta=(0.3, 0.3)),
        "scaled gentle",
    ),
    Case(
        "timestamps",
        "Single precision cannot tell these features' values apart.",
        survey(48, [64], features=lambda v: 64 * v + 2.0**30, beta=(0.3, 0.3)),
        "scaled",
    ),
    Case(
        "narrow-niche",
        "The mass is on a few of 256 points: λ is about 80 standard deviations.",
        samples(np.arange(256.0)[:, None], [0] * 11 + [1] * 3 + [2, 3], 0.015625),
        "scaled",
    ),
    Case(
        "climate",
        "Six correlated variables in their own units, with squares and products.",
        survey(49, [60], size=(2000, 6), features=make.with_climate, beta=(0.3, 0.3)),
        "realistic",
    ),
    Case(
        "climate-tree",
        "The same kind of features, for four species in three groups.",
        survey(50, [5, 12, 30, 90], TREE, size=(1000, 4), features=make.with_climate),
        "realistic tree",
    ),
    Case(
        "many-categories",
        "Three factors of 32 levels each, so that most of the features are 0.",
        survey(51, [400], size=(1000, 3), features=make.with_levels, beta=(0.5, 0.5)),
        "sparse collinear wide",
    ),
    Case(
        "raking",
        "Three margins of a survey with design weights, met exactly.",
        survey(
            52,
            [2000],
            size=(600, 3),
            features=partial(make.with_levels, n_levels=8),
            beta=(0, 0),
            base=lambda weights: weights,
        ),
        "sparse collinear realistic",
    ),
    Case(
        "large-sorted",
        "100,000 points in order, so that no part of them stands for the rest.",
        survey(53, [500], size=(100_000, 3), features=make.with_trend, beta=(0.3, 0.3)),
        "large",
    ),
    Case(
        "large-weighted",
        "100,000 points with base weights, and equalities.",
        survey(54, [300], size=(100_000, 2), beta=(0, 0), base=lambda weights: weights),
        "large",
    ),
)

_SKEWED = make.with_squares(np.r_[0:4, 100_000:1_000_001:100_000][:, None] * 1.0)
_HEAVY_TAIL = make.with_squares(np.array([[k + (3**k >> 12)] for k in range(25)], dtype=float))
_NEAR_RECORDS = np.repeat(range(4), [3, 10, 10, 3])
_ILL_CONDITIONED = (
    Case(
        "skewed-square",
        "x and x² with x up to a million, and records below 4.",
        samples(_SKEWED, _NEAR_RECORDS, [[0.05, 0.15]]),
    ),
    Case(
        "skewed-equalities",
        "The same, with both means met exactly.",
        samples(_SKEWED, _NEAR_RECORDS),
    ),
    Case(
        "heavy-tail",
        "A variable that spans seven powers of ten, and its square.",
        samples(_HEAVY_TAIL, np.repeat(range(5), [4, 9, 8, 6, 3]), [[0.06, 0.25]]),
    ),
    Case(
        "almost-equal-features",
        "Two features differ by 2e-10 at one point, and that decides the answer.",
        samples([[0, 0], [1, 1 + 2.0**-32], [2, 2]], np.repeat(range(3), [100, 103, 100])),
    ),
    Case(
        "quartic",
        "The first four powers of 3,000 to 3,004.",
        samples(np.vander(range(3000, 3005))[:, -2::-1], np.repeat(range(5), [1, 6, 1, 7, 1])),
    ),
    Case(
        "years",
        "The first four powers of the years 1990 to 2020.",
        samples(np.vander(range(1990, 2021), 5)[:, -2::-1], [2, 7, 9, 12, 14, 15, 18, 19, 24, 28]),
    ),
    Case(
        "offset-twin",
        "One feature twice, once with 1,000 added, so that huge coefficients can cancel.",
        samples([[1000 + k, k] for k in range(11)], [0, 1, 1, 2, 3, 5, 7]),
    ),
    Case(
        "almost-a-limit",
        "A width of 1e-5 is all that keeps nine probabilities above 0.",
        samples([[100 + k % 2, 100 + k % 2, k > 1] for k in range(11)], [0, 1], [[0, 0, 1e-5]]),
    ),
    Case(
        "huge-width",
        "One class's widths are 1e9, beside widths of 0.02.",
        survey(55, [8, 20, 30, 40], OVERLAP, widths=setting(1e9, 0)),
        "overlap",
    ),
    Case(
        "extreme-base",
        "Base weights that run from 1 down to 1e-270.",
        survey(56, [30], beta=(0, 0), base=lambda w: np.ldexp(1.0, (-900 * w).astype(int))),
    ),
)

CATALOGUE = (
    *_TEXTBOOK,
    *_ONE_CLASS,
    *_HIERARCHIES,
    *_NO_FINITE_OPTIMUM,
    *_OTHER_CONSTRAINTS,
    *(replace(one, since=2) for one in _REALISTIC),
    *(replace(one, marks=f"{one.marks} ill-conditioned", since=2) for one in _ILL_CONDITIONED),
)
