"""Opening a file by its extension. Each format's library is imported only when it is needed."""

import math
import mmap
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

from mixstudy.errors import InputError
from mixstudy.readers.delimited import open_text
from mixstudy.readers.formulas import uncalculated
from mixstudy.readers.grid import Grid, first_rows, holds_numbers
from mixstudy.readers.reading import (
    HEAD_ROWS,
    MAX_ROWS,
    UNCALCULATED,
    Cell,
    Reading,
    Row,
    Source,
    check_length,
    folded,
)

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

_SAS_RECORD = 80  # bytes
_SAS_MEMBER = b"HEADER RECORD*******MEMB"


def _cell(value: object) -> Cell:
    """Dates and truth values become text, so that they are never taken for measurements."""
    if isinstance(value, float):
        return "" if math.isnan(value) else value
    if isinstance(value, int | Decimal) and not isinstance(value, bool):
        return str(value)  # a long identifier keeps its digits
    return "" if value is None else str(value).strip()


@contextmanager
def _read_as(kind: str, *faults: type[Exception]) -> Iterator[None]:
    try:
        yield
    except faults as fault:
        raise InputError(f"cannot be read as {kind}, as its extension says: {fault}") from None


class _Typed:
    """A format that names its columns itself. Its rows count from the first record."""

    separator: str | None = ","  # no locale has had a say in its text

    def __init__(
        self,
        head: dict[str, Iterable[Any]],
        read: Callable[[list[str]], dict[str, Iterable[Any]]],
        reading: Reading,
    ) -> None:
        # pandas stores a table's index under such a name.
        head = {name: head[name] for name in head if not name.startswith("__index_level_")}
        self.names, self._read, self._skipped = list(head), read, set(reading.skip_rows)
        records = zip(*head.values(), strict=True)
        self.head = [Row(at, list(map(_cell, cells))) for at, cells in enumerate(records, 1)]
        self.notes: list[str] = []

    def extract(self, positions: Sequence[int]) -> tuple[list[int], list[list[Cell]]]:
        names = [self.names[position] for position in positions]
        table = self._read(list(dict.fromkeys(names)))
        columns = [list(map(_cell, table[name])) for name in names]
        check_length(len(columns[0]))
        numbers = [at for at in range(1, len(columns[0]) + 1) if at not in self._skipped]
        return numbers, [[column[number - 1] for number in numbers] for column in columns]


def _open_parquet(path: Path, reading: Reading) -> Source:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def as_lists(table: Any) -> dict[str, Iterable[Any]]:
        if len(set(table.column_names)) < table.num_columns:
            raise InputError("two columns have the same name; rename one")
        # Through text, a single-precision 0.13 stays on its decimal grid.
        return {
            name: (
                column.cast(pa.string()).cast(pa.float64())
                if pa.types.is_float32(column.type)
                else column
            ).to_pylist()
            for name, column in zip(table.column_names, table.columns, strict=True)
        }

    def read(names: list[str]) -> dict[str, Iterable[Any]]:
        with _read_as("Parquet", pa.ArrowException, OSError):
            return as_lists(pq.read_table(path, columns=names))

    with _read_as("Parquet", pa.ArrowException, OSError), pq.ParquetFile(path) as file:
        check_length(file.metadata.num_rows)
        head = as_lists(next(file.iter_batches(HEAD_ROWS), file.schema_arrow.empty_table()))
    return _Typed(head, read, reading)


def _open_sas(path: Path, reading: Reading) -> Source:
    # pandas reads this format too, but turns 0 into 5.4e-79.
    from pyreadstat import PyreadstatError, ReadstatError, read_xport

    def read(names: list[str] | None, rows: int = MAX_ROWS + 1) -> dict[str, Iterable[Any]]:
        with _read_as("SAS transport", PyreadstatError, ReadstatError, UnicodeError):
            table, _ = read_xport(
                path, usecols=names, row_limit=rows, encoding="latin1", output_format="dict"
            )
        return dict(table)

    head = read(None, HEAD_ROWS)
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if content.find(_SAS_MEMBER) != content.rfind(_SAS_MEMBER):
            raise InputError("the file holds several data sets; export the one to fit on its own")
    if path.stat().st_size % _SAS_RECORD:
        raise InputError("the file is cut short; download or export it again")
    return _Typed(head, read, reading)


def _sheet_rows(sheet: "CalamineSheet", unknown: set[tuple[int, int]]) -> Iterator[Row]:
    # Rows come from the top of the sheet, but cells only from the first column in use.
    margin: list[Cell] = [""] * (sheet.start or (0, 0))[1]
    rows: Iterable[Sequence[object]] = sheet.iter_rows(preserve_errors=True) if sheet.start else ()
    # The sheet ends at its last value, which may come before its last formula.
    height, width = (max((place[axis] for place in unknown), default=-1) for axis in (0, 1))
    for number, values in zip_longest(range(1, max(height, sheet.total_height + 1) + 1), rows):
        cells = margin + list(map(_cell, values or ()))
        cells += [""] * (width + 1 - len(cells))
        if unknown:
            cells = [UNCALCULATED if (number, at) in unknown else c for at, c in enumerate(cells)]
        yield Row(number, cells)


def _open_workbook(path: Path, reading: Reading) -> Source:
    from python_calamine import CalamineError, load_workbook

    with (
        _read_as("a workbook", CalamineError, OSError, BadZipFile, KeyError, ParseError),
        load_workbook(path) as book,
    ):
        names = [
            name
            for name in book.sheet_names
            if reading.sheet is None or folded(name) == folded(reading.sheet)
        ]
        if not names:
            raise InputError(f"no sheet {reading.sheet!r}; choose from {_quoted(book.sheet_names)}")
        sheets = {
            name: partial(
                _sheet_rows,
                book.get_sheet_by_name(name, load_merged_cells=False),
                uncalculated(path, name) if path.suffix.lower() in (".xlsx", ".xlsm") else set(),
            )
            for name in names
        }
    filled = [name for name, rows in sheets.items() if holds_numbers(first_rows(rows, reading))]
    if len(filled) > 1:
        raise InputError(f"several sheets hold numbers: {_quoted(filled)}; choose with --sheet")
    return Grid(sheets[(filled or names)[0]], reading)


def _quoted(names: list[str]) -> str:
    return ", ".join(map(repr, names))


_OPENERS: dict[str, Callable[[Path, Reading], Source]] = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), _open_workbook),
    **dict.fromkeys((".parquet", ".pq"), _open_parquet),
    **dict.fromkeys((".xpt", ".xport"), _open_sas),
}


def open_source(path: Path, reading: Reading) -> Source:
    if not path.is_file():
        raise InputError("not a regular file" if path.exists() else "no such file")
    opener = _OPENERS.get(path.suffix.lower(), open_text)
    if reading.sheet is not None and opener is not _open_workbook:
        raise InputError("--sheet applies to workbooks only")
    try:
        return opener(path, reading)
    except OSError as fault:
        raise InputError(fault.strerror or str(fault)) from None
