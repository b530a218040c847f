import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mixstudy.design.description import manifest_of
from mixstudy.design.spec import read_study
from mixstudy.execution.backlog import Backlog
from mixstudy.store.layout import Layout
from study_kit import small_spec


def layout(replicates, chunk):
    arms = {"other": {"n": 9, "replicates": 2}}
    spec = small_spec(replicates=replicates, n=[10, 20, 30], methods={"m": {"sampler": "gibbs"}})
    manifest = manifest_of(read_study(spec | {"arms": arms}), {})
    for arm in manifest.arms.values():
        arm.storage.chunks = dict.fromkeys(arm.axes, 2) | {"replicate": chunk}
    return Layout(manifest)


@given(st.integers(0, 2**32), st.integers(1, 40), st.integers(1, 9), st.integers(1, 4))
def test_every_fit_goes_out_exactly_once_whatever_comes_back(seed, replicates, chunk, threads):
    rng, fits = np.random.default_rng(seed), layout(replicates, chunk)
    to_do = rng.random(fits.size) < rng.random()
    backlog, done = Backlog(fits, to_do), []
    while backlog.size:
        batch = backlog.take(threads)
        finished, rest = np.split(batch, [rng.integers(1, len(batch) + 1)])
        done += finished.tolist()
        backlog.record_cost(len(finished), rng.exponential(0.1))
        backlog.put_back(rest)
    assert sorted(done) == np.flatnonzero(to_do).tolist()


def test_batches_follow_the_measured_cost():
    fits = layout(100_000, 1000)
    backlog = Backlog(fits, np.ones(fits.size, bool))
    assert len(backlog.take(2)) == 1
    backlog.record_cost(1, 0.001)
    assert len(backlog.take(2)) == 1000
    backlog.record_cost(20, 2.0)  # it came back unfinished, from a cell 100 times slower
    assert len(backlog.take(2)) == 11
