"""Where the search starts, and where it steps to, in a sample of vectors.

A start is the mixture fitted to a sharing of the observations: a mode's own, with one component
cut in two, a clump set apart, two components joined or one left out.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from scipy.cluster.vq import ClusterError, kmeans2
from scipy.spatial import cKDTree

from mixstudy.methods.job import Job
from mixstudy.methods.modes.search import Mode, Search
from mixstudy.model.components.vector.records import StandardVectorPrior
from mixstudy.model.data import pack, scattered
from mixstudy.model.likelihood import evaluate
from mixstudy.model.observations import Observations
from mixstudy.model.table import MixtureTable, read_mixture
from mixstudy.model.units import VectorUnits
from mixstudy.moves.chain import Chain, new_chain
from mixstudy.moves.coordinates import read_point, write_point
from mixstudy.numerics.arrays import Bools, Floats, Ints
from mixstudy.numerics.jit import kernel

_LANDMARKS = 1000  # observations that the starts are made from
# A larger sample is searched in part, and the best modes are then carried to the whole.
_LARGEST_WHOLE, _PART, _CARRIED, _LAST_STEPS = 6000, 3000, 3, 2
_CLUMP_SIZES, _CLUMPS = (4, 16, 64), 2
_MOST_CLUSTERS, _CLUSTERINGS = 8, 2
_TIMIDITY = 0.5  # observations' worth of a typical variance, in each start


def search(job: Job, prior: StandardVectorPrior) -> Search:
    whole = VectorSearch(job, prior, job.data.n)
    if job.data.n <= _LARGEST_WHOLE:
        return whole.run()
    part = VectorSearch(job, prior, _PART).run()
    for mode in part.ranked()[:_CARRIED]:
        whole.climb_from(mode.center[None].copy(), mode.k)
    whole.follow(_LAST_STEPS)
    return whole


class VectorSearch(Search):
    most_new = 3

    def __init__(self, job: Job, prior: StandardVectorPrior, n: int) -> None:
        # Rounded values are spread over their cells, so that no component collapses on ties.
        rng, order = np.random.default_rng(0), job.representative_order
        super().__init__(
            scattered(job.data if n == job.data.n else job.subsample(order[:n]), rng), prior
        )
        self._is_spherical = bool(prior.is_spherical)
        self._width = min(self._width, 2)
        lower, upper = (
            ends[order[:_LANDMARKS]] for ends in (job.observations.lower, job.observations.upper)
        )
        values = lower + (upper - lower) * rng.random(lower.shape)
        data, self._lane = pack(Observations.exact(values), job.units)
        self._reader = new_chain(data, prior, rng)
        self._x = (values - job.units.center) / job.units.scale
        self._products = self._x[:, :, None] * self._x[:, None, :]

    def run(self) -> "VectorSearch":
        if len(self._x) > 1:
            self.climb_from(self._fitted([np.ones((1, len(self._x)))]), 1)
            self.follow()
            self._climb_from_clusters(np.random.default_rng(0))
            self.follow()
        return self

    def _climb_from_clusters(self, rng: np.random.Generator) -> None:
        """In many dimensions several clusters may pay together, though no single cut does."""
        points = self._x if self._is_spherical else self._x / self._x.std(axis=0)
        least, most = int(self.prior.k_min), min(int(self.prior.k_max), len(points) // 2)
        for k in range(max(least, 2), min(max(least, _MOST_CLUSTERS), most) + 1):
            sharings = []
            for _ in range(_CLUSTERINGS):
                with suppress(ClusterError), np.errstate(invalid="ignore"):
                    labels = kmeans2(points, k, minit="++", missing="raise", seed=rng)[1]
                    sharings.append(np.eye(k)[:, labels])
            if sharings:
                self.climb_from(self._fitted(sharings), k)

    def starts_beside(self, mode: Mode, k: int) -> Floats:
        _evaluate_at(self._reader, mode.center, mode.k)
        rows = self._reader.rows.reshape(len(self._reader.rows), -1)
        terms, offsets = rows[: mode.k, self._lane].astype(float), rows[-1, self._lane]
        shares, log_density = (
            terms / terms.sum(axis=0),
            np.log(terms.sum(0)) + offsets * math.log(2),
        )
        if k < mode.k:
            return self._fitted(list(_fewer(shares)))
        parts = [shares * clump for clump in self._clumps(log_density)]
        for j, own in enumerate(shares):
            if own.sum() > 2:
                parts += [
                    shares * np.outer(np.arange(mode.k) == j, side) for side in self._sides(own)
                ]
        return self._fitted([np.vstack([shares - part, part.sum(axis=0)]) for part in parts])

    def _sides(self, shares: Floats) -> Iterator[Bools]:
        """Cuts of one component: across its longest axis, its most skewed, and its flattest."""
        weights = shares / shares.sum()
        centred = self._x - weights @ self._x
        spreads, axes = np.linalg.eigh((centred.T * weights) @ centred)
        z = centred @ axes / np.sqrt(np.maximum(spreads, 1e-12 * spreads[-1] + 1e-300))
        radii = (z * z).sum(axis=1)
        flattest = np.linalg.eigh((z.T * (weights * radii)) @ z)[1][:, 0]
        for along in (z[:, -1], z @ ((weights * radii) @ z), z @ flattest):
            yield along * np.sign(along[0]) > 0
        if self._width > 1 and not self.prior.common_variance:
            yield radii < z.shape[1] / 2

    @cached_property
    def _balls(self) -> tuple[Ints, Ints, Floats]:
        """Their sizes, each landmark's neighbours, and their log volumes by (landmark, size)."""
        (m, d), sds = self._x.shape, self._x.std(axis=0)
        sizes = np.array([size for size in _CLUMP_SIZES if 2 * size < m] or [2])
        found = cKDTree(self._x / sds).query(self._x / sds, sizes[-1])
        distances, nearest = map(np.asarray, found)
        of_ball = d / 2 * math.log(math.pi) - math.lgamma(d / 2 + 1) + np.log(sds).sum()
        return sizes, nearest, of_ball + d * np.log(np.maximum(distances[:, sizes - 1], 1e-12))

    def _clumps(self, log_density: Floats) -> Iterator[Bools]:
        """The least expected landmark, and the balls that hold far more than is expected."""
        everyone, (sizes, nearest, log_volume) = np.arange(len(self._x)), self._balls
        yield everyone == log_density.argmin()
        log_excess = np.log(sizes / len(self._x)) - log_volume - log_density[:, None]
        scores = sizes * (log_excess - 1 + np.exp(-np.maximum(log_excess, 0)))
        for _ in range(_CLUMPS):
            at, size = np.unravel_index(scores.argmax(), scores.shape)
            if scores[at, size] > self.prior.parameters:
                yield np.isin(everyone, nearest[at, : sizes[size]])
                scores[nearest[at, : sizes[size]]] = 0

    def _fitted(self, sharings: list[Floats]) -> Floats:
        """A point for each (component, landmark) sharing."""
        shares, d = np.stack(sharings, axis=1), self._x.shape[1]
        counts = shares.sum(axis=2) + 1e-6
        means = np.einsum("jsi,ia->jsa", shares, self._x) / counts[..., None]
        squares = np.einsum("jsi,iab->jsab", shares, self._products)
        squares -= counts[..., None, None] * means[..., :, None] * means[..., None, :]
        pooled, own = squares.sum(axis=0) / len(self._x), counts[..., None, None]
        # A clump keeps its own scale, if it has enough values to show one.
        scale = np.einsum("jsaa->js", squares)[..., None, None] / own
        scale = np.where(own > 3, scale / np.einsum("saa->s", pooled)[:, None, None], 1.0)
        variances = (squares + _TIMIDITY * d * scale * pooled) / (own + _TIMIDITY * d)
        if self.prior.common_variance:
            variances = np.broadcast_to(pooled, variances.shape)
        if self._is_spherical:
            variances = np.einsum("jsaa->js", variances)[..., None, None] / d * np.eye(d)
        k = np.full(len(sharings), len(shares))
        parts = (counts + 0.5) / len(self._x), means, variances
        table = MixtureTable(k, *map(np.ascontiguousarray, parts))
        size = (1 + d) * len(shares)
        size += (self.prior.parameters - 1 - d) * (1 if self.prior.common_variance else len(shares))
        points = np.zeros((len(sharings), size))
        _write_points(
            self._reader, table, VectorUnits(np.zeros(d), np.ones(d), np.zeros(d)), points
        )
        return points


def _fewer(shares: Floats) -> Iterator[Floats]:
    overlaps = np.einsum("ai,bi->ab", shares, shares) / (shares.sum(axis=1) + 1e-6)
    np.fill_diagonal(overlaps, -1)
    for j, partner in enumerate(overlaps.argmax(axis=0)):
        rest = np.delete(shares, j, axis=0)
        yield rest / rest.sum(axis=0)
        yield rest + np.outer(np.delete(np.arange(len(shares)), j) == partner, shares[j])


@kernel
def _evaluate_at(chain: Chain, point: Floats, k: int) -> None:
    read_point(chain.prior, chain.mixture, point, k)
    evaluate(chain.data, chain.mixture, chain.rows)


@kernel
def _write_points(chain: Chain, table: MixtureTable, units: Any, points: Floats) -> None:
    for row in range(len(points)):
        read_mixture(chain.mixture, table, row, units)
        write_point(chain.prior, chain.mixture, points[row], 0.0)
