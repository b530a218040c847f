"""Where a factor's levels stand along the x axis, and how that axis is ticked."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from mixstudy_analysis.names import Names
from mixstudy_analysis.plot.panels import MISSING
from mixstudy_analysis.theme import FAINT, characters, plain

MOST_TICKED_LEVELS = 7


def round_numbers(low: float, high: float, most: int) -> list[float]:
    """Ticks for a logarithmic axis, which may span less than a factor of ten or many."""
    decades = range(int(np.floor(np.log10(low))), int(np.ceil(np.log10(high))) + 1)
    for digits in ((1, 2, 5), (1, 3), (1,)):
        ticks = [
            each
            for power in decades
            for digit in digits
            if low <= (each := float(f"{digit}e{power}")) <= high
        ]
        if len(ticks) <= most:
            break
    return ticks[:: len(ticks) // (most + 1) + 1]


def _unevenness(values: Sequence[float]) -> float:
    gaps = np.diff(values)
    return float(gaps.max() / gaps.min())


class Scale:
    """Labels stand a unit apart, and numbers at their value; a missing one stands before them."""

    def __init__(self, factor: str, levels: Sequence[Any], numeric: bool) -> None:
        self.numeric = numeric
        self._numbers = [level for level in levels if level is not None]
        self.logarithmic = numeric and len(self._numbers) > 2 and self._grows_by_factors(factor)
        if numeric:
            self.places = dict(zip(self._numbers, self._at(self._numbers), strict=True))
            if None in levels:
                first, last = self._at([self._numbers[0], self._numbers[-1]])
                self.places = {None: first - (0.35 * (last - first) or 1), **self.places}
        else:
            self.places = {level: float(position) for position, level in enumerate(levels)}
        self.ends = list(self.places.values())
        self.span = self.ends[-1] - self.ends[0] or 2.0
        self.gap = min((right - left for left, right in pairwise(self.ends)), default=1.0)

    def _grows_by_factors(self, factor: str) -> bool:
        if self._numbers[0] <= 0 or factor in ("k", "component", "dimension"):
            return False
        wide = factor == "n" or self._numbers[-1] >= 8 * self._numbers[0]
        return wide and _unevenness(np.log(self._numbers).tolist()) < _unevenness(self._numbers)

    def _at(self, numbers: Sequence[float]) -> list[float]:
        return list((np.log(numbers) if self.logarithmic else np.asarray(numbers, float)).tolist())

    def dodge(self, series: int, inches: float) -> float:
        """How far series stand apart in a panel this wide, so that no bar hides another."""
        if not self.numeric:
            return min(0.8 / series, 0.12)
        return min(0.45 * self.gap / series, max(0.02, 0.05 / inches) * self.span)

    def label(self, axes: Axes, names: Names, inches: float) -> None:
        """Call it once the limits are set. Crowded numbers are thinned, crowded words slanted."""
        low, high = axes.get_xlim()
        per_unit = characters(inches) * 1.05 / (high - low)
        if self.numeric:
            self._label_numbers(axes, per_unit, max(characters(inches) // 5, 2))
            return
        texts = [names.level(level) or MISSING for level in self.places]
        if max(map(len, texts)) < per_unit:
            axes.set_xticks(self.ends, [plain(text) for text in texts])
        else:
            axes.set_xticks(
                self.ends,
                [plain(text, 28) for text in texts],
                rotation=40 if per_unit > 4 else 90,
                ha="right",
                va="center",
                rotation_mode="anchor",
            )

    def _label_numbers(self, axes: Axes, per_unit: float, most: int) -> None:
        numbers = self._numbers
        are_whole = all(float(number).is_integer() for number in numbers)
        are_round = are_whole or all(float(f"{number:.2g}") == number for number in numbers)
        if len(numbers) > 1 and (len(numbers) > MOST_TICKED_LEVELS or not are_round):
            low, high = axes.get_xlim()
            low = max(low, self.ends[1] - 0.1 * self.span) if None in self.places else low
            if self.logarithmic:
                numbers = round_numbers(np.exp(low), np.exp(high), most)
            else:
                locator = MaxNLocator(most + 1, steps=[1, 2, 5], integer=are_whole, min_n_ticks=3)
                numbers = [round(x, 12) for x in locator.tick_values(low, high) if low <= x <= high]
            numbers = numbers or self._numbers
        ticks = [(self.ends[0], MISSING)] if None in self.places else []
        for number, place in zip(numbers, self._at(numbers), strict=True):
            text = (
                f"{number:z.0f}"
                if are_whole
                else f"{number:z.3g}"
                if abs(number) < 1e3
                else f"{number:.0f}"
            )
            if not ticks or (place - ticks[-1][0]) * per_unit > len(text + ticks[-1][1]) / 2 + 0.7:
                ticks.append((place, text))
        axes.set_xticks(*zip(*ticks, strict=True))
        if None in self.places:
            axes.axvline(sum(self.ends[:2]) / 2, color=FAINT, linewidth=0.5, zorder=0)
