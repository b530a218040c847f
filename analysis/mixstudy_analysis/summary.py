"""Performance measures of a study."""

from collections.abc import Sequence

import pandas as pd

from mixstudy_analysis.arms import Arms, Cube, Selection
from mixstudy_analysis.errors import AnalysisError, NoEstimateError
from mixstudy_analysis.measures import available, find_measures
from mixstudy_analysis.selection import SELECTION, selection_tables
from mixstudy_analysis.tally import stack, tally


def summarize(
    cube: Cube, measures: str | Sequence[str] | None = None, select: Selection | None = None
) -> pd.DataFrame:
    """Each measure in each cell of the study, with its Monte Carlo standard error.

    Columns: the factors and swept numbers, measure, estimate, mcse, n_used (the measure's own
    denominator), n_unreliable (among those used), n_failed and n_timed_out. `measures` picks some
    by name; it also takes `p_k`, `p_filled`, and any variable of the cube with one number a fit.
    """
    arms = Arms.of(cube, select)
    if measures is None:
        single = [measure for measure in available(arms).values() if measure.axis != "k"]
        selecting = list(SELECTION)
    else:
        names = list(dict.fromkeys([measures] if isinstance(measures, str) else measures))
        # `p_k` already holds `p_k[3]`.
        names = [name for name in names if "[" not in name or name.partition("[")[0] not in names]
        single = find_measures(arms, [name for name in names if name not in SELECTION])
        selecting = [name for name in names if name in SELECTION]
    tables = [tally([arms], single)] if single else []
    tables += selection_tables(arms, selecting)
    if not tables and selecting:
        raise NoEstimateError(
            "DIC and WAIC choose among methods that differ only in k, and this cube has none"
        )
    if not tables:
        raise AnalysisError("name at least one measure")
    return stack(tables)
