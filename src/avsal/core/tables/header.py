"""Finding a table in a file: its worksheet, its header row and its separator."""

import csv
import io
import re
import warnings
import zipfile
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from avsal.core.errors import AvsalError
from avsal.core.files import PathLike
from avsal.core.memory import raise_if_out_of_memory
from avsal.core.tables.labels import unguarded
from avsal.core.tables.table import Table, column_key
from avsal.core.tables.text import check_size, open_bytes

WORKBOOK_ENDINGS = (".xlsx", ".xlsm")
MAX_WORKBOOK_BYTES = 2**29  # unpacked; a workbook is read far more slowly than text
_HEADER_LINES = 200
_SEPARATORS = "\t;,|"
_BYTE_ORDER_MARK = "\ufeff"


def open_table(path: PathLike, known: str) -> Table:
    """Find the header: the early row, and the separator, with most names whose `column_key` matches `known`."""
    return max(_tables(Path(path), known), key=lambda found: found.rank).table


def open_whole_table(path: PathLike, known: str) -> Table:
    """As `open_table`, for a table of which no row may be missed. It may be several with one header, joined."""
    found = _tables(Path(path), known)
    best = max(found, key=lambda each: each.rank)
    table = best.table
    if not table.header_line:
        return table
    if any(each.rank == best.rank and each.table.sheet != table.sheet for each in found):
        raise AvsalError(f"{path}: several worksheets hold such a table; join them in one, or remove the others")
    with table.open() as file:
        lines = file.readlines()
    header = [name.casefold() for name in table.names]
    for index in range(table.header_line, len(lines)):
        cells = split_cells(lines[index].lstrip(_BYTE_ORDER_MARK).casefold(), table.separator)
        if cells == header:
            lines[index] = "\n"
        elif sorted(cells) == sorted(header):
            raise AvsalError(f"{path}: line {index + 1} repeats the header in another order; keep to one order")
    return replace(table, sheet="".join(lines))


class _Found(NamedTuple):
    table: Table
    rank: tuple[int, bool]  # how many of its names are known, and whether its header is no comment


def _tables(path: Path, known: str) -> list[_Found]:
    """The best header of a text file, or of each worksheet."""
    pattern = re.compile(known.replace(" ", "|"))
    if path.suffix.lower() in WORKBOOK_ENDINGS:
        return [_best_header(Table(path, (), sheet=sheet), pattern) for sheet in _sheets(path) or [""]]
    check_size(path)
    return [_best_header(Table(path, ()), pattern)]


def _best_header(headless: Table, known: re.Pattern[str]) -> _Found:
    with headless.open() as file:
        lines = list(islice(file, _HEADER_LINES))
    best = _Found(headless, (0, True))
    for number, line in enumerate(lines, 1):
        for separator in _SEPARATORS:
            names = split_cells(line, separator)
            keys = {column_key(name) for name in names if "\0" not in name} - {""}
            count = sum(bool(known.fullmatch(key)) for key in keys)
            rank = count, not line.startswith("#")  # a comment may list the names too
            if rank > best.rank:
                best = _Found(replace(headless, names=names, separator=separator, header_line=number), rank)
    return best


def split_cells(line: str, separator: str) -> list[str]:
    """A line's cells, without the empty ones at its end."""
    try:
        row = next(csv.reader([line.rstrip("\n")], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []
    cells = [unguarded(cell).strip() for cell in row]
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
            raise_if_out_of_memory(error)
            raise AvsalError(f"{path}: not a readable xlsx workbook; save it again, or as CSV") from error
    return sheets
