import re
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mixstudy import InputError, Study
from mixstudy.design.description import manifest_of
from mixstudy.design.spec import read_study
from mixstudy.store.manifest import Manifest
from study_kit import small_spec, write_toml

GIBBS = {"sampler": "gibbs"}
BAD_SPECS = [
    ({"replicate": 3}, "unknown key 'replicate'; did you mean 'replicates'?"),
    ({"replicates": 0}, "replicates: Input should be greater than or equal to 1"),
    ({"replicates": 6_000_000}, "12,000,000 fits, and one study holds at most 10,000,000"),
    ({"seed": True}, "seed: should be a number"),
    ({"name": "../up"}, "name: '../up' cannot name a folder"),
    ({"n": [10, 10]}, "design.n: 10 is given twice"),
    ({"n": [2_000_000]}, "design.n.0: Input should be less than or equal to 1000000"),
    ({"means": {"a": [0, float("nan")]}}, "design.means.a.1: Input should be a finite number"),
    ({"means": {"a": {"k": 3, "spaceing": 1}}}, "design.means.a: unknown key 'spaceing'"),
    ({"weights": {"w": [0.5, 0.4]}}, "design.weights.w: the weights sum to 0.9, not 1"),
    ({"weights": {"w": [0.5, 0.5]}}, "weights.w has 2 entries, but means.three has 3"),
    ({"variances": {"v": 0}}, "design.variances.v: Input should be greater than 0"),
    ({"variances": {"v": [1, 1, 1]}}, "variances.v has 3 entries, but means.two has 2"),
    ({"family": {"t": {"student_t": 2}}}, "design.family.t.student_t: Input should be greater"),
    ({"family": {"t": "cauchy"}}, 'design.family.t: should be "normal"'),
    ({"recording": {"r": {"censor_below": 2, "censor_above": 1}}}, "censor_below (2) must be less"),
    ({"priors": {"p": {"k_max": 101}}}, "priors.p.k_max: Input should be less than or equal"),
    ({"priors": {"p": "xu"}}, "priors.p: unknown preset 'xu'; did you mean 'xue'?"),
    ({"methods": {}}, "methods: needs at least one entry"),
    ({"methods": {"m": {"samplr": "gibbs"}}}, "methods.m: unknown key 'samplr'; did you mean"),
    ({"methods": {"m": {"sampler": "gibs"}}}, "methods.m: unknown sampler 'gibs'"),
    ({"methods": {"m": GIBBS | {"sweep": 5}}}, "methods.m: unknown key 'sweep'"),
    ({"methods": {"m": GIBBS | {"sweeps": -5}}}, "methods.m.sweeps: Input should be greater"),
    ({"methods": {"m": GIBBS | {"callable": "a:b"}}}, "a sampler or a callable, not both"),
    ({"methods": {"m": GIBBS | {"replicates": 7}}}, "methods.m.replicates is 7, but the study"),
    ({"methods": {"m": GIBBS | {"k": [2]}, "m_k2": GIBBS}}, "two methods are named 'm_k2'"),
    ({"methods": {"m": {"sampler": "exact"}}, "n": [10, 50]}, "methods.m: exact takes at most"),
    (
        {"methods": {"m": {"sampler": "exact"}}, "recording": {"r": {"resolution": 1}}},
        "methods.m: exact cannot fit rounded",
    ),
]


@pytest.mark.parametrize(("changes", "message"), BAD_SPECS)
def test_a_bad_spec_is_refused_with_its_place_and_cause(changes, message):
    with pytest.raises(InputError, match=re.escape(message)):
        Study(**small_spec(**changes))


def test_shorthands_are_spelt_out():
    methods = {"fixed": GIBBS | {"k": [2, 3]}, "true": GIBBS | {"replicates": 2}}
    study = Study(**small_spec(n=30, means={"a": {"k": 3, "spacing": 2.5}}, methods=methods))
    factors = study.arms["main"].factors
    assert factors["means"].values == {"a": (0, 2.5, 5)}
    assert {factor: list(levels.values) for factor, levels in factors.items()} == {
        "means": ["a"],
        "weights": ["equal"],
        "variances": ["unit"],
        "family": ["normal"],
        "recording": ["exact"],
        "n": [30],
        "prior": ["default"],
        "method": ["fixed_k2", "fixed_k3", "true"],
    }
    assert [study.settings_for(method, 5).k for method in study.methods] == [2, 3, 5]
    assert [study.arms["main"].replicates_for(method) for method in study.methods] == [6, 6, 2]


def test_numpy_values_read_as_plain_ones():
    plain = small_spec(n=10, means={"a": [0, 1]}, weights={"w": [0.5, 0.5]}, variances=2)
    arrays = {"means": {"a": np.arange(2)}, "weights": {"w": np.full(2, 0.5)}}
    given = small_spec(seed=np.int64(7), n=np.int64(10), variances=np.float32(2), **arrays)
    assert Study(**given).arms == Study(**plain).arms


def test_a_file_saved_on_windows_reads_as_a_clean_one(tmp_path):
    path = write_toml(tmp_path / "study.toml", small_spec())
    clean = read_study(path)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert vars(read_study(path)) == vars(clean)


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "No such file"), (b"seed = = 1", "not valid TOML.*line 1"), (b"\xff\xfe", "not UTF-8")],
)
def test_an_unreadable_file_is_named(tmp_path, content, message):
    path = tmp_path / "study.toml"
    if content:
        path.write_bytes(content)
    with pytest.raises(InputError, match=f"study.toml: {message}"):
        read_study(path)


known = "k spacing sampler gibbs callable equal preset x sweep n generator random prior"
words = st.sampled_from(["", *known.split()])
anything = st.recursive(
    st.none() | st.booleans() | st.integers(-3, 200) | st.floats() | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=6,
)
keys = ["name", "seed", "n", "means", "weights", "variances", "family", "recording", "priors"]


@given(
    st.sampled_from([*keys, "methods", "design", "arms", "metrics", "labels"]),
    anything,
    st.booleans(),
)
def test_any_value_is_refused_plainly_or_gives_a_study_that_can_be_stored(key, value, labelled):
    try:
        study, refusal = Study(**small_spec(**{key: {"a": value} if labelled else value})), ""
    except InputError as error:
        study, refusal = None, str(error)
    if study is None:
        assert key in refusal
        assert "\n" not in refusal
    else:
        manifest = manifest_of(study, defaultdict(lambda: None))
        assert Manifest.model_validate_json(manifest.model_dump_json()).arms == manifest.arms
