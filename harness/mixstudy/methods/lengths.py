"""How long chains run, and how many of their draws are kept, where the settings do not say."""

import math

import numpy as np

from mixstudy.methods.convergence import effective_size, usual_draws
from mixstudy.methods.trace import Trace

# Default chains double at most this often, and only while they visit fewer values than this.
MAX_DOUBLINGS, _MOST_VALUES = 5, 4_000_000_000
# Default chains shorten from this n on, down to the fewest sweeps.
_FULL_LENGTH_N = 500
_FEWEST_SWEEPS = 1000
# Chains that glide need fewer: as many as visit this many values, down to the fewest.
_GLIDING_VALUES, _FEWEST_GLIDING_SWEEPS = 80_000_000, 300
# Unless `thin` is given, a scalar fit of a stated length keeps at most this many draws.
_MOST_DRAWS = 200_000
_DRAWS_A_MEMORY, _LARGEST_THIN, _VALUES_A_DRAW = 2.0, 10, 1000
_FEWEST_PILOT_DRAWS = 50  # of each chain


def values_a_sweep(n: int) -> int:
    return max(n, _FULL_LENGTH_N)


def usual_lengths(usual_sweeps: int, n: int, glides: bool) -> tuple[int, int]:
    """Of each chain after burn-in, and of that."""
    if not glides:
        usual = usual_sweeps * _FULL_LENGTH_N // values_a_sweep(n)
        return max(usual, _FEWEST_SWEEPS), max(usual // 20, _FEWEST_SWEEPS // 2)
    affordable = _GLIDING_VALUES // values_a_sweep(n)
    usual = max(min(affordable, _FEWEST_SWEEPS), _FEWEST_GLIDING_SWEEPS)
    return usual, usual // 8


def most_draws(d: int) -> int:
    """Of chains of a stated length."""
    return max(_MOST_DRAWS // d**2, usual_draws(d))


def can_double(doublings: int, sweeps_done: int, n: int) -> bool:
    return doublings < MAX_DOUBLINGS and 2 * sweeps_done * n <= _MOST_VALUES


def harmless_thin(pilot: Trace, chains: int, n: int, has_k: bool) -> int:
    """A thinning well within the autocorrelation time, so that it costs few effective draws."""
    if len(pilot.deviance) < _FEWEST_PILOT_DRAWS * chains:
        return 1
    count = pilot.mixtures.k if has_k else pilot.filled
    traces = (trace.reshape(chains, -1) for trace in (pilot.deviance, count))
    sizes = [size for size in map(effective_size, traces) if size > 0]
    memory = len(pilot.deviance) / min(sizes, default=math.inf)
    # On a small sample, measuring a draw costs more than a sweep does.
    least = np.clip(_VALUES_A_DRAW // max(n, 1), 2, _LARGEST_THIN)
    if not has_k:  # its sweeps cost more, and its count forgets sooner
        least = min(least, _LARGEST_THIN // 2)
    return int(np.clip(round(memory / _DRAWS_A_MEMORY), least, _LARGEST_THIN))
