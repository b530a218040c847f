"""Dealing a study's fits into parts of like cost, in the same way on every machine."""

import re
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from mixstudy.design.methods import MethodEntry
from mixstudy.design.spec import Study
from mixstudy.errors import InputError
from mixstudy.limits import MAX_SHARDS
from mixstudy.numerics.arrays import Bools
from mixstudy.store.layout import Layout, label_order

_SWEEPS_OF_OTHERS = 100_000  # what a method that has no sweeps is taken to cost


class Shard(NamedTuple):
    number: int  # from 1
    of: int

    @classmethod
    def parse(cls, given: str | tuple[int, int]) -> Self:
        text = "/".join(map(str, given)) if isinstance(given, tuple) else str(given)
        match = re.fullmatch(r"\s*([0-9]{1,9})\s*/\s*([0-9]{1,9})\s*", text)
        if not match or not 1 <= int(match[1]) <= int(match[2]) <= MAX_SHARDS:
            raise InputError(
                f"a shard is I/N, with I from 1 to N and N at most {MAX_SHARDS:,}, not {text!r}"
            )
        return cls(int(match[1]), int(match[2]))

    def fits(self, study: Study, layout: Layout) -> Bools:
        """This part of the fits that `study` asks for. What else the layout holds plays no part.

        Every shard takes the same number of each cell's replicates, as far as they go round, so
        their cost need not be known, and they stay with their shard as the study grows. The few
        left over go, costliest first, to the shards that have least.
        """
        chosen = np.zeros(layout.size, bool)
        groups = [
            (
                n * _sweeps(study.methods[label]) * d,
                label_order(name),
                label_order(label),
                name,
                label,
                n,
            )
            for name, arm in study.arms.items()
            for d in [max(arm.dimensions(), default=1)]
            for label, n in product(arm.factors["method"].values, arm.factors["n"].values)
        ]
        loads = np.zeros(self.of, np.int64)
        # Only one method's costs can be compared for sure, so each is first spread on its own.
        by_kind: dict[str, np.typing.NDArray[np.int64]] = {}
        cells: dict[str, np.typing.NDArray[np.int64]] = {}
        for cost, _, _, name, label, n in sorted(groups, key=lambda g: (-g[0], g[1], g[2], g[5])):
            arm, grid = study.arms[name], layout.grids[name]
            if name not in cells:
                index = [
                    sorted(grid.positions[factor][each] for each in levels.values)
                    for factor, levels in arm.factors.items()
                    if factor not in ("n", "method")
                ]
                *before, priors = np.ix_(*index)
                cells[name] = np.ravel_multi_index((*before, 0, priors, 0, 0), grid.shape).ravel()
            corner = [0] * (len(grid.shape) - 4)
            corner += [grid.positions["n"][n], 0, grid.positions["method"][label], 0]
            firsts = (grid.start + np.ravel_multi_index(corner, grid.shape) + cells[name])[:, None]
            replicates = arm.replicates_for(label)
            dealt = replicates - replicates % self.of
            chosen[firsts + np.arange(self.number - 1, dealt, self.of)] = True
            left = (firsts + np.arange(dealt, replicates)).ravel()
            definition = study.methods[label].definition()
            kind = definition.get("sampler") or definition["callable"]
            own = by_kind.setdefault(kind, np.zeros_like(loads))
            turns = np.resize(np.lexsort((loads, own)), len(left))
            chosen[left[turns == self.number - 1]] = True
            added = cost * np.bincount(turns, minlength=self.of)
            own += added
            loads += added
        return chosen


def _sweeps(method: MethodEntry) -> int:
    settings = method.settings
    sweeps = getattr(settings, "sweeps", None) or getattr(settings, "usual_sweeps", None)
    return (sweeps or _SWEEPS_OF_OTHERS) * (getattr(settings, "chains", None) or 4) // 100 + 1
