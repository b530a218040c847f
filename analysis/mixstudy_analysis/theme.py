"""The one look of every figure. Nothing here leaves a trace in matplotlib's global state."""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from mixstudy_analysis.csvfile import write_csv

COLUMN_WIDTH, PAGE_WIDTH = 3.4, 7.0  # inches
INK, FAINT = "#222222", "#d9d9d9"
# Okabe and Ito's colours without the yellow, which fades on white, then darker ones.
PALETTE = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"),
    *("#56b4e9", "#332288", "#882255", "#999933", "#666666"),
    *("#aa4499", "#000000", "#8c510a"),
)
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "<", ">", "p", "h", "*", "d")
DASHES: tuple[Any, ...] = ("-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.2, 1, 1.2)), (0, (2, 2)))

_SETTINGS = {
    "font.sans-serif": ["DejaVu Sans"],  # ships with matplotlib, so layouts agree everywhere
    "font.size": 8,
    "axes.labelsize": 8,
    "axes.titlesize": 8,
    "figure.labelsize": 8,
    "figure.titlesize": 8,
    "legend.fontsize": 7.5,
    "legend.title_fontsize": 7.5,
    "legend.frameon": False,
    "legend.handlelength": 2.8,
    "legend.columnspacing": 1.2,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "axes.formatter.useoffset": False,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.color": "#ebebeb",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.6,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "savefig.dpi": 200,
}


@contextmanager
def theme() -> Iterator[None]:
    """Build figures inside this; the user's own settings return afterwards."""
    with matplotlib.style.context(["default", dict(sns.axes_style("ticks")), _SETTINGS]):
        yield


def plain(text: object, width: int | None = None) -> str:
    """Users' text as matplotlib should show it: never as mathematics, and wrapped to `width`."""
    shown = str(text)
    if width:
        shown = "\n".join(textwrap.fill(line, width) for line in shown.splitlines())
    return shown.replace("$", r"\$")


def characters(inches: float) -> int:
    """About how many characters of a label fit in this width."""
    return max(int(inches * 14.5), 6)


class Look(NamedTuple):
    """A series differs in marker and dashes as well as colour, so that it survives in grey."""

    color: Any
    marker: str
    linestyle: Any


def method_look(position: int) -> Look:
    """The look of the method at this position in its study."""
    return Look(
        PALETTE[position % len(PALETTE)],
        MARKERS[position % len(MARKERS)],
        DASHES[position % len(DASHES)],
    )


def level_looks(count: int) -> list[Look]:
    """Looks for the levels of another factor: light to dark, and in no method's colour."""
    colours = sns.color_palette("cividis", as_cmap=True)(
        np.linspace(0.82 if count > 2 else 0.7, 0, count)
    )
    return [method_look(at)._replace(color=tuple(colour)) for at, colour in enumerate(colours)]


class Chart(Figure):
    """A matplotlib figure that carries its caption and the numbers that it draws."""

    caption: str
    table: pd.DataFrame

    def __init__(self, size: tuple[float, float], table: pd.DataFrame, caption: str = "") -> None:
        super().__init__(figsize=size, layout="constrained")
        self.table, self.caption = table, caption

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        # Fonts and new ticks are settled when a figure is drawn, not when it is built.
        with theme():
            super().savefig(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        """Show in a notebook without pyplot."""
        image = BytesIO()
        self.savefig(image, format="png", dpi=120)
        return image.getvalue()

    def top_legend(self, handles: Sequence[Any], labels: Sequence[object], title: str = "") -> None:
        """A legend above the panels, in as many columns as fit; `title` alone without entries."""
        room = characters(self.get_figwidth())
        if not handles:
            if title:
                self.suptitle(plain(title, room))
            return
        texts = [plain(label, room - 10) for label in labels]
        widest = max(len(line) for text in texts for line in text.split("\n"))
        rows = -(-len(texts) // max(room // (widest + 6), 1))
        legend = self.legend(
            handles,
            ["-"] * len(texts),  # matplotlib would drop a label that starts with an underscore
            loc="outside upper center",
            ncols=-(-len(texts) // rows),
            title=plain(title, room) or None,
        )
        for entry, text in zip(legend.get_texts(), texts, strict=True):
            entry.set_text(text)
        legend.get_title().set_multialignment("center")
        lines = rows * max(text.count("\n") + 1 for text in texts)
        self.set_figheight(self.get_figheight() + 0.17 * lines)


def save(chart: Chart, folder: Path, name: str) -> Path:
    """Write NAME.png, NAME.pdf and NAME.csv, and return the first. `name` must be the program's."""
    folder.mkdir(parents=True, exist_ok=True)
    chart.savefig(folder / f"{name}.png")
    chart.set_layout_engine("none")  # laying out is half the cost of drawing, and once is enough
    chart.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None})
    write_csv(chart.table, folder / f"{name}.csv")
    return folder / f"{name}.png"
