"""A grid of panels, each with its part of a table. No panel is made for what was not run."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from mixstudy_analysis.columns import Key, combinations, distinct, keys
from mixstudy_analysis.errors import TooCrowdedError
from mixstudy_analysis.plot.arrangement import MOST_COLUMNS, Arrangement
from mixstudy_analysis.plot.scene import Scene
from mixstudy_analysis.theme import COLUMN_WIDTH, PAGE_WIDTH, Chart, Look, Style, characters, plain

MOST_SERIES = 26
MISSING = "n/a"  # for the level of a factor that a row's arm or method lacks


def most_across(style: Style, slots: int = 1) -> int:
    """How many panels fit in a line, if `slots` points stand side by side in each."""
    least = max(0.85 * style.scale, 0.049 * slots)
    return max(min(int((style.inches(PAGE_WIDTH) - 0.6) / least), MOST_COLUMNS), 1)


def refuse_crowds(count: int, most: int, things: str, factors: Sequence[str]) -> None:
    if count > most:
        raise TooCrowdedError(count, most, things, factors)


def _wrapped_across(count: int, columns: int, most: int) -> int:
    """Lines keep to the table's columns if they can, and otherwise come out even."""
    even = -(-count // -(-count // most))
    fitting = [x for x in range(2, most + 1) if count % columns == 0 and columns % x == 0]
    return max(fitting) if fitting and 2 * max(fitting) > most else even


def _broken(line: str, room: int) -> str:
    """A long title parts after its factor's name, but keeps a number with the word before it."""
    if len(line) <= room:
        return line
    return re.sub(r"(?<=:) | (?=\S+ = )", "\n", line, count=1)


class Panels:
    """Build inside the theme. Iterating gives each panel's axes and rows of the table."""

    def __init__(
        self,
        scene: Scene,
        arrangement: Arrangement,
        caption: str,
        share: bool = True,
        slots: int = 1,
    ) -> None:
        """`slots` is how many points stand side by side in a panel: many make it wider."""
        table, style = arrangement.table, scene.style
        self._scene, self._fixed, self.hue = scene, arrangement.fixed, arrangement.hue
        facets = [*arrangement.rows, *arrangement.columns]
        count = combinations(table, facets)
        refuse_crowds(count, scene.most_panels, "panels", facets)
        if self.hue not in (None, arrangement.x):
            refuse_crowds(
                combinations(table, [str(self.hue)]), MOST_SERIES, "series", [str(self.hue)]
            )
        self.looks = scene.series_looks(table, self.hue)
        columns, rows = distinct(table, arrangement.columns), distinct(table, arrangement.rows)
        most = most_across(style, slots)
        # Panels that are too many for a line, or make no full grid, wrap and have full titles.
        is_grid = count == len(columns) * len(rows) and len(columns) <= most
        if not is_grid and "arm" in facets:
            facets.sort(key=lambda factor: factor != "arm")
        across = len(columns) if is_grid else _wrapped_across(count, len(columns), most)
        down = -(-count // across)
        width = style.inches(COLUMN_WIDTH if across == 1 and slots <= 30 else PAGE_WIDTH)
        margins = (0.6 + 0.18 * len(arrangement.rows) * is_grid) * style.scale
        self.panel_width = (width - margins) / across - 0.1
        height = min(2.0 if down == 1 else 1.55, max(1.5 * self.panel_width, 1.2 * style.scale))
        caption = f"{caption} {arrangement.ties(scene.names)}".strip()
        self.chart = Chart((width, 0.7 * style.scale + down * height), table, caption, style)
        grid = self.chart.subplots(down, across, squeeze=False, sharex=share, sharey=share)
        members = defaultdict(list)
        for position, key in enumerate(keys(table, facets)):
            members[key].append(position)
        shown = distinct(table, facets)
        self._panels = [
            (x, table.iloc[members[key]]) for x, key in zip(grid.flat, shown, strict=False)
        ]
        if is_grid:
            titled = zip(grid[0], columns, strict=True)
            for axes, row in zip(grid[:, -1], rows, strict=True):
                if row:
                    axes.yaxis.set_label_position("right")
                    title = self._title(arrangement.rows, row, height - 0.1)
                    axes.set_ylabel(title, rotation=270, va="bottom")
        else:
            titled = zip(grid.flat, shown, strict=False)
        for axes, key in titled:
            axes.set_title(
                self._title(arrangement.columns if is_grid else facets, key, self.panel_width)
            )
        for line in grid:
            self.chart.grow(max(axes.get_title().count("\n") for axes in line))
        for spare in range(count, grid.size):
            grid.flat[spare - across].tick_params(labelbottom=True)
            grid.flat[spare].remove()

    def _title(self, factors: Sequence[str], key: Key, inches: float) -> str:
        room, names = characters(inches), self._scene.names
        lines = names.describe_all(zip(factors, key, strict=True))
        lines = lines or [f"{names.column(factor)}: {MISSING}" for factor in factors]
        return plain("\n".join(_broken(line, room) for line in lines), room)

    def __iter__(self) -> Iterator[tuple[Axes, pd.DataFrame]]:
        return iter(self._panels)

    def series(self, part: pd.DataFrame) -> Iterator[tuple[int, Look, pd.DataFrame]]:
        """Each colour's position in the legend, look and rows."""
        for position, (level, look) in enumerate(self.looks.items()):
            rows = part
            if self.hue is not None:
                rows = part[part[self.hue].isna() if level is None else part[self.hue] == level]
            if len(rows):
                yield position, look, rows

    def finish(self, xlabel: str, ylabel: str, legend: bool = True, **handle_style: Any) -> Chart:
        """Label the axes and add the legend, whose samples take `handle_style`."""
        width, height = self.chart.get_size_inches()
        xlabel, ylabel = (
            plain(xlabel, characters(width - 0.5)),
            plain(ylabel, characters(height - 0.7)),
        )
        if len(self._panels) == 1 and not self._panels[0][0].get_ylabel():
            self._panels[0][0].set(xlabel=xlabel, ylabel=ylabel)
        else:
            self.chart.supxlabel(xlabel)
            self.chart.supylabel(ylabel, multialignment="center")
        names, entries = self._scene.names, self.looks if self.hue and legend else {}
        handles = [Line2D([], [], **(look._asdict() | handle_style)) for look in entries.values()]
        title = self._scene.context(self._fixed)
        if entries and self.hue not in ("method", "rate", "parameter"):
            title = names.title(str(self.hue)) + (f" ({title})" if title else "")
        self.chart.top_legend(handles, [names.level(x) or MISSING for x in entries], title)
        return self.chart
