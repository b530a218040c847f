"""How much of a study is done."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from mixstudy_analysis.layout import NOT_RUN, TIMED_OUT, whole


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


def progress(cube: xr.Dataset) -> Progress:
    """Count fits by status. Those that no run asked for are not to do."""
    cube = whole(cube)
    status = cube["status"].to_numpy()
    planned = cube["planned"].to_numpy() if "planned" in cube else False
    counts = (int(np.sum(status == flag)) for flag in range(NOT_RUN + 1, TIMED_OUT + 1))
    return Progress(int(np.sum((status == NOT_RUN) & planned)), *counts)
