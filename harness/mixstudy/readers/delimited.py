"""Delimited text, and which separator it has."""

import bz2
import csv
import gzip
import lzma
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import IO

from mixstudy.errors import InputError
from mixstudy.readers.grid import HandLaid, first_rows, holds_numbers, is_blank
from mixstudy.readers.numbers import is_number
from mixstudy.readers.reading import Reading, Row

_NO_SEPARATOR = "\x1f"  # in no text, so that each line is one cell
# Those that cannot be part of a number come first.
SEPARATORS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}
_NAMED = SEPARATORS | {"none": _NO_SEPARATOR, r"\t": "\t"}
_COMMENT = re.compile(r"#+( |\s*$)")  # but not #N/A, #12 or a column named #
_UNPACKERS: dict[str, Callable[..., IO[str]]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}


def _records(path: Path, encoding: str, separator: str) -> Iterator[tuple[Row, bool]]:
    """Each row, and whether it is a comment."""
    commented: re.Match[str] | None = None

    def lines(file: Iterable[str]) -> Iterator[str]:
        nonlocal commented
        for line in file:
            if line.count("\0") > 1:
                raise InputError("it is not text; if it is UTF-16, give --encoding utf-16")
            if commented := _COMMENT.match(line):
                line = line[commented.end() :].replace('"', "")
            yield line.expandtabs(1).strip() if separator == " " else line

    number, opener = 0, _UNPACKERS.get(path.suffix.lower(), open)
    # A wrong byte can spoil a name, or make a number text, but never makes another number.
    with opener(path, "rt", encoding=encoding, errors="replace", newline="") as file:
        reader = csv.reader(lines(file), delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for number, cells in enumerate(reader, 1):
                yield Row(number, [cell.strip() for cell in cells]), bool(commented)
        except csv.Error as fault:
            raise InputError(
                f"row {number + 1} is not valid delimited text ({fault}); check its quotes"
            ) from None
        except (EOFError, OSError, lzma.LZMAError, zlib.error) as fault:
            raise InputError(f"cannot be unpacked, as its extension says: {fault}") from None


def _rows(path: Path, encoding: str, separator: str) -> Iterator[Row]:
    """All but comments. One that names the columns of a table with no other header is kept."""
    records, last = _records(path, encoding, separator), Row(0, ())
    for row, commented in records:
        if commented or is_blank(row):
            last = row if commented else last
            continue
        if len(last.cells) == len(row.cells) and holds_numbers([row]) > holds_numbers([last]):
            yield last
        yield row
        break
    yield from (row for row, commented in records if not commented)


def _with_digits(rows: list[Row]) -> list[Row]:
    return [row for row in rows if any(re.search(r"\d", str(cell)) for cell in row.cells)]


def _splits(rows: list[Row]) -> bool:
    """Whether most rows with a digit have several cells, and a number among them."""
    split = sum(len(row.cells) > 1 and holds_numbers([row]) for row in rows)
    return split > 0 and 2 * split >= len(_with_digits(rows))


def _header(rows: list[Row]) -> Row | None:
    """The last row with words above the numbers, if it splits about as they do."""
    shapes = [(len(row.cells), sum(map(is_number, row.cells))) for row in rows]
    width, numbers = Counter(shape for shape in shapes if shape[1]).most_common(1)[0][0]
    above = takewhile(lambda row: sum(map(is_number, row.cells)) < numbers, rows)
    worded = [row for row in above if not all(map(is_number, row.cells))]
    return worded[-1] if worded and len(worded[-1].cells) >= max(width - 1, 2) else None


def _doubt(rows: list[Row], whole: str, split: str) -> InputError:
    number, cell = next(
        (row.number, cell)
        for row in rows
        for cell in map(str, row.cells)
        if is_number(cell) and SEPARATORS[split] in cell
    )
    return InputError(
        f"row {number}: {cell!r} could be one number or several; say which, with "
        f"--separator {whole} or --separator {split}"
    )


def _one_column_or(name: str, lines: list[Row], header: Row | None, reading: Reading) -> str:
    """Most lines read as one number, such as 1,5, and as several too."""
    separator, texts = SEPARATORS[name], {line.number: str(line.cells[0]) for line in lines}
    if not any(separator in text and is_number(text) for text in texts.values()):
        return separator if header else _NO_SEPARATOR
    if reading.decimal == separator or (not header and not is_number(lines[0].cells[0])):
        return _NO_SEPARATOR
    # "Ca, mg/l" over rows like 1,5 is one name or two.
    if header and ", " not in texts.get(header.number, ""):
        return separator
    raise _doubt(lines, "none", name)


def _spaces_or_commas(spaced: list[Row], reading: Reading) -> str:
    """Commas split the rows but no header, so they may be decimal marks among spaces."""
    commas = [cell for row in spaced for cell in map(str, row.cells) if re.search(r"\d,|,\d", cell)]
    decimal = commas and all(is_number(cell) and cell[-1] != "," for cell in commas)
    if not decimal or not _splits(spaced):
        return ","
    if _header(spaced) or reading.decimal == ",":
        return " "
    raise _doubt(spaced, "space", "comma")


def _find_separator(path: Path, reading: Reading) -> str:
    def split_at(separator: str) -> list[Row]:
        with suppress(InputError):
            return first_rows(partial(_rows, path, reading.encoding, separator), reading)[0]
        return []

    lines = split_at(_NO_SEPARATOR)
    whole = sum(is_number(line.cells[0]) for line in lines)
    for name, separator in SEPARATORS.items():
        if not _splits(rows := split_at(separator)):
            continue
        if whole and 2 * whole >= len(_with_digits(lines)):
            return _one_column_or(name, lines, _header(rows), reading)
        if separator == "," and not _header(rows):
            return _spaces_or_commas(split_at(" "), reading)
        return separator
    # With nothing to go by, commas give the message that users expect.
    return _NO_SEPARATOR if whole else ","


def open_text(path: Path, reading: Reading) -> HandLaid:
    if reading.separator is None:
        separator = _find_separator(path, reading)
    elif len(separator := _NAMED.get(reading.separator.lower(), reading.separator)) != 1 or (
        separator in '"\r\n'
    ):
        names = ", ".join([*SEPARATORS, "none"])
        raise InputError(f"--separator takes one character or one of {names}, not {separator!r}")
    return HandLaid(partial(_rows, path, reading.encoding, separator), reading, separator)
