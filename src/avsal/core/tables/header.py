"""Finding a table in a file: its worksheet, its header row and its separator."""

import csv
import io
import re
import warnings
import zipfile
from itertools import islice
from pathlib import Path

from avsal.core.errors import AvsalError
from avsal.core.files import PathLike
from avsal.core.tables.table import Table, column_key
from avsal.core.tables.text import check_size, open_bytes

WORKBOOK_ENDINGS = (".xlsx", ".xlsm")
MAX_WORKBOOK_BYTES = 2**29  # unpacked; a workbook is read far more slowly than text
_HEADER_LINES = 200
_SEPARATORS = "\t;,|"


def open_table(path: PathLike, known: str) -> Table:
    """Find the header: the early row, and the separator, with most names whose `column_key` matches `known`."""
    path, pattern = Path(path), re.compile(known.replace(" ", "|"))
    is_workbook = path.suffix.lower() in WORKBOOK_ENDINGS
    if not is_workbook:
        check_size(path)
    best, best_rank = Table(path, ()), (0, True)
    for sheet in _sheets(path) if is_workbook else [None]:
        with Table(path, (), sheet=sheet).open() as file:
            lines = list(islice(file, _HEADER_LINES))
        for number, line in enumerate(lines, 1):
            for separator in _SEPARATORS:
                names = _cells(line, separator)
                keys = {column_key(name) for name in names if "\0" not in name} - {""}
                count = sum(bool(pattern.fullmatch(key)) for key in keys)
                rank = count, not line.startswith("#")  # a comment may list the names too
                if rank > best_rank:
                    best, best_rank = Table(path, names, separator, number, sheet), rank
    return best


def _cells(line: str, separator: str) -> list[str]:
    """A line's cells, without the empty ones at its end."""
    try:
        row = next(csv.reader([line.rstrip("\n")], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _sheets(path: Path) -> list[str]:
    """Each worksheet as text, so that workbooks follow the same rules as CSV files."""
    import openpyxl

    sheets = []
    with open_bytes(path) as file, warnings.catch_warnings(action="ignore"):  # about styles that we do not read
        try:
            if sum(part.file_size for part in zipfile.ZipFile(file).infolist()) > MAX_WORKBOOK_BYTES:
                limit = f"{MAX_WORKBOOK_BYTES // 2**20} MB"
                raise AvsalError(f"{path}: unpacks to more than the limit of {limit}; save it as CSV")
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # some writers state a wrong size
                text = io.StringIO()
                csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
                    [" ".join(cell.split()) if isinstance(cell, str) else cell for cell in row] for row in sheet.values
                )
                sheets.append(text.getvalue())
        except AvsalError:
            raise
        except Exception as error:  # a damaged workbook fails in the zip, XML or cell code, each in its own way
            raise AvsalError(f"{path}: not a readable xlsx workbook; save it again, or as CSV") from error
    return sheets
