"""Maxent's feature classes, for our own fits and for Java Maxent's files alike.

A *variable* is a covariate, such as rainfall. A *term* defines one feature of the variables, such
as a hinge at 900 mm. ``TermFeatures`` evaluates terms at a set of points, for a ``Problem``.

To add a feature class:

1. In ``terms``, add a member to ``Kind``, its formula to ``Terms.evaluate`` and its name to
   ``Terms._name``. Only the kinds that ``Terms.piecewise`` lists are summed by bins; any other is
   held as a column.
2. In ``candidates``, give it a letter in ``LETTERS``, and make its terms. ``Terms.scaled_to``
   scales them to [0, 1]. A term of two variables uses ``second`` as a product does.
3. In ``maxent``, give it a width in ``_TABLE_OF_KIND``, which ``widths="maxent"`` needs.
4. In ``modeling.fitted.schema``, add it to ``KindName`` and raise ``VERSION``, so that earlier
   releases refuse the new files by name. Files of every earlier version are still read.
5. List its letter in the estimators' docstrings, the help of ``--features`` and the manual.
"""

from hme_cvx.modeling.features.operator import TermFeatures
from hme_cvx.modeling.features.terms import Kind, Term, Terms

__all__ = ["Kind", "Term", "TermFeatures", "Terms"]
