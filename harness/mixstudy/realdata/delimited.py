"""Delimited text, and which separator it has."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from mixstudy.errors import InputError
from mixstudy.realdata.grid import Grid, first_rows, holds_numbers
from mixstudy.realdata.numbers import is_number
from mixstudy.realdata.reading import Reading, Row

_NO_SEPARATOR = "\x1f"  # in no text, so that each line is one cell
# Those that cannot be part of a number come first.
SEPARATORS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}
_NAMED = SEPARATORS | {"none": _NO_SEPARATOR, r"\t": "\t"}


def _rows(path: Path, encoding: str, separator: str) -> Iterator[Row]:
    number = 0
    # A wrong byte can spoil a name, or make a number text, but never makes another number.
    with path.open(encoding=encoding, errors="replace", newline="") as file:
        lines = (line.expandtabs(1).strip() for line in file) if separator == " " else file
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for number, cells in enumerate(reader, 1):
                yield Row(number, [cell.strip() for cell in cells])
        except csv.Error as fault:
            raise InputError(
                f"row {number + 1} is not valid delimited text ({fault}); check its quotes"
            ) from None


def _split_width(rows: list[Row]) -> int:
    """The usual number of cells, if most rows with a digit split into several with a number."""
    with_digits = [row for row in rows if any(re.search(r"\d", str(cell)) for cell in row.cells)]
    split = [row for row in with_digits if len(row.cells) > 1 and holds_numbers([row])]
    if not split or 2 * len(split) < len(with_digits):
        return 0
    return Counter(len(row.cells) for row in split).most_common(1)[0][0]


def _has_header(rows: list[Row], width: int) -> bool:
    """Whether a row of words has about as many cells as the rows of numbers below it."""
    for row in rows:
        if len(row.cells) >= max(width - 1, 2) and not all(map(is_number, row.cells)):
            return True
        if len(row.cells) >= width:
            break
    return False


def _one_column_or(name: str, lines: list[Row], has_header: bool, reading: Reading) -> str:
    """Every line reads as one number, such as 1,5, and as several too."""
    words = [str(line.cells[0]) for line in lines if not is_number(line.cells[0])]
    if reading.decimal == "," or (words and not has_header):
        return _NO_SEPARATOR
    # "Ca, mg/l" over rows like 1,5 is one name or two.
    if has_header and not any(", " in word for word in words):
        return SEPARATORS[name]
    example = next(line for line in lines if is_number(line.cells[0]))
    raise InputError(
        f"row {example.number}: {example.cells[0]!r} could be one number or several; say which, "
        f"with --separator none or --separator {name}"
    )


def _find_separator(path: Path, reading: Reading) -> str:
    def split_at(separator: str) -> list[Row]:
        with suppress(InputError):
            return first_rows(partial(_rows, path, reading.encoding, separator), reading)
        return []

    lines = split_at(_NO_SEPARATOR)
    one_column = 2 * sum(is_number(line.cells[0]) for line in lines) >= max(len(lines) - 2, 1)
    for name, separator in SEPARATORS.items():
        rows = split_at(separator)
        if not (width := _split_width(rows)):
            continue
        if one_column:
            return _one_column_or(name, lines, _has_header(rows, width), reading)
        return separator
    # With nothing to go by, commas give the message that users expect.
    return _NO_SEPARATOR if holds_numbers(lines) else ","


def open_text(path: Path, reading: Reading) -> Grid:
    if reading.separator is None:
        separator = _find_separator(path, reading)
    elif len(separator := _NAMED.get(reading.separator.lower(), reading.separator)) != 1 or (
        separator in '"\r\n'
    ):
        names = ", ".join([*SEPARATORS, "none"])
        raise InputError(f"--separator takes one character or one of {names}, not {separator!r}")
    return Grid(partial(_rows, path, reading.encoding, separator), reading, separator)
