"""Tables from CSV files, data frames and arrays, with errors that name the place."""

from hme_cvx.modeling.data.tables.csv_reader import CsvFormat, read_csv, read_csv_blocks
from hme_cvx.modeling.data.tables.frames import TableLike, as_table
from hme_cvx.modeling.data.tables.nodata import NODATA
from hme_cvx.modeling.data.tables.table import Table

__all__ = ["NODATA", "CsvFormat", "Table", "TableLike", "as_table", "read_csv", "read_csv_blocks"]
