"""The one look of every figure. Nothing here leaves a trace in matplotlib's global state."""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.markers import MarkerStyle

from mixstudy_analysis.csvfile import write_csv
from mixstudy_analysis.errors import AnalysisError, listed

COLUMN_WIDTH, PAGE_WIDTH = 3.4, 7.0  # inches
MM_AN_INCH = 25.4
WIDTHS, FONT_SIZES = (50, 500), (5, 16)  # millimetres, points
INK, FAINT = "#222222", "#d9d9d9"
# Okabe and Ito's colours without the yellow, which fades on white, then darker ones.
PALETTE = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"),
    *("#56b4e9", "#332288", "#882255", "#999933", "#666666"),
    *("#aa4499", "#000000", "#8c510a"),
)
# For the levels of other factors: of Paul Tol's muted colours, so that none looks like a method.
LEVEL_PALETTE = ("#332288", "#cc6677", "#44aa99", "#999933", "#88ccee", "#882255", "#117733")
GREYS = ("#000000", "#8c8c8c", "#505050")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "<", ">", "p", "h", "*", "d")
DASHES: tuple[Any, ...] = ("-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.2, 1, 1.2)), (0, (2, 2)))

_MOST_POINTS = 5000
_SETTINGS = {
    "legend.frameon": False,
    "legend.handlelength": 2.8,
    "legend.columnspacing": 1.2,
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


class Look(NamedTuple):
    """A series differs in marker and dashes as well as colour, so that it survives in grey."""

    color: Any
    marker: Any
    linestyle: Any


@dataclass(frozen=True)
class Style:
    """What a journal may prescribe."""

    width: float | None = None  # in millimetres; otherwise one column or two, as the figure needs
    grey: bool = False
    font: str = "DejaVu Sans"  # ships with matplotlib, so layouts agree everywhere
    font_size: float = 8

    def __post_init__(self) -> None:
        for name, value, (least, most), unit in (
            ("width", self.width, WIDTHS, "millimetres"),
            ("font size", self.font_size, FONT_SIZES, "points"),
        ):
            if value is not None and not least <= value <= most:
                raise AnalysisError(f"the {name} must be {least} to {most} {unit}, not {value:g}")
        try:
            font_manager.findfont(
                font_manager.FontProperties(family=[self.font]), fallback_to_default=False
            )
        except ValueError:
            known = listed(sorted(font_manager.get_font_names()), 40)
            raise AnalysisError(
                f"the font {self.font!r} is not installed; choose serif, sans-serif, {known}"
            ) from None

    @property
    def scale(self) -> float:
        """The size of its text, beside the default."""
        return self.font_size / 8

    def inches(self, natural: float) -> float:
        return natural if self.width is None else self.width / MM_AN_INCH

    def settings(self) -> dict[str, Any]:
        sizes = {
            8: (
                "font.size",
                "axes.labelsize",
                "axes.titlesize",
                "figure.labelsize",
                "figure.titlesize",
            ),
            7.5: ("legend.fontsize", "legend.title_fontsize"),
            7: ("xtick.labelsize", "ytick.labelsize"),
        }
        fonts = {"font.family": [self.font, Style.font], "font.sans-serif": [Style.font]}
        return fonts | {key: size * self.scale for size, keys in sizes.items() for key in keys}

    def look(self, position: int, colour: Any = None) -> Look:
        """The look of a series. Hollow markers double the supply, and stand out in grey."""
        lap, place = divmod(position, len(MARKERS))
        hollow = (lap + (place if self.grey else 0)) % 2
        return Look(
            GREYS[position % len(GREYS)] if self.grey else colour or PALETTE[place],
            MarkerStyle(MARKERS[place], fillstyle="none") if hollow else MARKERS[place],
            DASHES[position % len(DASHES)],
        )

    def level_looks(self, count: int, numeric: bool) -> list[Look]:
        """Numbers run from light to dark, and other levels get colours that stand apart."""
        if not numeric:
            palette = LEVEL_PALETTE if count <= len(LEVEL_PALETTE) else [None] * count
            return [self.look(position, palette[position]) for position in range(count)]
        shades = np.linspace(0.82 if count > 2 else 0.7, 0, count)
        colours = sns.color_palette("cividis", as_cmap=True)(shades)
        return [self.look(position, tuple(colour)) for position, colour in enumerate(colours)]


DEFAULT_STYLE = Style()


@contextmanager
def theme(style: Style = DEFAULT_STYLE) -> Iterator[None]:
    """Build figures inside this; the user's own settings return afterwards."""
    layers = ["default", dict(sns.axes_style("ticks")), _SETTINGS, style.settings()]
    with matplotlib.style.context(layers):  # type: ignore[arg-type]
        yield


def plain(text: object, width: int | None = None) -> str:
    """Users' text as matplotlib should show it: never as mathematics, and wrapped to `width`."""
    shown = str(text)
    if width:
        shown = "\n".join(textwrap.fill(line, width) for line in shown.splitlines())
    return shown.replace("$", r"\$")


def characters(inches: float) -> int:
    """About how many characters of a label fit in this width. Call it inside the theme."""
    return max(int(inches * 116 / matplotlib.rcParams["font.size"]), 6)


def spaced(length: int, most: int = _MOST_POINTS) -> slice:
    """An even choice among more points than are worth drawing."""
    return slice(None, None, -(-length // most))


def method_look(position: int) -> Look:
    """The look of the method at this position in its study."""
    return DEFAULT_STYLE.look(position)


class Chart(Figure):
    """A matplotlib figure that carries its caption and the numbers that it draws."""

    caption: str
    table: pd.DataFrame

    def __init__(
        self,
        size: tuple[float, float],
        table: pd.DataFrame,
        caption: str = "",
        style: Style = DEFAULT_STYLE,
    ) -> None:
        super().__init__(figsize=size, layout="constrained")
        self.table, self.caption, self.style = table, caption, style

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        # Fonts and new ticks are settled when a figure is drawn, not when it is built.
        with theme(self.style):
            super().savefig(*args, **kwargs)

    def grow(self, lines: float) -> None:
        """Make room for this many more lines of text."""
        self.set_figheight(self.get_figheight() + 0.14 * self.style.scale * lines)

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
                self.grow(self.suptitle(plain(title, room)).get_text().count("\n"))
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
        self.grow(1.2 * lines + legend.get_title().get_text().count("\n"))


def save(chart: Chart, folder: Path, name: str) -> Path:
    """Write NAME.png, NAME.pdf and NAME.csv, and return the first. `name` must be the program's."""
    folder.mkdir(parents=True, exist_ok=True)
    chart.savefig(folder / f"{name}.png")
    chart.set_layout_engine("none")  # laying out is half the cost of drawing, and once is enough
    chart.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None})
    write_csv(chart.table, folder / f"{name}.csv")
    return folder / f"{name}.png"
