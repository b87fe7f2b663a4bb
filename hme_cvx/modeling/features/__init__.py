"""Maxent's feature classes, for our own fits and for Java Maxent's files alike."""

from hme_cvx.modeling.features.operator import TermFeatures
from hme_cvx.modeling.features.terms import Kind, Term, Terms

__all__ = ["Kind", "Term", "TermFeatures", "Terms"]
