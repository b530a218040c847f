"""The command that checks the samplers."""

from pathlib import Path
from typing import Annotated

import typer

_ROW = "{:<28}{:<13}{:<34}{:>10}{:>10}  {}"


def validate(
    quick: Annotated[bool, typer.Option("--quick", help="Do an eighth of the work.")] = False,
    seed: Annotated[int, typer.Option(min=0, help="Seed of the samples and the samplers.")] = 1,
    out: Annotated[Path, typer.Option(help="Folder for the rank plots.")] = Path(
        "results/validation"
    ),
) -> None:
    """Check every sampler against the prior, the exact posterior, other units and calibration."""
    from mixstudy.validation import suite
    from mixstudy_analysis.calibration import rank_plots
    from mixstudy_analysis.theme import save

    out.mkdir(parents=True, exist_ok=True)
    print(_ROW.format("sampler", "check", "case", "difference", "p-value", "result"))
    verdicts = []
    for verdict in suite.validate(seed, suite.QUICK_EFFORT if quick else suite.FULL_EFFORT):
        verdicts.append(verdict)
        figures = f"{verdict.difference:.4f}", f"{verdict.p_value:.2g}"
        failure = "FAILED" if verdict.is_informative else "FAILED: too imprecise to tell"
        outcome = "ok" if verdict.passed else failure
        print(
            _ROW.format(verdict.method, verdict.check, verdict.case, *figures, outcome), flush=True
        )
    failures = sum(not verdict.passed for verdict in verdicts)
    print(f"{len(verdicts) - failures} of {len(verdicts)} checks passed.")
    ranks = [(f"{each.method}\n{each.case}", each.ranks) for each in verdicts if each.ranks]
    print(f"Rank plots: {save(rank_plots(ranks), out, 'ranks')}")
    if failures:
        raise typer.Exit(1)
