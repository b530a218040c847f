"""Say when the prior's limit on k shapes a study's posteriors."""

import pandas as pd

from mixstudy_analysis.arms import Arms
from mixstudy_analysis.columns import combinations, varying
from mixstudy_analysis.names import Names

NOTABLE_MASS = 0.02
LIMIT_MEASURES = ("k_mass_at_max", "filled_mass_at_max")


def limit_notice(arms: Arms, summary: pd.DataFrame) -> str:
    """A warning for readers if some cell's mean mass at `k_max` matters; otherwise empty."""
    rows = summary[summary["measure"].isin(LIMIT_MEASURES) & (summary["estimate"] >= NOTABLE_MASS)]
    if rows.empty:
        return ""
    worst = rows.iloc[int(rows["estimate"].argmax())]
    cells = arms.cells[arms.cells["arm"] == worst["arm"]] if arms.is_tree else arms.cells
    naming = ["arm"] * arms.is_tree + varying(cells, arms.factors[:-1]) + ["method"]
    place = "; ".join(Names.of(arms).describe_all((factor, worst[factor]) for factor in naming))
    count = combinations(rows, arms.factors)
    others = f", and {NOTABLE_MASS} or more in {count - 1:,} other cell{'s' * (count > 2)}"
    return (
        f"The prior's limit on k binds: the mean posterior mass at k_max is "
        f"{worst['estimate']:.2f} ({place}){others if count > 1 else ''}. Raise k_max, unless the "
        "limit is meant."
    )
