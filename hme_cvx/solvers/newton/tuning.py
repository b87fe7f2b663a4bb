"""The solver's tuned constants. Each affects only how fast it is, never what is certified.

Sizes of λ and r are in standard units, in which every feature has variance 1. The length of a move
is the standard deviation of the change that it makes in a class's scores.
"""

# Stopping.
MAX_STEPS = 500  # ordinary problems take 10 to 50
MAX_OFFERS = 10  # each costs a certificate, and by the last the accuracy asked is at rounding level
TIGHTENING = 0.3  # of the accuracy, after each answer that the certificate turns down
PATIENCE = 50  # steps after which sampled covariances are more likely to be the trouble than not
MARGIN_SHARE = 0.4  # of the tolerance that aiming inside the constraints may cost; twice is below 1
LOOSEST_TOL = 1e-5  # a wider margin than this would visibly move the coefficients
SINGLE_PRECISION_FLOOR = 1e-5  # a change in r below this is lost in single precision's rounding
UNLIKELY_START = 5.0  # nats; a start this much worse than q0 may have no curvature to lead it back

# The smoothing of the ℓ1 norm. Its level is the half-width of Huber's parabola.
COLD_LEVEL = 0.2  # about the size of a typical coefficient, so that the first steps are smooth
SMALL_COLD_LEVEL = 0.1  # exact covariances can follow a sharper kink
WARM_LEVEL = 0.03  # most coefficients of a nearby solution lie outside this, and so stay active
SLOW_REDUCTION = 0.2  # the smallest factor while the active set changes; less makes steps overshoot
FAST_REDUCTION = 1e-4  # the same once it has settled, when Newton's method converges quadratically
SLOPE_STEP = 0.9  # a slope goes at most this share of the way to ±1, to keep the curvature positive

# The line search and the damping.
LONGEST_MOVE = 2.0  # beyond this, a quadratic model of ln Z says little
MAX_BACKTRACKS = 40  # each shortens a move by at least √2
ARMIJO = 0.9  # a move must gain a tenth of what its slope promises
MAX_DAMPING = 0.1  # a tenth of a feature's variance; also the damping of a cold start
DAMPING_DECAY = 0.3  # at each step, so that the last steps are undamped
LEAST_DAMPING = 0.01  # times the smoothing level or the last change, whichever is less
LEAST_WIDE_DAMPING = 0.05  # the same with a working set, whose features are nearly collinear

# Sampled covariances.
SAMPLE_POINTS, SAMPLE_POINTS_PER_FEATURE = 300.0, 12  # more points saved fewer steps than they cost
POOR_PREDICTION = 0.5  # a relative error in a move of the means that calls for a new sample
NOTICED_MOVE = 0.1  # a class that moves further than this is always evaluated again
STALE_MOVE = 0.5  # BFGS updates cannot follow a covariance over more than this distance
ENDGAME = 1e-3  # once r is wanted this accurately, a larger sample pays for itself
ENDGAME_MOVE = 0.05  # a class whose moves are this short will keep that sample to the end
