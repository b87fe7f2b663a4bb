"""The tuned constants of the Newton solver, and the reason for each.

They affect how soon the solver finds an answer, and whether it does, but never the truth of a
certificate. The comment beside a constant says what it measures, and the notes below say why it is
needed. Limits on memory and on the sizes of tables are in the modules that use them.

Sizes of λ and r are in standard units, in which every feature has variance 1. A *move* is a change
in one class's λ, and its length is the standard deviation of the change in that class's scores.
The *goal* is the error in the residuals r at which the solver offers an answer.

Stopping
--------
MAX_STEPS
    It is far more than the problems in ``docs/speed.md`` need, and only ends a hopeless run.
MAX_OFFERS, TIGHTENING
    Each answer that is offered costs a certificate. After a failure the goal is tightened, and at
    the default tolerance the last goal is near the rounding of double precision.
OFFERS_WITHOUT_REPAIR
    At first, another step is likely to cost less than a search for feasible densities.
PATIENCE
    If a run is this slow, the sampled covariances are a likely cause, so sampling stops. The answer
    is also offered at this interval if it is close, since a repair may be enough to certify it.
MARGIN_SHARE
    Narrowing the widths costs this share of the tolerance. The remaining error can cost as much
    again, so the share is less than a half.
LOOSEST_TOL, LEAST_WIDTH
    A wide margin would visibly move the coefficients, and could remove a narrow box altogether.
NEARLY_FINISHED
    Measuring the error takes work, which is wasted until Newton's method can have met the goal.
ERROR_SAFETY
    The models' error is only an estimate, so the test for stopping allows for more.
UNLIKELY_START
    A start that is this much worse than the base measure is replaced by w = 0. Its densities may
    be so concentrated that there is no curvature to lead it back.

Single precision
----------------
SINGLE_PRECISION_FLOOR, SCORE_ROUNDING
    The solver turns to double precision once a step changes r by less than single precision can
    resolve. The rounding of the scores grows with the coefficients.
SINGLE_ROUNDING
    A move should not be rejected, or used to update a covariance, because of rounding alone.
DIAGONAL_INFLATION
    Rounding could otherwise make a nearly singular covariance indefinite.

Smoothing
---------
COLD_LEVEL, SMALL_COLD_LEVEL
    A level near the size of a typical coefficient keeps the first steps smooth. Exact covariances
    give better steps, so a small problem can start with less smoothing.
WARM_LEVEL
    The larger coefficients of a nearby solution should lie outside the parabola, and so stay
    active. A working set is also kept until it is solved or the level is below this.
LEAST_LEVEL
    The curvature inside the parabola is inversely proportional to the level, and must stay finite.
SLOW_REDUCTION, FAST_REDUCTION
    While the active set is changing, a fast reduction makes steps overshoot. Once it has settled,
    Newton's method converges quickly, and the smoothing should not hold it back.
SMOOTHING_PER_GAIN
    There is no use in making the smoothing's error much smaller than the error that remains.
FIRST_SLOPE, SLOPE_STEP
    A slope estimate must stay strictly between −1 and 1, to keep the curvature positive.

Line search and damping
-----------------------
LONGEST_MOVE
    Over a longer move, a quadratic model of ln Z says little.
MAX_BACKTRACKS
    Each shortens a move by a factor of at least √2, so the last is about a millionth of the first.
ARMIJO
    A move must gain at least a tenth of what its initial slope predicts.
SMALL_DIVERGENCE
    The rounding of ln Z can swamp a smaller relative entropy, but the trapezium rule gives it well.
MAX_DAMPING
    A tenth of a feature's variance restrains the flat directions and changes the others little.
    A large problem also begins with this damping, if it starts from w = 0.
DAMPING_DECAY, DAMPING_GROWTH
    Damping slows the final convergence, so it decays at each step, and grows only after a move has
    been cut short. It grows by less than that move needed, since the next one starts nearer.
LEAST_DAMPING, LEAST_WIDE_DAMPING
    A sampled covariance may be too small in some direction, so some damping is kept, in proportion
    to the work that remains. A working set gets more, as its features tend to be nearly collinear.
REGULARISATION, REGULARISATION_GROWTH, MAX_FACTORISATIONS
    The linear system is singular if features repeat or groups are redundant. The first attempt adds
    little more than rounding to its diagonal, and the last adds far more than a feature's variance.

Evaluating a class again
------------------------
GOAL_SHARE, CHANGE_SHARE
    A class is skipped if the error in its predicted means is well below the goal, or is negligible
    beside the change that the last step made.
NOTICED_MOVE
    Over a longer move, the error estimate itself cannot be relied on.
ERROR_ALLOWANCE
    One accurate prediction should not make the solver trust a covariance completely.

Sampled covariances
-------------------
SAMPLE_POINTS, SAMPLE_POINTS_PER_FEATURE
    A covariance needs several points for each feature. More points give better steps, but make each
    step cost more.
WORKING_SET_SAMPLE
    Its features tend to be nearly collinear, which magnifies the error of a sample.
COMMON_SAMPLE
    If all classes start from one density, they share one sample, which can afford to be larger.
EXACT_SAMPLE
    A sample size that has grown far past the number of points shows that sampling is not enough.
LEVERAGE_FEATURES
    The leverage only guides the sampling, so it need not be computed from every feature.
FLAT
    Along a direction with less variance, the subtraction in a BFGS update would be all rounding.
POOR_PREDICTION, STALE_MOVE
    A BFGS update corrects only one direction, so it cannot mend a covariance that is badly wrong or
    that was sampled far away.
NEAR, VERY_NEAR
    A poor prediction near the place of sampling is the fault of the sample, so its size doubles.
    Once the size is the number of points, that is a less likely cause, and the test is stricter.
FINAL_ACCURACY, FINAL_MOVE
    A class that has nearly stopped moving will keep its covariance to the end, so one larger sample
    improves all the remaining steps.
FINAL_GROWTH, FEW_SLOTS
    A sampled point costs the square of the number of slots, so with many the size only doubles.

The working set
---------------
NEW_ENTRIES, SPARE_ENTRIES
    A row needs room to grow from nothing, and room for constraints that are about to be violated.
NEW_GROUP_ENTRIES, NEARLY_VIOLATED
    The groups' system costs the cube of its size, and at this size is still cheap beside a pass.
STEPS_PER_SET
    A new set needs new covariances, so the old one is given time to make progress.
VIOLATION_SAFETY
    A violation outside the set should not count if it could be just an error in the models.
LEVEL_PER_VIOLATION
    The new entries start at 0, and need enough smoothing to move away from the kink.

Conjugate gradients
-------------------
CG_COST
    Covariances cost the cube of the features, and conjugate gradients some passes over the points.
CG_BLOCK
    Continuous features are often nearly collinear, which would make conjugate gradients slow.
CG_TOL, MAX_CG_STEPS
    The next Newton step mends what an inexact solution leaves.

Active-set steps
----------------
MAX_ACTIVE_SET_STEPS
    The hardest real problems take about 60. A run that needs many more is left to the smoothing.
ALL_SLOTS, SPARE_SLOTS
    With few features, choosing slots would cost more than it saves. With many, a few spare slots
    let a constraint become active without a new sample.
BLOCK_PIVOTS, PIVOTS_PER_ENTRY, FEWEST_TOGETHER
    Block pivots may cycle. Taking them together has a fixed overhead, so it is for many classes.
DAMPING_PER_SLOPE, LEAST_CURVATURE
    Undamped moves on hinges mostly fail. Damping in proportion to the gradient prevents that, and
    vanishes fast enough to keep the final convergence. Repeated features need a little always.
SAMPLE_POINTS_PER_SLOT, STALE_ACTIVE_MOVE, SETTLED_MOVE
    An exact step relies on its covariance more than a smoothed one, so it samples more and sooner.
ACTIVE_ERROR_ALLOWANCE
    The last move is not tested, and may lie in a direction in which the covariance is poor.
ACTIVE_SET_FLOOR, SINGLE_ERROR, SUSPECT_CHANGE
    A class turns to double precision by itself, and is never finished by a pass that is too coarse.
RETURNING_WIDTH
    Along a path, a constraint may be dropped. Its coefficient is then driven back to zero.
LANE_COST
    Each lane starts cold, but more lanes need fewer rounds, each of which has a fixed overhead.
"""

# Stopping.
MAX_STEPS = 500  # the default for max_iter
MAX_OFFERS = 10  # the most answers to offer as finished
TIGHTENING = 0.3  # the factor on the goal after each of those that fails
OFFERS_WITHOUT_REPAIR = 2  # how many of those are checked just as they stand
PATIENCE = 50  # the number of steps on one working set that counts as slow
MARGIN_SHARE = 0.4  # the share of the tolerance that the margin may cost
LOOSEST_TOL = 1e-5  # the largest tolerance from which the margin is computed
LEAST_WIDTH = 0.75  # the share of each width that remains, whatever the margin
NEARLY_FINISHED = 3  # the error is measured once the squared change is below this many goals
ERROR_SAFETY = 2  # the factor on the models' error estimate in the test for stopping
UNLIKELY_START = 5.0  # a loss of log likelihood, in nats for each record

# Single precision.
SINGLE_PRECISION_FLOOR = 1e-5  # the smallest change in r that it is trusted to resolve
SCORE_ROUNDING = 3e-7  # the same, for each unit of the largest coefficient
SINGLE_ROUNDING = 1e-8  # the rounding allowed for in the relative entropy of a move
DIAGONAL_INFLATION = 5e-7  # the relative increase of a covariance's diagonal

# Smoothing. Its level is the half-width of Huber's parabola.
COLD_LEVEL = 0.2  # the first level, when starting from w = 0
SMALL_COLD_LEVEL = 0.1  # the same for a small problem
WARM_LEVEL = 0.03  # the first level, when starting from given coefficients
LEAST_LEVEL = 1e-6  # the lowest level, as a share of the goal
SLOW_REDUCTION = 0.2  # the smallest factor on the level while the active set is changing
FAST_REDUCTION = 1e-4  # the smallest factor once it has settled
SMOOTHING_PER_GAIN = 0.3  # the smoothing's cost to aim for, relative to the last step's gain
FIRST_SLOPE = 0.99  # the first slope estimate, as a share of the slope of Huber's function
SLOPE_STEP = 0.9  # the largest share of the way to ±1 that a slope estimate goes in one step

# Line search and damping.
LONGEST_MOVE = 2.0  # the longest move that a line search tries
MAX_BACKTRACKS = 40  # the most lengths that it tries
ARMIJO = 0.9  # one minus the usual constant in Armijo's test
SMALL_DIVERGENCE = 5e-4  # below this, a move's relative entropy comes from the trapezium rule
MAX_DAMPING = 0.1  # the most that is added to a covariance's diagonal
DAMPING_DECAY = 0.3  # the factor on the damping at each step
DAMPING_GROWTH = 0.3  # after a move is cut short, this share of the damping it needed is added
LEAST_DAMPING = 0.01  # a factor on the smoothing level or the last change, whichever is less
LEAST_WIDE_DAMPING = 0.5  # the same with a working set
REGULARISATION = 1e-13  # the variance that is always added to the linear system's diagonal
REGULARISATION_GROWTH = 30  # the factor on it after each factorisation that fails
MAX_FACTORISATIONS = 12  # the most factorisations to try in one step

# Evaluating a class again.
GOAL_SHARE = 0.3  # the error allowed in a class's predicted means, as a share of the goal
CHANGE_SHARE = 0.01  # the same as a share of the last change in r, if that allows more
NOTICED_MOVE = 0.1  # a class that has further than this to move is always evaluated
ERROR_ALLOWANCE = 0.03  # this is added to the relative error of the last prediction

# Sampled covariances.
SAMPLE_POINTS, SAMPLE_POINTS_PER_FEATURE = 300.0, 12  # these give the first sample size
WORKING_SET_SAMPLE = 2  # the factor on that size for a working set
COMMON_SAMPLE = 4  # the factor on that size for a sample that all classes share
EXACT_SAMPLE = 4  # a size of this many times the number of points uses every point
LEVERAGE_FEATURES = 128  # the most features used for leverage, without a single-precision copy
FLAT = 1e-7  # the least variance along a unit step for which a BFGS update is made
POOR_PREDICTION = 0.5  # a larger relative error in the change of the means calls for a new sample
STALE_MOVE = 0.5  # a class that has moved further than this since its last sample gets a new one
NEAR = 0.1  # a poor prediction within this distance of the last sample doubles the sample size
VERY_NEAR = 0.003  # the same once that size has reached the number of points
FINAL_ACCURACY = 1e-3  # the final sample is taken only once the allowed error is less than this
FINAL_MOVE = 0.05  # it is taken for a class whose last move was shorter than this
FINAL_GROWTH = 5  # the factor on the size of the final sample, if there are few slots
FEW_SLOTS = 64  # fewer slots than this count as few

# The working set.
NEW_ENTRIES = 20  # a row grows by at most this, plus half of its entries in use
SPARE_ENTRIES = 24  # it also grows by at most this, plus twice its violated constraints
NEW_GROUP_ENTRIES = 200  # crowded groups together grow by this, plus half of their entries in use
NEARLY_VIOLATED = 0.1  # a new one may fall short of its width by at most this share
STEPS_PER_SET = 2  # the fewest steps on a set that has not been solved
VIOLATION_SAFETY = 10  # the factor by which a violation must exceed the models' error estimate
LEVEL_PER_VIOLATION = 3.0  # the smoothing level for a new set, relative to the largest violation

# Conjugate gradients.
CG_COST = 200  # they are used for sparse features if features³ is more than this times the points
CG_BLOCK = 64  # the most features that the preconditioner treats as correlated
CG_TOL = 1e-3  # the residual at which they stop, as a share of the right side
MAX_CG_STEPS = 200  # the most that one Newton step takes

# Active-set steps.
MAX_ACTIVE_SET_STEPS = 150  # the most for one set of widths
ALL_SLOTS = 40  # up to this many features, each class has a slot for every one
SPARE_SLOTS = 4  # a class gets at most this many new slots, plus twice its violated constraints
BLOCK_PIVOTS = 6  # the most block pivots to take together, or without progress
PIVOTS_PER_ENTRY = 10  # more pivots than this show that rounding has made them cycle
FEWEST_TOGETHER = 5  # fewer classes than this are solved one by one
DAMPING_PER_SLOPE = 0.03  # the damping, as a share of the largest entry of the gradient
LEAST_CURVATURE = 1e-10  # the variance that is always added to a covariance's diagonal
SAMPLE_POINTS_PER_SLOT = 16  # with SAMPLE_POINTS, this gives the first sample size
STALE_ACTIVE_MOVE = 0.3  # a class that has moved further since its last sample gets a new one
SETTLED_MOVE = 0.1  # the first move that is shorter than this brings the final sample
ACTIVE_ERROR_ALLOWANCE = 0.08  # this takes the place of ERROR_ALLOWANCE
ACTIVE_SET_FLOOR = 1.5e-4  # a move that changes r by less is tested in double precision
SINGLE_ERROR = 1e-6  # the error in r that is assumed after a pass in single precision
SUSPECT_CHANGE = 1e-4  # long sums of equal numbers can err by this much in single precision
RETURNING_WIDTH = 1e6  # the width that stands in for infinity while a coefficient is not 0
LANE_COST = 1.3  # the number of lanes is √(problems / classes), divided by this
