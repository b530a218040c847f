"""Samples with hard posteriors, and their modes by plain NumPy that is told the truth."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from mode_mass import RATE_SHAPE, SHAPE, mode_mass
from oracles import HETEROGENEOUS, VARIANCES, WEIGHTS

# Marron and Wand (1992), as rows of weight, mean and standard deviation.
MARRON_WAND = [
    [(1, 0, 1)],
    [(0.2, 0, 1), (0.2, 1 / 2, 2 / 3), (0.6, 13 / 12, 5 / 9)],
    [(1 / 8, 3 * ((2 / 3) ** j - 1), (2 / 3) ** j) for j in range(8)],
    [(2 / 3, 0, 1), (1 / 3, 0, 0.1)],
    [(0.1, 0, 1), (0.9, 0, 0.1)],
    [(0.5, -1, 2 / 3), (0.5, 1, 2 / 3)],
    [(0.5, -1.5, 0.5), (0.5, 1.5, 0.5)],
    [(0.75, 0, 1), (0.25, 1.5, 1 / 3)],
    [(0.45, -1.2, 0.6), (0.45, 1.2, 0.6), (0.1, 0, 0.25)],
    [(0.5, 0, 1), *((0.1, j / 2 - 1, 0.1) for j in range(5))],
    [(0.49, -1, 2 / 3), (0.49, 1, 2 / 3), *((1 / 350, (j - 3) / 2, 0.01) for j in range(7))],
    [(0.5, 0, 1), *((2 ** (1 - j) / 31, j + 0.5, 2.0**-j / 10) for j in range(-2, 3))],
    [
        *((0.46, 2 * j - 1, 2 / 3) for j in range(2)),
        *((1 / 300, -j / 2, 0.01) for j in (1, 2, 3)),
        *((7 / 300, j / 2, 0.07) for j in (1, 2, 3)),
    ],
    [(2 ** (5 - j) / 63, (65 - 96 / 2**j) / 21, 32 / 63 / 2**j) for j in range(6)],
    [
        *((2 / 7, (12 * j - 15) / 7, 2 / 7) for j in range(3)),
        *((1 / 21, 2 * j / 7, 1 / 21) for j in (8, 9, 10)),
    ],
]
_SCREENING_N, _DEPTH, _MOST_WEIGHED = 1500, 40, 6
_POINTS, _LARGEST_ERROR = 100, 0.35


class Case(NamedTuple):
    name: str
    y: np.ndarray
    k: int | None
    truth: np.ndarray  # (component, 3)


class Mode(NamedTuple):
    log_mass: float
    error: float
    mixture: np.ndarray


def _clusters(rng):
    if rng.random() < 0.3:
        return np.c_[rng.choice([WEIGHTS, [0.2] * 5]), HETEROGENEOUS, np.sqrt(VARIANCES)]
    k = rng.integers(3, 8)
    means = np.cumsum(rng.uniform(3, 7, k))
    return np.c_[rng.dirichlet(np.full(k, 8)), means, rng.uniform(0.5, 1.5, k)]


def hard_case(number, seed, largest_n=20_000):
    """In turn a spike, a density of Marron and Wand, and clusters with too small a k."""
    rng, turn = np.random.default_rng([seed, number]), number // 3
    n = round(np.exp(rng.uniform(np.log(300), np.log(largest_n))))
    if number % 3 == 0:
        truth = np.array(MARRON_WAND[rng.choice([0, 0, 5, 6])], float)
        share, sd = np.exp(rng.uniform(np.log([0.01, 0.0005]), np.log([0.1, 0.03])))
        truth = np.r_[truth * [1 - share, 1, 1], [[share, rng.uniform(-2, 2), sd]]]
        k = rng.choice([None, None, len(truth), 2])
        name = f"spike of {share:.3f} with sd {sd:.4f}"
    elif number % 3 == 1:
        truth, name = np.array(MARRON_WAND[turn % 15], float), f"Marron-Wand {turn % 15 + 1}"
        k = None if rng.random() < 0.5 else max(len(truth) - rng.integers(4), 1)
    else:
        truth = _clusters(rng)
        k, name = max(len(truth) - rng.integers(1, 4), 2), f"{len(truth)} clusters"
    _, mean, sd = truth[rng.choice(len(truth), n, p=truth[:, 0] / truth[:, 0].sum())].T
    return Case(f"{name}, n = {n}, k = {k}", rng.normal(mean, sd), k and int(k), truth)


def _lumped(truth, k, rng):
    """The true components in k groups: runs of neighbours, or some alone beside the rest."""
    rows, group = truth[np.argsort(truth[:, 1])], np.zeros(len(truth), int)
    if rng.random() < 0.5:
        group[rng.choice(np.arange(1, len(rows)), k - 1, replace=False)] = 1
        group = np.cumsum(group)
    else:
        kept = rng.choice(len(rows), k, replace=False)
        group = (np.abs(rows[:, 1, None] - rows[kept, 1]) / rows[kept, 2]).argmin(axis=1)
        group[kept] = np.arange(k)
    weight = np.bincount(group, rows[:, 0])
    mean = np.bincount(group, rows[:, 0] * rows[:, 1]) / weight
    second = np.bincount(group, rows[:, 0] * (rows[:, 1] ** 2 + rows[:, 2] ** 2)) / weight
    return np.c_[weight, mean, np.sqrt(second - mean**2)]


def log_density(y, weight, mean, sd):
    z = (y - mean[..., None]) / sd[..., None]
    return logsumexp(np.nan_to_num(np.log(weight / sd)[..., None] - z * z / 2, nan=-np.inf), -2)


def _em(y, copies, start, steps):
    """Returns the log posterior, up to a constant for each k, and the mixture."""
    (weight, mean, sd), k, rate_rate = start.T, len(start), 10 / np.ptp(y) ** 2
    total_shape = k * SHAPE + RATE_SHAPE
    for _ in range(steps):
        member = np.exp(-(((y - mean[:, None]) / sd[:, None]) ** 2) / 2) * (weight / sd)[:, None]
        total = member.sum(axis=0) + 1e-300
        member *= copies / total
        count, rate = member.sum(axis=1) + 1e-9, total_shape / (rate_rate + (sd**-2).sum())
        weight, mean = (count + 1) / (count.sum() + k), member @ y / count
        squares = (member * (y - mean[:, None]) ** 2).sum(axis=1)
        sd = np.sqrt((squares + 2 * rate) / (count + 2 * SHAPE))
    log_prior = -2 * SHAPE * np.log(sd).sum() - total_shape * np.log(rate_rate + (sd**-2).sum())
    log_prior += np.log(weight).sum()
    return copies * np.log(total).sum() + log_prior, np.c_[weight, mean, sd]


def _converged(y, mixture, copies):
    """EM crawls along ridges, so each few steps are extrapolated for as long as that helps."""

    def free(each):
        return np.c_[np.log(each[:, 0]), each[:, 1], np.log(each[:, 2])]

    height = -np.inf
    for _ in range(40):
        before = _em(y, copies, mixture, 4)[1]
        reached, mixture = _em(y, copies, before, 1)
        start, step = free(before), free(mixture) - free(before)
        for stride in (10, 40, 160):
            log_weight, mean, log_sd = (start + stride * step).T
            if np.abs(stride * step).max() < 0.5:
                tried = _em(y, copies, np.c_[softmax(log_weight), mean, np.exp(log_sd)], 3)
                reached, mixture = tried if tried[0] > reached else (reached, mixture)
        if reached < height + 0.002:
            break
        height = reached
    return mixture


def true_modes(case):
    """By EM, from many ways to lump the true components and from random starts."""
    rng, y, found = np.random.default_rng(0), np.sort(case.y), []
    step = -(-len(y) // _SCREENING_N)
    few = y[step // 2 :: step]
    for k in [case.k] if case.k else range(1, len(case.truth) + 1):
        starts = [_lumped(case.truth, k, rng) for _ in range(60 if case.k else 12)]
        starts = list({start.round(9).tobytes(): start for start in starts}.values())
        for _ in range(10 if case.k else 2):
            starts.append(np.c_[np.ones(k), rng.choice(y, k), np.full(k, y.std() / k)])
        for height, mixture in (_em(few, len(y) / len(few), start, 60) for start in starts):
            weight, _, sd = mixture.T
            log_volume = np.log(sd / np.ptp(y) / (len(y) * weight) ** 1.5).sum()
            found.append((height + log_volume + 4 * k, mixture))
    modes, profiles = [], []
    found.sort(key=lambda each: -each[0])
    for rough, mixture in found:
        if rough < found[0][0] - _DEPTH - len(y) / 200 or len(profiles) > 2 * _MOST_WEIGHED:
            break
        profile = log_density(few, *mixture.T)
        if len(modes) < _MOST_WEIGHED and all(_gap(profile, p, len(y)) > 3 for p in profiles):
            profiles.append(profile)
            mixture = _converged(y, _converged(few, mixture, len(y) / len(few)), 1.0)
            polished = log_density(few, *mixture.T)
            is_new = all(_gap(polished, log_density(few, *m.T), len(y)) > 3 for _, m in modes)
            if is_new and mixture[:, 0].min() * len(y) > 2.5:
                with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):  # no proper mode
                    modes.append((mode_mass(y, *mixture.T, points=_POINTS)[:2], mixture))
    return [Mode(*weighed, mixture) for weighed, mixture in modes]


def _gap(first, second, n):
    """Between two mixtures' log densities at the sample: about a squared Mahalanobis distance."""
    return n * np.mean((first - second) ** 2, axis=-1)


def with_the_fits_own(fit, case, modes):
    """The oracle can miss a mode too. The fit's best draw is weighed beside its modes."""
    best = fit.mode()
    parts = [best[f"component_{name}"].values for name in ("weight", "mean", "variance")]
    mixture = _converged(case.y, np.c_[parts[0], parts[1], np.sqrt(parts[2])], 1.0)
    y = np.sort(case.y)[:: -(-len(case.y) // _SCREENING_N)]
    gaps = [_gap(log_density(y, *mixture.T), log_density(y, *m.T), len(case.y)) for *_, m in modes]
    if min(gaps, default=np.inf) < 3:
        return modes
    with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
        return [*modes, Mode(*mode_mass(case.y, *mixture.T, points=_POINTS)[:2], mixture)]
    return modes


def missed_share(fit, case, modes):
    """The mass of the heaviest mode that has under a fifth of its share of the draws.

    A mode whose components overlap too much for the oracle to weigh it cannot count as missed.
    """

    def heaviest(modes):
        log_masses, errors, _ = zip(*modes, strict=True)
        shares = softmax(log_masses)
        is_missed = visited_shares(fit, case, modes) < shares / 5
        return (shares * is_missed * np.less(errors, _LARGEST_ERROR)).max()

    missed = heaviest(modes)
    return missed if missed < 0.1 else heaviest(with_the_fits_own(fit, case, modes))


def visited_shares(fit, case, modes):
    """The share of the draws that is nearest each mode, and not far below it in likelihood."""
    y = np.sort(case.y)[:: -(-len(case.y) // _SCREENING_N)]
    draws = fit.sampled.table.take(np.linspace(0, fit.sampled.table.k.size - 1, 300).astype(int))
    drawn = log_density(y, draws.weight.T, draws.mean.T, np.sqrt(draws.variance.T))
    gaps = np.array([_gap(drawn, log_density(y, *mixture.T), len(case.y)) for *_, mixture in modes])
    is_near = gaps.min(axis=0) < 60 + 12 * draws.k
    return np.bincount(gaps.argmin(axis=0)[is_near], minlength=len(modes)) / len(draws.k)
