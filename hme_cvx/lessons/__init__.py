"""The lessons, as notebooks. ``checks`` marks their exercises, and ``copy`` hands them out."""

from hme_cvx.lessons.copying import copy

__all__ = ["copy"]
