"""Short labelled tables for a terminal and for Jupyter, and a solution's explanation."""

from hme_cvx.report.explanation import Binding, Explanation, explain
from hme_cvx.report.summaries import describe
from hme_cvx.report.tables import Report, Table

__all__ = ["Binding", "Explanation", "Report", "Table", "describe", "explain"]
