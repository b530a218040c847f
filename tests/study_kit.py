"""Small studies, and ways to run and compare them."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import mixstudy
from mixstudy.design.cell import Cells
from mixstudy.design.shards import Shard
from mixstudy.design.spec import read_study
from mixstudy.store.files import Claim, claimed
from mixstudy.store.manifest_file import MANIFEST
from mixstudy.store.reader import take_snapshot
from mixstudy.store.writer import Writer
from mixstudy.study.preparation import Request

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


def run_here(spec, folder, recompute=False, retry=False, shard=None, batches=1):
    """As `run`, but in this process and so at once. Returns the number of fits made."""
    request = Request(read_study(spec), recompute, retry, shard and Shard(*shard))
    with claimed(folder) as claim:
        extension = request.begin(folder, claim)
        fits = np.flatnonzero(extension.to_do)
        with (
            request.workload(extension).entered() as work,
            closing(Writer(claim, extension.manifest)) as writer,
        ):
            for batch in filter(len, np.array_split(fits, batches)):
                results = work.pack(batch, [_row(work, fit) for fit in batch.tolist()])
                writer.note(results)
                writer.store(results)
    return len(fits)


def _row(work, fit):
    try:
        return work.compute(fit)
    except Exception as fault:
        return work.failed(fit, fault)


class Killed(BaseException):
    """Stands for kill -9: no handler in the store catches it."""


def each_kill(folder, action):
    """Copies of `folder`, on each of which `action` was killed before one of its writes.

    Those next to a manifest's are always tried, with a few others; MIXSTUDY_KILLS asks for more.
    """
    copies, writes = (folder.with_name(f"{folder.name}-{at}") for at in count()), []

    def attempt(last):
        copy = next(copies)
        if folder.exists():
            shutil.copytree(folder, copy)
        with pytest.MonkeyPatch.context() as patch, suppress(Killed):
            for real in (Claim.put, Claim.append, Claim.remove):

                def write(claim, path, *rest, real=real, **options):
                    if len(writes) == last:
                        raise Killed
                    writes.append(path.name)
                    real(claim, path, *rest, **options)

                patch.setattr(Claim, real.__name__, write)
            action(copy)
        return copy

    attempt(None)
    turns = [at for at, name in enumerate(writes) if name == MANIFEST][:2]
    more = int(os.environ.get("MIXSTUDY_KILLS", "2"))
    others = np.random.default_rng(0).permutation(len(writes))[:more].tolist()
    for last in sorted(
        {*others, *(at + step for at in turns for step in (-3, 0, 1) if at + step >= 0)}
    ):
        writes.clear()
        yield attempt(last)


def first_cell(spec):
    study = read_study(spec)
    name, arm = next(iter(study.arms.items()))
    labels = {factor: next(iter(levels.values)) for factor, levels in arm.factors.items()}
    return Cells(study).at(labels, name)


def arms_of(cube):
    if isinstance(cube, xr.DataTree):
        return {name: child.to_dataset() for name, child in cube.children.items()}
    return {"main": cube}


def assert_same_cube(one, other):
    """Every number, label and definition is identical, but for `seconds`, runs and order."""
    assert type(one) is type(other)
    one, other = arms_of(one), arms_of(other)
    assert list(one) == list(other)
    for pair in zip(one.values(), other.values(), strict=True):
        cubes = []
        for cube in pair:
            study = json.loads(cube.attrs.get("study", "{}")) | {"runs": None, "order": None}
            cube = cube.drop_vars("seconds").assign_attrs(study=json.dumps(study))
            cubes.append(cube.compute(scheduler="sync"))
        xr.testing.assert_identical(*cubes)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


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
