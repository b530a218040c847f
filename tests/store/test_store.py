import json
import math
import shutil

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from mixstudy import InputError
from mixstudy.store import arrays as arrays_module
from mixstudy.store.dataset import as_dataset
from mixstudy.store.factors import DIMENSIONS, FACTORS
from mixstudy.store.failures import read_failures
from mixstudy.store.manifest import BLOCK_FITS, Manifest, choose_chunks
from mixstudy.store.reader import take_snapshot
from mixstudy.store.results import Results
from mixstudy.store.writer import adopt, discard, sole_writer, store
from mixstudy.variables import VARIABLES


def layout(sizes=(10, 20), replicates=6, k=3):
    """A cube of n by replicate, in blocks of one n and four replicates."""
    axes = {factor: ["only"] for factor in FACTORS} | {"n": list(sizes)}
    return Manifest(
        study={},
        simulation_version="",
        axes=axes,
        sizes={"replicate": replicates, "k": k, "component": 2},
        chunks=dict.fromkeys(FACTORS, 1) | {"replicate": 4, "k": 3, "component": 2},
        generation="first",
    )


def create(folder, manifest):
    return adopt(folder, manifest, np.zeros(manifest.shape, np.int8))


def results(manifest, fits):
    """Each fit's DIC is its own position."""
    rows = [{"status": 1, "dic": fit, "swap_rate": 0.0, "p_k": [0.25, 0.75]} for fit in fits]
    return Results.from_rows(np.array(fits), rows, manifest.sizes)


def shown(folder):
    """The fits that a reader sees, after checking that it sees each of them whole."""
    cube = as_dataset(take_snapshot(folder))[["status", "dic", "swap_rate", "p_k"]].compute()
    done = cube["status"].to_numpy().ravel() == 1
    expected = np.where(done, np.arange(done.size), np.nan)
    np.testing.assert_array_equal(cube["dic"].to_numpy().ravel(), expected)
    np.testing.assert_array_equal(cube["swap_rate"].to_numpy().ravel(), 0 * expected)
    np.testing.assert_array_equal(
        cube["p_k"].sum("k", skipna=False).values.ravel(), 0 * expected + 1
    )
    return set(np.flatnonzero(done))


@pytest.fixture
def full(tmp_path):
    store(create(tmp_path, layout()), results(layout(), range(12)))
    return tmp_path


@settings(max_examples=8)
@given(st.lists(st.lists(st.integers(0, 11), min_size=1, unique=True), min_size=1, max_size=3))
def test_what_is_stored_in_any_order_is_read_back(tmp_path_factory, batches):
    folder = tmp_path_factory.mktemp("store")
    arrays = create(folder, layout())
    for batch in batches:
        store(arrays, results(layout(), batch))
    assert shown(folder) == set().union(*batches)


def test_a_writer_stopped_before_any_chunk_shows_only_whole_fits(tmp_path, monkeypatch):
    write = arrays_module.Arrays.write
    arrays = create(tmp_path, layout())
    store(arrays, results(layout(), [0]))
    seen = []

    def look_then_write(*arguments):
        seen.append(shown(tmp_path))
        write(*arguments)

    monkeypatch.setattr(arrays_module.Arrays, "write", look_then_write)
    store(arrays, results(layout(), [1, 7]))
    assert seen == [{0}] * 5 + [{0, 1}] * 5
    assert shown(tmp_path) == {0, 1, 7}


def test_a_store_caught_while_growing_is_read_and_then_mended(full):
    larger = layout(sizes=(10, 20, 5), k=5)
    larger.write(full)
    (full / "cube.zarr/dic/zarr.json").write_text("{")
    (full / "cube.zarr/dic/c.0.1234.partial").write_text("half a chunk")
    lazy = as_dataset(take_snapshot(full)).compute()
    assert lazy["n"].values.tolist() == [5, 10, 20]
    assert lazy["p_k"].sel(n=20, replicate=5).values.ravel().tolist() == [0.25, 0.75, 0, 0, 0]
    assert lazy["p_k"].sel(n=5).isnull().all()

    create(full, larger)
    assert not list(full.rglob("*.partial"))
    assert not take_snapshot(full).damaged.any()
    for consolidated in (True, False):
        plain = xr.open_zarr(full / "cube.zarr", consolidated=consolidated).sortby("n")
        for name in VARIABLES:
            np.testing.assert_array_equal(plain[name], lazy[name])
            assert plain[name].attrs["definition"] == VARIABLES[name].definition


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize("name", ["status", "dic", "swap_rate", "p_k", "checks/checksum"])
@pytest.mark.parametrize("harm", [flip_a_bit, lambda p: p.unlink(), lambda p: p.write_bytes(b"")])
def test_a_damaged_chunk_hides_its_fits_until_they_are_stored_again(full, name, harm):
    harm(sorted((full / "cube.zarr" / name).glob("c.*"))[1])  # n = 10, replicates 4 and 5
    assert shown(full) == set(range(12)) - {4, 5}
    snapshot = take_snapshot(full)
    discard(snapshot, snapshot.damaged)
    store(snapshot.arrays, results(layout(), [4, 5]))
    assert shown(full) == set(range(12))


def test_a_stale_chunk_hides_only_the_fits_that_it_lacks(tmp_path):
    arrays = create(tmp_path, layout())
    store(arrays, results(layout(), [0]))
    (chunk,) = (tmp_path / "cube.zarr/dic").glob("c.*")
    earlier = chunk.read_bytes()
    store(arrays, results(layout(), [1]))
    chunk.write_bytes(earlier)
    assert shown(tmp_path) == {0}


def test_a_failure_replaces_values_and_its_message_survives_growth_and_a_torn_line(full):
    failed = Results(np.array([7]), {"status": np.array([3.0])}, {7: "two\nlines"})
    store(take_snapshot(full).arrays, failed)
    with (full / "failures.jsonl").open("a") as file:
        file.write('{"index": [0, 0')
    assert shown(full) == set(range(12)) - {7}
    layout(replicates=10).write(full)
    assert read_failures(full, take_snapshot(full).status) == {11: "two\nlines"}


def test_a_loaded_cube_never_reads_results_of_another_meaning(full):
    cube = as_dataset(take_snapshot(full))
    layout().renewed().write(full)
    with pytest.raises(InputError, match="load it again"):
        cube["dic"].compute()
    shutil.rmtree(full)
    with pytest.raises(InputError, match="cannot see"):
        cube["dic"].compute()


def test_a_second_writer_is_refused_until_the_first_is_done(tmp_path):
    with sole_writer(tmp_path), pytest.raises(InputError, match="another run is writing"):
        sole_writer(tmp_path).__enter__()
    with sole_writer(tmp_path):
        assert (tmp_path / ".lock").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [("{", "damaged"), ("[]", "damaged"), (json.dumps({"format_version": 2}), "upgrade mixstudy")],
)
def test_an_unreadable_manifest_is_explained(tmp_path, text, message):
    (tmp_path / "manifest.json").write_text(text)
    with pytest.raises(InputError, match=message):
        take_snapshot(tmp_path)


@given(st.lists(st.integers(1, 12), min_size=8, max_size=8), st.integers(1, 10**6))
def test_blocks_are_bounded_in_size_and_in_number(levels, replicates):
    labels = {factor: range(size) for factor, size in zip(FACTORS, levels, strict=True)}
    chosen = choose_chunks(labels, {"replicate": replicates})
    chunks, sizes = [chosen[dimension] for dimension in DIMENSIONS], (*levels, replicates)
    assert math.prod(chunks) <= BLOCK_FITS
    blocks = math.prod(-(-size // chunk) for size, chunk in zip(sizes, chunks, strict=True))
    assert blocks <= 1 + 4 * math.prod(sizes) / BLOCK_FITS
