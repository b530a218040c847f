"""Who may write a folder, and how its chunks follow its growth."""

import math
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import mixstudy
from mixstudy import InputError, RunStopped
from mixstudy.store.files import FolderLost, claimed
from mixstudy.store.layout import BLOCK_FITS, choose_chunks, count_blocks
from study_kit import (
    GUESS,
    assert_same_cube,
    contents,
    each_kill,
    run,
    run_here,
    small_spec,
    stored_fits,
    wait_until,
)


def test_a_second_writer_is_refused_until_the_first_is_done(tmp_path):
    with claimed(tmp_path), pytest.raises(InputError, match="another run is writing"):
        run_here(small_spec(), tmp_path)
    assert run_here(small_spec(), tmp_path) == 12


def test_a_run_whose_folder_is_renamed_stops_and_leaves_the_next_alone(tmp_path):
    folder, methods = tmp_path / "study", {"guess": GUESS | {"pause": 0.02}}
    with ThreadPoolExecutor() as background:
        old = background.submit(run, small_spec(replicates=20_000, methods=methods), folder)
        wait_until(lambda: stored_fits(folder))
        folder.rename(tmp_path / "moved")
        other = small_spec(means={"two": [0, 9], "three": [0, 9, 18]}, methods=methods)
        run_here(other, folder)
        before = contents(folder)
        with pytest.raises(RunStopped, match="the folder was moved, removed or taken over"):
            old.result(timeout=120)
    assert contents(folder) == before
    assert stored_fits(tmp_path / "moved")


@pytest.mark.parametrize("replaced", [False, True])
def test_no_write_reaches_a_folder_that_was_removed(tmp_path, replaced):
    with claimed(folder := tmp_path / "study") as claim:
        shutil.rmtree(folder)
        if replaced:
            run_here(small_spec(), folder)
        before, path = contents(tmp_path), folder / "cube.zarr/zarr.json"
        for write in (claim.put, claim.append, lambda path, _: claim.remove(path)):
            with pytest.raises(FolderLost):
                write(path, b"old")
        assert contents(tmp_path) == before
        assert folder.exists() == replaced


def test_readers_that_hold_files_as_on_windows_only_delay_the_writer(tmp_path, monkeypatch):
    run_here(small_spec(), tmp_path / "study")
    refused = set()

    def refusing_once(real):
        def call(path, *others, **options):
            target = Path(others[0] if others else path)
            if target.is_relative_to(tmp_path) and target.is_file() and target.name[0] != ".":
                refused.symmetric_difference_update([(real, target)])
                if (real, target) in refused:
                    raise PermissionError(13, "The file is being used by another process")
            return real(path, *others, **options)

        return call

    for name in ("replace", "unlink", "read_bytes"):
        monkeypatch.setattr(Path, name, refusing_once(getattr(Path, name)))
    grown = small_spec(n=[5, 12])
    assert run_here(grown, tmp_path / "study", batches=2) == 12
    assert stored_fits(tmp_path / "study") == 24


def test_a_plugin_may_lie_on_another_drive(tmp_path, monkeypatch, project):
    def across_drives(path, start):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    (project / "mine.py").write_text("def fit(y, prior, rng): return rng.dirichlet([1, 1])")
    with monkeypatch.context() as windows:
        windows.setattr(os.path, "relpath", across_drives)
        run_here(small_spec(methods={"m": {"callable": "mine:fit"}}), tmp_path / "study")
    monkeypatch.chdir(tmp_path)
    assert len(mixstudy.replay("study", means="two").values["p_k"]) == 2


def test_a_project_replays_after_it_is_moved(tmp_path, monkeypatch, project):
    (project / "mine.py").write_text("def fit(y, prior, rng): return rng.dirichlet([1, 1])")
    run_here(small_spec(methods={"m": {"callable": "mine:fit"}}), project / "results")
    monkeypatch.chdir(tmp_path)
    project.rename("elsewhere")
    assert len(mixstudy.replay("elsewhere/results", means="two").values["p_k"]) == 2


def test_a_pilot_that_grows_has_the_files_of_a_fresh_run(tmp_path):
    run_here(small_spec(means={"m0": [0, 4]}, replicates=2), tmp_path / "grown")
    grown = small_spec(means={f"m{at}": [0, 4 + at] for at in range(60)}, replicates=2)
    for name in ("grown", "fresh"):
        run_here(grown, tmp_path / name)
    assert len(contents(tmp_path / "grown")) == len(contents(tmp_path / "fresh"))
    assert_same_cube(mixstudy.load(tmp_path / "grown"), mixstudy.load(tmp_path / "fresh"))


@pytest.mark.filterwarnings("error:.*damaged")
@pytest.mark.parametrize(
    "changes", [{"n": [5, 12]}, {"arms": {"weights": {"n": 9}}}, {"means": {"two": [0, 5]}}]
)
def test_new_chunks_a_new_arm_and_a_recompute_survive_a_kill_at_any_write(tmp_path, changes):
    run_here(small_spec(), tmp_path / "study")
    three = mixstudy.load(tmp_path / "study")["p_k"].sel(means="three").compute()

    def change(folder):
        run_here(small_spec(**changes), folder, recompute=True)

    change(whole := shutil.copytree(tmp_path / "study", tmp_path / "whole"))
    for killed in each_kill(tmp_path / "study", change):
        assert mixstudy.load(killed, arm="main")["p_k"].sel(means="three", n=[12]).equals(three)
        change(killed)
        assert_same_cube(mixstudy.load(killed), mixstudy.load(whole))
        assert len(contents(killed)) == len(contents(whole))


@given(st.lists(st.integers(1, 300), min_size=1, max_size=8), st.integers(1, 10**6))
def test_blocks_are_bounded_in_size_and_in_number(levels, replicates):
    axes = {str(factor): range(size) for factor, size in enumerate(levels)}
    chunks = choose_chunks(axes, replicates)
    assert math.prod(chunks.values()) <= BLOCK_FITS
    fewest = math.prod(levels) * replicates / BLOCK_FITS
    assert count_blocks(axes, replicates, chunks) <= 1 + 2 * fewest


@pytest.mark.filterwarnings("ignore::UserWarning:zarr")
def test_the_users_own_files_outlive_every_change(tmp_path):
    def change(folder):
        run_here(small_spec(arms={"other": {"n": 9}}), folder)
        run_here(small_spec(means={"two": [0, 5]}, arms={"other": {"n": 9}}), folder, True)
        mixstudy.drop(folder, arm="other")
        return {path.relative_to(folder) for path in contents(folder)}

    run_here(small_spec(), folder := tmp_path / "study")
    plain, ours = change(shutil.copytree(folder, tmp_path / "plain")), contents(folder)
    doubled = xr.open_zarr(folder / "cube.zarr")["p_k"].reset_coords(drop=True).copy()
    doubled.to_dataset(name="mine").drop_vars(doubled.dims).to_zarr(folder / "cube.zarr", mode="a")
    xr.Dataset({"x": ("q", [1.0])}).to_zarr(folder / "cube.zarr", group="kept", mode="a")
    for name in (".thesis.partial", "cube.zarr/README", "cube.zarr/p_k/1.2", "cube.zarr/n/notes"):
        (folder / name).write_text("mine")
    theirs = {path: content for path, content in contents(folder).items() if path not in ours}
    assert change(folder) == plain | {path.relative_to(folder) for path in theirs}
    assert theirs.items() <= contents(folder).items()


def test_another_programs_failures_file_is_not_replaced(tmp_path):
    (tmp_path / "failures.jsonl").write_text("mine")
    with pytest.raises(InputError, match=r"has a failures\.jsonl but no manifest"):
        run_here(small_spec(), tmp_path)
    assert (tmp_path / "failures.jsonl").read_text() == "mine"


def test_a_lack_of_permission_is_not_waited_out(tmp_path, monkeypatch):
    def denied(path, target):
        raise PermissionError(13, "Permission denied")

    with claimed(tmp_path) as claim, monkeypatch.context() as read_only:
        read_only.setattr(Path, "replace", denied)
        read_only.setattr(os, "access", lambda path, mode: False)
        read_only.setattr("mixstudy.store.files.say_once", pytest.fail)
        with pytest.raises(PermissionError):
            claim.put(tmp_path / "cube.zarr/zarr.json", b"")
