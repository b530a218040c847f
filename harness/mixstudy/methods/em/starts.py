"""Where EM starts: at the best mixture of fewer components with more put in, or afresh."""

import math
from typing import NamedTuple

import numpy as np

from mixstudy.methods.em.state import (
    MEAN,
    WEIGHT,
    State,
    copy_point,
    covariance,
    dimension,
    form,
)
from mixstudy.methods.job import Job
from mixstudy.methods.settings import SPARE_VALUES
from mixstudy.numerics import matrices
from mixstudy.numerics.arrays import Floats
from mixstudy.numerics.dense import dot
from mixstudy.numerics.jit import inline, routine
from mixstudy.numerics.variates import Random, new_random, normal, uniform

_LANDMARKS = 400
_PARTING = 0.8  # standard deviations, from a split component's mean to each of its halves'
_LEANINGS = 3
_WINDOW = 10  # landmarks
_NARROWEST = 1e-4  # of the sample's variance, for a component that is made afresh


class Sketch(NamedTuple):
    """Enough of the sample to start from, and room to work."""

    landmarks: Floats  # (coordinate, observation), in the order of the first coordinate
    variances: Floats  # of the whole sample
    distances: Floats  # one for each landmark
    axis: Floats
    room: Floats  # two matrices
    random: Random

    @classmethod
    def of(cls, job: Job) -> "Sketch":
        landmarks = np.ascontiguousarray(job.landmarks(_LANDMARKS).T)
        d, count = landmarks.shape
        room = np.empty(count), np.empty(d), np.empty((2, d, d))
        variances = job.standard_values.reshape(-1, d).var(axis=0)
        return cls(landmarks, variances, *room, new_random(job.rng))


@inline
def _total(shares: Floats) -> float:
    total = 0.0
    for at in range(len(shares)):
        total += shares[at]
    return total


@inline
def _draw(shares: Floats, random: Random) -> int:
    remaining = _total(shares) * uniform(random)
    for at in range(len(shares)):
        remaining -= shares[at]
        if remaining < 0:
            return at
    return len(shares) - 1


@inline
def _clear_covariances(d: int, point: Floats, j: int) -> None:
    for at in range(covariance(d, 0, 0), covariance(d, d, 0)):
        point[j, at] = 0.0


@routine
def _cover(state: State, sketch: Sketch, point: Floats, j: int, first: int, stop: int) -> None:
    """Give component j the means and variances of a run of landmarks."""
    d = dimension(state)
    _clear_covariances(d, point, j)
    for row in range(d):
        mean = variance = 0.0
        for i in range(first, stop):
            mean += sketch.landmarks[row, i]
        mean /= stop - first
        for i in range(first, stop):
            variance += (sketch.landmarks[row, i] - mean) ** 2
        point[j, MEAN + row] = mean
        point[j, covariance(d, row, row)] = max(
            variance / (stop - first), _NARROWEST * sketch.variances[row]
        )


@inline
def _slice(state: State, sketch: Sketch, point: Floats, k: int) -> None:
    """Equal shares of the sample, along its first coordinate."""
    count = len(sketch.distances)
    for j in range(k):
        point[j, WEIGHT] = 1 / k
        _cover(state, sketch, point, j, j * count // k, (j + 1) * count // k)


@routine
def _note_distances(state: State, sketch: Sketch, point: Floats, j: int) -> None:
    """Keep each landmark's squared distance from its nearest component, among those up to j."""
    d, distances = dimension(state), sketch.distances
    for i in range(len(distances)):
        distance = 0.0
        for row in range(d):
            gap = sketch.landmarks[row, i] - point[j, MEAN + row]
            distance += gap * gap / point[j, covariance(d, row, row)]
        distances[i] = min(distances[i], distance) if j else distance


@routine
def _plant(state: State, sketch: Sketch, point: Floats, j: int) -> None:
    """Put component j, as wide as the sample, at a landmark drawn by its squared distance."""
    d, distances, random = dimension(state), sketch.distances, sketch.random
    chosen = _draw(distances, random) if j else int(uniform(random) * len(distances))
    _clear_covariances(d, point, j)
    for row in range(d):
        point[j, MEAN + row] = sketch.landmarks[row, chosen]
        point[j, covariance(d, row, row)] = sketch.variances[row]


@inline
def _narrow(state: State, sketch: Sketch, point: Floats, j: int, share: float) -> None:
    d = dimension(state)
    for row in range(d):
        point[j, covariance(d, row, row)] = max(share, _NARROWEST) * sketch.variances[row]


@inline
def _scatter(state: State, sketch: Sketch, point: Floats, k: int) -> None:
    """The seeds of k-means++ (Arthur and Vassilvitskii 2007)."""
    for j in range(k):
        _plant(state, sketch, point, j)
        _note_distances(state, sketch, point, j)
    share = _total(sketch.distances) / (len(sketch.distances) * dimension(state))
    for j in range(k):
        point[j, WEIGHT] = 1 / k
        _narrow(state, sketch, point, j, share)


@inline
def _make_room(state: State, point: Floats, k: int, weight: float) -> None:
    """For one component more than k, of this weight, or enough not to be taken as collapsed."""
    weight = max(weight, (dimension(state) + SPARE_VALUES) / state.data.n)
    for j in range(k):
        point[j, WEIGHT] *= 1 - weight
    point[k, WEIGHT] = weight


@inline
def _add_outlying(state: State, sketch: Sketch, point: Floats, k: int) -> None:
    for j in range(k):
        _note_distances(state, sketch, point, j)
    _plant(state, sketch, point, k)
    _narrow(state, sketch, point, k, (k + 1) ** (-2 / dimension(state)))
    _make_room(state, point, k, 0.25 / (k + 1))


@inline
def _add_crowded(state: State, sketch: Sketch, point: Floats, k: int) -> None:
    """At the run of landmarks to which the mixture gives the least probability."""
    d, places = dimension(state), sketch.landmarks[0]
    window, least, chosen = min(_WINDOW, len(places)), math.inf, 0
    for first in range(0, len(places) - window + 1, 2):
        middle, density = places[first + window // 2], 0.0
        for j in range(k):
            variance = point[j, covariance(d, 0, 0)]
            bell = math.exp(-((middle - point[j, MEAN]) ** 2) / (2 * variance))
            density += point[j, WEIGHT] * bell / math.sqrt(variance)
        mass = density * (places[first + window - 1] - places[first])
        if 0 < mass < least:
            least, chosen = mass, first
    _cover(state, sketch, point, k, chosen, chosen + window)
    _make_room(state, point, k, window / len(places))


@inline
def _draw_axis(state: State, sketch: Sketch, point: Floats, j: int, leanings: int) -> None:
    """One standard deviation of component j, in any direction, turned towards its longest."""
    shape, matrix, root, axis = form(state), sketch.room[0], sketch.room[1], sketch.axis
    for row in range(shape.d):
        axis[row] = normal(sketch.random)
        for column in range(matrices.first(shape, row), row + 1):
            matrix[row, column] = point[j, covariance(shape.d, row, column)]
    matrices.cholesky(shape, matrix, root)
    for _ in range(leanings):
        matrices.apply(shape, root, axis, axis)
        for row in range(shape.d):
            pull, axis[row] = axis[row] / sketch.variances[row], 0.0
            for column in range(matrices.first(shape, row), row + 1):
                axis[column] += root[row, column] * pull
    square = dot(axis, axis, shape.d)
    for row in range(shape.d):
        axis[row] /= math.sqrt(square)
    matrices.apply(shape, root, axis, axis)


@routine
def _split(state: State, sketch: Sketch, point: Floats, k: int, j: int, leanings: int) -> None:
    """Part component j in two that keep its moments."""
    d, axis = dimension(state), sketch.axis
    _draw_axis(state, sketch, point, j, leanings)
    point[j, WEIGHT] = point[k, WEIGHT] = point[j, WEIGHT] / 2
    for row in range(d):
        axis[row] *= _PARTING
        point[k, MEAN + row] = point[j, MEAN + row] + axis[row]
        point[j, MEAN + row] -= axis[row]
        for column in range(row + 1):
            at = covariance(d, row, column)
            point[j, at] = point[k, at] = point[j, at] - axis[row] * axis[column]


@routine
def make_start(
    state: State, sketch: Sketch, parent: Floats, point: Floats, k: int, number: int
) -> None:
    """Start `number` for k components. The kinds take turns, so that a few starts vary too.

    `parent` is the best mixture yet found with the most components under k.
    """
    d, known, turn, kind = dimension(state), len(parent), number // 4, number % 4
    if number == 0:
        _slice(state, sketch, point, k)
    elif kind == 0 or not known or (kind == 3 and turn % 2 and d == 1):
        _scatter(state, sketch, point, k)
    else:
        copy_point(state, parent, point, known)
        for size in range(known, k - 1):
            _split(
                state, sketch, point, size, _draw(point[:size, WEIGHT], sketch.random), _LEANINGS
            )
        splits = 2 * turn + kind - 1  # made so far
        if number == 3 and d == 1:
            _add_crowded(state, sketch, point, k - 1)
        elif kind < 3 and (splits < k - 1 or d > 1):
            # Clusters need not lie along a component's length: they may lie side by side.
            leanings = _LEANINGS * (splits // (k - 1) % 3 == 0)
            _split(state, sketch, point, k - 1, splits % (k - 1), leanings)
        else:
            _add_outlying(state, sketch, point, k - 1)
