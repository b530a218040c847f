"""Finding the header and the first row of data among titles, export details and units."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

from mixstudy.errors import InputError
from mixstudy.readers.labels import refuse_unnamed_limits
from mixstudy.readers.numbers import is_number
from mixstudy.readers.reading import HEAD_ROWS, MISSING, Reading, Row, as_written, folded

# Text that is likelier a spoilt value than a name: n.d., <LOD, #DIV/0!, 3.6 mg, about 3.6.
_LIKE_A_VALUE = re.compile(
    r"n\.?d\.?|b\.?[dq]\.?l\.?|b/[dq]|lo[dq]|trace|not detected|missing|[+-]?inf(inity)?|[\W\d]+"
    r"|[<>\u2264\u2265].*|#[a-z/0]+[!?]|[~(+-]?[.,]?\d[\d.,]*(\s\S+|[a-z]+/[a-z]+)"
    r"|(about|approx\.?|ca\.|c\.|~) -?\d[\d.,]*",
    re.IGNORECASE,
)
_LIKE_A_UNIT = re.compile(r"\(\D.*\)|\[.*\]|[^\W\d]{1,5}/\w{1,5}|[%-]|°\w")
_RULE = re.compile(r"[-=_+:]{3,}")
_YEAR = re.compile(r"(19|20)\d\d")


def _numeric_columns(rows: Sequence[Row]) -> list[int]:
    filled: Counter[int] = Counter()
    numbers: Counter[int] = Counter()
    for row in rows:
        for position, cell in enumerate(row.cells):
            filled[position] += cell not in MISSING
            numbers[position] += is_number(cell)
    common = [at for at, count in numbers.items() if count and 4 * count >= filled[at]]
    return common or [at for at, count in numbers.items() if count]


def _texts(row: Row, numeric: list[int]) -> list[str]:
    return [as_written(row.at(at)) for at in numeric if row.at(at) != ""]


def _filled(row: Row) -> int:
    return sum(cell != "" for cell in row.cells)


def _label(row: Row, numeric: list[int]) -> str:
    return next((as_written(cell) for at, cell in enumerate(row.cells) if at not in numeric), "")


def _numbers(row: Row, numeric: list[int]) -> int:
    return sum(is_number(row.at(at)) for at in numeric)


def _holds_units(row: Row, numeric: list[int]) -> bool:
    texts = [text for text in _texts(row, numeric) if text not in MISSING]
    if len(texts) == 1 and _LIKE_A_VALUE.fullmatch(texts[0]):
        return False
    return bool(texts) and all(map(_LIKE_A_UNIT.fullmatch, texts))


def _is_subheader(row: Row, numeric: list[int], marks: frozenset[str]) -> bool:
    """Units, a rule, or words that belong to no labelled row; never a spoilt value."""
    texts = [text for text in _texts(row, numeric) if text not in marks]
    if _holds_units(row, numeric) or (texts and all(map(_RULE.fullmatch, texts))):
        return True
    words = [text for text in texts if text != "-"]
    spoilt = _numbers(row, numeric) or any(map(_LIKE_A_VALUE.fullmatch, words))
    return bool(words) and len(row.cells) > 1 and not _label(row, numeric) and not spoilt


def _named_header(top: Sequence[Row], numeric: list[int], reading: Reading) -> Row | None:
    """The row that holds the columns asked for. A small number is a position, not a name."""
    names = {folded(name) for name in reading.columns if not re.fullmatch(r"\d{1,3}", name)}
    found = [row for row in top if names and names <= set(map(folded, row.cells))]
    return max(reversed(found), key=lambda row: len(_texts(row, numeric)), default=None)


def _likeliest_header(top: Sequence[Row], numeric: list[int], marks: frozenset[str]) -> Row | None:
    """The fullest row of words over the numeric columns, and the last of them if several tie."""
    width = len(top[-1].cells)
    labels = [
        row
        for row in top
        if not _numbers(row, numeric)
        and 2 * len(texts := _texts(row, numeric)) >= len(numeric)
        and len(row.cells) >= min(width, 2)
        and not marks.issuperset(texts)
    ]
    labels = [row for row in labels if not _holds_units(row, numeric)] or labels
    names = [row for row in labels if not all(map(_LIKE_A_VALUE.fullmatch, _texts(row, numeric)))]
    if labels and not names:
        number, text = labels[0].number, _texts(labels[0], numeric)[0]
        raise InputError(
            f"row {number}: {text!r} could be a column's name or a value; say which, with "
            f"--header {number} or --header 0"
        )
    if not names:
        return None
    header = max(reversed(names), key=lambda row: (len(_texts(row, numeric)), _filled(row)))
    for rival in names:
        # A title is narrower than a header or, over a single column, has several words.
        filled, words = _filled(rival), len(as_written(rival.cells[0]).split())
        alike = filled >= max(_filled(header), 2) or width == words == 1
        if alike and rival.number == header.number - 1:
            raise InputError(
                f"row {rival.number} or row {header.number} could be the header; say which "
                "with --header, or name a column with --column"
            )
    return header


def _refuse_numeric_names(data: Sequence[Row], numeric: list[int]) -> None:
    """A first row unlike the next: years, words among numbers, or pandas' names 0, 1, 2."""
    first, *rest = (_texts(row, numeric) for row in data[:10])
    years = [all(map(_YEAR.fullmatch, texts)) for texts in (first, *rest)]
    whole = [all(map(str.isdecimal, texts)) for texts in rest]
    numbered = first == [str(position) for position in range(len(first))]
    unlike = (years[0] and not any(years[1:])) or (numbered and not any(whole))
    words = [text for text in first if text not in MISSING and not is_number(text)]
    if (rest and unlike) or not all(map(_LIKE_A_VALUE.fullmatch, words)):
        raise InputError(
            f"row {data[0].number} could hold the columns' names or values; say which, with "
            f"--header {data[0].number} or --header 0"
        )


def _stated_header(rows: Sequence[Row], number: int) -> Row | None:
    header = next((row for row in rows if row.number == number), None)
    if number and header is None:
        raise InputError(f"--header {number}: that row is empty, or too far down")
    return header


def find_layout(rows: Sequence[Row], reading: Reading) -> tuple[Row | None, int] | None:
    """The header and the first row of data, from rows that are not blank and hold some number."""
    if not (numeric := _numeric_columns(rows)):
        return None
    marks = MISSING | {*reading.missing, *reading.nondetect}
    counts = [_numbers(row, numeric) for row in rows]
    plainly_data = min(max(counts), len(numeric) // 2 + 1)
    top = rows[: next(at for at, count in enumerate(counts) if count >= plainly_data) + 1]
    if reading.header is not None:
        header = _stated_header(rows, reading.header)
    else:
        header = _named_header(top, numeric, reading) or _likeliest_header(top, numeric, marks)
    if header:
        below = [row for row in rows if row.number > header.number]
        above = [header, *takewhile(lambda row: _is_subheader(row, numeric, marks), below)]
        if reading.header is None:
            refuse_unnamed_limits(below[len(above) - 1 :], numeric, len(rows) < HEAD_ROWS)
        return header, above[-1].number + 1
    if reading.header == 0:
        return None, 1
    data = [row for row in rows if _numbers(row, numeric) or marks & {*_texts(row, numeric)}]
    _refuse_numeric_names(data, numeric)
    return None, data[0].number
