"""Cut a study into parts that each fit one figure."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import prod

import pandas as pd

from mixstudy_analysis.arms import Arms
from mixstudy_analysis.columns import combinations, is_numeric, unfolded, varying
from mixstudy_analysis.plot.arrangement import default_x

MOST_PANELS = 18  # in one figure
# The factors whose levels are least missed side by side come first.
_SPLIT_FIRST = ("arm", "recording", "variances", "family", "weights", "prior")


def groups(arms: Arms) -> Iterator[Arms]:
    """Arms that vary the same things go together, a figure's worth at a time."""
    alike = defaultdict(list)
    for arm in arms:
        design = {
            name: x for name, x in arm.factors.items() if name != "method" and len(x.labels) > 1
        }
        varied = [*design, *(name for levels in design.values() for name in levels.numbers)]
        alike[frozenset(varied)].append(arm)
    for members in alike.values():
        largest = arms.having([max(members, key=lambda arm: prod(arm.shape))])
        cells = unfolded(largest, largest.cells)
        step = max(MOST_PANELS // combinations(cells, _facets(largest, cells)), 1)
        yield from (arms.having(members[at : at + step]) for at in range(0, len(members), step))


def _facets(arms: Arms, cells: pd.DataFrame) -> list[str]:
    columns = list(map(str, cells))
    x = default_x(cells, columns)
    spared = {x} if is_numeric(cells, x) else set()
    return varying(
        cells, [c for c in columns if arms.swept.get(c, c) != "method" and c not in spared]
    )


def parts(arms: Arms, columns: Sequence[str], with_x: bool, most: int) -> Iterator[Arms]:
    """Selections that need at most `most` panels for these columns of the cells.

    `with_x` says that the figure has an axis to give to one of them.
    """
    cells = unfolded(arms, arms.cells)
    facets = _facets(arms, cells) if with_x else varying(cells, columns)
    facets = [x for x in facets if x in columns and arms.swept.get(x, x) != "method"]
    count = combinations(cells, facets)
    if count <= most:
        yield arms
        return
    order = [*_SPLIT_FIRST, *(x for x in facets if x != "n"), "n"]
    column = min(
        facets, key=lambda x: order.index(arms.swept[x] if arms.swept.get(x) in _SPLIT_FIRST else x)
    )
    levels = cells[column].drop_duplicates().sort_values()
    step = max(most * len(levels) // count, 1)
    factor = arms.swept.get(column, column)
    for start in range(0, len(levels), step):
        rows = arms.cells[cells[column].isin(levels.iloc[start : start + step])]
        part = arms.select(
            {
                x: rows[x].dropna().unique()
                for x in ("arm", factor)
                if x in rows and rows[x].notna().any()
            }
        )
        yield from parts(part, columns, with_x, most) if len(part.cells) < len(cells) else [part]
