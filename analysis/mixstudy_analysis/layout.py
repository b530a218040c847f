"""What the analysis knows of a cube's layout: its factors, its flags and its attributes."""

import json
from collections.abc import Iterable
from typing import Any

import xarray as xr

FACTORS = ("means", "weights", "variances", "family", "recording", "n", "prior", "method")
DIMENSIONS = (*FACTORS, "replicate")
NOT_RUN, OK, UNRELIABLE, FAILED, TIMED_OUT = range(5)


def whole(cube: xr.Dataset) -> xr.Dataset:
    """The cube with every dimension that a selection reduced to one label put back."""
    if not isinstance(cube, xr.Dataset) or "status" not in cube:
        raise ValueError("expected a cube, as mixstudy.load returns it, with its `status` variable")
    if "estimator" in cube.coords:
        cube = cube.rename(estimator="method")
    for dimension in DIMENSIONS:
        if dimension not in cube.coords:
            raise ValueError(f"the cube has no labels for {dimension!r}; select without drop=True")
        if cube[dimension].size == 0:
            raise ValueError(f"the selection leaves no level of {dimension!r}")
    lost = [dimension for dimension in DIMENSIONS if dimension not in cube.dims]
    if "planned" in cube.coords:
        cube = cube.reset_coords("planned")
    return cube.expand_dims(lost) if lost else cube


def levels(cube: xr.Dataset, dimension: str) -> list[Any]:
    return list(cube[dimension].to_numpy().ravel().tolist())


def varying(cube: xr.Dataset) -> list[str]:
    return [factor for factor in FACTORS if cube[factor].size > 1]


def study(cube: xr.Dataset) -> dict[str, Any]:
    """The resolved spec and the record of runs; empty if the cube has lost its attributes."""
    return dict(json.loads(cube.attrs.get("study", "{}")))


def records(cube: xr.Dataset, attribute: str) -> list[dict[str, Any]]:
    """The entries of `failures` or `true_densities` that lie in this selection of the cube."""
    present = {dimension: set(levels(cube, dimension)) for dimension in DIMENSIONS}
    return [
        entry
        for entry in json.loads(cube.attrs.get(attribute, "[]"))
        if all(entry[name] in labels for name, labels in present.items() if name in entry)
    ]


def require(kind: str, name: object, known: Iterable[object]) -> None:
    choices = list(known)
    if name not in choices:
        raise ValueError(f"unknown {kind} {name!r}; choose from {', '.join(map(str, choices))}")
