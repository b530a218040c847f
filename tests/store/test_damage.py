"""What readers show of a folder that is damaged, mixed up, or being written."""

import json
import shutil
import warnings
from uuid import uuid4

import numpy as np
import pytest
import xarray as xr

import mixstudy
from mixstudy import InputError
from mixstudy.store.files import Claim
from mixstudy.study.status import describe_status
from study_kit import GUESS, assert_same_cube, run_here, small_spec

SPEC = small_spec(replicates=100)  # two blocks of small_blocks: three, and then two


@pytest.fixture
def folder(tmp_path, small_blocks):
    run_here(SPEC, tmp_path / "study")
    return tmp_path / "study"


def chunks(folder, name):
    return sorted((folder / "cube.zarr" / name).glob("*[0-9]"))


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


HARMS = {
    "flipped": flip_a_bit,
    "lost": lambda path: path.unlink(),
    "empty": lambda path: path.write_bytes(b""),
    "zeros": lambda path: path.write_bytes(bytes(4)),
}


@pytest.mark.parametrize("name", ["status", "p_k", "checks/checksum"])
@pytest.mark.parametrize("harm", HARMS)
def test_a_damaged_chunk_is_told_of_and_only_its_fits_are_redone(folder, name, harm):
    whole = mixstudy.load(folder).compute(scheduler="sync")
    HARMS[harm](chunks(folder, name)[1])
    with pytest.warns(UserWarning, match="100 stored fits are damaged"):
        cube = mixstudy.load(folder)
    assert cube["status"].sum("replicate").values.ravel().tolist() == [100, 0]
    np.testing.assert_array_equal(cube["p_k"], whole["p_k"].where(cube["status"] == 1))
    assert run_here(SPEC, folder) == 100
    with warnings.catch_warnings(action="error"):
        np.testing.assert_array_equal(mixstudy.load(folder)["p_k"], whole["p_k"])


def test_losing_every_chunk_is_told_of(folder):
    shutil.rmtree(folder / "cube.zarr")
    assert "200 stored fits are damaged or missing" in describe_status(folder)


def test_whole_blocks_that_change_places_are_damaged(folder):
    for array in [*(folder / "cube.zarr").iterdir(), folder / "cube.zarr/checks/checksum"]:
        if len(files := chunks(folder, array)) == 2:
            files[1].write_bytes(files[0].read_bytes())
    with pytest.warns(UserWarning, match="100 stored fits are damaged"):
        mixstudy.load(folder)


@pytest.mark.parametrize("recomputes", [1, 2])  # after two, the chunks' names are the first again
@pytest.mark.parametrize(
    "change",
    [
        lambda at: {"seed": at},
        lambda at: {"variances": {"unit": 1 + at}},
        lambda at: {"priors": {"default": {"k_max": 5, "mean_sd": at}}},
        lambda at: {"methods": {"guess": GUESS | {"pause": at * 1e-9}}},
    ],
)
def test_chunks_from_before_a_recompute_never_pass_as_the_new_fits(tmp_path, change, recomputes):
    run_here(small_spec(), folder := tmp_path / "study")
    old = shutil.copytree(folder, tmp_path / "old")
    for at in range(recomputes):
        run_here(small_spec(**change(at + 1)), folder, recompute=True)
    shutil.copy(folder / "manifest.json", old)
    with pytest.warns(UserWarning, match="12 stored fits are damaged"):
        assert not mixstudy.load(old)["status"].any()


@pytest.mark.parametrize("harm", ["a key", "a value", "its checksum's key", "empty"])
def test_a_damaged_manifest_gives_way_to_its_spare_and_is_mended(folder, harm, capsys):
    whole, path = mixstudy.load(folder).compute(scheduler="sync"), folder / "manifest.json"
    text = path.read_text()
    path.write_text(
        {
            "a key": text.replace('"k_max"', '"k_mux"', 1),
            "a value": text.replace("6.0", "7.0"),
            "its checksum's key": text.replace("checksum", "checksun"),
            "empty": "",
        }[harm]
    )
    assert_same_cube(mixstudy.load(folder), whole)
    assert "manifest.json is damaged, so its spare copy is used" in capsys.readouterr().err
    assert run_here(SPEC, folder) == 0
    assert json.loads(path.read_text())["priors"] == json.loads(text)["priors"]


def test_a_manifest_with_the_line_ends_of_windows_is_whole(folder):
    (folder / "manifest.spare.json").unlink()
    path = folder / "manifest.json"
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert "200 of 200 fits done" in describe_status(folder)


@pytest.mark.parametrize(
    ("text", "message"),
    [("{", "damaged"), ("[]", "damaged"), (json.dumps({"format_version": 3}), "upgrade mixstudy")],
)
def test_an_unreadable_manifest_is_explained(tmp_path, text, message):
    (tmp_path / "manifest.json").write_text(text)
    with pytest.raises(InputError, match=message):
        mixstudy.load(tmp_path)


def test_damaged_metadata_and_litter_are_mended(folder):
    whole = xr.open_zarr(folder / "cube.zarr").compute()
    litter = (f"{stem}.{uuid4().hex}.partial" for stem in ("dic/c.0", "../"))
    for name in ("zarr.json", "dic/zarr.json", "means/c.0", *litter):
        (folder / "cube.zarr" / name).write_text("{")
    assert run_here(SPEC, folder) == 0
    assert not list(folder.rglob("*.partial"))
    for consolidated in (True, False):
        assert xr.open_zarr(folder / "cube.zarr", consolidated=consolidated).identical(whole)


def test_a_loaded_cube_gives_its_own_numbers_or_an_error(folder):
    cube = mixstudy.load(folder)
    p_k = cube["p_k"].compute()
    grown = small_spec(
        replicates=101, n=[5, 12], priors={"a": {"k_max": 9}, "default": {"k_max": 5}}
    )
    run_here(grown | {"arms": {"more": {"replicates": 1}}}, folder)
    xr.testing.assert_identical(cube["p_k"].compute(), p_k)

    cube = mixstudy.load(folder, arm="main")
    chunks(folder, "main/k_true")[0].unlink()
    with pytest.raises(InputError, match="damaged or recomputed after it was loaded"):
        cube["k_true"].compute()
    run_here(grown | {"seed": 1, "arms": {"more": {"replicates": 1}}}, folder, recompute=True)
    with pytest.raises(InputError, match="load it again"):
        cube["p_k"].compute()
    shutil.rmtree(folder)
    with pytest.raises(InputError, match="cannot see"):
        cube["p_k"].compute()


@pytest.mark.filterwarnings("error:.*damaged")
def test_a_reader_sees_only_whole_fits_between_any_two_writes(tmp_path, monkeypatch):
    spec, folder = small_spec(replicates=2), tmp_path / "study"
    run_here(spec, tmp_path / "whole")
    whole, seen, put = mixstudy.load(tmp_path / "whole")["p_k"].compute(), [], Claim.put

    def look_then_put(claim, path, *rest, **options):
        if path.name.startswith("c.0.") or (seen and path.name == "manifest.json"):
            cube = mixstudy.load(folder)[["status", "p_k"]].compute(scheduler="sync")
            np.testing.assert_array_equal(cube["p_k"], whole.where(cube["status"] == 1))
            seen.append(int(cube["status"].sum()))
        put(claim, path, *rest, **options)

    monkeypatch.setattr(Claim, "put", look_then_put)
    run_here(spec, folder, batches=2)
    assert seen == sorted(seen)
    assert set(seen) == {0, 2, 4}


def test_a_message_survives_growth_and_a_torn_line(tmp_path):
    picky = {"picky": {"callable": "study_plugins:picky"}}
    run_here(small_spec(methods=picky), tmp_path / "grown")
    with (tmp_path / "grown/failures.jsonl").open("a") as file:
        file.write('{"arm": "ma')
    for name in ("grown", "fresh"):
        run_here(small_spec(methods=picky, n=[5, 12], replicates=9), tmp_path / name)
    assert "too large a start" in mixstudy.load(tmp_path / "grown").attrs["failures"]
    assert_same_cube(mixstudy.load(tmp_path / "grown"), mixstudy.load(tmp_path / "fresh"))
