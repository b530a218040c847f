"""A fit's one partition of the sample, and its agreement with the true one."""

import math

import numpy as np
from scipy.optimize import linear_sum_assignment

from mixstudy.metrics.labels import in_order_of_means, relabel
from mixstudy.metrics.matching import Groups
from mixstudy.metrics.sampled import Sampled
from mixstudy.model.data import COUNT
from mixstudy.model.densities import classification
from mixstudy.numerics.arrays import Floats, Ints

# A share of the draws, within bounds, so that a partition costs a few percent of its fit.
_SHARE, _FEWEST_DRAWS, _MOST_DRAWS = 1 / 16, 100, 500


def compact(labels: Ints) -> Ints:
    """Numbered from 0 without gaps, in the same order."""
    return np.asarray(np.cumsum(np.bincount(labels) > 0)[labels] - 1)


def likeliest_partition(sampled: Sampled) -> Ints:
    """Each observation's likeliest component, over draws with the modal number of filled ones."""
    (data, lane), filled = sampled.job.packed, sampled.filled
    count = int(np.bincount(filled.ravel()).argmax())
    index = np.flatnonzero((filled == count).any(axis=0))
    wanted = np.clip(_SHARE * filled.shape[1], _FEWEST_DRAWS, _MOST_DRAWS)
    index = index[:: math.ceil(len(index) / wanted)]
    table = sampled.counted.take(index)
    best = in_order_of_means(table.take(np.array([sampled.deviance.ravel()[index].argmin()])))
    shares = classification(data, best) * data.fields[COUNT].ravel()
    fullest = np.sort(np.argsort(-shares.sum(axis=1), kind="stable")[:count])
    matched = relabel(table, Groups.of(None, shares[fullest]), data)
    return compact(classification(data, matched).argmax(axis=0)[lane])


def _pairs(counts: Floats | Ints) -> float:
    return float((counts * (counts - 1.0)).sum() / 2)


def _entropy(counts: Floats | Ints) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-(shares * np.log(shares)).sum())


def agreement(found: Ints, true: Ints) -> dict[str, float]:
    """Observations whose true label is -1 are left out."""
    if not (known := true >= 0).any():
        return {}
    found, true = compact(found[known]), compact(true[known])
    classes = int(found.max()) + 1
    table = np.bincount(true * classes + found, minlength=(true.max() + 1) * classes)
    table = table.reshape(-1, classes)
    margins = table.sum(axis=1), table.sum(axis=0)
    # Hubert and Arabie (1985). Two partitions that both say nothing agree.
    together, (in_true, in_found) = _pairs(table), map(_pairs, margins)
    by_chance = in_true * in_found / max(_pairs(np.array(len(true))), 1)
    room = (in_true + in_found) / 2 - by_chance
    return {
        "ari": 1.0 if together == in_true == in_found else (together - by_chance) / room,
        "vi": max(2 * _entropy(table) - _entropy(margins[0]) - _entropy(margins[1]), 0.0),
        "misclassification": 1 - table[linear_sum_assignment(table, True)].sum() / len(true),
    }
