"""Numbers as people write them: either decimal mark, thousands, and `<` or `>` for a limit."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain

from mixstudy.errors import InputError
from mixstudy.readers.reading import Cell

OTHER_MARK = {".": ",", ",": "."}
_GAPS = " '\u00a0\u2009\u202f\u2019"  # between thousands, whatever the decimal mark
_MINUS = "\u2212\u2013"
_SIDES = {"": 0, "<": -1, "\u2264": -1, ">": 1, "\u2265": 1}
_START = rf"(?:(?i:n\.?d\.?|b[dq]l|lo[dq])?\s*([<>\u2264\u2265])=?\s*)?([+\-{_MINUS}]?"


def _grammar(mark: str) -> re.Pattern[str]:
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{OTHER_MARK[mark]}{_GAPS}][0-9]{{3}})+"
    digits = rf"(?:{whole})(?:[{mark}][0-9]*)?|[{mark}][0-9]+"
    return re.compile(rf"{_START}(?:{digits})(?:[eE][+\-{_MINUS}]?[0-9]+)?)")


_NUMBER = {mark: _grammar(mark) for mark in OTHER_MARK}
_TO_PYTHON = {
    mark: str.maketrans(mark + _MINUS, ".--", other + _GAPS) for mark, other in OTHER_MARK.items()
}
# A number under both marks, but a thousand times larger under one.
_TWO_WAYS = re.compile(rf"{_START}[1-9][0-9]{{0,2}}[.,][0-9]{{3}})")
_HUNDREDS = re.compile(r"-?[1-9][0-9]{2}")


def is_number(cell: Cell) -> bool:
    return not isinstance(cell, str) or any(form.fullmatch(cell) for form in _NUMBER.values())


def parse(cell: Cell, mark: str) -> tuple[float, int] | None:
    """The value, with -1 for "below it", 1 for "above it" or 0; None if it is no number."""
    if not isinstance(cell, str):
        return cell, 0
    if match := _NUMBER[mark].fullmatch(cell):
        return float(match[2].translate(_TO_PYTHON[mark])), _SIDES[match[1] or ""]
    return None


def _proven_mark(texts: Iterable[str]) -> str | None:
    for text in texts:
        marks = [mark for mark, form in _NUMBER.items() if form.fullmatch(text)]
        if len(marks) == 1:
            return marks[0]
    return None


def decimal_mark(
    cells: Sequence[Cell], rows: Sequence[int], nearby: Iterable[Cell], separator: str | None
) -> str:
    """The mark that these cells prove, or failing them `nearby` ones; never a guess at 1,234."""
    texts = [cell for cell in cells if isinstance(cell, str)]
    mark = _proven_mark(chain(texts, (cell for cell in nearby if isinstance(cell, str))))
    # A point is the usual mark, unless semicolons or values like 987 beside 1.234 speak against it.
    if not mark and separator != ";":
        mark = "." if separator == "," or not any(map(_HUNDREDS.fullmatch, texts)) else None
    signs = OTHER_MARK[mark] if mark else ".,"
    signed = [text for text in texts if signs[0] in text or signs[-1] in text]
    doubtful = next(filter(_TWO_WAYS.fullmatch, signed), None)
    # 1,234.5 shows that thousands are marked; without it, 1,234 among points may be a slip.
    if doubtful is None or (mark and _proven_mark(signed) == mark):
        return mark or "."
    small, large = sorted(abs(read[0]) for mark in OTHER_MARK if (read := parse(doubtful, mark)))
    raise InputError(
        f"row {rows[cells.index(doubtful)]}: {doubtful!r} could be {small:g} or {large:g}; "
        "give the decimal mark, with --decimal point or --decimal comma"
    )
