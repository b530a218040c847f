"""The generators that a spec can name. Their factors are the fields of these tables."""

from fractions import Fraction as F
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import AfterValidator, Field

from mixstudy.design.families import Normal
from mixstudy.design.scenario import Population, Scenario
from mixstudy.limits import MAX_K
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


def _scalars_only(d: int) -> int:
    if d > 1:
        raise ValueError(f'the generator "random" draws no vectors, so d must be 1, not {d}')
    return d


class RandomMixture(Builtin):
    """A fresh normal mixture for each replicate, whose closest neighbours are `separation` apart.

    That is the gap between two means, over the root of their average variance.
    """

    k: Annotated[Count, Field(le=MAX_K)]
    separation: Annotated[Positive, Field(le=1e6)]
    d: Annotated[Count, AfterValidator(_scalars_only)] = 1

    def population(self) -> Population:
        return self

    def values(self) -> list[Any]:
        return ["random", self.model_dump(exclude_defaults=True)]

    def simulate(self, n: int, rng: np.random.Generator) -> tuple[Floats, Truth]:
        # Uniform variates and arithmetic alone, so that every processor draws the same bits.
        weights, sds = 1 + 2 * rng.random(self.k), 0.5 + rng.random(self.k)
        variances, spare = sds * sds, rng.random(self.k - 1)
        stretch = 1 + (spare - spare.min(initial=1)) / 2
        gaps = self.separation * stretch * np.sqrt((variances[1:] + variances[:-1]) / 2)
        means = np.concatenate([[0], np.cumsum(gaps)])
        mixture = Scenario(means.tolist(), weights.tolist(), variances.tolist(), Normal())
        return mixture.simulate(n, rng)


GENERATORS: dict[str, type[Builtin]] = {"marron-wand": MarronWand, "random": RandomMixture}
