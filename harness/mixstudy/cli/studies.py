"""The commands that make and keep studies: `init`, `plan`, `run`, `status`, `merge`, `drop`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from mixstudy.cli.analysis import Folder, print_headline
from mixstudy.errors import InputError
from mixstudy.execution.stopping import RunStopped, Terminated
from mixstudy.shell import command_line
from mixstudy.terminal import say

if TYPE_CHECKING:
    from mixstudy.study.preparation import Request

SpecFile = Annotated[Path, typer.Argument(metavar="SPEC", help="The study's TOML file.")]
Out = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The results folder; results/NAME by default.")
]
Recompute = Annotated[
    bool, typer.Option("--recompute", help="Discard stored fits whose meaning the spec changes.")
]
Retry = Annotated[
    bool, typer.Option("--retry", help="Run failed fits, and metrics that raised, again.")
]
ShardOption = Annotated[
    str | None,
    typer.Option("--shard", metavar="I/N", help="Only the Ith of N parts, from 1; see merge."),
]


def init(
    spec: Annotated[Path, typer.Argument(metavar="[SPEC]", help="The file to write.")] = Path(
        "study.toml"
    ),
    arms: Annotated[
        bool,
        typer.Option(
            "--arms", help="An example with arms, a generator and a metric, and its Python file."
        ),
    ] = False,
) -> None:
    """Write a commented spec to start from."""
    from mixstudy.design.templates import starting_files

    files = starting_files(spec, arms)
    for path in files:
        if path.exists():
            raise InputError(f"{path} exists already; name another file")
    spec.parent.mkdir(parents=True, exist_ok=True)
    for path, text in files.items():
        path.write_text(text, encoding="utf-8")
    edit = f"Edit {'them' if arms else 'it'}, then: {command_line('mixstudy', 'run', spec)}"
    print(f"Wrote {' and '.join(map(str, files))}. {edit}")


def _request(spec: Path, recompute: bool, retry: bool, shard: str | None) -> "Request":
    from mixstudy.design.shards import Shard
    from mixstudy.design.spec import read_study
    from mixstudy.study.preparation import Request

    return Request(
        read_study(spec), recompute, retry, None if shard is None else Shard.parse(shard)
    )


def plan(
    spec: SpecFile,
    out: Out = None,
    pilot: Annotated[
        float, typer.Option(metavar="SECONDS", min=0.001, help="About how long to time fits for.")
    ] = 10.0,
    recompute: Recompute = False,
    retry: Retry = False,
    shard: ShardOption = None,
) -> None:
    """Estimate a run's time, disk space and Monte Carlo error. Nothing is stored."""
    from mixstudy.study.planning import describe_plan
    from mixstudy.study.preparation import results_folder

    request = _request(spec, recompute, retry, shard)
    print(describe_plan(request, results_folder(request.study, out, request.shard), pilot))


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
    retry: Retry = False,
    recompute: Recompute = False,
    shard: ShardOption = None,
) -> None:
    """Run the fits of a study that its results folder lacks."""
    from mixstudy.design.shards import Shard
    from mixstudy.design.spec import read_study
    from mixstudy.study.preparation import results_folder

    study, part = read_study(spec), None if shard is None else Shard.parse(shard)
    folder = results_folder(study, out, part)
    options = {
        "out": out,
        "workers": workers,
        "scheduler": scheduler,
        "cluster": cluster,
        "wait": wait,
        "shard": shard,
    }
    words = ["run", str(spec), *(f"--{k}={v}" for k, v in options.items() if v is not None)]
    words += ["--retry"] * retry + ["--recompute"] * recompute
    if submit:
        from mixstudy.study.running import submit_run

        if cluster is None or workers or scheduler:
            raise InputError("--submit needs --cluster, and neither --workers nor --scheduler")
        job = submit_run(_request(spec, recompute, retry, shard), folder, cluster, words)
        follow = command_line("mixstudy", "status", folder)
        print(f"Submitted the driver as job {job}. Follow it with: {follow}")
        return

    def stop(reason: object, code: int) -> NoReturn:
        say(f"{reason}. Stored fits are kept; resume with: {command_line('mixstudy', *words)}")
        sys.exit(code)

    try:
        from mixstudy.study.running import run as run_study

        cube = run_study(
            study, folder, scheduler, workers, cluster=cluster, wait=wait, retry=retry,
            recompute=recompute, shard=shard,
        )  # fmt: skip
    except RunStopped as reason:
        stop(reason, 1)
    except KeyboardInterrupt:
        stop("interrupted", 130)
    except Terminated as ending:
        stop("terminated", ending.code)
    if part:
        _name_troubles(cube, folder)
        print(f"Shard {part.number}/{part.of} is in {folder}. Join the shards with mixstudy merge.")
        return
    print_headline(cube)
    _name_troubles(cube, folder)
    report = command_line("mixstudy", "report", folder)
    print(f"\nThe results are in {folder}. For figures and tables: {report}")


def _name_troubles(cube: Any, folder: Path) -> None:
    from mixstudy.study.loading import MAX_LISTED_FAILURES

    arms, lines = [*getattr(cube, "children", {}).values()] or [cube], []
    for attribute, what in (
        ("failures", "of the fits failed or timed out"),
        ("metric_errors", "times a metric gave no number, and is NaN"),
    ):
        listed = [json.loads(arm.attrs.get(attribute, "[]")) for arm in arms]
        if first := next(filter(None, listed), None):
            more = "At least " * any(len(each) == MAX_LISTED_FAILURES for each in listed)
            lines.append(f"{more}{sum(map(len, listed)):,} {what}. One is {first[0]['message']}\n")
    if lines:
        say(f"{''.join(lines)}To see why: {command_line('mixstudy', 'status', folder)}")


def status(
    folder: Folder,
    every_failure: Annotated[bool, typer.Option("--all", help="List every failure.")] = False,
) -> None:
    """Count a study's fits by cell and status, and show why any failed."""
    from mixstudy.study.status import describe_status

    print(describe_status(folder, every_failure))


def merge(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The folder to make, or to add to.")],
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Results folders.")],
) -> None:
    """Join the fits of shards, or of any folders with one seed whose labels agree."""
    from glob import glob

    from mixstudy.store.merging import merge as merge_folders

    # The shells of Windows leave patterns to the program.
    named = [
        match
        for each in folders
        for match in ([] if each.exists() else sorted(glob(str(each)))) or [str(each)]  # noqa: PTH207
    ]
    notices = merge_folders(out, *named)
    for notice in notices:
        say(notice)
    report = command_line("mixstudy", "status" if notices else "report", out)
    print(f"Merged {len(named):,} folder{'s' * (len(named) > 1)} into {out}. Next: {report}")


def drop(
    folder: Folder,
    method: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    arm: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    metric: Annotated[str | None, typer.Option(metavar="NAME")] = None,
) -> None:
    """Delete one method, arm or metric from a results folder, with all that is planned of it."""
    from mixstudy.store.dropping import drop as drop_from

    fits = drop_from(folder, method=method, arm=arm, metric=metric)
    print(f"Dropped {method or arm or metric}{'' if metric else f' and its {fits:,} fits'}.")
