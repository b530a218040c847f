"""Cut a study into parts that each fit one figure."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from mixstudy_analysis.arms import Arms
from mixstudy_analysis.columns import ordered, unfolded
from mixstudy_analysis.errors import NoEstimateError, TooCrowdedError
from mixstudy_analysis.theme import Chart

# The factors whose levels are least missed side by side come first; n and the method come last.
_SPLIT_ORDER = ("arm", "recording", "variances", "family", "weights", "prior", None, "n", "method")


def groups(arms: Arms) -> list[Arms]:
    """Arms that vary the same things go together."""
    alike = defaultdict(list)
    for arm in arms:
        varied = {x: levels for x, levels in arm.factors.items() if len(levels.labels) > 1}
        varied.pop("method", None)
        numbers = (name for levels in varied.values() for name in levels.numbers)
        alike[frozenset([*varied, *numbers])].append(arm)
    return [arms.having(members) for members in alike.values()]


def _rank(arms: Arms, column: str) -> int:
    factor = arms.swept.get(column, column)
    return _SPLIT_ORDER.index(factor if factor in _SPLIT_ORDER else None)


def _smaller(arms: Arms, crowd: TooCrowdedError) -> Iterator[Arms]:
    """Selections on one of the factors that crowd the figure."""
    by_stem = unfolded(arms, arms.cells)
    for column in sorted((x for x in crowd.factors if x in by_stem), key=lambda x: _rank(arms, x)):
        for cells in (by_stem, arms.cells):
            levels = [level for level in ordered(cells, column) if level is not None]
            if len(levels) > 1:
                room = max(crowd.most * len(levels) // crowd.count, 1)
                step = -(-len(levels) // -(-len(levels) // room))  # parts of even size
                for start in range(0, len(levels), step):
                    yield arms.select({column: levels[start : start + step]})
                return
    raise crowd


def charts(arms: Arms, draw: Callable[[Arms], Chart]) -> Iterator[Chart]:
    """As few figures as show all that can be drawn."""
    try:
        yield draw(arms)
    except NoEstimateError:
        return
    except TooCrowdedError as crowd:
        for part in _smaller(arms, crowd):
            yield from charts(part, draw)
