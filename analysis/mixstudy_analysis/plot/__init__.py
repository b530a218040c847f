"""Figures of a cube. Each function returns a matplotlib figure with its `table` and `caption`.

`x`, `hue`, `col` and `row` name factors or swept numbers. One that varies and is not named gets a
free one of these places, or further panels: no figure averages over a factor. Every function also
takes `select`, `labels`, `width` (in millimetres), `grey`, `font`, `font_size` and `most_panels`.
"""

from mixstudy_analysis.plot.choosing_k import dic_by_k, filled_posterior, k_posterior, k_selection
from mixstudy_analysis.plot.densities import true_densities
from mixstudy_analysis.plot.estimates import (
    coverage,
    dic_difference,
    filled_accuracy,
    k_accuracy,
    label_switching,
    measure,
)
from mixstudy_analysis.plot.overviews import accuracy_vs_cost, nested_loop
from mixstudy_analysis.plot.predictions import predictive

__all__ = [
    "accuracy_vs_cost",
    "coverage",
    "dic_by_k",
    "dic_difference",
    "filled_accuracy",
    "filled_posterior",
    "k_accuracy",
    "k_posterior",
    "k_selection",
    "label_switching",
    "measure",
    "nested_loop",
    "predictive",
    "true_densities",
]
