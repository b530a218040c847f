"""The folder that `--out` fills. It replaces an earlier fit's files there, and no others."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import xarray as xr

import mixstudy
from mixstudy.cli.fit.outcome import Outcome
from mixstudy.cli.fit.record import as_json
from mixstudy.errors import InputError
from mixstudy.readers.samples import Sample
from mixstudy_analysis.contours import long_surface
from mixstudy_analysis.csvfile import write_csv
from mixstudy_analysis.fit.figures import all_figures
from mixstudy_analysis.fit.figures.pairs import axis_points, pairs
from mixstudy_analysis.fit.figures.sample import curve_points
from mixstudy_analysis.fit.findings import across_samples
from mixstudy_analysis.fit.tables import all_tables, geometric_table
from mixstudy_analysis.fit.text import as_text
from mixstudy_analysis.tables.contents import Table
from mixstudy_analysis.tables.formats import as_latex, as_markdown
from mixstudy_analysis.theme import save, theme

FORMAT_VERSION = 1
_SURFACE_DRAWS = 500
_INDEX = "fit.json"  # lists the files written, so that the next fit knows which are its to replace
_OWN = ("summary.txt", "summary.json", "classification.csv", "draws*.nc", "tables", "figures")


def _subfolders(samples: Sequence[Sample]) -> list[str]:
    """One for each of several samples, named safely for any file system."""
    if len(samples) == 1:
        return [""]
    names = [re.sub(r"[^A-Za-z0-9]+", "_", sample.name)[:60].strip("_") for sample in samples]
    lowered = [name.lower() for name in names]
    reserved = re.compile(r"|tables|figures|con|prn|aux|nul|(com|lpt)\d")
    if len(set(lowered)) < len(names) or any(map(reserved.fullmatch, lowered)):
        return [f"{number}_{name}".strip("_") for number, name in enumerate(names, 1)]
    return names


def _earlier_files(folder: Path) -> set[Path]:
    if not (index := folder / _INDEX).exists():
        return set()
    try:
        listed = {folder / name for name in json.loads(index.read_bytes())["files"]}
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{index} was not written by mixstudy; choose another --out") from None
    return {file for file in listed if file.parent.resolve().is_relative_to(folder.resolve())}


def _files(place: Path) -> list[Path]:
    return sorted(file for file in (place, *place.rglob("*")) if file.is_file())


def check_folder(folder: Path, samples: Sequence[Sample], source: Path) -> None:
    """Refuse, before any sampling, a folder where writing would fail or lose somebody's file."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryDirectory(dir=folder).cleanup()
    except OSError as fault:
        raise InputError(f"--out {folder}: {fault.strerror}") from None
    earlier = _earlier_files(folder)
    if any(file.resolve() == source.resolve() for file in earlier):
        raise InputError(f"{source} would be replaced; choose another --out")
    for pattern in (*_OWN, *filter(None, _subfolders(samples))):
        for file in (file for place in folder.glob(pattern) for file in _files(place)):
            if file not in earlier and not file.name.startswith("."):
                raise InputError(
                    f"{file} is not from an earlier fit; move it, or choose another --out"
                )


def _write_table(folder: Path, table: Table, numbers: pd.DataFrame) -> None:
    folder.mkdir(exist_ok=True)
    write_csv(numbers, folder / f"{table.name}.csv")
    (folder / f"{table.name}.md").write_text(as_markdown(table), encoding="utf-8")
    (folder / f"{table.name}.tex").write_text(as_latex(table), encoding="utf-8")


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


def _write_all(folder: Path, outcomes: Sequence[Outcome]) -> None:
    findings = [outcome.findings for outcome in outcomes]
    for name, text in (("txt", as_text(findings)), ("json", as_json(outcomes))):
        (folder / f"summary.{name}").write_text(f"{text}\n", encoding="utf-8")
    for name, outcome in zip(_subfolders([o.sample for o in outcomes]), outcomes, strict=True):
        _write_outcome(folder / name, outcome)
    if (means := across_samples(findings)) is not None:
        _write_table(folder / "tables", geometric_table(means, findings[0].has_k), means)


def write_folder(folder: Path, outcomes: Sequence[Outcome], source: Path) -> None:
    """Earlier results stay whole until the new ones are all written."""
    with TemporaryDirectory(dir=folder, prefix=".writing-") as name:
        staging = Path(name)
        _write_all(staging, outcomes)
        files = [file.relative_to(staging) for file in _files(staging)]
        for file in _earlier_files(folder):
            file.unlink(missing_ok=True)
        index = {
            "format_version": FORMAT_VERSION,
            "mixstudy": mixstudy.__version__,
            "source": str(source),
            "files": [file.as_posix() for file in files],
        }
        (folder / _INDEX).write_text(json.dumps(index, indent=1), encoding="utf-8")
        for file in files:
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (staging / file).replace(folder / file)
