"""The steps between modes, which every default sampler takes now and then."""

from mixstudy.moves.birth_death import (
    birth_or_death,
    propose_birth,
    propose_death,
    proposed_weight,
)
from mixstudy.moves.chain import Chain
from mixstudy.moves.jump import add, begin, judge, remove
from mixstudy.moves.leap import Atlas, can_leap, leap
from mixstudy.moves.split_merge import propose_merge, propose_split
from mixstudy.moves.vague import jump_if_vague
from mixstudy.numerics.jit import inline, routine
from mixstudy.numerics.variates import uniform, uniform_index

_VALUES_A_ROUND, _SHORTEST_PERIOD, _LONGEST_PERIOD = 32_000, 4, 256
LONE_HASTE = 64  # since no sweep takes a narrow component from one lone value to another


def exploring_period(n: int, haste: int = 1) -> int:
    """Sweeps between two rounds. On a small sample a round costs as much as dozens of sweeps."""
    return max(min(_VALUES_A_ROUND // max(n, 1), _LONGEST_PERIOD) // haste, _SHORTEST_PERIOD)


@routine
def exchange(chain: Chain) -> None:
    """Give up a component and gain another, so that a site can be taken or left at a fixed k.

    A death and a birth are their own reverse. A merge and a birth are reversed by a death and a
    split, which are tried as often.
    """
    mixture, kind = chain.mixture, uniform_index(chain.random, 3)
    fewer = mixture.k - 1
    begin(mixture)
    if kind == 0:
        parent, log_ratio, _ = propose_merge(chain)
        add(mixture, parent)
    else:
        log_ratio = propose_death(chain)
    if kind < 2:
        log_ratio += propose_birth(chain, fewer)
    else:
        j = uniform_index(chain.random, fewer)
        j, total_weight = j if mixture.kept[j] else fewer, proposed_weight(mixture)
        upper_first = uniform(chain.random) < 0.5
        log_ratio += propose_split(chain, remove(mixture, j), fewer, total_weight, upper_first)
    judge(chain, log_ratio)


@routine
def _explore(chain: Chain, atlas: Atlas) -> None:
    if len(atlas.k) and can_leap(chain.prior):
        leap(chain, atlas)
    for _ in range(2 if chain.sites.count or chain.sites.has_lone or chain.prior.is_vague else 0):
        if chain.prior.k_min < chain.prior.k_max:
            birth_or_death(chain)
        if chain.mixture.k > 1:
            exchange(chain)


@inline
def explore_if_due(chain: Chain, atlas: Atlas) -> None:
    if atlas.period:
        jump_if_vague(chain)
    chain.history.since_exploring += 1
    if 0 < atlas.period <= chain.history.since_exploring:
        chain.history.since_exploring = 0
        _explore(chain, atlas)
