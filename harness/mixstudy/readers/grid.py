"""A table laid out by hand, in a text file or a worksheet."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from mixstudy.errors import InputError
from mixstudy.readers.labels import is_label, is_limits
from mixstudy.readers.layout import find_layout
from mixstudy.readers.numbers import is_number
from mixstudy.readers.reading import (
    HEAD_ROWS,
    MISSING,
    Cell,
    Reading,
    Row,
    as_written,
    check_length,
)

Rows = Callable[[], Iterator[Row]]  # starts again at each call

_WITH_UNIT = re.compile(r"(.{0,30}?\d)(?:\s|(?=[%°]))([%°]\w?|[^\W\d]\S{0,11})")


def is_blank(row: Row) -> bool:
    return all(cell == "" for cell in row.cells)


def _without(units: dict[int, str], row: Row) -> Row:
    found = {at: _WITH_UNIT.fullmatch(str(row.at(at))) for at in units}
    bare = {at: match[1] for at, match in found.items() if match and match[2] == units[at]}
    return (
        Row(row.number, [bare.get(at, cell) for at, cell in enumerate(row.cells)]) if bare else row
    )


def first_rows(rows: Rows, reading: Reading) -> tuple[list[Row], dict[int, str]]:
    """Also the unit that most cells of a column end in, by position; the rows come without it."""
    kept = (row for row in rows() if row.number not in reading.skip_rows and not is_blank(row))
    top = list(islice(kept, HEAD_ROWS))
    cells = (
        (at, _WITH_UNIT.fullmatch(str(cell))) for row in top for at, cell in enumerate(row.cells)
    )
    uses = Counter((at, match[2]) for at, match in cells if match and is_number(match[1]))
    filled = Counter(at for row in top for at, cell in enumerate(row.cells) if cell not in MISSING)
    units = {at: unit for (at, unit), count in uses.items() if 2 * count > filled[at] > 1}
    return [_without(units, row) for row in top], units


def _rows_text(numbers: Sequence[int]) -> str:
    return f"row {numbers[0]}" if len(numbers) == 1 else f"rows {numbers[0]} to {numbers[-1]}"


def _labels(row: Row, positions: Sequence[int]) -> set[str]:
    """Words that mark a row as no observation. Among the values, "LOD" stands for one."""
    words = ((at, str(cell)) for at, cell in enumerate(row.cells) if is_label(cell))
    return {
        # Each batch may have its own row of limits, so in the first column that is no category.
        f"{word}: row {row.number}" if at == 0 and is_limits(word) else word
        for at, word in words
        if at not in positions or not is_limits(word)
    }


class HandLaid:
    def __init__(self, rows: Rows, reading: Reading, separator: str | None = None) -> None:
        self._rows, self._reading, self.separator = rows, reading, separator
        top, self._units = first_rows(rows, reading)
        if not top:
            raise InputError("the file is empty")
        if not (layout := find_layout(top, reading)):
            raise InputError(f"no numbers found, up to row {top[-1].number}")
        self._header, self._start = layout
        self.head = [row for row in top if row.number >= self._start]
        if not self.head:
            raise InputError(f"no rows follow the header in row {top[-1].number}")
        widths = Counter(len(row.cells) for row in self.head)
        self._usual_width = widths.most_common(1)[0][0]
        if self._header:
            self.names = [as_written(cell) for cell in self._header.cells]
        else:
            self.names = [""] * (max(widths) if reading.stack else self._usual_width)
        self.notes = self._describe(top)
        # R leaves its rows' names unnamed. After a comma, a cell too many may be a number's rest.
        row_names = {row.at(0) for row in self.head if row.at(len(self.names)) != ""}
        if (
            separator != ","
            and {*widths} == {len(self.names) + 1}
            and len(row_names) == len(self.head)
        ):
            self.names.insert(0, "")
            self.notes.append("The header is one cell short, so the first column names the rows.")
        for row in self.head:
            self._check_width(row)

    def _describe(self, top: list[Row]) -> list[str]:
        header = self._header.number if self._header else self._start
        notes = [] if self._header else [f"There is no header: the values start in row {header}."]
        if above := [row.number for row in top if row.number < header]:
            notes.append(f"Skipped {_rows_text(above)}, above the table in row {header}.")
        if units := [row.number for row in top if header < row.number < self._start]:
            notes.append(f"Skipped {_rows_text(units)}, between the header and the values.")
        return notes + [f"Column {at + 1} is in {unit!r}." for at, unit in self._units.items()]

    def _check_width(self, row: Row) -> None:
        """A stray separator, or a gap among spaces, would shift values to the wrong column."""
        found, wanted = len(row.cells), len(self.names)
        beyond = any(cell != "" for cell in row.cells[wanted:])
        if found > wanted and (beyond or found > self._usual_width):
            advice = "quote any cell that holds the separator, or set --separator"
        elif (
            found < wanted
            and self.separator == " "
            and not self._reading.stack
            and holds_numbers([row])
        ):
            advice = "write NA for a missing value, give --stack if all are one sample"
        else:
            return
        raise InputError(
            f"row {row.number} has {found} cells, but the table has {wanted} columns; {advice}, "
            f"or leave the row out with --skip-row {row.number}"
        )

    def extract(self, positions: Sequence[int]) -> tuple[list[int], list[list[Cell]]]:
        numbers: list[int] = []
        columns: list[list[Cell]] = [[] for _ in positions]
        labels: dict[int, set[str]] = {}
        skipped, blanks = set(self._reading.skip_rows), []
        for row in self._rows():
            if row.number < self._start or row.number in skipped:
                continue
            if is_blank(row):
                # Where there is but one column, a blank row before a value is an empty cell.
                blanks += [row.number] * (len(self.names) == 1)
                continue
            if len(row.cells) != len(self.names):
                self._check_width(row)
            row = _without(self._units, row) if self._units else row
            if len(row.cells) < len(self.names) and not holds_numbers([row]):
                labels[row.number] = {f"the footnote in row {row.number}"}
            elif any(map(is_label, row.cells)):
                labels[row.number] = _labels(row, positions)
            numbers += [*blanks, row.number]
            check_length(len(numbers))
            for column, position in zip(columns, positions, strict=True):
                column += [*[""] * len(blanks), row.at(position)]
            blanks = []
        data = self._data(numbers, labels)
        return numbers[data], [column[data] for column in columns]

    def _data(self, numbers: list[int], labels: dict[int, set[str]]) -> slice:
        """Between rows such as "LOD" and "Total". A label that repeats is a category instead."""
        uses = Counter(label for found in labels.values() for label in found)
        once = {at: [each for each in found if uses[each] == 1] for at, found in labels.items()}
        limits = {number for number, found in once.items() if any(map(is_limits, found))}
        start, end = 0, len(numbers)
        while start < end and numbers[start] in limits:
            start += 1
        while start < end and once.get(numbers[end - 1]):
            end -= 1
        if amid := limits.intersection(numbers[start:end]):
            raise InputError(
                f"row {min(amid)} holds limits; leave it out with --skip-row {min(amid)}"
            )
        for outside in filter(None, (numbers[:start], numbers[end:])):
            self.notes.append(f"Skipped the limits, totals or notes in {_rows_text(outside)}.")
        return slice(start, end)


def holds_numbers(rows: Sequence[Row]) -> bool:
    return any(is_number(cell) for row in rows for cell in row.cells)
