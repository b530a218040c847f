"""Glides on bins so coarse that only the test on the whole sample makes them right."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mixstudy.methods.glide import Glider
from mixstudy.methods.glide.bins import binned
from mixstudy.methods.glide.trajectory import Flight, fly
from mixstudy.methods.job import Job
from mixstudy.methods.modes.proposals import no_atlas
from mixstudy.methods.settings import parse_settings
from mixstudy.metrics.measure import count_posteriors
from mixstudy.metrics.sampled import Sampled
from mixstudy.model.likelihood import evaluate
from mixstudy.model.observations import Observations, observe
from mixstudy.model.prior import Prior
from mixstudy.model.table import MixtureTable, read_mixture, write_mixture
from mixstudy.moves.chain import Chain, new_chain
from mixstudy.numerics.arrays import Floats
from mixstudy.numerics.jit import kernel
from mixstudy.validation.checks import Verdict, compare
from mixstudy.validation.moves import judge_moved
from mixstudy.validation.priors import PRIORS, draw_from_prior

_DRAWS, _TRAJECTORIES = 30_000, 3
_GLIDING_SWEEPS, _PLAIN_SWEEPS = 2000, 20_000
_RANDOM = {"shape": 2.0, "rate": 2.0}
_EXACT: dict[str, Any] = {"resolution": 0.0}
# The method, its prior, and how the sample is recorded.
_CASES: dict[str, tuple[dict[str, Any], dict[str, Any], dict[str, Any]]] = {
    "a known k": ({"sampler": "gibbs", "k": 3}, {"variance": "common"}, _EXACT),
    "rounded and censored values": ({}, {}, {"resolution": 0.5, "censor_above": 3.0}),
    "dynamic weights, random c": (
        {},
        {"weight_prior": "dynamic", "weight_concentration": _RANDOM},
        _EXACT,
    ),
    "a Dirichlet process": ({}, {"weight_prior": "dirichlet-process"}, _EXACT),
}


@kernel
def _exchange_row(chain: Chain, table: MixtureTable, row: int) -> None:
    """Write the row before this one, and read this one."""
    if row > 0:
        write_mixture(chain.mixture, table, row - 1, chain.data.units)
    if row < len(table.k):
        read_mixture(chain.mixture, table, row, chain.data.units)
        evaluate(chain.data, chain.mixture, chain.rows)


@kernel
def _fly_each(chain: Chain, flight: Flight, table: MixtureTable) -> None:
    for row in range(len(table.k)):
        read_mixture(chain.mixture, table, row, chain.data.units)
        for _ in range(_TRAJECTORIES):
            fly(chain, flight)
        write_mixture(chain.mixture, table, row, chain.data.units)


def _glide_each(job: Job, chain: Chain, table: MixtureTable) -> None:
    """The bins hold two made-up values."""
    made_up = Job(Observations.exact(np.array([0.0, 1.0])), job.prior, job.rng)
    glider, atlas = Glider(binned(made_up, np.zeros(1)), chain.prior, 1), no_atlas(job.units)
    for row in range(len(table.k)):
        _exchange_row(chain, table, row)
        glider(chain, atlas, 1)
    _exchange_row(chain, table, len(table.k))


def glides_keep_the_prior(name: str, rng: np.random.Generator, effort: int) -> Iterator[Verdict]:
    """A trajectory is also checked alone, since the jumps after it would hide its faults."""
    for case, keys in PRIORS.items():
        job = Job(Observations.exact(np.empty(0)), prior := Prior.model_validate(keys), rng)
        chain = new_chain(job.data, job.standard_prior(None), rng)
        table = draw_from_prior(prior, _DRAWS * effort, rng)
        before = table.mean[0].copy()
        if name == "trajectory":
            _fly_each(chain, Flight.of(job.data, prior.k_max), table)
        else:
            _glide_each(job, chain, table)
        yield judge_moved(name, case, prior, table, before)


def _p_filled(job: Job, method: dict[str, Any], sweeps: int) -> tuple[Floats, Floats]:
    settings = parse_settings({"sampler": "rjmcmc", "sweeps": sweeps, "burn": 100} | method)
    posterior = settings.load()(job)
    values = count_posteriors(Sampled(job, posterior), settings.known_k)
    return np.asarray(values["p_filled"]), np.asarray(values["p_filled_se"])


def glides_agree(name: str, rng: np.random.Generator, effort: int) -> Iterator[Verdict]:
    """p(filled) is that of plain chains, on a sample of two groups that its three bins blur."""
    for case, (method, keys, recording) in _CASES.items():
        y, prior = rng.normal([-2] * 7 + [2] * 7, 0.9), Prior.model_validate({"k_max": 5} | keys)
        step = recording["resolution"]
        observations = observe(np.round(y / step) * step if step else y, **recording)
        edges = np.sort(observations.values)[[0, 3, 11]]
        gliding = Job(observations, prior, rng, bin_edges=np.unique(edges))
        estimate, errors = _p_filled(gliding, method, _GLIDING_SWEEPS * effort)
        right, plain_errors = _p_filled(
            Job(observations, prior, rng), method, _PLAIN_SWEEPS * effort
        )
        yield Verdict(
            "plain", name, case, *compare(estimate, right, np.hypot(errors, plain_errors))
        )
