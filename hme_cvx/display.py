"""Lets the core's objects show themselves, without the core importing the reports."""

from importlib import import_module


class Shown:
    """Appears as a short labelled table, in a terminal and in Jupyter."""

    def __repr__(self) -> str:
        return str(import_module("hme_cvx.report").describe(self))

    def _repr_html_(self) -> str:
        return str(import_module("hme_cvx.report").describe(self)._repr_html_())
