"""Parsing the cells of a table whose header is known."""

import io
import re
import unicodedata
from collections.abc import Collection, Generator, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np

from avsal.core.errors import AvsalError
from avsal.core.memory import raise_if_out_of_memory
from avsal.core.tables.labels import unguarded
from avsal.core.tables.text import open_text, quoted

if TYPE_CHECKING:
    import pandas as pd

_MISSING = ["", ".", "-", "NA", "N/A", "n/a", "na", "NaN", "nan", "NAN", "#N/A", "null", "NULL", "None"]
_NUL = "\ufffd"  # what a NUL is read as; some exports pad their labels with them
_MAY_BE_THOUSANDS = r"-?[1-9]\d{0,2}[.,]\d{3}"
_CHUNK_CELLS = 2_000_000
_EARLY_ROWS = 5000  # enough to tell what a column holds
# How a column is parsed. pandas's own "category" would take the labels 01 and 1 for one number.
_LABELS, _NUMBERS, _CELLS, _ANYTHING = "object", "float64", "str", "anything"


def column_key(name: str) -> str:
    """What stays of a column's name through spreadsheets and R: its letters and digits, in lower case."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


@dataclass(frozen=True)
class Table:
    """A table whose header has been found. Rows are parsed by `read`, and only the columns that are asked for."""

    path: Path
    names: Sequence[str]
    separator: str = "\t"
    header_line: int = 0  # counted from 1; 0 where the file has no header
    sheet: str | None = None  # the text, if it is not the file's own, as for a worksheet

    def open(self) -> AbstractContextManager[IO[str]]:
        return open_text(self.path) if self.sheet is None else io.StringIO(self.sheet)

    @cached_property
    def keys(self) -> list[str]:
        return [column_key(name) for name in self.names]

    def find(self, pattern: str, *, first: bool = False) -> int | None:
        """The column whose `column_key` is this regular expression. Alternatives after a space rank lower.

        Two columns that fit equally are refused, unless `first` takes the left one.
        """
        for choice in pattern.split():
            matches = [index for index, key in enumerate(self.keys) if re.fullmatch(choice, key)]
            if len(matches) > 1 and not first:
                twins = " and ".join(quoted(self.names[index]) for index in matches[:2])
                raise AvsalError(f"{self.path}: line {self.header_line} has both {twins}; rename or remove one")
            if matches:
                return matches[0]
        return None

    def missing_columns(self, missing: Sequence[str], remedy: str) -> AvsalError:
        place = f"line {self.header_line} has no column" if self.header_line else "found no header row that names"
        return AvsalError(f"{self.path}: {place} {', '.join(missing)}; {remedy}")

    def early_cells(self, columns: Collection[int], comment: str | None = None) -> pd.DataFrame:
        """The first few thousand rows of these columns as text, by line and by column index."""
        with closing(self._parse(dict.fromkeys(columns, _CELLS), ".", comment, _EARLY_ROWS)) as chunks:
            return next(chunks)

    def read(
        self,
        columns: Mapping[str, int],
        *,
        text: Collection[str] = (),
        unchecked: Collection[str] = (),
        comment: str | None = None,
    ) -> pd.DataFrame:
        """The rows that are not empty, indexed by line, with `columns` under the names given.

        Columns are float64; or categories if named in `text`; or whatever their cells are if named in `unchecked`.
        """
        import pandas as pd

        numeric = sorted({index for name, index in columns.items() if name not in text and name not in unchecked})
        kinds = {index: _ANYTHING if name in unchecked else _LABELS for name, index in columns.items()}
        kinds |= dict.fromkeys(numeric, _NUMBERS)
        for decimal in ".,":
            try:
                cells = pd.concat(self._parse(kinds, decimal, comment))
            except ValueError:
                continue
            if not any(np.isinf(cells[index]).any() for index in numeric):
                break
        else:
            raise self._bad_number(numeric, comment)
        if numeric and (self.separator, decimal) not in ((",", "."), (";", ",")):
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
                    dtype={str(index): kind for index, kind in kinds.items() if kind != _ANYTHING},
                    na_values={
                        str(index): [""] if kind in (_LABELS, "category") else _MISSING for index, kind in kinds.items()
                    },
                    keep_default_na=False,
                    decimal=decimal,
                    comment=comment,
                    index_col=False,
                    skipinitialspace=True,
                    skip_blank_lines=False,
                    low_memory=False,
                    chunksize=chunk or max(1, _CHUNK_CELLS // (spare + 1)),
                ):
                    cells.columns, cells.index = cells.columns.astype(int), cells.index + self.header_line + 1
                    if (line := cells.pop(spare).first_valid_index()) is not None:
                        raise AvsalError(
                            f"{self.path}: line {line} has more than the {spare} cells of the header; "
                            "name every column, and quote cells that hold the separator"
                        )
                    yield cells
            except pd.errors.ParserError as error:
                raise_if_out_of_memory(error)
                raise AvsalError(f"{self.path}: a quotation mark is never closed; export the table again") from error

    def _bad_number(self, numeric: Sequence[int], comment: str | None) -> AvsalError:
        """Name the first cell that is no number, under the decimal mark that most cells use."""
        import pandas as pd

        swap: dict[int, int] | None = None
        for cells in self._parse(dict.fromkeys(numeric, _CELLS), ".", comment):
            flat = cells.stack().dropna()
            if swap is None:
                clear = flat[~flat.str.fullmatch(_MAY_BE_THOUSANDS)]
                commas = clear.str.contains(",", regex=False).sum() > clear.str.contains(".", regex=False).sum()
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
        early = self.early_cells(numeric, comment)
        for cells in [early.stack()] if mark == "," else [early[[index]].stack() for index in numeric]:
            cells = cells.dropna().astype(str).str.strip()
            marked = cells[cells.str.contains(mark, regex=False)]
            grouped = len(marked) and marked.str.fullmatch(_MAY_BE_THOUSANDS).all()
            if grouped and (mark == "," or cells.str.fullmatch(r"\d{3}").any()):
                raise AvsalError(
                    f"{self.path}: line {marked.index[0][0]} has {quoted(marked.iloc[0])}, whose {mark!r} may mark "
                    "decimals or thousands; save it as comma-separated CSV, with no thousands separators"
                )


class _Headed(io.TextIOBase):
    """A text stream with a header line put before it."""

    def __init__(self, header: str, file: IO[str]) -> None:
        self._header, self._file = f"{header}\n", file

    def read(self, size: int | None = -1, /) -> str:
        header, self._header = self._header, ""
        # The parser would end a cell at a NUL, and so read a damaged number as a shorter one.
        return header + self._file.read(size or -1).replace("\0", _NUL)


def _labels(cells: pd.Series) -> pd.Series:
    """One spelling for each label: no guard or outer spaces, composed accents, and 12 for a spreadsheet's 12.0."""
    import pandas as pd

    codes, written = pd.factorize(cells.to_numpy())
    labels = [unicodedata.normalize("NFC", unguarded(str(label).rstrip(_NUL)).strip()) for label in written]
    if not any(re.fullmatch(r"\d+[.,](?!0$)\d+", label) for label in labels):  # beside 1.1, 1.0 is a name of its own
        labels = [re.sub(r"^(\d+)[.,]0$", r"\1", label) for label in labels]
    # The None at the end is what the code of an empty cell, -1, picks.
    merged, names = pd.factorize(np.array([label or None for label in labels] + [None], object))
    return pd.Series(pd.Categorical.from_codes(merged[codes], names), cells.index)
