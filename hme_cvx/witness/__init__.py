"""The search for witnesses, which is not trusted.

``hme_cvx.certificate`` recomputes every bound from the witness that is found here, so a fault in
this package can loosen a bound but cannot make it false. The search is therefore free to use plain
floating point, tolerances and linear programs. It also decides whether a solution is a limit, and
that label is not proved.

Terms
-----
``hme_cvx.certificate`` defines *row*, *entry*, *parts*, *masses*, *held*, *witness* and
*candidate*. These are used as well.

multipliers
    The Lagrange multipliers w of the entries, which are the parts times their rows' importance.
A
    The matrix of each class's share of each row: the identity, stacked on the groups' shares. The
    rows' residuals are r = A (E_p[f] − a), and the coefficients are λ = Aᵀw / c.
pair
    A class and a point, as a flat index into a table of classes by points.
direction
    A ray in the space of the parts. It is *level* if the asymptotic slope of Q′ along it is 0. If
    that slope is positive, the problem is infeasible.
limit
    An optimum at which the constraints force some probabilities to 0. No finite λ attains it.
face
    The points whose score is highest along a direction, which is said to *expose* them. The
    support of a limit is the face of a level direction.
tilt
    To multiply a density by exp(δ·f) and normalise it again.

How a witness is found
----------------------
1. The lower bound uses the candidate's own parts. If the answer gave only λ or densities, ``infer``
   recovers the parts, and ``multipliers`` chooses among non-unique multipliers.
2. For a limit, ``facial_reduction`` finds a level direction, and ``face`` finds its support and
   moves the parts far along it.
3. The upper bound needs feasible densities. ``search`` first tries the candidate's. If the gap is
   too large, ``tilt`` moves them onto the active constraints by Newton's method.
4. If some entries must be held, each try comes with ``corrections``. ``components`` separates the
   entries into independent sets, and ``dependence`` finds the linear relations within each set.
5. The check itself mixes in the records to repair what is left. A problem with given means has no
   records, so as a last resort ``feasible`` finds a feasible point to mix with.

``infeasibility`` looks instead for a direction of positive slope, and ``extended`` looks for an
exact ``Proof`` in extended precision. The helpers are ``constraints``, ``densities``, and ``hull``
for linear programs over the points. Start reading at ``search.best_certificate``.
"""
