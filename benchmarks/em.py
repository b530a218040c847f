"""EM beside mclust and scikit-learn: its speed, and the BIC that it reaches."""

import warnings
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import mixstudy
from benchmarks.common import (
    DESIGNS,
    TRUE_K,
    cpu_timed,
    paper_sample,
    show,
    show_ratios,
    vector_sample,
)
from benchmarks.drivers import is_installed, run_jobs
from mixstudy.methods.em.climb import climb
from mixstudy.methods.em.starts import Sketch, make_start
from mixstudy.methods.em.state import State
from mixstudy.methods.settings import SPARE_VALUES
from mixstudy.numerics.arrays import Floats
from mixstudy.numerics.jit import kernel

_SIZES = ((1, 100), (1, 1000), (2, 200), (2, 1000), (5, 1000), (10, 1000))  # d and n
_MODELS = {"separate": ("V", "VVV"), "common": ("E", "EEE")}  # mclust's names, by d = 1 or more
_LARGEST_K, _ITERATIONS, _REPEATS = 9, 100, 10
_TIE = 0.01  # in BIC


def _draw(d: int, n: int, number: int, rng: np.random.Generator) -> Floats:
    return paper_sample([*DESIGNS][number % 2], n, rng) if d == 1 else vector_sample(d, n, rng)


@kernel
def _iterate(state: State, sketch: Sketch, point: Floats) -> None:
    for _ in range(_REPEATS):
        make_start(state, sketch, point[:0], point, len(point), 0)
        climb(state, point, len(point), 1e-8, _ITERATIONS)


def _our_seconds(y: Floats, k: int) -> tuple[float, float]:
    """Of a search, which is a whole default fit; and of an iteration, with its acceleration."""
    job = mixstudy.fit(y, "em").job  # loads the kernels
    search = cpu_timed(lambda: [mixstudy.fit(y, "em", seed=seed) for seed in range(_REPEATS)])[1]
    for _ in range(2):  # the first may compile
        state = State.of(job, k, _ITERATIONS)
        climbs = cpu_timed(_iterate, state, Sketch.of(job), state.trail[0].copy())[1]
    return search / _REPEATS, climbs / state.plan.iterations


def _scikit_seconds(y: Floats, k: int) -> tuple[float, float]:
    from sklearn.mixture import GaussianMixture

    x = y.reshape(len(y), -1)

    def search() -> float:
        return min(GaussianMixture(k + 1, random_state=0).fit(x).bic(x) for k in range(_LARGEST_K))

    endless = GaussianMixture(k, tol=0, max_iter=_ITERATIONS, init_params="k-means++")
    with warnings.catch_warnings(action="ignore"):  # that it has not converged
        climb_seconds = min(cpu_timed(endless.fit, x)[1] for _ in range(2))
    return min(cpu_timed(search)[1] for _ in range(2)), climb_seconds / endless.n_iter_


def _speeds(rng: np.random.Generator, samples: int) -> None:
    cases = [(d, _draw(d, n, at, rng)) for (d, n), at in product(_SIZES, range(samples))]
    seconds = {"mixstudy": [_our_seconds(y, TRUE_K[d]) for d, y in cases]}
    if is_installed("mclust"):
        jobs = [(y, _MODELS["separate"][d > 1], TRUE_K[d]) for d, y in cases]
        seconds["mclust"] = [tuple(numbers[-2:]) for numbers in run_jobs("mclust", jobs)]
    if find_spec("sklearn"):
        seconds["scikit-learn"] = [_scikit_seconds(y, TRUE_K[d]) for d, y in cases]
    else:
        print("\nscikit-learn is not installed, and is left out.")
    index = pd.MultiIndex.from_tuples([(d, len(y)) for d, y in cases], names=["d", "n"])
    titles = {"milliseconds a search of k = 1 to 9": 1e3, "microseconds an iteration": 1e6}
    for at, (title, unit) in enumerate(titles.items()):
        rows = pd.DataFrame({name: np.array(both)[:, at] * unit for name, both in seconds.items()})
        rows["ratio"] = rows.drop(columns="mixstudy").min(axis="columns") / rows["mixstudy"]
        show_ratios(f"EM: {title}", rows.set_index(index))


def _against_mclust(y: Floats, variance: str, numbers: Floats) -> dict[str, float]:
    """An optimum of mclust's with a component that em must discard does not count."""
    ours = np.nanmin(mixstudy.fit(y, "em", prior={"variance": variance}).values["bic"])
    theirs, lightest = numbers.reshape(2, _LARGEST_K)
    is_sound = lightest * len(y) >= y[0].size + SPARE_VALUES
    gain = theirs[is_sound].min() - ours
    return {
        "as good": 100 * (gain > -_TIE),
        "lower by 1": 100 * (gain > 1),
        "mclust's best collapsed": 100 * (not is_sound[np.nanargmin(theirs)]),
        "as good, collapsed or not": 100 * (np.nanmin(theirs) - ours > -_TIE),
    }


def _optima(rng: np.random.Generator, samples: int) -> None:
    cases = [
        (d, variance, _draw(d, n, at, rng))
        for (d, n), variance in product(_SIZES, _MODELS)
        for at in range(samples * (30 if d == 1 else 10 if d == 2 else 4))
    ]
    jobs = [(y, _MODELS[variance][d > 1], 0) for d, variance, y in cases]
    rows = pd.DataFrame(
        {"d": d, "n": len(y), "variance": variance} | _against_mclust(y, variance, numbers)
        for (d, variance, y), numbers in zip(cases, run_jobs("mclust", jobs), strict=True)
    ).set_index(["d", "n", "variance"])
    groups = rows.groupby(rows.index.names)
    table = groups.mean().assign(samples=groups.size())
    table.loc[("all", "", ""), :] = [*rows.mean(), len(rows)]
    show("EM: the lowest BIC over k beside mclust's, in percent of samples", table)


def beside_peers(scratch: Path, rng: np.random.Generator, samples: int) -> None:
    _speeds(rng, samples)
    if is_installed("mclust"):
        _optima(rng, samples)
