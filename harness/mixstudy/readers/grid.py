"""A table laid out by hand, in a text file or a worksheet."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from mixstudy.errors import InputError
from mixstudy.readers.layout import find_layout
from mixstudy.readers.numbers import is_number
from mixstudy.readers.reading import HEAD_ROWS, Cell, Reading, Row, as_written, check_length

Rows = Callable[[], Iterator[Row]]  # starts again at each call

_SUMMARY_WORDS = (
    *("total", "totals", "grand total", "sum", "count", "mean", "average", "median"),
    *("min", "minimum", "max", "maximum", "sd", "stdev", "std"),
)
_SUMMARY_LABELS = frozenset(
    form + colon
    for word in _SUMMARY_WORDS
    for form in (word, word.upper(), word.title(), word.capitalize())
    for colon in ("", ":")
)


def is_blank(row: Row) -> bool:
    return all(cell == "" for cell in row.cells)


def first_rows(rows: Rows, reading: Reading) -> list[Row]:
    kept = (row for row in rows() if row.number not in reading.skip_rows and not is_blank(row))
    return list(islice(kept, HEAD_ROWS))


def _rows_text(numbers: Sequence[int]) -> str:
    return f"row {numbers[0]}" if len(numbers) == 1 else f"rows {numbers[0]} to {numbers[-1]}"


class Grid:
    def __init__(self, rows: Rows, reading: Reading, separator: str | None = None) -> None:
        self._rows, self._reading, self.separator = rows, reading, separator
        top = first_rows(rows, reading)
        if not top:
            raise InputError("the file is empty")
        if not (layout := find_layout(top, reading)):
            hint = "; if it is not UTF-8 text, give --encoding" if separator else ""
            raise InputError(f"no numbers found, up to row {top[-1].number}{hint}")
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
        for row in self.head:
            self._check_width(row)

    def _describe(self, top: list[Row]) -> list[str]:
        header = self._header.number if self._header else self._start
        notes = [] if self._header else [f"There is no header: the values start in row {header}."]
        if above := [row.number for row in top if row.number < header]:
            notes.append(f"Skipped {_rows_text(above)}, above the table in row {header}.")
        if units := [row.number for row in top if header < row.number < self._start]:
            notes.append(f"Skipped the units in {_rows_text(units)}.")
        return notes

    def _check_width(self, row: Row) -> None:
        """A stray separator, or a gap among spaces, would shift values to the wrong column."""
        found, wanted = len(row.cells), len(self.names)
        beyond = any(cell != "" for cell in row.cells[wanted:])
        if found > wanted and (beyond or found > self._usual_width):
            advice = "quote any cell that holds the separator, or set --separator"
        elif found < wanted and self.separator == " " and not self._reading.stack:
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
        labels: dict[int, frozenset[Cell]] = {}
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
            if not _SUMMARY_LABELS.isdisjoint(row.cells):
                labels[row.number] = _SUMMARY_LABELS.intersection(row.cells)
            numbers += [*blanks, row.number]
            check_length(len(numbers))
            for column, position in zip(columns, positions, strict=True):
                column += [*[""] * len(blanks), row.at(position)]
            blanks = []
        end = self._end_of_data(numbers, labels)
        return numbers[:end], [column[:end] for column in columns]

    def _end_of_data(self, numbers: list[int], labels: dict[int, frozenset[Cell]]) -> int:
        """Before closing rows such as "Total". A label that repeats is a category instead."""
        uses, end = Counter(label for found in labels.values() for label in found), len(numbers)
        while end and any(uses[label] == 1 for label in labels.get(numbers[end - 1], ())):
            end -= 1
        if end < len(numbers):
            self.notes.append(f"Skipped the totals or averages in {_rows_text(numbers[end:])}.")
        return end


def holds_numbers(rows: Sequence[Row]) -> bool:
    return any(is_number(cell) for row in rows for cell in row.cells)
