"""The options that say how a file is read, and the columns that every format gives."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol
from unicodedata import normalize

from mixstudy.errors import InputError, abridged
from mixstudy.limits import MAX_N

HEAD_ROWS = 500  # from which a table's layout is judged
MAX_ROWS = 2 * MAX_N  # some cells may be empty
_MOST_LISTED = 30

Cell = str | float  # text is stripped, and an empty cell is ""
UNCALCULATED = math.nan  # a formula with no result

# Spelt out, since "Na" is sodium.
MISSING = frozenset(
    {"", ".", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null", "None"}
)


@dataclass(frozen=True)
class Reading:
    """Each field is the command's option of that name."""

    columns: Sequence[str] = ()
    stack: bool = False
    joint: bool = False
    keep: Sequence[str] = ()
    where: Sequence[tuple[str, str]] = ()  # a column, and a value that it may hold
    counts: str | None = None
    sheet: str | None = None
    header: int | None = None
    skip_rows: Sequence[int] = ()
    separator: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"
    missing: Sequence[str] = ()
    nondetect: Sequence[str] = ()


class Row(NamedTuple):
    number: int  # from 1, as a spreadsheet shows it
    cells: Sequence[Cell]

    def at(self, position: int) -> Cell:
        return self.cells[position] if position < len(self.cells) else ""


class Tabular(Protocol):
    """A file's table, whose columns are read only when asked for."""

    names: list[str]  # "" for a column without one
    head: list[Row]  # the first rows of data
    separator: str | None  # of a text file
    notes: list[str]  # what was assumed about the layout

    def extract(self, positions: Sequence[int]) -> tuple[list[int], list[list[Cell]]]:
        """The rows' numbers, and the cells of each of these columns."""
        ...


def as_written(cell: Cell) -> str:
    return cell if isinstance(cell, str) else repr(cell).removesuffix(".0")


def folded(name: Cell) -> str:
    """A name without the differences of case and spacing that nobody means."""
    return " ".join(normalize("NFKC", as_written(name)).casefold().split())


def listed(names: Sequence[object]) -> str:
    return abridged([*map(repr, names)], _MOST_LISTED)


def check_length(rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"the table has over {MAX_ROWS:,} rows; the limit is {MAX_N:,} values")
