"""A study gives the same draws on every x86 processor."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy._core._multiarray_umath import __cpu_dispatch__, __cpu_features__

import mixstudy
from study_kit import COMMAND, small_spec, with_test_plugins, write_toml

SPEC = {
    "name": "processors",
    "seed": 5,
    "replicates": 1,
    "design": {
        "n": [150],
        "means": {"three": [0, 3, 7]},
        "family": {"heavy": {"student_t": 5}, "skew": {"skew_normal": 4}},
        "recording": {"exact": "exact", "coarse": {"resolution": 0.5, "censor_above": 7}},
    },
    "priors": {"few": {"k_max": 4}},
    "methods": {
        "gibbs": {"sampler": "gibbs"},
        "rjmcmc": {"sampler": "rjmcmc"},
        "telescoping": {"sampler": "telescoping", "sweeps": 5000},
        "adaptive": {"sampler": "fu-wang", "points": 2000},
        "uniform": {"sampler": "fu-wang", "discretization": "uniform", "points": 50_000},
    },
}
# Replay itself refuses a fit whose metrics differ from the cube's by more than 1e-9.
REPLAY_ALL = """
import itertools, pickle, sys
import mixstudy

cube, factors = mixstudy.load(sys.argv[1]), ("family", "recording", "estimator")
levels = itertools.product(*(cube[factor].values.tolist() for factor in factors))
fits = [mixstudy.replay(sys.argv[1], replicate=0, **dict(zip(factors, cell))) for cell in levels]
pickle.dump([(fit.observations.values, *fit.posterior.draws) for fit in fits], sys.stdout.buffer)
"""


@pytest.mark.skipif(not __cpu_features__.get("AVX512F"), reason="needs AVX-512, to do without it")
def test_data_and_draws_are_identical_without_avx_512(tmp_path):
    mixstudy.run(SPEC, tmp_path / "study", workers=1)
    narrow = {
        "NUMBA_CPU_NAME": "x86-64-v3",
        "NUMBA_CPU_FEATURES": "",
        "NPY_DISABLE_CPU_FEATURES": " ".join(
            feature for feature in __cpu_dispatch__ if "512" in feature or "V4" in feature
        ),
    }
    command = [sys.executable, "-c", REPLAY_ALL, tmp_path / "study"]
    native, other = (
        pickle.loads(subprocess.check_output(command, env=os.environ | changes))
        for changes in ({}, narrow)
    )
    assert len(native) == 20
    np.testing.assert_equal(other, native)


@pytest.mark.skipif(not __cpu_features__.get("FMA3"), reason="needs FMA, to do without it")
def test_a_processor_without_fma_is_named_once(tmp_path):
    (tmp_path / "compiled.py").write_text(
        "import os, pathlib, time\n"
        "from mixstudy.numerics.jit import kernel\n"
        "one = kernel(lambda: 1.0)\n"
        "def fit(y, prior, rng):\n"
        "    pathlib.Path(f'{os.getpid()}.pid').touch()\n"
        "    while len(list(pathlib.Path().glob('*.pid'))) < 2:\n"
        "        time.sleep(0.05)\n"
        "    return [one()]\n"
    )
    methods = {"compiled": {"callable": "compiled:fit"}}
    spec = write_toml(tmp_path / "study.toml", small_spec(methods=methods))
    old = with_test_plugins() | {"NUMBA_CPU_NAME": "x86-64-v2", "NUMBA_CPU_FEATURES": ""}
    words = [*COMMAND, "run", spec, "--workers", "2"]
    ended = subprocess.run(words, env=old, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert ended.stderr.count("(x86-64-v2) has no fused multiply-add (FMA)") == 1


@pytest.mark.skipif(not __cpu_features__.get("FMA3"), reason="needs FMA")
def test_a_processor_with_fma_is_not_named(capsys):
    from mixstudy.numerics.processor import warn_if_slow

    warn_if_slow.__wrapped__()
    assert not capsys.readouterr().err
