"""Plain maximum entropy: one distribution, described in the caller's own terms.

``fitting`` has ``maxent``, which builds a ``Problem`` of one class and solves it. ``outcomes``,
``observations`` and ``bounds`` read the table, the data and the constraints on the means.
``distribution`` is the result.
"""

from hme_cvx.plain.distribution import Distribution
from hme_cvx.plain.fitting import maxent

__all__ = ["Distribution", "maxent"]
