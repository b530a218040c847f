"""Give every factor that varies a place: an axis, a colour or a panel. None is averaged over."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from mixstudy_analysis.arms import Arms
from mixstudy_analysis.columns import arm_only_parts_rivals, is_numeric, tied, unfolded, varying
from mixstudy_analysis.errors import AnalysisError, require
from mixstudy_analysis.names import Names

MOST_COLUMNS, MOST_COLOURS = 5, 5
LONG_SWEEP = 8  # values; more can only be shown along an axis

Factor = str | None


class Places(NamedTuple):
    """The user's choices."""

    x: Factor = None
    hue: Factor = None
    col: Factor = None
    row: Factor = None


@dataclass(frozen=True)
class Arrangement:
    table: pd.DataFrame  # with the labels as they are shown
    x: Factor
    hue: Factor
    columns: tuple[str, ...]
    rows: tuple[str, ...]
    fixed: dict[str, Any]  # factors with one level in this figure
    tied: dict[str, tuple[str, ...]]  # factors that others determine, and so have no place

    def ties(self, names: Names) -> str:
        """Sentences for a caption, on the factors that change along with others."""
        groups: dict[tuple[str, ...], list[str]] = {}
        for column, deciding in self.tied.items():
            if self.table[column].nunique() > 1 and (names.swept.get(column),) != deciding:
                groups.setdefault(deciding, []).append(names.column(column))
        return " ".join(
            f"Each {' and '.join(map(names.column, deciding))} has its own {', '.join(columns)}."
            for deciding, columns in groups.items()
        )


def default_x(table: pd.DataFrame, factors: Sequence[str]) -> str:
    """The number with most values, n before others; or else the factor with most levels."""
    sizes = {factor: table[factor].nunique() for factor in factors}
    numbers = [
        x for x in sorted(factors, key=lambda x: x != "n") if is_numeric(table, x) and sizes[x] > 1
    ]
    usable = [x for x in numbers if table[x].notna().all() or sizes[x] > LONG_SWEEP]
    # A short sweep of a method's setting is better told by colour, beside the rivals that lack it.
    others = [x for x in numbers if not x.startswith("method_")]
    rest = sorted(factors, key=lambda factor: factor != "method")
    return max(usable or others or rest, key=sizes.__getitem__)


def arrange(
    arms: Arms,
    table: pd.DataFrame,
    factors: Sequence[str],
    places: Places,
    uncoloured: Collection[str] = (),
    most_columns: int = MOST_COLUMNS,
) -> Arrangement:
    """Keep the user's choices, and find a place for each other factor that varies."""
    x, hue, col, row = places
    placed = [factor for factor in places if factor is not None]
    for factor in placed:
        require("factor", factor, factors)
        if placed.count(factor) > 1 + (x == hue == factor):
            raise AnalysisError(f"{factor!r} has two places in the figure; give it one")
    # A swept factor is shown by its numbers, unless it is asked for by name. Methods stay whole
    # too, so that a sweep and its rivals share a panel.
    by_number = {arms.swept.get(factor) for factor in placed}
    table = unfolded(arms, table, {"method", *placed} - by_number)
    free = varying(table, [factor for factor in factors if factor not in placed])
    constant = [factor for factor in factors if factor not in (*placed, *free)]
    fixed = {factor: table[factor].iloc[0] for factor in constant if table[factor].notna().all()}
    if "arm" in free and arm_only_parts_rivals(arms, table, [*placed, *free]):
        free.remove("arm")
    leading = [factor for factor in free if factor in ("arm", "method")]
    determined = tied(table, [x for x in free if x not in leading], [*placed, *leading])
    free = [factor for factor in free if factor not in determined]
    sizes = {factor: table[factor].nunique(dropna=False) for factor in free}
    if hue is None:
        few = [
            each
            for each in free
            if sizes[each] <= MOST_COLOURS and each not in uncoloured and table[each].notna().all()
        ]
        hue = "method" if "method" in (*free, x) else max(few, key=sizes.__getitem__, default=None)
    free = [factor for factor in free if factor != hue]
    if col is None and free:
        # In a tie the last wins: a figure's own factor, such as the parameter, stands across.
        col = max(reversed(free), key=lambda each: (sizes[each] <= most_columns, sizes[each]))
    rows = [factor for factor in (row, *free) if factor is not None and factor != col]
    return Arrangement(table, x, hue, (col,) if col else (), tuple(rows), fixed, determined)
