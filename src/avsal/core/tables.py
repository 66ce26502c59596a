"""The one reader of tables, as people save them: any separator, decimal mark or letter case, title rows, xlsx."""

from __future__ import annotations

import csv
import gzip
import io
import re
import unicodedata
import warnings
import zipfile
import zlib
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from avsal.core.errors import AvsalError
from avsal.core.files import PathLike, check_input

if TYPE_CHECKING:
    import pandas as pd

MAX_ROWS = 20_000_000
MAX_BYTES = 4 * 2**30
MAX_LINE_BYTES = 2**20
MAX_WORKBOOK_BYTES = 2**29  # unpacked; a workbook is read far more slowly than text
_HEADER_LINES = 200
_SEPARATORS = "\t;,|"
_MISSING = ["", ".", "-", "NA", "N/A", "n/a", "na", "NaN", "nan", "NAN", "#N/A", "null", "NULL", "None"]


def read_numbers(
    path: PathLike, columns: Sequence[str], *, optional: Sequence[str] = (), text: Sequence[str] = ()
) -> dict[str, np.ndarray]:
    """Read columns by name: float64, or str for the names in `text`.

    Every cell of `columns` must be filled. An `optional` column is left out of the result if it is absent or empty,
    and may have gaps, which are NaN or "".
    """
    names = list(dict.fromkeys([*columns, *optional, *text]))
    table = open_table(path, "|".join(column_key(name) for name in names))
    found = {name: index for name in names if (index := table.find(column_key(name))) is not None}
    required = [name for name in names if name not in optional]
    if missing := [name for name in required if name not in found]:
        raise table.missing_columns(missing, f"save it as UTF-8 with the columns {', '.join(required)}")
    rows = table.read(found, text=text)
    table.require(rows, {name: found[name] for name in required})
    return {
        name: rows[name].astype(object).fillna("").to_numpy(str) if name in text else rows[name].to_numpy(copy=True)
        for name in found
        if name in required or rows[name].notna().any()
    }


def column_key(name: str) -> str:
    """What stays of a column's name through spreadsheets and R: its letters and digits, in lower case."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    """Open a text file, gzipped if so named. Any failure to read it becomes an AvsalError."""
    with _open_bytes(path) as file, io.TextIOWrapper(file, "utf-8-sig", "backslashreplace") as text:
        yield text


def check_size(path: Path) -> None:
    """Refuse a text file past the limits, before any of it is held in memory."""
    size = lines = 0
    with _open_bytes(path) as file:
        for block in iter(partial(file.read, MAX_LINE_BYTES), b""):
            ends = block.count(b"\n") or block.count(b"\r")
            size, lines = size + len(block), lines + ends
            if not ends and len(block) == MAX_LINE_BYTES:
                raise AvsalError(f"{path}: a line is longer than 1 MB, so this is no table; export it as CSV or TSV")
            if max(size, path.stat().st_size) > MAX_BYTES or lines > MAX_ROWS:
                limit = f"{MAX_ROWS:,} rows or {MAX_BYTES // 2**30} GB"
                raise AvsalError(f"{path}: larger than the limit of {limit}; export it in several files")


@dataclass(frozen=True)
class Table:
    """A table whose header has been found. Rows are parsed by `read`, and only the columns that are asked for."""

    path: Path
    names: Sequence[str]
    separator: str = "\t"
    header_line: int = 0  # counted from 1; 0 where the file has no header
    sheet: str | None = None  # a worksheet, as text

    @contextmanager
    def open(self) -> Iterator[IO[str]]:
        with open_text(self.path) if self.sheet is None else io.StringIO(self.sheet) as file:
            yield file

    def find(self, pattern: str) -> int | None:
        """The column whose `column_key` is this regular expression. Alternatives after a space rank lower."""
        keys = [column_key(name) for name in self.names]
        for choice in pattern.split():
            matches = [index for index, key in enumerate(keys) if re.fullmatch(choice, key)]
            if len(matches) > 1:
                twins = " and ".join(quoted(self.names[index]) for index in matches[:2])
                raise AvsalError(f"{self.path}: line {self.header_line} has both {twins}; rename or remove one")
            if matches:
                return matches[0]
        return None

    def missing_columns(self, missing: Sequence[str], remedy: str) -> AvsalError:
        place = f"line {self.header_line} has no column" if self.header_line else "found no header row that names"
        return AvsalError(f"{self.path}: {place} {', '.join(missing)}; {remedy}")

    def read(self, columns: Mapping[str, int], *, text: Sequence[str] = (), comment: str | None = None) -> pd.DataFrame:
        """The rows that are not empty, indexed by line. Columns are float64, or categories if named in `text`."""
        import pandas as pd

        numeric = sorted({index for name, index in columns.items() if name not in text})
        kinds = dict.fromkeys(columns.values(), "category") | dict.fromkeys(numeric, "float64")
        for decimal in ".,":
            try:
                cells = pd.concat(self._parse(kinds, decimal, comment))
            except ValueError:
                continue
            if not any(np.isinf(cells[index]).any() for index in numeric):
                break
        else:
            raise self._bad_number(numeric, comment)
        if (self.separator, decimal) not in ((",", "."), (";", ",")):
            self._refuse_thousands(numeric, decimal, comment)
        rows = pd.DataFrame({name: _labels(cells[i]) if name in text else cells[i] for name, i in columns.items()})
        return rows.dropna(how="all")

    def require(self, rows: pd.DataFrame, columns: Mapping[str, int]) -> None:
        """Refuse gaps in these columns."""
        for name, index in columns.items():
            if (gaps := rows[name].isna()).any():
                raise AvsalError(
                    f"{self.path}: line {gaps.idxmax()} has no value for {quoted(self.names[index])}; "
                    "fill it in or remove the row"
                )

    def _parse(
        self, kinds: Mapping[int, str], decimal: str, comment: str | None, chunk: int = 0
    ) -> Generator[pd.DataFrame]:
        import pandas as pd

        # One column more than the header's shows rows that have slipped, as unquoted decimal commas make them.
        spare = len(self.names)
        kinds = {**kinds, spare: "category"}
        with self.open() as file:
            for _ in range(self.header_line):
                file.readline()
            try:
                for cells in pd.read_csv(
                    _Headed(self.separator.join(map(str, range(spare + 1))), file),
                    sep=self.separator,
                    usecols=list(kinds),
                    dtype={str(index): kind for index, kind in kinds.items()},
                    na_values={str(index): _MISSING if kind != "category" else [""] for index, kind in kinds.items()},
                    keep_default_na=False,
                    decimal=decimal,
                    comment=comment,
                    index_col=False,
                    skipinitialspace=True,
                    skip_blank_lines=False,
                    low_memory=False,
                    chunksize=chunk or max(1, 2_000_000 // (spare + 1)),
                ):
                    cells.columns, cells.index = cells.columns.astype(int), cells.index + self.header_line + 1
                    if (line := cells.pop(spare).first_valid_index()) is not None:
                        raise AvsalError(
                            f"{self.path}: line {line} has more than the {spare} cells of the header; "
                            "name every column, and quote cells that hold the separator"
                        )
                    yield cells
            except pd.errors.ParserError as error:
                raise AvsalError(f"{self.path}: a quotation mark is never closed; export the table again") from error

    def _bad_number(self, numeric: Sequence[int], comment: str | None) -> AvsalError:
        """Name the first cell that is no number, under the decimal mark that most cells use."""
        import pandas as pd

        swap: dict[int, int] | None = None
        for cells in self._parse(dict.fromkeys(numeric, "str"), ".", comment):
            flat = cells.stack().dropna()
            if swap is None:
                commas = flat.str.contains(",", regex=False).sum() > flat.str.contains(".", regex=False).sum()
                swap = str.maketrans(",.", ".,") if commas else {}
            bad = flat[~np.isfinite(pd.to_numeric(flat.str.translate(swap), errors="coerce").astype(float))]
            for (line, index), cell in bad.items():
                return AvsalError(
                    f"{self.path}: line {line} has {quoted(cell)} for {quoted(self.names[index])}, which is not a "
                    "plain number; remove words, units and thousands separators, and keep to one decimal mark"
                )
        return AvsalError(f"{self.path}: some numbers cannot be read; export the table again as CSV")

    def _refuse_thousands(self, numeric: Sequence[int], mark: str, comment: str | None) -> None:
        """Refuse 1,234 unless other numbers show the comma to be decimal; and 1.234 in a column of whole hundreds."""
        with closing(self._parse(dict.fromkeys(numeric, "str"), ".", comment, chunk=5000)) as chunks:
            early = next(chunks)
        for cells in [early.stack()] if mark == "," else [early[[index]].stack() for index in numeric]:
            cells = cells.dropna().astype(str).str.strip()
            marked = cells[cells.str.contains(mark, regex=False)]
            grouped = len(marked) and marked.str.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}").all()
            if grouped and (mark == "," or cells.str.fullmatch(r"\d{3}").any()):
                raise AvsalError(
                    f"{self.path}: line {marked.index[0][0]} has {quoted(marked.iloc[0])}, whose {mark!r} may mark "
                    "decimals or thousands; save it as comma-separated CSV, with no thousands separators"
                )


def open_table(path: PathLike, known: str) -> Table:
    """Find the header: the early row, and the separator, with most names whose `column_key` matches `known`."""
    path, pattern = Path(path), re.compile(known.replace(" ", "|"))
    best, most = Table(path, ()), 0
    for sheet in _sheets(path) if path.suffix.lower() in (".xlsx", ".xlsm") else [None]:
        if sheet is None:
            check_size(path)
        with Table(path, (), sheet=sheet).open() as file:
            lines = list(islice(file, _HEADER_LINES))
        for number, line in enumerate(lines, 1):
            for separator in _SEPARATORS:
                try:
                    names = next(csv.reader([line.rstrip("\n")], delimiter=separator, skipinitialspace=True), [])
                except csv.Error:
                    continue
                keys = {column_key(name) for name in names if "\0" not in name} - {""}
                if (count := sum(bool(pattern.fullmatch(key)) for key in keys)) > most:
                    while not names[-1].strip():
                        names.pop()
                    best, most = Table(path, [name.strip() for name in names], separator, number, sheet), count
    return best


def quoted(text: object) -> str:
    """A file's text as it goes into a message: short, on one line, and with control characters spelt out."""
    text = str(text)
    return repr(text if len(text) <= 70 else f"{text[:67]}...")


class _Headed(io.TextIOBase):
    """A text stream with a header line put before it."""

    def __init__(self, header: str, file: IO[str]) -> None:
        self._header, self._file = f"{header}\n", file

    def read(self, size: int | None = -1, /) -> str:
        header, self._header = self._header, ""
        # The parser would end a cell at a NUL, and so read a damaged number as a shorter one.
        return header + self._file.read(size or -1).replace("\0", "\ufffd")


def _labels(cells: pd.Series) -> pd.Series:
    """One spelling for each label: no outer spaces, composed accents, and 12 for a spreadsheet's 12.0."""
    labels = cells.astype("category")
    spelt = {label: unicodedata.normalize("NFC", str(label).strip()) for label in labels.cat.categories}
    return labels.map({old: re.sub(r"^(\d+)[.,]0$", r"\1", new) or None for old, new in spelt.items()}).astype(
        "category"
    )


@contextmanager
def _open_bytes(path: Path) -> Iterator[Any]:
    check_input(path)
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            yield file
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or "damaged gzip data"
        raise AvsalError(f"{path}: cannot be read ({cause}); check the file or export it again") from error


def _sheets(path: Path) -> list[str]:
    """Each worksheet as text, so that workbooks follow the same rules as CSV files."""
    import openpyxl

    sheets = []
    with _open_bytes(path) as file, warnings.catch_warnings(action="ignore"):  # about styles that we do not read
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


def typical_step(time: np.ndarray) -> float:
    """The median gap between distinct times; 0 if there is none."""
    gaps = np.diff(np.unique(time))
    return float(np.median(gaps)) if len(gaps) else 0.0
