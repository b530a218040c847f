"""Opening a file by its extension. Each format's library is imported only when it is needed."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import numpy as np

from mixstudy.errors import InputError
from mixstudy.readers.delimited import open_text
from mixstudy.readers.formulas import uncalculated
from mixstudy.readers.grid import HandLaid, first_rows, holds_numbers
from mixstudy.readers.reading import (
    HEAD_ROWS,
    MAX_ROWS,
    UNCALCULATED,
    Cell,
    Reading,
    Row,
    Tabular,
    check_length,
    folded,
    listed,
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


def _as_decimals(singles: Iterable[float | None]) -> list[float]:
    """Through text, a single-precision 0.13 stays on its decimal grid."""
    return list(np.array(singles, np.float32).astype(str).astype(float).tolist())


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


def _open_parquet(path: Path, reading: Reading) -> Tabular:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def as_lists(table: Any) -> dict[str, Iterable[Any]]:
        if len(set(table.column_names)) < table.num_columns:
            raise InputError("two columns have the same name; rename one")
        columns = zip(table.column_names, table.columns, strict=True)
        return {
            name: (_as_decimals if pa.types.is_float32(column.type) else list)(column.to_pylist())
            for name, column in columns
        }

    def read(names: list[str]) -> dict[str, Iterable[Any]]:
        with _read_as("Parquet", pa.ArrowException, OSError):
            return as_lists(pq.read_table(path, columns=names))

    with _read_as("Parquet", pa.ArrowException, OSError), pq.ParquetFile(path) as file:
        check_length(file.metadata.num_rows)
        head = as_lists(next(file.iter_batches(HEAD_ROWS), file.schema_arrow.empty_table()))
    return _Typed(head, read, reading)


def _open_statistical(kind: str, function: str, path: Path, reading: Reading) -> Tabular:
    # pandas reads some of these too, but turns a transport file's 0 into 5.4e-79.
    import pyreadstat

    def read(names: list[str] | None, rows: int = MAX_ROWS + 1) -> dict[str, Iterable[Any]]:
        options = {"encoding": "latin1"} if function == "read_xport" else {}
        with _read_as(kind, pyreadstat.PyreadstatError, pyreadstat.ReadstatError, UnicodeError):
            table, about = getattr(pyreadstat, function)(
                path, usecols=names, row_limit=rows, output_format="dict", **options
            )
        singles = [name for name in table if about.readstat_variable_types[name] == "float"]
        return dict(table) | {name: _as_decimals(table[name]) for name in singles}

    return _Typed(read(None, HEAD_ROWS), read, reading)


def _open_transport(path: Path, reading: Reading) -> Tabular:
    source = _open_statistical("SAS transport", "read_xport", path, reading)
    if path.stat().st_size % _SAS_RECORD:
        raise InputError("the file is cut short; download or export it again")
    if path.read_bytes().count(_SAS_MEMBER) > 1:
        raise InputError("the file holds several data sets; export the one to fit on its own")
    return source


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


def _open_workbook(path: Path, reading: Reading) -> Tabular:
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
            raise InputError(f"no sheet {reading.sheet!r}; choose from {listed(book.sheet_names)}")
        sheets = {
            name: partial(
                _sheet_rows,
                book.get_sheet_by_name(name, load_merged_cells=False),
                uncalculated(path, name) if path.suffix.lower() in (".xlsx", ".xlsm") else set(),
            )
            for name in names
        }
    tops = {name: first_rows(rows, reading)[0] for name, rows in sheets.items()}
    filled = [name for name, top in tops.items() if holds_numbers(top)]
    words = {name: {folded(cell) for row in tops[name] for cell in row.cells} for name in filled}
    wanted = {folded(name) for name in reading.columns if not name.isdecimal()}
    filled = [name for name in filled if wanted <= words[name]] or filled
    if len(filled) > 1:
        raise InputError(f"several sheets hold numbers: {listed(filled)}; choose with --sheet")
    return HandLaid(sheets[(filled or names)[0]], reading)


_OPENERS: dict[str, Callable[[Path, Reading], Tabular]] = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), _open_workbook),
    **dict.fromkeys((".parquet", ".pq"), _open_parquet),
    **dict.fromkeys((".xpt", ".xport"), _open_transport),
    **dict.fromkeys((".sav", ".zsav"), partial(_open_statistical, "SPSS", "read_sav")),
    ".dta": partial(_open_statistical, "Stata", "read_dta"),
    ".sas7bdat": partial(_open_statistical, "SAS", "read_sas7bdat"),
}
_UNREAD = {
    "R data": (".rda", ".rdata", ".rds"),
    "MATLAB": (".mat",),
    "HDF5 or netCDF": (".h5", ".hdf5", ".nc"),
    "NumPy or pickle": (".npy", ".npz", ".pkl", ".pickle"),
    "Arrow": (".feather", ".arrow"),
    "database": (".sqlite", ".db", ".mdb", ".accdb", ".dbf"),
    "archive": (".zip", ".tar", ".tgz", ".7z", ".rar", ".zst"),
    "document": (".pdf", ".doc", ".docx", ".numbers"),
    "JMP, Minitab or Prism": (".jmp", ".mtw", ".mpx", ".prism"),
}


def open_source(path: Path, reading: Reading) -> Tabular:
    if not path.is_file():
        raise InputError("not a regular file" if path.exists() else "no such file")
    for kind, endings in _UNREAD.items():
        if path.suffix.lower() in endings:
            raise InputError(f"{kind} files ({path.suffix}) are not read; save the table as CSV")
    opener = _OPENERS.get(path.suffix.lower(), open_text)
    if reading.sheet is not None and opener is not _open_workbook:
        raise InputError("--sheet applies to workbooks only")
    try:
        return opener(path, reading)
    except OSError as fault:
        raise InputError(fault.strerror or str(fault)) from None
