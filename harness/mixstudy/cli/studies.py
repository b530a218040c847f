"""The commands that make and inspect studies: `init`, `plan`, `run`, `status` and `replay`."""

import json
import shlex
import sys
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from mixstudy.cli.analysis import Folder, print_headline
from mixstudy.errors import InputError
from mixstudy.execution.stopping import RunStopped, Terminated
from mixstudy.store.factors import FACTORS
from mixstudy.variables import Status

SpecFile = Annotated[Path, typer.Argument(metavar="SPEC", help="The study's TOML file.")]
Out = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The results folder; results/NAME by default.")
]
Recompute = Annotated[
    bool, typer.Option("--recompute", help="Discard stored fits whose meaning the spec changes.")
]
Level = Annotated[str | None, typer.Option(metavar="LABEL", help="Needed if there are several.")]


def init(
    spec: Annotated[Path, typer.Argument(metavar="[SPEC]", help="The file to write.")] = Path(
        "study.toml"
    ),
) -> None:
    """Write a commented spec to start from."""
    from importlib.resources import files

    template = files("mixstudy.design").joinpath("template.toml").read_text(encoding="utf-8")
    if spec.exists():
        raise InputError(f"{spec} exists already; name another file")
    spec.parent.mkdir(parents=True, exist_ok=True)
    spec.write_text(template, encoding="utf-8")
    print(f"Wrote {spec}. Edit it, then: mixstudy run {shlex.quote(str(spec))}")


def plan(
    spec: SpecFile,
    out: Out = None,
    pilot: Annotated[
        float, typer.Option(metavar="SECONDS", min=0.001, help="About how long to time fits for.")
    ] = 10.0,
    recompute: Recompute = False,
) -> None:
    """Estimate a run's time, disk space and Monte Carlo error. Nothing is stored."""
    from mixstudy.design.spec import read_study
    from mixstudy.study.extension import results_folder
    from mixstudy.study.planning import describe_plan

    study = read_study(spec)
    print(describe_plan(study, results_folder(study, out), pilot, recompute))


def run(
    spec: SpecFile,
    out: Out = None,
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="Local processes; one a core by default.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    cluster: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Run on the batch jobs that FILE describes.")
    ] = None,
    submit: Annotated[
        bool, typer.Option("--submit", help="With --cluster: run the driver as a batch job too.")
    ] = False,
    wait: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Stop after this long with no workers.")
    ] = None,
    retry: Annotated[
        bool, typer.Option("--retry", help="Run failed and timed-out fits again.")
    ] = False,
    recompute: Recompute = False,
) -> None:
    """Run the fits of a study that its results folder lacks."""
    from mixstudy.design.spec import read_study
    from mixstudy.study.extension import results_folder

    study = read_study(spec)
    folder = results_folder(study, out)
    quoted = shlex.quote(str(folder))
    options = {
        "out": out,
        "workers": workers,
        "scheduler": scheduler,
        "cluster": cluster,
        "wait": wait,
    }
    words = ["run", str(spec), *(f"--{k}={v}" for k, v in options.items() if v is not None)]
    words += ["--retry"] * retry + ["--recompute"] * recompute
    if submit:
        from mixstudy.study.running import submit_run

        if cluster is None or workers or scheduler:
            raise InputError("--submit needs --cluster, and neither --workers nor --scheduler")
        job = submit_run(study, folder, cluster, recompute, words)
        print(f"Submitted the driver as job {job}. Follow it with: mixstudy status {quoted}")
        return

    def stop(reason: object, code: int) -> NoReturn:
        resume = shlex.join(["mixstudy", *words])
        print(f"mixstudy: {reason}. Stored fits are kept; resume with: {resume}", file=sys.stderr)
        sys.exit(code)

    try:
        from mixstudy.study.running import run as run_study

        cube = run_study(
            study, folder, scheduler, workers, cluster=cluster, wait=wait, retry=retry,
            recompute=recompute,
        )  # fmt: skip
    except RunStopped as reason:
        stop(reason, 1)
    except KeyboardInterrupt:
        stop("interrupted", 130)
    except Terminated:
        stop("terminated", 143)
    print_headline(cube)
    if failed := int((cube["status"] >= Status.FAILED).sum()):
        first = json.loads(cube.attrs["failures"])[0]["message"]
        print(f"{failed:,} of the fits failed or timed out. One is {first}", file=sys.stderr)
        print(f"To see why: mixstudy status {quoted}", file=sys.stderr)
    print(f"\nThe results are in {folder}. For figures and tables: mixstudy report {quoted}")


def status(
    folder: Folder,
    every_failure: Annotated[bool, typer.Option("--all", help="List every failure.")] = False,
) -> None:
    """Count a study's fits by cell and status, and show why any failed."""
    from mixstudy.study.status import describe_status

    print(describe_status(folder, every_failure))


def replay(
    folder: Folder,
    replicate: Annotated[int, typer.Option(help="Counted from 0.")] = 0,
    method: Level = None,
    n: Level = None,
    means: Level = None,
    weights: Level = None,
    variances: Level = None,
    family: Level = None,
    recording: Level = None,
    prior: Level = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The figure; by default under DIR/report.")
    ] = None,
) -> None:
    """Compute one fit again, check it against the cube, and plot it."""
    from mixstudy.study.replay import show_replay

    labels = (means, weights, variances, family, recording, n, prior, method)
    given = {key: label for key, label in zip(FACTORS, labels, strict=True) if label is not None}
    print(show_replay(folder, replicate, given, out))
