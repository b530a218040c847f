"""The density of a vector."""

from mixstudy.model.components.vector.records import VectorMixture, form_of
from mixstudy.model.data import COORDINATES, HIGH, LOW, Data
from mixstudy.numerics.functions import LOG2E
from mixstudy.numerics.jit import inline
from mixstudy.numerics.lanes import Lanes, fma, load, singles, store


@inline
def _gap(data: Data, block: int, mixture: VectorMixture, j: int, at: int) -> Lanes:
    high = load(data.fields, (COORDINATES + 2 * at + HIGH, block))
    low = load(data.fields, (COORDINATES + 2 * at + LOW, block))
    gap: Lanes = high - mixture.mean_high[j, at] + low
    return gap


@inline
def z_score(data: Data, block: int, mixture: VectorMixture, j: int, row: int) -> Lanes:
    """One coordinate of it. Rows must be asked for in order, from the first."""
    gap = _gap(data, block, mixture, j, row)
    z = fma(gap, mixture.inverse_sd[j, row, row], mixture.shift[j, row])
    if form_of(mixture).d == 2:  # nothing need be stored, and an unused entry is 0
        return fma(_gap(data, block, mixture, j, 0), mixture.inverse_sd[j, 1, 0], z) if row else z
    if mixture.is_full:
        store(mixture.lanes, row, gap)
        for column in range(row):
            z = fma(load(mixture.lanes, column), mixture.inverse_sd[j, row, column], z)
    return z


@inline
def log2_term(data: Data, block: int, mixture: VectorMixture, j: int, is_exact: bool) -> Lanes:
    square = singles(0.0)
    for row in range(form_of(mixture).d):
        z = z_score(data, block, mixture, j, row)
        square = fma(z, z, square)
    return fma(square, -0.5 * LOG2E, mixture.log2_peak[j])
