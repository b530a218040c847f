"""One Hamiltonian trajectory, with a mass matrix that suits where it starts.

A mass that depends on the present point would spoil the posterior. So an anchor is drawn close to
the point, and the mass is the Fisher information there. Given the anchor, the point's density is
the posterior times a normal tether, and that is what the trajectory keeps.
"""

import math
from typing import NamedTuple

import numpy as np

from mixstudy.methods.modes.climb import Climber, survey
from mixstudy.model.components import add_shares
from mixstudy.model.components.scalar.coordinates import MEANS, VARIANCES
from mixstudy.model.data import COUNT, Data
from mixstudy.model.likelihood import evaluate, sum_rows
from mixstudy.model.points import place, point_size
from mixstudy.model.weights import each
from mixstudy.moves.allocate import clear_moments
from mixstudy.moves.chain import Chain
from mixstudy.moves.coordinates import read_point, total_precision, write_point
from mixstudy.numerics.arrays import Floats, Singles, aligned_zeros
from mixstudy.numerics.dense import ridged_cholesky
from mixstudy.numerics.jit import inline, routine
from mixstudy.numerics.lanes import fma, lane_sum, load, singles, sqrt, store, where
from mixstudy.numerics.variates import normal, uniform

# These affect efficiency alone, and by little within a factor of 1.5.
_REACH, _LONGEST_REACH = 4.5, 0.8
_RIDGE = 0.5
_STEP, _STEPS = 0.55, 40  # each is drawn from a half to one and a half times this
_SLIGHT = 1e-9  # of a lane's largest term; products of less would be subnormal


class Flight(NamedTuple):
    """Room to work."""

    climber: Climber
    start: Floats
    point: Floats
    anchor: Floats
    tether: Floats  # a precision
    diagonal: Floats  # of the mass, beside the information
    momentum: Floats  # in units in which the mass is the identity
    room: Floats
    information: Floats
    root: Floats  # the mass's lower Cholesky factor
    scores: Singles  # (coordinate, block, lane)

    @classmethod
    def of(cls, data: Data, k_max: int) -> "Flight":
        size = 3 * k_max
        scores = aligned_zeros((size, *data.fields.shape[1:]), np.float32)
        arrays = *np.zeros((7, size)), *np.zeros((2, size, size))
        return cls(Climber.of_size(size), *arrays, scores)  # type: ignore[call-arg]


@inline
def _tie(chain: Chain, flight: Flight, at: int, reach: float, unit: float) -> None:
    """`diagonal` is left as the share of the stiffness that the ridge takes."""
    flight.anchor[at] = flight.point[at] + reach * unit * normal(chain.random)
    flight.tether[at], flight.diagonal[at] = (reach * unit) ** -2, _RIDGE * reach * reach


@inline
def _reach(count: float) -> float:
    """In a logarithm, or in a component's standard deviations. Crossing it takes a fixed time."""
    return min(_REACH / math.sqrt(math.sqrt(count + 1)), _LONGEST_REACH)


@routine
def _drop_anchor(chain: Chain, flight: Flight, k: int) -> None:
    """Each scale depends on what is already drawn, never on the point itself."""
    prior, n = chain.prior, chain.data.n
    if prior.common_variance:
        _tie(chain, flight, place(prior, k, VARIANCES, 0), _reach(n), 1.0)
    for j in range(k):
        rough = flight.point[j] + normal(chain.random)
        reach, variance = _reach(n * math.exp(rough)), place(prior, k, VARIANCES, j)
        if not prior.common_variance:
            _tie(chain, flight, variance, reach, 1.0)
        _tie(chain, flight, place(prior, k, MEANS, j), reach, math.exp(flight.anchor[variance] / 2))
        _tie(chain, flight, j, reach, 1.0)
        # The rough log weight is a second tether, of precision 1.
        flight.tether[j] += 1
        flight.anchor[j] += (rough - flight.anchor[j]) / flight.tether[j]


@routine
def _fill_scores(chain: Chain, scores: Singles, k: int) -> None:
    """Each lane's derivatives of its log density, times the root of its count."""
    data, mixture, moments = chain.data, chain.mixture, chain.allocation.lane_moments
    for block in range(scores.shape[1]):
        scale = sqrt(load(data.fields, (COUNT, block))) / sum_rows(chain.rows, block, k)
        clear_moments(chain.allocation, mixture)
        of_variance = singles(0.0)
        for j in range(k):
            row = load(chain.rows, (j, block))
            share = where(row > _SLIGHT, row, 0.0) * scale
            add_shares(data, block, mixture, j, chain.allocation, share, block < data.exact_blocks)
            own = (load(moments, (j, 2)) - share) * 0.5
            of_variance = of_variance + own if chain.prior.common_variance else own
            store(scores, (j, block), share)
            store(scores, (k + j, block), load(moments, (j, 1)) * mixture.inverse_sd[j])
            store(scores, (place(chain.prior, k, VARIANCES, j), block), of_variance)


@routine
def _weigh(chain: Chain, flight: Flight, k: int) -> bool:
    """Fill `root`. A ridge covers how far the information can turn within the tether's reach."""
    prior, scores, size = chain.prior, flight.scores, point_size(chain.prior, k)
    if not survey(chain, flight.anchor, k, flight.climber) > -math.inf:
        return False
    _fill_scores(chain, scores, k)
    for row in range(size):
        of_prior = each(prior, k), prior.mean_precision, prior.precision_shape
        flight.diagonal[row] *= flight.climber.stiffness[row]
        flight.diagonal[row] += flight.tether[row] + of_prior[min(row // k, VARIANCES)]
        for column in range(row + 1):
            total = singles(0.0)
            for block in range(scores.shape[1]):
                total = fma(load(scores, (row, block)), load(scores, (column, block)), total)
            flight.information[row, column] = flight.information[column, row] = lane_sum(total)
    return ridged_cholesky(flight.information, flight.diagonal, 1.0, flight.root, size)


@inline
def _kick(flight: Flight, size: int, time: float) -> None:
    force, root = flight.room, flight.root
    for row in range(size):
        left = flight.climber.gradient[row]
        left -= flight.tether[row] * (flight.point[row] - flight.anchor[row])
        for column in range(row):
            left -= root[row, column] * force[column]
        force[row] = left / root[row, row]
        flight.momentum[row] += time * force[row]


@inline
def _drift(flight: Flight, size: int, time: float) -> None:
    left, root = flight.room, flight.root
    for at in range(size):
        left[at] = flight.momentum[at]
    for row in range(size - 1, -1, -1):
        speed = left[row] / root[row, row]
        flight.point[row] += time * speed
        for column in range(row):
            left[column] -= root[row, column] * speed


@inline
def _energy(flight: Flight, size: int, height: float) -> float:
    total = 0.0
    for at in range(size):
        total += flight.tether[at] * (flight.point[at] - flight.anchor[at]) ** 2
        total += flight.momentum[at] ** 2
    return total / 2 - height


@routine
def _leapfrog(chain: Chain, flight: Flight, k: int) -> bool:
    """Says whether the end is accepted. The mixture is then that, evaluated."""
    size, step = point_size(chain.prior, k), _STEP * (0.5 + uniform(chain.random))
    steps = 1 + int(_STEPS * (0.5 + uniform(chain.random)))
    for at in range(size):
        flight.momentum[at] = normal(chain.random)
    allowed = -math.log(uniform(chain.random))
    for taken in range(steps + 1):
        height = survey(chain, flight.point, k, flight.climber)
        if not height > -math.inf:
            return False
        if taken == 0:
            allowed += _energy(flight, size, height)
        _kick(flight, size, step if 0 < taken < steps else step / 2)
        if taken < steps:
            _drift(flight, size, step)
    return _energy(flight, size, height) < allowed


@routine
def fly(chain: Chain, flight: Flight) -> None:
    """Leaves the mixture evaluated. The weights' total is drawn afresh, as for a leap."""
    mixture, k = chain.mixture, chain.mixture.k
    log_total = normal(chain.random) / math.sqrt(total_precision(chain, k))
    write_point(chain.prior, mixture, flight.start, log_total)
    for at in range(point_size(chain.prior, k)):
        flight.point[at] = flight.start[at]
    _drop_anchor(chain, flight, k)
    if not (_weigh(chain, flight, k) and _leapfrog(chain, flight, k)):
        read_point(chain.prior, mixture, flight.start, k)
        evaluate(chain.data, mixture, chain.rows)
