"""What of a summary can be drawn, and the sentences that tell a reader about the rest."""

import numpy as np
import pandas as pd

from mixstudy_analysis.errors import NoEstimateError, listed
from mixstudy_analysis.methods import methods_without_k
from mixstudy_analysis.plot.scene import Scene
from mixstudy_analysis.tally import COUNTS

LEFT_OUT = "it is left out; compare the filled components instead"
STANDS_IN = "its filled components are counted instead"


def drawable(table: pd.DataFrame, name: str) -> pd.DataFrame:
    finite: pd.DataFrame = table[np.isfinite(table["estimate"])]
    if finite.empty:
        raise NoEstimateError(f"nothing to draw: no finished fit in this cube gives {name}")
    return finite


def cautions(scene: Scene, table: pd.DataFrame, marks: str = "Bars") -> str:
    """What the intervals are, and which methods had fits go wrong."""
    totals = table.groupby("method", observed=True)[list(COUNTS)].sum()
    totals.index = pd.Index([scene.names.level(method) for method in totals.index])
    shares = (100 * totals["n_unreliable"] / totals["n_used"]).loc[lambda share: share > 0]
    lost = totals.index[totals["n_failed"] + totals["n_timed_out"] > 0]
    text = f"{marks} are 95% Monte Carlo intervals."
    if table.loc[np.isfinite(table["estimate"]), "upper"].isna().any():
        text += " An estimate has none if it rests on one replicate, or on several that all agree."
    if len(shares):
        named = (f"{float(f'{share:.2g}'):g}% for {method}" for method, share in shares.items())
        text += f" Unreliable fits are included: {listed(named)}."
    if len(lost):
        text += f" Fits that failed or timed out are left out, for {listed(lost)}."
    if infinite := int(np.isinf(table["estimate"]).sum()):
        text += f" Infinite estimates are not drawn: {infinite:,} of {len(table):,}."
    return text


def without_k(scene: Scene, consequence: str) -> str:
    """A space and a sentence, if some fits in view have no k."""
    sentence = f" A sparse mixture or a Dirichlet process has no k, so {consequence}."
    return sentence if methods_without_k(scene.arms) else ""


def absences(
    scene: Scene, table: pd.DataFrame, factors: tuple[str, ...] = ("method", "prior", "arm")
) -> str:
    """A space and a sentence on the methods, priors and arms in view that have no point, if any."""
    missing = []
    for factor in (factor for factor in factors if factor in table):
        shown = set(table.loc[table["estimate"].notna(), factor])
        absent = (level for level in scene.arms.levels(factor) if level not in shown)
        missing += [f"{factor} " * (factor != "method") + scene.names.level(x) for x in absent]
    return f" There is no such estimate for {listed(missing)}." if missing else ""
