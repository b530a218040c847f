"""Replayed fits of single samples, for the figure of predictive densities."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import xarray as xr

from mixstudy_analysis.layout import FACTORS, OK, UNRELIABLE, levels, study, whole
from mixstudy_analysis.methods import true_k_methods, unknown_k_methods
from mixstudy_analysis.posteriors import Floats

MOST_EXAMPLES = 4
PAPER_N = 100


@dataclass(frozen=True)
class Example:
    """One simulated sample, and what several methods made of it."""

    cell: Mapping[str, Any]  # the label of each factor but `method`
    replicate: int
    values: Floats
    x: Floats
    true_density: Floats  # on x
    predictive: Mapping[str, Floats]  # by method, on x
    p_k: Mapping[str, Floats]  # by method, from k = 1; only methods with unknown k


def choose_examples(cube: xr.Dataset) -> Iterator[tuple[dict[str, Any], int, list[str]]]:
    """The cell, replicate and methods worth replaying, for a few levels of `means`.

    The choice never looks at a result: it takes the first level of the other factors, the n
    nearest the paper's, and the first replicate that a known-k and an unknown-k method finished.
    """
    cube = whole(cube)
    base = {factor: levels(cube, factor)[0] for factor in FACTORS if factor != "method"}
    base["n"] = min(levels(cube, "n"), key=lambda n: abs(n - PAPER_N))
    means = levels(cube, "means")
    shown = min(len(means), MOST_EXAMPLES)
    settings = study(cube).get("methods", {})
    # The paper's sampler goes first; it is also the quickest to replay.
    unknown = sorted(
        unknown_k_methods(cube), key=lambda name: settings.get(name, {}).get("sampler") != "rjmcmc"
    )
    fixed = [method for method in levels(cube, "method") if method not in unknown]
    for step in range(shown):
        cell = base | {"means": means[round(step * (len(means) - 1) / max(shown - 1, 1))]}
        finished = cube["status"].sel(cell).isin([OK, UNRELIABLE]).compute()
        methods = []
        for kind in (true_k_methods(cube) or fixed, unknown):
            methods += [each for each in kind if finished.sel({"method": each}).any()][:1]
        together = finished.sel({"method": methods}).all("method")
        if methods and together.any():
            yield cell, int(together["replicate"][together.to_numpy().argmax()]), methods
