"""The command that fits a user's own data: `fit`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer


def _option(metavar: str, words: str, *names: str, **limits: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=words, show_default=False, **limits)


def fit(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="Delimited text, a workbook, Parquet, SAS, SPSS or Stata."
        ),
    ],
    column: Annotated[
        list[str] | None, _option("NAME", "A column's name or position; may repeat.")
    ] = None,
    where: Annotated[
        list[str] | None, _option("COLUMN=VALUE", "Read only the rows that hold this; may repeat.")
    ] = None,
    counts: Annotated[str | None, _option("COLUMN", "How many values each row stands for.")] = None,
    groups: Annotated[
        int | None,
        _option(
            "N",
            "Groups to part the sample into; one more than its clear troughs by default.",
            min=1,
        ),
    ] = None,
    sampler: Annotated[
        str | None, _option("S", "rjmcmc (default), gibbs, telescoping, fu-wang, exact or em.")
    ] = None,
    k: Annotated[
        str | None, _option("K", "A known k; or several, as 1-7, to compare by DIC.", "--k")
    ] = None,
    prior: Annotated[
        str,
        _option(
            "PRESET",
            "richardson-green (default), fruehwirth-schnatter, miller-harrison, xue, mixak, or a "
            ".toml file.",
        ),
    ] = "richardson-green",
    k_max: Annotated[int | None, _option("K", "The largest k that the prior allows.")] = None,
    k_prior: Annotated[
        str | None, _option("LAW", "uniform, poisson=3, geometric=0.1, bnb=1,4,3 or probabilities.")
    ] = None,
    weight_prior: Annotated[
        str | None, _option("W", "static, dynamic, sparse or dirichlet-process.")
    ] = None,
    weight_concentration: Annotated[
        str | None, _option("C", "A number, or a gamma hyperprior as shape=1,rate=20.")
    ] = None,
    log: Annotated[bool, typer.Option("--log", help="Fit the natural logarithms.")] = False,
    resolution: Annotated[
        list[float] | None,
        _option(
            "R",
            "The rounding step, or 0 for exact; found from ties by default. "
            "With --joint, may repeat for each column.",
        ),
    ] = None,
    censor_below: Annotated[float | None, _option("X", "Censor values at or below X.")] = None,
    censor_above: Annotated[float | None, _option("X", "Censor values at or above X.")] = None,
    seed: Annotated[int, _option("S", "Of the random numbers; 1 by default.", min=0)] = 1,
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    out: Annotated[
        Path | None, _option("DIR", "Save draws, classification, tables and figures.")
    ] = None,
    label: Annotated[
        list[str] | None,
        _option("TEXT", "The figures' name for the values; with --joint, repeat for each column."),
    ] = None,
    plug_in: Annotated[
        bool, typer.Option("--plug-in", help="Classify at the posterior means, as Xue et al. do.")
    ] = False,
    keep: Annotated[
        list[str] | None, _option("NAME", "Copy this column to the classification; may repeat.")
    ] = None,
    stack: Annotated[bool, typer.Option("--stack", help="The columns are one sample.")] = False,
    joint: Annotated[
        bool, typer.Option("--joint", help="Each row of the columns is one vector.")
    ] = False,
    variance: Annotated[
        str | None, _option("V", "separate or common; the preset's by default.")
    ] = None,
    covariance: Annotated[
        str | None, _option("C", "With --joint: full (default), diagonal or spherical.")
    ] = None,
    missing: Annotated[
        list[str] | None, _option("TEXT", "Drop cells that hold this; may repeat.")
    ] = None,
    nondetect: Annotated[
        list[str] | None, _option("TEXT", "Cells that hold this lie under --censor-below.")
    ] = None,
    sheet: Annotated[str | None, _option("NAME", "The workbook's sheet.")] = None,
    header: Annotated[int | None, _option("ROW", "The row of names, or 0 for none.", min=0)] = None,
    skip_row: Annotated[list[int] | None, _option("ROW", "Leave this row out; may repeat.")] = None,
    separator: Annotated[
        str | None, _option("S", "comma, semicolon, tab, pipe, space, none or a character.")
    ] = None,
    decimal: Annotated[str | None, _option("MARK", "point or comma.")] = None,
    encoding: Annotated[str, _option("NAME", "Of a text file; UTF-8 by default.")] = "utf-8",
    chains: Annotated[int | None, _option("N", "Markov chains to run.")] = None,
    burn: Annotated[int | None, _option("N", "Sweeps that each chain discards.")] = None,
    sweeps: Annotated[
        int | None, _option("N", "Each chain's; by default, until the diagnostics pass.")
    ] = None,
    thin: Annotated[int | None, _option("N", "Keep every Nth sweep.")] = None,
    discretization: Annotated[str | None, _option("D", "fu-wang: adaptive or uniform.")] = None,
    points: Annotated[int | None, _option("N", "fu-wang: points for each k.")] = None,
    contours: Annotated[int | None, _option("N", "fu-wang: contours.")] = None,
    draws: Annotated[int | None, _option("N", "fu-wang: draws to resample.")] = None,
    criterion: Annotated[str | None, _option("C", "em: bic (default) or icl, to choose k.")] = None,
    max_components: Annotated[int | None, _option("K", "em: the largest k; 9 by default.")] = None,
    starts: Annotated[int | None, _option("N", "em: starts for each k.")] = None,
    iterations: Annotated[int | None, _option("N", "em: the most from one start.")] = None,
) -> None:
    """Fit a normal mixture to a column of your own data, or to several as vectors."""
    from mixstudy.cli.fit import options
    from mixstudy.errors import blaming
    from mixstudy.readers.reading import Reading
    from mixstudy.readers.samples import read_samples

    settings = {"chains": chains, "burn": burn, "sweeps": sweeps, "thin": thin, "draws": draws}
    settings |= {"points": points, "contours": contours}
    settings |= {"max_components": max_components, "starts": starts, "iterations": iterations}
    words = {"discretization": discretization, "criterion": criterion}
    methods = options.parse_methods(sampler, k, {**settings, **words})
    keys = {"k_max": k_max, "k_prior": options.parse_law("--k-prior", k_prior)}
    keys |= {"variance": variance, "covariance": covariance}
    concentration = options.parse_law("--weight-concentration", weight_concentration)
    stated_prior = options.parse_prior(
        prior, keys | {"weight_prior": weight_prior, "weight_concentration": concentration}
    )
    reading = Reading(
        columns=column or (),
        stack=stack,
        joint=joint,
        keep=keep or (),
        where=[options.parse_condition(text) for text in where or ()],
        counts=counts,
        sheet=sheet,
        header=header,
        skip_rows=skip_row or (),
        separator=separator,
        decimal=options.parse_decimal(decimal),
        encoding=options.parse_encoding(encoding),
        missing=missing or (),
        nondetect=nondetect or (),
    )
    samples, notes = read_samples(file, reading, censor_below)
    options.check_showing(methods[0], groups, label or (), samples)
    for note in notes:
        print(note, file=sys.stderr)

    from mixstudy.cli.fit.outcome import run
    from mixstudy.cli.fit.record import as_json
    from mixstudy.cli.fit.request import FitRequest
    from mixstudy_analysis.fit.text import as_text, warnings

    request = FitRequest(
        *methods,
        stated_prior,
        seed,
        log,
        options.parse_resolution(resolution or ()),
        censor_below,
        censor_above,
        groups,
        plug_in,
        label or (),
    )
    with blaming(file):
        observed = [(sample, request.observe(sample)) for sample in samples]
    if out:
        from mixstudy.cli.fit.folder import check_folder, write_folder

        check_folder(out, samples, file)
    outcomes = [run(sample, observations, request) for sample, observations in observed]
    for each in outcomes if json else ():
        if warning := warnings(each.findings, each.fit.observations.notes):
            print(warning, file=sys.stderr)
    text = as_json(outcomes) if json else as_text([each.findings for each in outcomes])
    try:
        print(text, flush=True)
    finally:  # a reader such as `head` may have left
        if out:
            write_folder(out, outcomes, file)
            print(f"Saved in {out}", file=sys.stderr)
