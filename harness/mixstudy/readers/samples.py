"""From a file to samples whose every value knows its row."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from mixstudy.errors import InputError, blaming
from mixstudy.limits import MAX_N
from mixstudy.numerics.arrays import Bools, Floats, Ints
from mixstudy.readers.columns import choose, label, locate
from mixstudy.readers.formats import open_source
from mixstudy.readers.numbers import OTHER_MARK, decimal_mark, parse
from mixstudy.readers.reading import (
    MISSING,
    UNCALCULATED,
    Cell,
    Reading,
    Tabular,
    as_written,
    folded,
    listed,
)

_FEWEST_SUMMED = 8  # the last of fewer values can equal the others' sum by chance
_FEWEST_NAMED, _MOST_GROUPS = 20, 10  # rows, and groups, that a column of labels is taken to name


@dataclass(frozen=True)
class FileSample:
    name: str
    values: Floats  # as recorded; a censored one at its limit
    sides: Ints  # -1 for "below this value", 1 for "above it", else 0
    rows: Ints
    dropped: int  # cells that were empty or marked as missing; of vectors, rows with such a cell
    kept: dict[str, list[str]]  # other columns, at each value's row
    columns: list[str] | None = None  # of each value, if several were stacked
    coordinates: tuple[str, ...] = ()  # of vectors, whose values and sides are (n, d)


def _not_a_number(cell: str, row: int, count: int, mark: str) -> InputError:
    if parse(cell, OTHER_MARK[mark]):
        return InputError(
            f"row {row}: {cell!r} does not fit the decimal mark {mark!r}; use one mark throughout"
        )
    shown = cell if len(cell) <= 40 else f"{cell[:40]}..."
    among = f" (the first of {count:,} such cells)" if count > 1 else ""
    return InputError(
        f"row {row}: {shown!r} is not a number{among}. Drop such cells with --missing {shown!r}, "
        f'or this row with --skip-row {row}. If it means "below the detection limit", give '
        f"--nondetect {shown!r} with --censor-below LIMIT"
    )


def _parse_column(
    cells: list[Cell], rows: list[int], mark: str, reading: Reading, limit: float | None
) -> tuple[Floats, Ints]:
    """Each row's value and side, with NaN for a missing one."""
    words = {folded(word): (math.nan, 0) for word in reading.missing}
    if limit is not None:
        words |= {folded(word): (limit, -1) for word in reading.nondetect}
    # A code such as -999 is the same code when it is written -999.0.
    codes = {code: meaning for word, meaning in words.items() if (code := parse(word, "."))}
    values, sides, unread = np.full(len(cells), np.nan), np.zeros(len(cells), np.int64), []
    for at, cell in enumerate(cells):
        if number := parse(cell, mark):
            values[at], sides[at] = codes.get(number, number)
        elif meaning := words.get(folded(cell)):
            values[at], sides[at] = meaning
        elif cell not in MISSING:
            unread.append(at)
    if unread:
        raise _not_a_number(str(cells[unread[0]]), rows[unread[0]], len(unread), mark)
    if len(infinite := np.flatnonzero(np.isinf(values))):
        row = rows[infinite[0]]
        raise InputError(f"row {row}: the value is infinite; leave it out with --skip-row {row}")
    return values, sides


def _refuse_total(values: Floats, rows: list[int]) -> None:
    present = np.flatnonzero(~np.isnan(values))
    if len(present) <= _FEWEST_SUMMED:
        return
    others, last = values[present[:-1]], values[present[-1]]
    if abs(last) > 2 * np.abs(others).max() and math.isclose(last, others.sum(), rel_tol=1e-5):
        row = rows[present[-1]]
        raise InputError(
            f"row {row}: {last:g} is the sum of the values above it; leave it out with "
            f"--skip-row {row}, or move it up if it is a measurement"
        )


def _read_column(
    source: Tabular, cells: list[Cell], rows: list[int], reading: Reading, limit: float | None
) -> tuple[Floats, Ints]:
    if UNCALCULATED in cells:
        raise InputError(
            f"row {rows[cells.index(UNCALCULATED)]}: a formula was never calculated (the first of "
            f"{cells.count(UNCALCULATED):,}). Open the workbook in a spreadsheet program, "
            "recalculate it and save it"
        )
    nearby = (cell for row in source.head for cell in row.cells)
    mark = reading.decimal or decimal_mark(cells, rows, nearby, source.separator)
    values, sides = _parse_column(cells, rows, mark, reading, limit)
    _refuse_total(values, rows)
    return values, sides


def _matching(cells: list[Cell], wanted: list[str]) -> Bools:
    """As text in any letter case, or as numbers: 2 is 2.0."""

    def key(cell: Cell) -> object:
        return parse(cell, ".") or folded(cell).removesuffix(".")

    keys = {cell: key(cell) for cell in cells}
    for value in wanted:
        if key(value) not in keys.values():
            raise InputError(
                f"no row has {value!r}; choose from {listed([*map(as_written, keys)])}"
            )
    chosen = set(map(key, wanted))
    return np.array([keys[cell] in chosen for cell in cells], bool)


def _extract(
    source: Tabular, positions: list[int], reading: Reading
) -> tuple[list[int], dict[int, list[Cell]]]:
    """The rows that `where` picks, and their cells by position. One column's values are options."""
    wanted: dict[int, list[str]] = {}
    for name, value in reading.where:
        wanted.setdefault(locate(source, name), []).append(value)
    rows, columns = source.extract(positions := [*positions, *wanted])
    table, picked = dict(zip(positions, columns, strict=True)), np.ones(len(rows), bool)
    for position, values in wanted.items():
        with blaming(f"in {label(source, position)!r}", ", "):
            picked &= _matching(table[position], values)
    if wanted and not picked.any():
        raise InputError("no row meets every --where")
    if wanted:
        source.notes.append(f"--where picks {picked.sum():,} of {len(rows):,} rows.")
    return [*compress(rows, picked)], {at: [*compress(table[at], picked)] for at in table}


def _repeats(counted: tuple[Floats, Ints], present: Bools, rows: list[int]) -> Ints:
    """How many values each row stands for."""
    counts = np.where(present, counted[0], 0)
    if (bad := (counts != np.abs(np.rint(counts))) | (present & (counted[1] != 0))).any():
        raise InputError(f"row {rows[bad.argmax()]}: a count must be a whole number from 0")
    if counts.sum() > MAX_N:
        raise InputError(f"the counts add up to {counts.sum():,.0f}; the limit is {MAX_N:,} values")
    return counts.astype(np.int64)


def _sample(
    names: Sequence[str],
    parsed: Sequence[tuple[Floats, Ints]],
    rows: list[int],
    kept: dict[str, list[Cell]],
    counted: tuple[Floats, Ints] | None,
    joint: bool,
) -> FileSample:
    """One column; several in reading order; or, if `joint`, the rows that have every one."""
    values, sides = (np.stack(arrays, axis=1) for arrays in zip(*parsed, strict=True))
    present, is_stacked = ~np.isnan(values), len(names) > 1 and not joint
    if joint and (empty := ~present.any(axis=0)).any():
        raise InputError(f"{names[int(empty.argmax())]!r} holds no number, so no row is whole")
    present = present.all(axis=1, keepdims=True) if joint else present
    at_row, at_column = np.nonzero(present)
    repeats = _repeats(counted, present.any(axis=1), rows)[at_row] if counted else 1
    at_row, at_column = np.repeat(at_row, repeats), np.repeat(at_column, repeats)
    place = (at_row,) if joint else (at_row, at_column)
    return FileSample(
        name="values" if is_stacked else ", ".join(names),
        values=values[place],
        sides=sides[place],
        rows=np.array(rows, np.int64)[at_row],
        dropped=int(np.nansum(~present * (counted[0][:, None] if counted else 1))),
        kept={name: [as_written(cells[at]) for at in at_row] for name, cells in kept.items()},
        columns=[names[int(at)] for at in at_column] if is_stacked else None,
        coordinates=tuple(names) if joint else (),
    )


def _refuse_labels(sample: FileSample) -> None:
    """Of columns that nobody chose: whole numbers that count the rows, or name groups of them."""
    for name, column in zip(sample.coordinates, sample.values.T, strict=False):
        values = column[np.unique(sample.rows, return_index=True)[1]]
        distinct, steps, n = len(np.unique(values)), np.diff(values), len(values)
        numbers_rows = (steps == 1).all() or distinct == n >= _FEWEST_NAMED
        names_groups = distinct <= min(_MOST_GROUPS, n / 5) or np.count_nonzero(steps) < n / 2
        if distinct > 1 and (values == np.rint(values)).all() and (numbers_rows or names_groups):
            raise InputError(
                f"{name!r} may be a label, not a measurement. Choose the coordinates with "
                f"--column, from {listed(sample.coordinates)}, or set it aside with --keep"
            )


def read_samples(
    path: Path, reading: Reading, censor_below: float | None = None
) -> tuple[list[FileSample], list[str]]:
    """The samples asked for, and what was assumed about the file's layout."""
    if reading.joint and reading.stack:
        raise InputError("give --joint for a vector in each row, or --stack for one long sample")
    if reading.nondetect and censor_below is None:
        raise InputError("--nondetect needs the detection limit: give --censor-below")
    with blaming(path):
        source = open_source(path, reading)
        chosen, others = choose(source, reading), [locate(source, name) for name in reading.keep]
        counts = [locate(source, reading.counts)] if reading.counts else []
        rows, table = _extract(source, chosen + counts + others, reading)
        parsed = {}
        for at in chosen + counts:
            with blaming(f"in {label(source, at)!r}", ", "):
                parsed[at] = _read_column(source, table[at], rows, reading, censor_below)
        kept = {label(source, at): table[at] for at in others}
        counted = parsed[counts[0]] if counts else None
        samples, joint = [], reading.joint and len(chosen) > 1
        for each in [chosen] if reading.stack or joint else [[at] for at in chosen]:
            names, columns = [label(source, at) for at in each], [parsed[at] for at in each]
            samples.append(_sample(names, columns, rows, kept, counted, joint))
        if not reading.columns:
            _refuse_labels(samples[0])
    return samples, source.notes
