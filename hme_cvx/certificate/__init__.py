"""The trusted check, which turns a witness into proved bounds on a problem's optimum.

Nothing here searches or imports a solver. ``check`` recomputes both bounds from the problem and
the witness alone, so a bad witness may give a loose bound, an infinite bound or an exception, but
never a false bound.

The problem
-----------
Each class has a density p over the points, an importance c, a base measure q0 and target means a.
Its residual is r = E_p[f] − a, and a group's residual is the average of its members' residuals, in
proportion to their shares of its records. The primal problem P′ is

    V* = min Σ c Σ p ln(p / q0)    subject to |r| ≤ β for every class and group.

Its dual Q′ maximises Σ c (λ·a − ln Z) − penalty, where Z = Σ q0 exp(λ·f). The other families of
constraints change only the terms in r and the penalty, and are listed in ``constraints``.

Terms
-----
row
    A class or a group. Tables of rows list the classes first.
entry
    One row's constraint on one feature. An entry whose width β is 0 is an equality.
parts
    The variables of Q′, shape (n_rows, n_features): each class's own part of λ, stacked on the
    groups' coefficients η. Times its row's importance, each is an entry's Lagrange multiplier.
masses
    Non-negative doubles, one for each class and point. They stand for the densities that are
    exactly proportional to them, so they need not sum to 1.
held
    An entry is held if an exact argument, rather than a computed residual, shows that it is met.
    Its residual is then exactly 0, or exactly −β or β.
witness
    The evidence for the bounds: parts for the lower bound, and masses for the upper bound.
candidate
    The answer that the certificate is about. It is often not quite feasible, so the witness may
    differ from it. The certificate bounds its distance from the optimum.

Why the bounds are true
-----------------------
**Weak duality.** For any density p and any λ, Σ p ln(p / q0) ≥ λ·E_p[f] − ln Z = λ·a − ln Z + λ·r.
If the residuals are feasible, then Σ c λ·r ≥ −penalty. So Q′ at any parts is at most V*. The
objective of P′ at any feasible densities is at least V*, since V* is its minimum. It remains to
evaluate both in spite of rounding, and to show that the densities are feasible.

**Rounding.** Each quantity is a ``Ball``: a midpoint, and a radius that covers every rounding
error so far. Sums over the points are too long for that, so they are taken in plain doubles and
then given a radius by the standard error bound for a sum. ``lower`` is the lower end of the ball
for Q′, and ``upper`` is at least the upper end of the ball for P′.

**Feasibility.** An inequality is met if every value in its residual's ball meets it. No ball can
show that a residual is exactly 0, and the masses may break an inequality. So the upper bound is
for nearby densities, which are proved to exist but are never computed. There are three steps.

1. *Corrections* move a little mass within each class, so that some linearly independent entries
   are met exactly. The check encloses that change, confirms that no probability becomes negative,
   and adds its effect to the other residuals and to the objective. A ``Match`` is a correction
   that gives a class its records' own distribution of some features.
2. *Relations* cover the entries that depend linearly on those. The witness states each linear
   combination, and the check evaluates it in exact arithmetic at every point that has mass.
3. *Mixing* repairs any inequality that is still broken, if the problem has records. Their
   empirical distribution has r = 0 exactly, so mixing it in scales every residual down. By
   convexity, the mixture's relative entropy is at most the mixture of the two relative entropies.

If these steps do not establish feasibility, the upper bound is infinite.

**The one exception.** Data are often rounded before they arrive, as when one feature is 0.1 times
another. A relation that holds to within 16 units in the last place is therefore accepted, and the
dependent entry is relaxed by the most that the relation can err. So is a group's equality that
follows from relaxed entries of its members. ``Certificate.adjustments`` records these amounts, and
both bounds are then for the relaxed problem. The units are those of single precision for data that
came in it, and whole numbers and fractions get no allowance. An exact ``Proof`` makes no exception.

What is trusted
---------------
- The code of this package, and the helpers in ``hme_cvx.arrays`` that cut a range into blocks,
  with ``threads.in_parallel``, which maps over them.
- ``hme_cvx.problem``, to hold the data faithfully. The check recomputes the shares and the records'
  means, and allows for the rounding of every other number that the ``Problem`` stores. It relies
  on ``Problem.as_given``, ``sample_space`` and ``row_counts``, and on the modules ``exact`` and
  ``fields``, to give it the user's numbers unchanged.
- ``Features``. The features are what ``columns`` returns, measured from ``origin``, and
  ``as_given`` and ``exact`` must give the same numbers without rounding. ``summary`` gives their
  ranges, and ``single`` says which came in single precision; those two bound the exception above.
- ``Features.moments``, only for a table of more than ``sums.HUGE_TABLE`` numbers whose type bounds
  that method's error in ``moment_scales``. ``Features.scores`` is never called.
- IEEE double precision with rounding to nearest, matrix products that are ordinary sums in some
  order, and numpy's ``exp`` and ``log`` to within 8 units in the last place.
- For sparse features, scipy's indexing and products of sparse matrices.
- For exact arithmetic, Python's integers, ``fractions`` and ``decimal``.

The solvers, the search in ``hme_cvx.witness``, the candidate and the witness are not trusted.

Reading order
-------------
1. ``witness`` and ``result``: what the check is given, and what it returns.
2. ``ball``: arithmetic with error bounds.
3. ``constraints`` and ``sums``: the terms of P′ and Q′.
4. ``bounds``: ``check`` itself, the lower bound and the distances.
5. ``upper``, ``equalities`` and ``relations``: the upper bound and the three steps above.
6. ``checker`` and ``proof``: weak duality again, in exact arithmetic. ``checker`` stands alone and
   needs none of the three steps, because its masses are fractions that must be exactly feasible.
"""

from hme_cvx.certificate.bounds import check
from hme_cvx.certificate.proof import Proof
from hme_cvx.certificate.result import Certificate

__all__ = ["Certificate", "Proof", "check"]
