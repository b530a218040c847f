"""Rows that are no observation, such as detection limits and totals: by label, or by looks."""

import re
from collections.abc import Sequence
from functools import lru_cache

from mixstudy.errors import InputError
from mixstudy.readers.numbers import is_number, parse
from mixstudy.readers.reading import Cell, Row, as_written

is_limits = re.compile(
    r"((\w+ )?(det|report|quant)\w*\W*limits?|limits?( of \w+)?|l?lo[dqr]|m[dqr]l|pql)"
    r"( ?[(\[:,].*)?",
    re.IGNORECASE,
).fullmatch
_SUMMARY = re.compile(
    r"((grand )?totals?|sum|count|mean|average|median|min(imum)?|max(imum)?|sd|stdev|std):?", re.I
)
_FEWEST_COMPARED = 5
# How many times below the other rows limits lie: if named unlike them, and whatever their name.
_LOW, _FAR_BELOW = 3, 10


@lru_cache(1000)
def is_label(cell: Cell) -> bool:
    return isinstance(cell, str) and bool(_SUMMARY.fullmatch(cell) or is_limits(cell))


def _form(cell: Cell) -> str:
    """What a series of names shares: B# for B12."""
    return "#" if is_number(cell) else re.sub(r"\d+", "#", as_written(cell))


def _is_named_apart(own: Cell, others: Sequence[Cell]) -> bool:
    form, forms = _form(own), set(map(_form, others))
    if form in forms:
        return False
    is_series = "#" not in form or 2 * len(forms) <= len(others)
    return not form or (is_series and all("#" in each for each in forms))


def _read(cell: Cell) -> tuple[float, int] | None:
    return parse(cell, ".") or parse(cell, ",")


def _looks_like_limits(row: Row, others: Sequence[Row], numeric: Sequence[int]) -> bool:
    far_below = []
    for at in numeric:
        if not (own := _read(row.at(at))):
            continue
        limit, rest = own[0], [read for other in others if (read := _read(other.at(at)))]
        measured = [value for value, side in rest if side >= 0]
        least, most = min(measured, default=0), max(measured, default=0)
        is_cited = own[1] == 0 and (limit, -1) in rest
        if not (is_cited or 0 <= _LOW * limit < least):
            return False
        far_below.append(is_cited or (0 < limit * max(_FAR_BELOW, most / least) < least))
    if len(far_below) > 1 and all(far_below):
        return True
    return bool(far_below) and any(
        _is_named_apart(row.at(at), [other.at(at) for other in others])
        for at in range(len(others[0].cells))
        if at not in numeric[1:]  # where a word or a gap is a missing value, and no name
    )


def refuse_unnamed_limits(data: Sequence[Row], numeric: Sequence[int], is_whole: bool) -> None:
    """A first or last row that lies far below the rest throughout holds limits, or a blank."""
    rows = [row for row in data if any(is_number(row.at(at)) for at in numeric)]
    rows = [row for row in rows if not any(map(is_label, row.cells))]
    if len(rows) <= _FEWEST_COMPARED:
        return
    for row, others in [(rows[0], rows[1:]), *[(rows[-1], rows[:-1])] * is_whole]:
        if _looks_like_limits(row, others, numeric):
            raise InputError(
                f"row {row.number} looks like limits, not a sample; leave it out with "
                f"--skip-row {row.number}, or keep it by giving --header"
            )
