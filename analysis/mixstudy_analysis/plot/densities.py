"""The figure of the densities that generate the data."""

from typing import Any, Unpack

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from mixstudy_analysis.arms import Arms, Cube
from mixstudy_analysis.columns import keys
from mixstudy_analysis.contours import MASS_CAPTION, draw_contours, long_surface, wide_surface
from mixstudy_analysis.design import truth_factors
from mixstudy_analysis.errors import AnalysisError, NoEstimateError
from mixstudy_analysis.layout import LOST_ATTRIBUTES
from mixstudy_analysis.plot.arrangement import Factor, Places, arrange
from mixstudy_analysis.plot.panels import Panels, most_across
from mixstudy_analysis.plot.scene import Options, Scene
from mixstudy_analysis.posteriors import Floats
from mixstudy_analysis.theme import Chart, theme

_SLOTS = 30  # a density needs the width of about this many points


def visible_range(x: Floats, density: Floats) -> tuple[float, float]:
    """Where the density can be told from zero: heavy tails would squeeze all else."""
    visible = x[density > density.max() / 1000]
    return visible.min(), visible.max()


def _curves(arms: Arms, scenarios: pd.DataFrame, height: str) -> list[pd.DataFrame]:
    factors = [factor for factor in arms.factors if factor in scenarios]
    place = {key: position for position, key in enumerate(keys(scenarios, factors))}
    curves = []
    for arm in arms:
        for entry in arm.records("true_densities"):
            labels = {x: entry[x] for x in factors if x in arm.factors} | {"arm": arm.name}
            curve = entry.get("curve", entry)
            points: Any = {"x": curve["x"], height: curve["density"]}
            if "y" in curve:
                surface = long_surface(curve["x"], curve["y"], curve["density"], height)
                points = {name: surface[name].to_numpy() for name in surface}
            rows = np.repeat(place[tuple(map(labels.get, factors))], len(points["x"]))
            curves.append(scenarios.iloc[rows].assign(**points))
    return curves


def _draw_curves(axes: Axes, panels: Panels, part: pd.DataFrame, height: str) -> None:
    for _, look, rows in panels.series(part):
        axes.plot(rows["x"], rows[height], color=look.color, linestyle=look.linestyle)
    axes.set(xlim=visible_range(part["x"].to_numpy(), part[height].to_numpy()), ylim=(0, None))


def _draw_surfaces(axes: Axes, panels: Panels, part: pd.DataFrame, height: str) -> None:
    for _, look, rows in panels.series(part):
        x, y, density = wide_surface(rows, height)
        draw_contours(axes, x, y, density, look.color, look.linestyle)


def true_densities(
    cube: Cube,
    hue: Factor = None,
    col: Factor = None,
    row: Factor = None,
    **options: Unpack[Options],
) -> Chart:
    """The densities that generate the samples, before any rounding or censoring."""
    scene = Scene.of(cube, options)
    factors = truth_factors(scene.arms)
    scenarios = scene.arms.cells[factors].drop_duplicates() if factors else pd.DataFrame(index=[0])
    height = "true_density" if "density" in factors else "density"
    curves = _curves(scene.arms, scenarios, height)
    if not curves:
        none = "nothing to draw: the cube records no true density for these scenarios"
        raise NoEstimateError(none if scene.arms.study else LOST_ATTRIBUTES)
    table = pd.concat(curves, ignore_index=True)
    # Curves that share a panel should share their range.
    uncoloured = [x for x in factors if scene.arms.swept.get(x, x) in ("arm", "means", "density")]
    places, most_columns = Places(None, hue, col, row), most_across(scene.style, _SLOTS)
    arrangement = arrange(scene.arms, table, factors, places, uncoloured, most_columns)
    caption = "The densities that generate the samples."
    caption += " Each panel has its own scales." if arrangement.columns or arrangement.rows else ""
    if len(curves) < len(scenarios):
        caption += (
            f" The cube records one for {len(curves):,} of these {len(scenarios):,} scenarios."
        )
    words = "Value", "True density"
    if "y" in table:
        caption += MASS_CAPTION
        words = "Coordinate 1", "Coordinate 2"
        if table["y"].isna().any():
            words = "Value, or coordinate 1", "True density, or coordinate 2"
    with theme(scene.style):
        panels = Panels(scene, arrangement, caption, share=False, slots=_SLOTS)
        for axes, part in panels:
            is_surface = part["y"].notna() if "y" in part else np.zeros(len(part), bool)
            if is_surface.any() and not is_surface.all():
                raise AnalysisError("scalars and vectors cannot share a panel; choose another hue")
            (_draw_surfaces if is_surface.any() else _draw_curves)(axes, panels, part, height)
        chart = panels.finish(*words, marker="")
    chart.table = table
    return chart
