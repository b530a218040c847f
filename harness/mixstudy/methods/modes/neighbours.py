"""Starts that lie one component away from a mode of scalars."""

import numpy as np

from mixstudy.methods.modes.cells import Cells
from mixstudy.methods.modes.windows import LAST, score_windows, take_window
from mixstudy.model.components.scalar.split_map import Shape, merge, split
from mixstudy.model.mixture import Component
from mixstudy.moves.birth_death import proposed_weight
from mixstudy.moves.chain import Chain
from mixstudy.moves.coordinates import read_point, write_point
from mixstudy.moves.jump import add, begin, commit, prepare_added, remove
from mixstudy.numerics.arrays import Floats
from mixstudy.numerics.jit import kernel, routine

_WINDOWS = 5
# Side by side; a narrow shoulder on either side; and one inside the other.
SPLITS = (Shape(0.5, 1.5, 0.0), Shape(0.25, 1.4, 0.5), Shape(0.75, 1.4, -0.5), Shape(0.5, 0.1, 1.2))


@routine
def _alter(chain: Chain, option: int, splits: int, window: Component) -> None:
    """Split a component, or add one at a window. With no splits, drop one or merge two."""
    mixture, common = chain.mixture, chain.prior.common_variance
    kind, j = divmod(option, mixture.k)
    begin(mixture)
    if kind < splits:
        for half in split(remove(mixture, j), SPLITS[kind], common):
            add(mixture, half)
    elif splits:
        add(mixture, window)
    elif kind == 0:
        remove(mixture, j)
    else:
        add(mixture, merge(remove(mixture, j), remove(mixture, j + 1), common)[0])
    prepare_added(mixture)
    commit(mixture, chain.rows, proposed_weight(mixture))


@kernel
def _find_starts(
    chain: Chain, cells: Cells, center: Floats, k: int, splits: int, work: Floats, starts: Floats
) -> int:
    read_point(chain.prior, chain.mixture, center, k)
    if splits:
        score_windows(chain, cells, work)
    window = Component(0.0, 0.0, 1.0)
    for option in range(len(starts)):
        read_point(chain.prior, chain.mixture, center, k)
        if splits and option >= splits * k:
            window = take_window(chain, cells, work)
            if window.weight == 0:
                return option
        _alter(chain, option, splits, window)
        write_point(chain.prior, chain.mixture, starts[option], 0.0)
    return len(starts)


def starts_beside(chain: Chain, cells: Cells, center: Floats, k: int, splits: int) -> Floats:
    """Points with k + 1 components, trying so many of SPLITS; or, given none, with k - 1."""
    each = 2 if chain.prior.common_variance else 3
    shape = (
        (splits * k + _WINDOWS, len(center) + each) if splits else (2 * k - 1, len(center) - each)
    )
    starts, work = np.zeros(shape), np.zeros((LAST + 1, len(cells.lower) + 1))
    return starts[: _find_starts(chain, cells, center, k, splits, work, starts)]
