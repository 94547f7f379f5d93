"""Data sets in delimited text and workbooks, as people and spreadsheets save them."""

from sparsekrylov.tables.reading import Table, TableWarning, read_table
from sparsekrylov.tables.writing import write_table

__all__ = ["Table", "TableWarning", "read_table", "write_table"]
