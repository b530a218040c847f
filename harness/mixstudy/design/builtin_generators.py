"""The generators that a spec can name. Their factors are the fields of these tables."""

from fractions import Fraction as F
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from mixstudy.design.families import Normal
from mixstudy.design.scenario import Population, Scenario
from mixstudy.limits import MAX_D, MAX_K
from mixstudy.model.matrices import cholesky, times_transpose, whiten
from mixstudy.model.truth import Truth
from mixstudy.numerics.arrays import Floats
from mixstudy.schema import Count, Positive, Table

_HALF, _TENTH, _TWO_THIRDS = F(1, 2), F(1, 10), F(2, 3)
# Weight, mean and standard deviation of each component, from Table 1 of Marron and Wand (1992).
_MARRON_WAND: list[list[tuple[F | int, F | int, F | int]]] = [
    [(1, 0, 1)],
    [(F(1, 5), 0, 1), (F(1, 5), _HALF, _TWO_THIRDS), (F(3, 5), F(13, 12), F(5, 9))],
    [(F(1, 8), 3 * (_TWO_THIRDS**j - 1), _TWO_THIRDS**j) for j in range(8)],
    [(_TWO_THIRDS, 0, 1), (F(1, 3), 0, _TENTH)],
    [(_TENTH, 0, 1), (F(9, 10), 0, _TENTH)],
    [(_HALF, mean, _TWO_THIRDS) for mean in (-1, 1)],
    [(_HALF, F(mean, 2), _HALF) for mean in (-3, 3)],
    [(F(3, 4), 0, 1), (F(1, 4), F(3, 2), F(1, 3))],
    [*((F(9, 20), F(mean, 5), F(3, 5)) for mean in (-6, 6)), (_TENTH, 0, F(1, 4))],
    [(_HALF, 0, 1), *((_TENTH, F(j, 2) - 1, _TENTH) for j in range(5))],
    [
        *((F(49, 100), mean, _TWO_THIRDS) for mean in (-1, 1)),
        *((F(1, 350), F(j - 3, 2), F(1, 100)) for j in range(7)),
    ],
    [(_HALF, 0, 1), *((_HALF ** (j - 1) / 31, j + _HALF, _HALF**j / 10) for j in range(-2, 3))],
    [
        *((F(46, 100), mean, _TWO_THIRDS) for mean in (-1, 1)),
        *((F(1, 300), F(-j, 2), F(1, 100)) for j in (1, 2, 3)),
        *((F(7, 300), F(j, 2), F(7, 100)) for j in (1, 2, 3)),
    ],
    [(F(2 ** (5 - j), 63), (65 - 96 * _HALF**j) / 21, F(32, 63) * _HALF**j) for j in range(6)],
    [
        *((F(2, 7), F(12 * j - 15, 7), F(2, 7)) for j in range(3)),
        *((F(1, 21), F(2 * j, 7), F(1, 21)) for j in (8, 9, 10)),
    ],
]


class Builtin(Table):
    version: ClassVar[int] = 1  # raised whenever its samples change

    def population(self) -> Population:
        raise NotImplementedError


class MarronWand(Builtin):
    density: Annotated[Count, Field(le=len(_MARRON_WAND))]

    def population(self) -> Scenario:
        components = sorted(_MARRON_WAND[self.density - 1], key=lambda component: component[1])
        weights, means, sds = zip(*components, strict=True)
        variances = [float(sd * sd) for sd in sds]
        return Scenario([*map(float, means)], [*map(float, weights)], variances, Normal())


class RandomMixture(Builtin):
    """A fresh normal mixture for each replicate, whose closest neighbours are `separation` apart.

    That is the gap between two means, over the root of their average variance: for vectors, the
    Mahalanobis distance under their average covariance.
    """

    k: Annotated[Count, Field(le=MAX_K)]
    separation: Annotated[Positive, Field(le=1e6)]
    d: Annotated[Count, Field(le=MAX_D)] = 1

    def population(self) -> Population:
        return self

    def values(self) -> list[Any]:
        return ["random", self.model_dump(exclude_defaults=True)]

    def simulate(self, n: int, rng: np.random.Generator) -> tuple[Floats, Truth]:
        # The generator, roots and arithmetic alone, so that every processor draws the same bits.
        weights, sds = 1 + 2 * rng.random(self.k), 0.5 + rng.random((self.k, self.d))
        spare = rng.random(self.k - 1)
        distances = self.separation * (1 + (spare - spare.min(initial=1)) / 2)
        means, variances = (_in_line if self.d == 1 else _in_space)(sds, distances, rng)
        order = np.argsort(means[:, 0], kind="stable")
        mixture = Scenario(means[order], weights[order].tolist(), variances[order], Normal())
        return mixture.simulate(n, rng)


def _in_line(sds: Floats, distances: Floats, _: np.random.Generator) -> tuple[Floats, Floats]:
    variances = (sds * sds).ravel()
    gaps = distances * np.sqrt((variances[1:] + variances[:-1]) / 2)
    return np.concatenate([[0], np.cumsum(gaps)])[:, None], variances


def _in_space(sds: Floats, distances: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Axes turn at random. Each mean comes in from afar, until it has its distance from another."""
    k, d = sds.shape
    normals = rng.standard_normal((k, d, d))
    turns = whiten(cholesky(times_transpose(normals))[:, None], normals.swapaxes(1, 2))
    means, variances = np.zeros((k, d)), times_transpose(turns * sds[:, None])
    for j, distance in enumerate(distances, 1):
        direction, roots = (
            rng.standard_normal(size=(d,)),
            cholesky((variances[:j] + variances[j]) / 2),
        )
        heading, others = whiten(roots, direction), whiten(roots, means[:j])
        # The larger t at which |t heading - other| is the distance.
        a, b, c = ((u * v).sum(axis=1) for u, v in [[heading] * 2, [heading, others], [others] * 2])
        square = b * b - a * (c - distance * distance)
        means[j] = direction * ((b + np.sqrt(np.abs(square))) / a)[square >= 0].max()
    return means, variances


GENERATORS: dict[str, type[Builtin]] = {"marron-wand": MarronWand, "random": RandomMixture}
