import json
import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mixstudy
from mixstudy import InputError
from mixstudy.design.shards import Shard
from mixstudy.design.spec import read_study
from mixstudy.study.preparation import Request
from mixstudy.study.status import describe_status
from study_kit import GUESS, assert_same_cube, contents, each_kill, run_here, small_spec

pytestmark = pytest.mark.filterwarnings("error:.*damaged")

BROKEN = {"callable": "study_plugins:picky"}
SPEC = small_spec(replicates=7, n=[12, 30], methods={"guess": GUESS, "picky": BROKEN})


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    root = tmp_path_factory.mktemp("shards")
    assert sum(run_here(SPEC, root / str(at), shard=(at, 3)) for at in (1, 2, 3)) == 56
    run_here(SPEC, root / "whole")
    return root


def test_merged_shards_equal_a_whole_run_with_its_messages(shards, tmp_path):
    assert mixstudy.merge(tmp_path, *(shards / name for name in "312")) == []
    cube = mixstudy.load(tmp_path)
    assert "too large a start" in cube.attrs["failures"]
    assert_same_cube(cube, mixstudy.load(shards / "whole"))
    assert run_here(SPEC, tmp_path) == 0


def test_merge_names_what_is_missing_and_takes_it_in_later(shards, tmp_path):
    (blank := tmp_path / "killed at once").mkdir()
    (blank / ".lock").touch()
    empty, missing, absent = mixstudy.merge(tmp_path, shards / "1", blank, shards / "3")
    assert empty == f"{blank} holds no fits yet"
    assert "planned fits are missing, such as method guess on means=three" in missing
    assert absent == "no folder holds shard 2/3"
    assert "This folder is shard 1/3" in describe_status(shards / "1")
    assert mixstudy.merge(tmp_path, shards / "2", shards / "whole", shards / "1") == []
    assert_same_cube(mixstudy.load(tmp_path), mixstudy.load(shards / "whole"))


def test_a_damaged_shard_is_named(shards, tmp_path):
    hurt = shutil.copytree(shards / "2", tmp_path / "hurt")
    next((hurt / "cube.zarr/p_k").glob("c.*")).unlink()
    notices = "\n".join(mixstudy.merge(tmp_path / "out", shards / "1", hurt, shards / "3"))
    assert f"{hurt}: " in notices
    assert f"shard 2/3, in {hurt}, lacks" in notices


def test_folders_of_other_specs_join(tmp_path):
    other = small_spec(n=20, priors={"wide": {"k_max": 9}}, arms={"far": {"means": [0, 9]}})
    for name, spec in (("a", small_spec()), ("b", other), ("ab", small_spec()), ("ab", other)):
        run_here(spec, tmp_path / name)
    assert mixstudy.merge(tmp_path / "a", tmp_path / "b") == []
    assert_same_cube(mixstudy.load(tmp_path / "a"), mixstudy.load(tmp_path / "ab"))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seed": 8}, "seed was 7 and is now 8"),
        ({"means": {"two": [0, 5]}}, "design.means.two was"),
        ({"priors": {"default": {"k_max": 6}}}, "priors.default.k_max was 5"),
        ({"methods": {"guess": GUESS | {"pause": 0}}}, "methods.guess.pause was not set"),
    ],
)
def test_labels_that_disagree_are_a_conflict(shards, tmp_path, changes, message):
    run_here(small_spec(**changes), tmp_path / "other")
    with pytest.raises(InputError, match=f"1 and .*other are in conflict.*{message}"):
        mixstudy.merge(tmp_path / "out", shards / "1", tmp_path / "other")
    assert not (tmp_path / "out").exists()


def test_two_results_for_one_fit_are_a_conflict_and_nothing_changes(tmp_path):
    for name in "ab":
        run_here(small_spec(methods={"m": {"callable": "study_plugins:unseeded"}}), tmp_path / name)
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"a and .*b hold different results for method m .* p_k"):
        mixstudy.merge(tmp_path / "a", tmp_path / "b")
    assert contents(tmp_path) == before


@pytest.mark.parametrize("begun", [False, True])
def test_a_merge_killed_at_any_write_can_be_run_again(shards, tmp_path, begun):
    if begun:
        shutil.copytree(shards / "1", tmp_path / "out")
    parts, whole = [shards / name for name in "123"], mixstudy.load(shards / "whole").compute()
    for killed in each_kill(tmp_path / "out", lambda out: mixstudy.merge(out, *parts)):
        assert mixstudy.merge(killed, *parts) == []
        assert_same_cube(mixstudy.load(killed), whole)


def parts_of(spec, count, folder):
    study = read_study(spec)
    extension = Request(study).extension(folder)
    return extension, [Shard(at + 1, count).fits(study, extension.layout) for at in range(count)]


@settings(max_examples=25)
@given(
    st.integers(1, 12),
    st.integers(1, 9),
    st.lists(st.integers(2, 900), min_size=1, max_size=5, unique=True),
)
def test_shards_are_disjoint_complete_and_alike_in_cost(tmp_path_factory, replicates, count, sizes):
    methods = {
        "long": {"sampler": "gibbs", "sweeps": 9000},
        "one": {"sampler": "gibbs", "sweeps": 900, "replicates": 1},
    }
    spec = small_spec(replicates=replicates, n=sizes, methods=methods, arms={"more": {"n": 50}})
    extension, parts = parts_of(spec, count, tmp_path_factory.getbasetemp() / "none")
    np.testing.assert_array_equal(np.sum(parts, axis=0), extension.asked)
    labels = [extension.layout.grid_of(fit).labels_of(fit) for fit in range(extension.layout.size)]
    costs = np.array([each["n"] * methods[each["method"]]["sweeps"] for each in labels])
    assert np.ptp([costs[part].sum() for part in parts]) <= 1.05 * costs.max()


def test_a_shard_takes_the_same_fits_whatever_the_order_of_the_spec_or_its_folder_holds(tmp_path):
    def taken(spec, folder):
        extension, (_, part, _) = parts_of(spec, 3, folder)
        return [extension.layout.name_fit(fit) for fit in np.flatnonzero(part).tolist()]

    run_here(small_spec(n=[5, 20], replicates=9), tmp_path / "used")
    backwards = SPEC | {"methods": dict(reversed(SPEC["methods"].items()))}
    backwards["design"] = SPEC["design"] | {"n": [30, 12]}
    assert taken(backwards, tmp_path / "used") == taken(SPEC, tmp_path / "new")


@pytest.mark.parametrize("text", ["0/4", "5/4", "4", "1/0", "a/b", "1/9999999"])
def test_a_bad_shard_is_refused_before_any_work(tmp_path, text):
    with pytest.raises(InputError, match="a shard is I/N"):
        mixstudy.run(SPEC, tmp_path / "out", shard=text)
    assert not (tmp_path / "out").exists()


def test_dropping_leaves_what_a_study_without_it_would(shards, tmp_path):
    folder = shutil.copytree(shards / "whole", tmp_path / "dropped")
    run_here(SPEC | {"arms": {"far": {"means": [0, 9], "replicates": 9}}}, folder)
    with pytest.raises(InputError, match="unknown arm 'fat'; did you mean 'far'"):
        mixstudy.drop(folder, arm="fat")
    assert (mixstudy.drop(folder, method="picky"), mixstudy.drop(folder, arm="far")) == (46, 18)
    run_here(SPEC | {"methods": {"guess": GUESS}}, tmp_path / "fresh")
    assert_same_cube(mixstudy.load(folder), mixstudy.load(tmp_path / "fresh"))
    assert "picky" not in json.dumps(mixstudy.load(folder).attrs) + describe_status(folder)
    assert not (folder / "cube.zarr/far").exists()

    mixstudy.drop(folder, method="guess")
    with pytest.raises(InputError, match="holds no fits"):
        mixstudy.load(folder)
    assert run_here(small_spec(seed=1), folder) == 12
