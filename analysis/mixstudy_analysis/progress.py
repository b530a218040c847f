"""How much of a study is done."""

from typing import NamedTuple

import numpy as np

from mixstudy_analysis.arms import Arms, Cube
from mixstudy_analysis.blocks import each_block
from mixstudy_analysis.layout import NOT_RUN


class Progress(NamedTuple):
    to_do: int
    ok: int
    unreliable: int
    failed: int
    timed_out: int

    def unfinished_notice(self) -> str:
        """A warning for readers if fits are still to do; otherwise empty."""
        if not self.to_do:
            return ""
        return (
            f"This study is unfinished: {self.to_do:,} of its {sum(self):,} fits have not been "
            "run. The estimates rest on the others, and will change."
        )


def progress(cube: Cube) -> Progress:
    """Count fits by status. Those that no run asked for are not to do."""
    counts = np.zeros(len(Progress._fields), np.int64)
    for _, _, fits in each_block(Arms.of(cube), ["planned"]):
        asked = fits.status[(fits.status > NOT_RUN) | fits.planned]
        counts += np.bincount(asked.astype(np.intp), minlength=len(counts))
    return Progress(*counts.tolist())
