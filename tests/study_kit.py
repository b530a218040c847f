"""Small studies, and ways to run and compare them."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import xarray as xr

import mixstudy
from mixstudy.store.manifest import MANIFEST
from mixstudy.store.reader import take_snapshot

GUESS = {"callable": "study_plugins:guess"}
LOGGED = {"callable": "study_plugins:logged"}
COMMAND = [sys.executable, "-m", "mixstudy"]


def small_spec(**changes):
    """Two cells of six replicates. Keys of the design may be given beside the others."""
    design = {"n": [12], "means": {"two": [0, 4], "three": [0, 3, 6]}}
    for factor in ("n", "means", "weights", "variances", "family", "recording"):
        if factor in changes:
            design[factor] = changes.pop(factor)
    spec = {"name": "small", "seed": 7, "replicates": 6, "design": design}
    return spec | {"priors": {"default": {"k_max": 5}}, "methods": {"guess": GUESS}} | changes


def run(spec, folder, workers=1, **options):
    workers = None if "client" in options or "cluster" in options else workers
    return mixstudy.run(spec, folder, workers=workers, progress=False, **options)


def assert_same_cube(one, other):
    """Every number, label and definition is identical, `seconds` and the list of runs aside."""
    cubes = []
    for cube in (one, other):
        study = json.loads(cube.attrs.get("study", "{}")) | {"runs": None}
        cubes.append(cube.drop_vars("seconds").assign_attrs(study=json.dumps(study)).compute())
    xr.testing.assert_identical(*cubes)


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(k)} = {as_toml(v)}" for k, v in value.items()) + "}"
    return json.dumps(value)


def write_toml(path, table):
    path.write_text("".join(f"{key} = {as_toml(value)}\n" for key, value in table.items()))
    return path


def with_test_plugins():
    return os.environ | {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), *sys.path])}


def start(*words, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(
        [*COMMAND, *map(str, words)], env=with_test_plugins(), **pipes | options
    )


def command(*words, **options):
    process = start(*words, **options)
    stdout, stderr = process.communicate(timeout=600)
    return subprocess.CompletedProcess(words, process.returncode, stdout, stderr)


def stored_fits(folder):
    return int((take_snapshot(folder).status > 0).sum()) if (folder / MANIFEST).exists() else 0


def wait_until(condition, seconds=180, step=0.05):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(step)
    return outcome


def lines_in(path):
    return path.read_text().splitlines() if path.exists() else []
