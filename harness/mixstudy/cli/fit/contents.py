"""The files that `--out` writes: draws, classification, tables and figures."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

import mixstudy
from mixstudy.cli.fit.outcome import Outcome
from mixstudy.cli.fit.record import as_json
from mixstudy.readers.samples import FileSample
from mixstudy.store.names import NO_FOLDER_NAME
from mixstudy_analysis.contours import long_surface
from mixstudy_analysis.csvfile import write_csv
from mixstudy_analysis.fit.figures import all_figures
from mixstudy_analysis.fit.figures.pairs import axis_points, pairs
from mixstudy_analysis.fit.figures.sample import curve_points
from mixstudy_analysis.fit.findings import across_samples
from mixstudy_analysis.fit.tables import all_tables, geometric_table
from mixstudy_analysis.fit.text import as_text
from mixstudy_analysis.tables.contents import TextTable
from mixstudy_analysis.tables.formats import save_table
from mixstudy_analysis.theme import save, theme

_SURFACE_DRAWS = 500


def subfolders(samples: Sequence[FileSample]) -> list[str]:
    """One for each of several samples, named safely for any file system."""
    if len(samples) == 1:
        return [""]
    names = [re.sub(r"[^A-Za-z0-9]+", "_", sample.name)[:60].strip("_") for sample in samples]
    lowered = [name.lower() for name in names]
    taken = {"", "tables", "figures"}.intersection(lowered)
    if len(set(lowered)) < len(names) or taken or any(map(NO_FOLDER_NAME.fullmatch, lowered)):
        return [f"{number}_{name}".strip("_") for number, name in enumerate(names, 1)]
    return names


def _write_table(folder: Path, table: TextTable, numbers: pd.DataFrame) -> None:
    folder.mkdir(exist_ok=True)
    write_csv(numbers, folder / f"{table.name}.csv")
    save_table(table, folder)


def _write_draws(file: Path, posterior: xr.Dataset, outcome: Outcome) -> None:
    """As netCDF with the groups of ArviZ's InferenceData schema."""
    observations = outcome.fit.observations
    axes = ("observation", "dimension")[: observations.values.ndim]
    observed = xr.Dataset(
        {"y": (axes, observations.values)}
        | {end: (axes, getattr(observations, end)) for end in ("lower", "upper")},
        coords={"row": ("observation", outcome.sample.rows)},
    )
    if names := list(observations.names):
        named = {"dimension": posterior["dimension"], "column": ("dimension", names)}
        observed, posterior = observed.assign_coords(named), posterior.assign_coords(named)
    made_by = {"inference_library": "mixstudy", "inference_library_version": mixstudy.__version__}
    groups = {"posterior": posterior.assign_attrs(made_by), "observed_data": observed}
    encoding = {
        f"/{name}": {variable: {"zlib": True, "complevel": 1} for variable in group.data_vars}
        for name, group in groups.items()
    }
    xr.DataTree.from_dict(groups).to_netcdf(file, engine="h5netcdf", encoding=encoding)


def _in_chains(relabelled: xr.Dataset, chains: int) -> xr.Dataset:
    dataset = xr.Dataset(
        {
            name: (("chain", *part.dims), part.to_numpy().reshape(chains, -1, *part.shape[1:]))
            for name, part in relabelled.items()
        },
        coords=relabelled.drop_vars("draw").coords,
    )
    return dataset.assign_coords({name: range(dataset.sizes[name]) for name in ("chain", "draw")})


def _write_classification(file: Path, outcome: Outcome) -> None:
    """A line for each cell that was read, with its count if some stand for several values."""
    classified = outcome.findings.classification
    places = [name for name in ("row", "column") if name in classified]
    if (repeated := classified.duplicated(places)).any():
        classified = classified.assign(count=classified.groupby(places)["row"].transform("size"))
    kept = {
        f"input_{name}" if name in classified else name: cells
        for name, cells in outcome.sample.kept.items()
    }
    write_csv(pd.concat([classified, pd.DataFrame(kept)], axis=1)[~repeated], file)


def _surfaces(outcome: Outcome) -> pd.DataFrame:
    """The predictive density of each pair of coordinates that is drawn."""
    parts = []
    for across, up in pairs(outcome.findings):
        x, y = (axis_points(outcome.findings, at) for at in (across, up))
        grid = np.stack(np.meshgrid(x, y), axis=-1)
        density = outcome.fit.predictive(grid, None, (across + 1, up + 1), _SURFACE_DRAWS)
        parts.append(long_surface(x, y, density).assign(across=across + 1, up=up + 1))
    return pd.concat(parts, ignore_index=True)[["across", "up", "x", "y", "density"]]


def _write_outcome(folder: Path, outcome: Outcome) -> None:
    folder.mkdir(exist_ok=True)
    findings, curves, draws = outcome.findings, pd.DataFrame(), xr.Dataset()
    if findings.components:
        curves = (
            _surfaces(outcome) if findings.coordinates else outcome.curves(curve_points(findings))
        )
        draws = outcome.fit.draws
        _write_classification(folder / "classification.csv", outcome)
        _write_draws(folder / "draws.nc", draws, outcome)
    for k, relabelled in findings.components.items():
        # Chains that visit several k spend unequal times at each, so they are joined into one.
        chains = draws.sizes["chain"] if (draws[findings.count] == k).all() else 1
        _write_draws(folder / f"draws_k{k}.nc", _in_chains(relabelled, chains), outcome)
    for table, numbers in all_tables(findings):
        _write_table(folder / "tables", table, numbers)
    with theme():
        for name, chart in all_figures(findings, curves, draws):
            save(chart, folder / "figures", name)


def write_contents(folder: Path, outcomes: Sequence[Outcome]) -> None:
    findings = [outcome.findings for outcome in outcomes]
    for name, text in (("txt", as_text(findings)), ("json", as_json(outcomes))):
        (folder / f"summary.{name}").write_text(f"{text}\n", encoding="utf-8")
    for name, outcome in zip(subfolders([o.sample for o in outcomes]), outcomes, strict=True):
        _write_outcome(folder / name, outcome)
    if (means := across_samples(findings)) is not None:
        _write_table(folder / "tables", geometric_table(means, findings[0].has_k), means)
