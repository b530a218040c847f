"""The rank plots of simulation-based calibration."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from mixstudy_analysis.theme import FAINT, PAGE_WIDTH, PALETTE, Chart, plain, theme


def rank_plots(rows: list[tuple[str, dict[str, NDArray[np.int64]]]]) -> Chart:
    """A row for each check's label and counts in equal bins, and a column for each quantity."""
    quantities = list(dict.fromkeys(quantity for _, ranks in rows for quantity in ranks))
    table = pd.DataFrame(
        [
            (label.replace("\n", "; "), quantity, position + 1, count)
            for label, ranks in rows
            for quantity, counts in ranks.items()
            for position, count in enumerate(counts)
        ],
        columns=["check", "quantity", "bin", "count"],
    )
    with theme():
        chart = Chart((PAGE_WIDTH, 0.9 + 0.6 * len(rows)), table)
        panels = chart.subplots(len(rows), len(quantities), sharex=True, squeeze=False)
        for (label, ranks), row in zip(rows, panels, strict=True):
            for quantity, panel in zip(quantities, row, strict=True):
                panel.set(yticks=[], xticks=[0, 1], xlim=(0, 1))
                panel.spines["left"].set_visible(False)
                if quantity in ranks:
                    total, bins = int(ranks[quantity].sum()), len(ranks[quantity])
                    low, high = stats.binom.interval(0.99, total, 1 / bins)
                    panel.axhspan(float(low), float(high), color=FAINT, linewidth=0)
                    panel.stairs(
                        ranks[quantity],
                        np.linspace(0, 1, bins + 1),
                        baseline=None,
                        color=PALETTE[0],
                        zorder=3,
                    )
                    panel.set_ylim(0, 1.1 * max(2 * total / bins, high, ranks[quantity].max()))
            row[0].set_ylabel(plain(label, 24), rotation=0, ha="right", va="center")
        for quantity, panel in zip(quantities, panels[0], strict=True):
            panel.set_title(plain(quantity, 80 // len(quantities)))
        chart.supxlabel(
            "Rank of the true value among the draws (grey: 99% of a right sampler's counts)"
        )
    return chart
