"""Which of a table's columns the user means."""

from collections.abc import Sequence

from mixstudy.errors import InputError
from mixstudy.readers.numbers import is_number
from mixstudy.readers.reading import HEAD_ROWS, MISSING, Reading, Tabular, folded, listed


def label(source: Tabular, position: int) -> str:
    name = source.names[position]
    return (
        name if name and source.names.count(name) == 1 else f"{name} column {position + 1}".strip()
    )


def _choices(source: Tabular, positions: Sequence[int]) -> str:
    return listed([source.names[at] or at + 1 for at in positions])


def _candidates(source: Tabular) -> list[int]:
    """Columns that hold a number, or may further down. An unnamed first one numbers the rows."""
    found = []
    for position, name in enumerate(source.names):
        cells = [row.at(position) for row in source.head]
        unseen = name and 2 * len(cells) > HEAD_ROWS and MISSING.issuperset(cells)
        if unseen or any(map(is_number, cells)):
            found.append(position)
    named = [position for position in found if source.names[position]]
    return named if named and all(source.names[at] for at in found[1:]) else found


def locate(source: Tabular, wanted: str) -> int:
    """By exact name, else by name in any case, else by position from 1."""
    exact = [at for at, name in enumerate(source.names) if name == wanted]
    found = exact or [at for at, name in enumerate(source.names) if folded(name) == folded(wanted)]
    if len(found) > 1:
        positions = " or ".join(str(position + 1) for position in found)
        raise InputError(f"several columns are named {wanted!r}; give a position: {positions}")
    if found:
        return found[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(source.names):
        return int(wanted) - 1
    raise InputError(
        f"no column {wanted!r}; choose from {_choices(source, range(len(source.names)))}"
    )


def choose(source: Tabular, reading: Reading) -> list[int]:
    if reading.columns:
        return list(dict.fromkeys(locate(source, wanted) for wanted in reading.columns))
    serving = [name for name, _ in reading.where] + [reading.counts] * bool(reading.counts)
    serving += reading.keep if reading.joint else ()
    found = sorted({*_candidates(source)} - {locate(source, str(name)) for name in serving})
    if not found:
        raise InputError("no column holds numbers")
    if reading.joint:
        source.notes.append(f"--joint takes the columns of numbers: {_choices(source, found)}.")
    elif len(found) > 1 and not reading.stack:
        raise InputError(
            f"several columns hold numbers: {_choices(source, found)}; choose with --column, "
            "or give --stack if together they are one sample, or --joint if each row is one vector"
        )
    return found
