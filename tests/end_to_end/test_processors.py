"""A study gives the same draws on every x86 processor."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy._core._multiarray_umath import __cpu_dispatch__, __cpu_features__

import mixstudy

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

cube, factors = mixstudy.load(sys.argv[1]), ("family", "recording", "method")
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
