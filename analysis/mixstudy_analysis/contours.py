"""Densities of two coordinates, drawn as the edges of their highest-density regions."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from mixstudy_analysis.posteriors import Floats
from mixstudy_analysis.theme import method_look, spaced

MASSES = (0.5, 0.95)
MASS_WORDS = "50% and 95%"
MASS_CAPTION = f" Contours hold {MASS_WORDS} of the mass of a vector's first two coordinates."
_GREYS = ("#b5b5b5", "#808080")


def heights(x: Floats, y: Floats, density: Floats, masses: Sequence[float] = MASSES) -> Floats:
    """The density above which each mass lies, lowest first. `density` has a row for each y."""
    order = np.argsort(-density, axis=None)
    held = np.cumsum((density * np.outer(np.gradient(y), np.gradient(x))).ravel()[order])
    reached = held.searchsorted([mass for mass in masses if mass < held[-1]])
    levels = np.unique(density.ravel()[order[reached]])
    # A region that passes the grid's edge has no known height.
    return np.asarray(levels[levels > max(density[[0, -1]].max(), density[:, [0, -1]].max())])


def draw_contours(
    axes: Axes,
    x: Floats,
    y: Floats,
    density: Floats,
    color: Any,
    dashes: Any = "-",
    width: float = 1.1,
    placed: Callable[[Floats], Floats] = np.asarray,
) -> None:
    if len(levels := heights(x, y, density)):
        # The axes' limits follow the grid, so its empty rim goes.
        up, across = (slice(at.min() - 1, at.max() + 2) for at in np.nonzero(density >= levels[0]))
        x, y, density, axes.use_sticky_edges = x[across], y[up], density[up, across], False
        # Logarithms are nearly quadratic, and so are interpolated better.
        logs = np.log(np.maximum(density, levels[0] / 1e6))
        style: dict[str, Any] = {"colors": [color], "linestyles": [dashes], "linewidths": width}
        axes.contour(placed(x), placed(y), logs, np.log(levels), **style)
    axes.grid(False)


def draw_classes(
    axes: Axes, points: Floats, classes: Any, grey: bool = False, mark: str | None = None
) -> None:
    """(n, 2) points, with a mark for each class from 0. A large sample is thinned evenly."""
    shown = spaced(len(points))
    points, classes = points[shown], classes[shown]
    size = float(np.clip(50 / np.sqrt(len(points)), 1.3, 3.4))
    for each in np.unique(classes):
        look = method_look(int(each))
        style: dict[str, Any] = {
            "color": _GREYS[each % 2] if grey else look.color,
            "marker": mark or look.marker,
        }
        axes.plot(*points[classes == each].T, ls="", ms=size, mew=0.2, zorder=1, **style)
    axes.grid(False)


def long_surface(x: Floats, y: Floats, density: Floats, height: str = "density") -> pd.DataFrame:
    """A row for each point of the grid."""
    across, up = np.meshgrid(x, y)
    return pd.DataFrame({"x": across.ravel(), "y": up.ravel(), height: np.ravel(density)})


def wide_surface(table: pd.DataFrame, height: str = "density") -> tuple[Floats, Floats, Floats]:
    """The inverse of `long_surface`."""
    surface = table.pivot_table(height, "y", "x")
    return surface.columns.to_numpy(float), surface.index.to_numpy(float), surface.to_numpy(float)
