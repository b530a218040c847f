"""Move each rounded vector within its cell, by a Metropolis step on the mixture's density."""

from mixstudy.model.data import COORDINATES, EDGE, FORMER, LOW, SPAN
from mixstudy.model.likelihood import evaluate, fill_block, log2_density
from mixstudy.moves.chain import Chain
from mixstudy.moves.filled import reallocate
from mixstudy.numerics.functions import log2
from mixstudy.numerics.jit import inline, routine
from mixstudy.numerics.lanes import Lanes, fma, load, singles, store, where
from mixstudy.numerics.variates import uniform, uniform_lanes

_CHANCE = 1 / 3  # in each sweep


@inline
def _first_cell(chain: Chain) -> int:
    """The field where the cells start, if there are any."""
    return COORDINATES + 2 * chain.prior.d


@inline
def _restore_values(chain: Chain, block: int, lanes: Lanes) -> None:
    fields, cells = chain.data.fields, _first_cell(chain)
    for at in range(chain.prior.d):
        low, former = (COORDINATES + 2 * at + LOW, block), (cells + 3 * at + FORMER, block)
        store(fields, low, where(lanes, load(fields, former), load(fields, low)))


@routine
def _impute(chain: Chain) -> None:
    data, mixture, rows = chain.data, chain.mixture, chain.rows
    fields, cells = data.fields, _first_cell(chain)
    for block in range(rows.shape[1]):
        level = log2_density(rows, block, mixture.k)
        for at in range(chain.prior.d):
            low, cell = (COORDINATES + 2 * at + LOW, block), cells + 3 * at
            store(fields, (cell + FORMER, block), load(fields, low))
            edge, span = load(fields, (cell + EDGE, block)), load(fields, (cell + SPAN, block))
            store(fields, low, fma(span, uniform_lanes(chain.random), edge))
        offset, total = fill_block(data, block, mixture, rows, True)
        _restore_values(
            chain, block, log2(uniform_lanes(chain.random)) > offset + log2(total) - level
        )
    evaluate(data, mixture, rows)
    if chain.prior.pool and not reallocate(chain):  # see filled.py
        for block in range(rows.shape[1]):
            _restore_values(chain, block, singles(1.0) > 0.0)
        evaluate(data, mixture, rows)


@inline
def impute_if_rounded(chain: Chain) -> None:
    is_rounded = len(chain.data.fields) > _first_cell(chain)
    if is_rounded and uniform(chain.random) < _CHANCE:
        _impute(chain)
