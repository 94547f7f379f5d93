"""Data sets in delimited text files, as people and spreadsheets save them."""

from sparsekrylov.tables.columns import TableWarning
from sparsekrylov.tables.reading import Table, read_table
from sparsekrylov.tables.writing import write_table

__all__ = ["Table", "TableWarning", "read_table", "write_table"]
