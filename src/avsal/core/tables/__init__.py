"""The one reader of tables, as people save them: any separator, decimal mark or letter case, title rows, xlsx."""

from avsal.core.tables.columns import read_numbers, typical_step
from avsal.core.tables.header import open_table
from avsal.core.tables.table import Table, column_key
from avsal.core.tables.text import check_size, open_text, quoted

__all__ = ["Table", "check_size", "column_key", "open_table", "open_text", "quoted", "read_numbers", "typical_step"]
