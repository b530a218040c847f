"""A grid of panels, each with its part of a table."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from mixstudy_analysis.plot.arrangement import (
    FACTOR_WORDS,
    MOST_COLUMNS,
    MOST_PANELS,
    Arrangement,
    TooManyPanelsError,
    context,
    describe,
    series_looks,
)
from mixstudy_analysis.theme import COLUMN_WIDTH, PAGE_WIDTH, Chart, Look, characters, plain

Key = tuple[Any, ...]


def _keys(table: pd.DataFrame, factors: Sequence[str]) -> list[Key]:
    if not factors:
        return [()]
    distinct = table[list(factors)].drop_duplicates().sort_values(list(factors))
    return list(distinct.itertuples(index=False, name=None))


def _title(factors: Sequence[str], key: Key, inches: float) -> str:
    room = characters(inches)
    lines = [describe(factor, level) for factor, level in zip(factors, key, strict=True)]
    lines = [line if len(line) <= room else line.replace(": ", ":\n", 1) for line in lines]
    return plain("\n".join(lines), room)


class Panels:
    """Build inside `theme()`. Iterating gives each panel's axes and rows of the table."""

    def __init__(
        self,
        cube: xr.Dataset,
        table: pd.DataFrame,
        arrangement: Arrangement,
        caption: str,
        share: bool = True,
        slots: int = 1,
    ) -> None:
        """`slots` is how many points stand side by side in a panel: many make it wider."""
        self.hue = arrangement.hue
        self.looks = series_looks(cube, table, self.hue)
        self._context = context(cube, arrangement.fixed)
        columns, rows = _keys(table, arrangement.columns), _keys(table, arrangement.rows)
        count = len(columns) * len(rows)
        if count > MOST_PANELS:
            raise TooManyPanelsError(
                f"the figure would have {count} panels, and {MOST_PANELS} is the limit; first "
                f"select levels of {', '.join(arrangement.rows + arrangement.columns)} with .sel"
            )
        # Panels too many or too crowded for one line wrap, and each then has a full title.
        most = max(min(MOST_COLUMNS, 130 // slots), 1)
        across = -(-len(columns) // -(-len(columns) // most))
        lines = -(-len(columns) // across)
        down = lines * len(rows)
        width = COLUMN_WIDTH if across == 1 and slots <= 30 else PAGE_WIDTH
        self.panel_width = (width - 0.6 - 0.25 * len(arrangement.rows)) / across - 0.1
        panel_height = 2.0 if down == 1 else 1.55
        self.chart = Chart((width, 0.7 + down * panel_height), table, caption)
        grid = self.chart.subplots(down, across, squeeze=False, sharex=share, sharey=share)
        facets = [*arrangement.rows, *arrangement.columns]
        parts = dict(iter(table.groupby(facets, observed=True))) if facets else {(): table}
        self._panels: list[tuple[Axes, pd.DataFrame]] = []
        for i, row in enumerate(rows):
            block = grid[i * lines : (i + 1) * lines].ravel()
            for axes, column in zip(block, columns, strict=False):
                self._panels.append((axes, parts.get(row + column, table.iloc[:0])))
                if lines > 1:
                    axes.set_title(_title(facets, row + column, self.panel_width))
                elif i == 0:
                    axes.set_title(_title(arrangement.columns, column, self.panel_width))
            if row and lines == 1:
                block[-1].yaxis.set_label_position("right")
                title = _title(arrangement.rows, row, panel_height - 0.1)
                block[-1].set_ylabel(title, rotation=270, va="bottom")
            for spare in range(len(columns), len(block)):
                block[spare - across].tick_params(labelbottom=True)
                block[spare].set_visible(False)

    def __iter__(self) -> Iterator[tuple[Axes, pd.DataFrame]]:
        return iter(self._panels)

    def series(self, part: pd.DataFrame) -> Iterator[tuple[int, Look, pd.DataFrame]]:
        """Each colour's position in the legend, look and rows."""
        for position, (level, look) in enumerate(self.looks.items()):
            rows = part if self.hue is None else part[part[self.hue] == level]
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
        entries = self.looks if self.hue and legend else {}
        handles = [Line2D([], [], **(look._asdict() | handle_style)) for look in entries.values()]
        title = self._context
        if entries and self.hue != "method":
            title = FACTOR_WORDS[str(self.hue)] + (f" ({title})" if title else "")
        self.chart.top_legend(handles, list(entries), title)
        return self.chart
