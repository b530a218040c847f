import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mixstudy.execution.backlog import Backlog
from mixstudy.store.factors import FACTORS
from mixstudy.store.manifest import Manifest


def layout(replicates, chunk):
    return Manifest(
        study={},
        simulation_version="",
        axes={factor: ["only"] for factor in FACTORS} | {"n": [10, 20, 30]},
        sizes={"replicate": replicates},
        chunks=dict.fromkeys(FACTORS, 2) | {"replicate": chunk},
    )


@given(st.integers(0, 2**32), st.integers(1, 40), st.integers(1, 9), st.integers(1, 4))
def test_every_fit_goes_out_exactly_once_whatever_comes_back(seed, replicates, chunk, threads):
    rng, manifest = np.random.default_rng(seed), layout(replicates, chunk)
    to_do = rng.random(manifest.shape) < rng.random()
    backlog, done = Backlog(manifest, to_do), []
    while backlog.size:
        batch = backlog.take(threads)
        finished, rest = np.split(batch, [rng.integers(1, len(batch) + 1)])
        done += finished.tolist()
        backlog.record_cost(len(finished), rng.exponential(0.1))
        backlog.put_back(rest)
    assert sorted(done) == np.flatnonzero(to_do).tolist()


def test_batches_follow_the_measured_cost():
    manifest = layout(100_000, 1000)
    backlog = Backlog(manifest, np.ones(manifest.shape, bool))
    assert len(backlog.take(2)) == 1
    backlog.record_cost(1, 0.001)
    assert len(backlog.take(2)) == 1000
    backlog.record_cost(20, 2.0)  # it came back unfinished, from a cell 100 times slower
    assert len(backlog.take(2)) == 11
