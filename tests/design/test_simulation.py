import hashlib
import os
import subprocess
import sys

import numpy as np
import pytest
from scipy import integrate, stats

from mixstudy.design.families import parse_family
from mixstudy.design.recording import Recording
from mixstudy.design.scenario import Scenario
from mixstudy.design.seeds import simulation_version
from study_kit import GUESS, first_cell, small_spec, with_test_plugins

FAMILIES = ["normal", {"student_t": 5}, {"skew_normal": 4}, {"skew_normal": -0.7}]


def only_cell(**changes):
    return first_cell(small_spec(**{"means": {"a": [0, 4]}} | changes))


def sample(replicate=0, **changes):
    return only_cell(**changes).simulate(replicate)[0]


def digest():
    samples = [sample(3, n=[5000], family={"f": family}) for family in FAMILIES]
    return hashlib.sha256(np.concatenate(samples).tobytes()).hexdigest()


@pytest.mark.parametrize("family", FAMILIES)
def test_a_family_keeps_the_stated_mean_and_variance(family):
    scenario = Scenario([3], "equal", 2.5, parse_family(family))
    moments = [
        integrate.quad(lambda x, p=p: (x - 3) ** p * scenario.density(np.array(x)), -np.inf, np.inf)
        for p in range(3)
    ]
    assert [value for value, _ in moments] == pytest.approx([1, 0, 2.5], abs=1e-6)


@pytest.mark.parametrize("family", FAMILIES)
def test_samples_follow_the_true_density(family):
    scenario = Scenario([-3, 0, 4], [0.2, 0.5, 0.3], [0.2, 2, 1], parse_family(family))
    values, truth = scenario.simulate(100_000, np.random.default_rng(1))
    x = np.linspace(-60, 60, 120_001)
    cdf = integrate.cumulative_trapezoid(truth.density(x), x, initial=0)
    assert stats.kstest(values, lambda at: np.interp(at, x, cdf)).pvalue > 1e-4
    for component, mean in enumerate(truth.means):
        assert values[truth.allocation == component].mean() == pytest.approx(mean, abs=0.03)


def test_a_sample_depends_on_values_and_not_on_labels_priors_or_methods():
    rewritten = sample(
        means={"renamed": {"k": 2, "spacing": 4}},
        weights={"half": [0.5, 0.5]},
        variances={"ones": [1, 1]},
        priors={"other": "xue"},
        methods={"rj": {"sampler": "rjmcmc"}},
    )
    assert np.array_equal(sample(), rewritten)
    assert np.array_equal(sample(), sample(means={"a": [-0.0, 4]}))
    for other in (sample(1), sample(seed=8), sample(means={"a": [0, 4.1]}), sample(n=[13])):
        assert not np.isin(other, sample()).any()


def test_a_fit_stream_depends_on_the_prior_and_settings_but_not_their_labels():
    def p_k(**changes):
        return tuple(only_cell(**changes).fit(0).values["p_k"])

    assert p_k() == p_k(methods={"b": GUESS}, priors={"c": {"k_max": 5, "precision_shape": 2}})
    others = [
        {"methods": {"b": GUESS | {"pause": 0}}},
        {"priors": {"c": {"k_max": 5, "mean_sd": 9}}},
    ]
    assert len({p_k(), *(p_k(**other) for other in others)}) == 3


def test_a_fit_stream_stays_what_the_first_release_made_it():
    assert only_cell().fit(2).values["p_k"][0] == pytest.approx(0.46048941347727945, rel=1e-12)


def test_recordings_start_from_the_same_sample():
    exact = sample(n=[300])
    coarse = {"c": {"resolution": 0.5, "censor_below": -1.1, "censor_above": 5}}
    cell = only_cell(n=[300], recording=coarse)
    observed = cell.recorded(cell.simulate(0)[0])
    assert ((observed.lower <= exact) & (exact <= observed.upper)).all()
    assert np.array_equal(np.isinf(observed.lower), exact <= -1.1)
    assert np.array_equal(np.isinf(observed.upper), exact >= 4.75)
    assert set(observed.values) == {-1.1, *np.arange(-1, 5.1, 0.5)}


def test_recording_rounds_and_censors():
    recording = Recording(resolution=0.5, censor_below=-0.9, censor_above=2.1)
    recorded = recording.record(np.array([-3, -0.8, -0.7, 0.26, 2.09, 2.1, 9]))
    assert recorded.tolist() == [-0.9, -0.9, -0.5, 0.5, 2.0, 2.1, 2.1]


def test_samples_do_not_depend_on_the_processor():
    wide = ["X86_V3", "X86_V4", "AVX2", "FMA3", "AVX512F", "AVX512_SKX", "AVX512_ICL", "AVX512_SPR"]
    offered = np.show_config("dicts")["SIMD Extensions"].get("found", [])
    narrow = {
        "NPY_DISABLE_CPU_FEATURES": " ".join(feature for feature in offered if feature in wide),
        "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2,-FMA",
    }
    code = f"import runpy; print(runpy.run_path({os.fspath(__file__)!r})['digest']())"
    printed = subprocess.check_output(
        [sys.executable, "-c", code], env=with_test_plugins() | narrow
    )
    assert printed.decode().strip() == digest()


def test_samples_stay_what_they_were_when_the_simulation_version_was_set():
    assert (simulation_version(), digest()[:16]) == ("1-4570f192", "ad2c11e422c8e9a1")
