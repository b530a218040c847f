"""The expectation of what `allocate` draws: each component's count and moments."""

from mixstudy.model.allocation import NEGLIGIBLE, Allocation
from mixstudy.model.components import add_shares
from mixstudy.model.data import COUNT, Data
from mixstudy.model.likelihood import sum_rows
from mixstudy.model.mixture import Mixture
from mixstudy.moves.allocate import clear_moments, total_moments
from mixstudy.numerics.arrays import Singles
from mixstudy.numerics.jit import inline, routine
from mixstudy.numerics.lanes import load, where


@inline
def _add_block(
    data: Data, block: int, mixture: Mixture, rows: Singles, allocation: Allocation, is_exact: bool
) -> None:
    scale = load(data.fields, (COUNT, block)) / sum_rows(rows, block, mixture.k)
    for j in range(mixture.k):
        row = load(rows, (j, block))
        share = where(row > NEGLIGIBLE, row, 0.0) * scale
        add_shares(data, block, mixture, j, allocation, share, is_exact)


@routine
def expect(data: Data, mixture: Mixture, rows: Singles, allocation: Allocation) -> None:
    clear_moments(allocation, mixture)
    for block in range(data.exact_blocks):
        _add_block(data, block, mixture, rows, allocation, True)
    for block in range(data.exact_blocks, rows.shape[1]):
        _add_block(data, block, mixture, rows, allocation, False)
    total_moments(allocation, mixture)
