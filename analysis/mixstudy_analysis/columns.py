"""Which of a summary's factors tell its rows apart, when not every combination was run."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import pandas as pd

from mixstudy_analysis.arms import Arms
from mixstudy_analysis.layout import stem

Key = tuple[Any, ...]


def is_numeric(table: pd.DataFrame, column: str) -> bool:
    return table[column].dtype.kind in "iuf"


def keys(table: pd.DataFrame, columns: Sequence[str]) -> list[Key]:
    """Each row's levels, with None for those that are missing."""
    levels = table[list(columns)].astype(object)
    return [tuple(row) for row in levels.where(levels.notna(), None).to_numpy().tolist()]


def distinct(table: pd.DataFrame, columns: Sequence[str]) -> list[Key]:
    """The combinations that occur: numbers by size, and labels in the study's order."""
    if not columns:
        return [()]
    return keys(table[list(columns)].drop_duplicates().sort_values(list(columns)), columns)


def ordered(table: pd.DataFrame, column: str) -> list[Any]:
    return [level for (level,) in distinct(table, [column])]


def combinations(table: pd.DataFrame, columns: Iterable[str]) -> int:
    chosen = list(dict.fromkeys(columns))
    return int((~table.duplicated(chosen)).sum()) if chosen else 1


def varying(table: pd.DataFrame, columns: Iterable[str]) -> list[str]:
    return [column for column in columns if table[column].nunique(dropna=False) > 1]


def unfolded(arms: Arms, table: pd.DataFrame, whole: Collection[Any] = ()) -> pd.DataFrame:
    """The table with each swept factor's labels cut to their stems, as its numbers say the rest.

    The factors in `whole` keep their labels.
    """
    for factor in set(arms.swept.values()).intersection(table.columns).difference(whole):
        numbers = [x for x, owner in arms.swept.items() if owner == factor and x in table]
        stems = [stem(label) for label in table[factor].cat.categories]
        column = pd.Categorical(stems, list(dict.fromkeys(stems)))
        cut = table.assign(
            **{factor: column.take(table[factor].cat.codes.to_numpy(), allow_fill=True)}
        )
        if combinations(cut, [factor, *numbers]) == combinations(table, [factor, *numbers]):
            table = cut
    return table


def tied(
    table: pd.DataFrame, free: Sequence[str], placed: Sequence[str] = ()
) -> dict[str, tuple[str, ...]]:
    """The free columns that others determine, each with those others.

    Only labels count as determining: a curve along a number must not hide a change of design.
    """
    found: dict[str, tuple[str, ...]] = {}
    for column in reversed(free):
        others = [x for x in (*placed, *free) if x != column and x not in found]
        labelled = [(x,) for x in others if not is_numeric(table, x)]
        both = [("arm", "method")] if {"arm", "method"} <= set(others) else []
        for deciding in (*labelled, *both):
            if combinations(table, [*deciding, column]) == combinations(table, deciding):
                found[column] = deciding
                break
    for column, deciding in found.items():
        while any(each in found for each in deciding):
            deciding = tuple(x for each in deciding for x in found.get(each, (each,)))
        found[column] = tuple(dict.fromkeys(deciding))
    return dict(reversed(found.items()))


def arm_only_parts_rivals(arms: Arms, table: pd.DataFrame, columns: Sequence[str]) -> bool:
    """Whether arms ran different methods on the same scenarios, which belong side by side."""
    if "arm" not in columns or "method" not in columns:
        return False
    others = [column for column in columns if column != "arm"]
    if combinations(table, others) < combinations(table, columns):
        return False
    scenario = [x for x in others if arms.swept.get(x, x) not in ("method", "prior")]
    if combinations(table, scenario) == combinations(table, ["arm", *scenario]):
        return False
    meanings: dict[Key, str] = {}
    return len({arm.source() for arm in arms}) == 1 and all(
        meanings.setdefault((factor, label), meaning) == meaning
        for arm in arms
        for factor, levels in arm.meanings().items()
        for label, meaning in levels.items()
    )
