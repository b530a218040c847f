"""Random histories of results folders. MIXSTUDY_HISTORIES=300 gives the long form."""

import json
import os
import shutil
import warnings
from contextlib import suppress
from functools import cache
from itertools import product

import numpy as np
import pytest

import mixstudy
from mixstudy import InputError
from study_kit import GUESS, arms_of, first_cell, run_here, small_spec

HISTORIES, STEPS = int(os.environ.get("MIXSTUDY_HISTORIES", "6")), 14
METRIC = {"first": {"callable": "study_plugins:first_share"}}
ARMS = {"other": {"means": {"a": [0, 2, 5]}, "n": 7}}


def random_spec(rng, changing):
    """Labels are few, so that specs overlap; `changing` may give some another meaning."""

    def some(table):
        return {key: table[key] for key in rng.permutation(list(table))[: rng.integers(1, 4)]}

    def meaning():
        return int(changing and rng.random() < 0.4)

    return small_spec(
        replicates=int(rng.choice([2, 3, 9])),
        n=[int(n) for n in some(dict.fromkeys([5, 9, 12]))],
        means=some({"a": [0, 3 + meaning()], "b": [0, 2, 4]}),
        priors=some({"p": {"k_max": 3 + meaning()}, "q": {"k_max": 6}}),
        methods=some({"x": GUESS | {"pause": 0} if meaning() else GUESS, "y": GUESS}),
        arms=ARMS if rng.random() < 0.3 else {},
        metrics=METRIC if rng.random() < 0.3 else {},
    )


@cache
def fresh(means, n, k_max, pause):
    method = GUESS | ({} if pause is None else {"pause": pause})
    spec = small_spec(n=n, means=means, priors={"p": {"k_max": k_max}}, methods={"m": method})
    cell = first_cell(spec)
    return [cell.fit(replicate).values["p_k"] for replicate in range(9)]


def look(folder):
    """The ok fits, each checked against a fresh one; the planned ones; and any warning of loss."""
    ok, planned = set(), set()
    with warnings.catch_warnings(record=True) as told:
        warnings.simplefilter("always")
        try:
            arms = arms_of(mixstudy.load(folder))
        except InputError as refusal:
            if "holds no fits" not in str(refusal) and folder.exists():
                raise
            arms = {}
    for arm, cube in arms.items():
        study = json.loads(cube.attrs["study"])
        names = ["status", "p_k", *(["first"] if "first" in cube else [])]
        cube = (
            cube[names]
            .compute(scheduler="sync")
            .squeeze(["weights", "variances", "family", "recording"])
        )
        status, p_k, asked = (cube[name].values for name in ("status", "p_k", "planned"))
        axes = [enumerate(cube[name].values.tolist()) for name in cube["status"].dims]
        for index, labels in (zip(*each, strict=True) for each in product(*axes)):
            means, n, prior, method, replicate = labels
            planned |= {(arm, *labels)} if asked[index] else set()
            if status[index]:
                ok.add((arm, *labels))
                k_max, pause = (
                    study["priors"][prior]["k_max"],
                    study["methods"][method].get("pause"),
                )
                right = fresh(tuple(study["design"]["means"][means]), n, k_max, pause)[replicate]
                assert p_k[index].tolist() == [*right, *[0] * (p_k.shape[-1] - k_max)]
        if "first" in cube:
            assert ((cube["first"] == cube["p_k"].isel(k=0)) | cube["first"].isnull()).all()
    return ok, planned, any("damaged" in str(warning.message) for warning in told)


def damage(rng, folder, others):
    """Lose, spoil or swap a chunk, or take the manifest or the chunks of another folder."""
    files = sorted(path for path in (folder / "cube.zarr").rglob("*.*.*[0-9]"))
    other, kind = others[rng.integers(len(others))], rng.integers(5)
    if kind == 3 and (other / "cube.zarr").exists():
        shutil.copytree(other / "cube.zarr", folder / "cube.zarr", dirs_exist_ok=True)
    elif kind == 4:
        (folder / "manifest.json").write_text(
            (folder / "manifest.spare.json").read_text().replace("e", "a", 9)
        )
    elif files:
        one, two = (files[at] for at in rng.integers(len(files), size=2))
        one.unlink() if kind == 0 else one.write_bytes(bytes(4) if kind == 1 else two.read_bytes())


@pytest.mark.parametrize("seed", range(HISTORIES))
def test_no_history_shows_a_wrong_fit_or_loses_one_silently(tmp_path, small_blocks, seed):
    rng = np.random.default_rng(seed)
    folders = [tmp_path / name for name in "abc"]
    seen = {folder: (set(), set(), False) for folder in folders}
    steps = ["run", "run", "shard", "recompute", "recompute", "drop", "copy", "merge", "damage"]
    for _ in range(STEPS):
        folder, *others = (folders[at] for at in rng.permutation(3))
        step = rng.choice(steps if folder.exists() else ["run", "shard", "copy", "merge"])
        ok, planned, _ = seen[folder]
        with suppress(InputError):  # a refusal must leave all as it was
            if step in ("run", "shard", "recompute"):
                spec = random_spec(rng, changing=step == "recompute" or rng.random() < 0.2)
                shard = (int(rng.integers(1, 3)), 2) if step == "shard" else None
                run_here(spec, folder, step == "recompute", shard=shard, batches=2)
            elif step == "drop":
                kind, name = [("method", "x"), ("arm", "other"), ("metric", "first")][
                    rng.integers(3)
                ]
                mixstudy.drop(folder, **{kind: name})
                ok, planned = ({fit for fit in each if name not in fit} for each in (ok, planned))
            elif step == "copy" and others[0].exists():
                shutil.rmtree(folder, ignore_errors=True)
                shutil.copytree(others[0], folder)
                ok, planned, _ = seen[others[0]]
            elif step == "merge":
                mixstudy.merge(folder, others[0])
                ok, planned = ok | seen[others[0]][0], planned | seen[others[0]][1]
            elif step == "damage":
                damage(rng, folder, others)
        now_ok, now_planned, warned = seen[folder] = look(folder)
        assert now_planned >= planned, step
        assert now_ok >= ok or (step == "damage" and warned), step
