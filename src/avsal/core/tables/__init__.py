"""The one reader of tables, as people save them (any separator, decimal mark or case, titles, xlsx), and the writer."""

from avsal.core.tables.columns import read_numbers, typical_step
from avsal.core.tables.header import open_table, open_whole_table
from avsal.core.tables.labels import label_key, spelt_alike
from avsal.core.tables.table import Table, column_key
from avsal.core.tables.text import check_size, open_text, quoted
from avsal.core.tables.writing import write_columns, write_rows

__all__ = [
    "Table",
    "check_size",
    "column_key",
    "label_key",
    "open_table",
    "open_text",
    "open_whole_table",
    "quoted",
    "read_numbers",
    "spelt_alike",
    "typical_step",
    "write_columns",
    "write_rows",
]
