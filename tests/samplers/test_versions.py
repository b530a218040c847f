"""A sampler's numbers may change only with its version, or old and new fits would be mixed.

The figures are no evidence that a sampler is right. If one changes, raise that sampler's version.
"""

import numpy as np
import pytest

import mixstudy
from mixstudy.samplers.settings import SAMPLERS
from oracles import simulate


@pytest.mark.parametrize(
    ("method", "version", "dic"),
    [
        ({"sampler": "gibbs", "k": 3}, 1, 316.882697),
        ({"sampler": "rjmcmc"}, 1, 298.569098),
        ({"sampler": "rjmcmc", "moves": "richardson-green", "sweeps": 500}, 1, 298.535646),
        ({"sampler": "telescoping", "sweeps": 500}, 1, 298.031877),
        ({"sampler": "fu-wang", "points": 500}, 1, 311.067594),
        ({"sampler": "fu-wang", "points": 5000, "discretization": "uniform"}, 1, 321.605253),
    ],
)
def test_a_version_always_gives_the_same_numbers(method, version, dic):
    y = np.round(simulate(60, 1)[0], 1)
    fit = mixstudy.fit(y, prior={"k_max": 4}, censor_above=12, **method)
    assert SAMPLERS[method["sampler"]].version == version
    assert fit.values["dic"] == pytest.approx(dic, abs=1e-5)
