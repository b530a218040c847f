"""What `run` and `plan` do before any fit."""

import os
import platform
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from mixstudy.design.description import find_sources, manifest_of
from mixstudy.design.shards import Shard
from mixstudy.design.spec import Study
from mixstudy.execution.workload import Workload
from mixstudy.store.adoption import adopt
from mixstudy.store.extension import Extension, extend
from mixstudy.store.files import Claim
from mixstudy.store.names import check_names
from mixstudy.store.reader import damage_notice
from mixstudy.terminal import say

_RECORDED_PACKAGES = ("mixstudy", "numpy", "scipy", "numba", "distributed", "xarray", "zarr")


def results_folder(
    study: Study, out: str | os.PathLike[str] | None, shard: Shard | None = None
) -> Path:
    if out is not None:
        return Path(out).expanduser()
    if shard:
        return Path("results", f"{study.name}-shards", f"{shard.number}-of-{shard.of}")
    return Path("results", study.name)


@dataclass
class Request:
    """A study with its functions found. Making one raises for all that needs no folder."""

    study: Study
    recompute: bool = False
    retry: bool = False
    shard: Shard | None = None

    def __post_init__(self) -> None:
        self._sources = find_sources(self.study)
        self._wanted = manifest_of(self.study, self._sources)
        check_names(self._wanted)

    def extension(self, folder: Path) -> Extension:
        part = cache(partial(self.shard.fits, self.study)) if self.shard else None
        return extend(folder, self._wanted, self.recompute, self.retry, part)

    def begin(self, folder: Path, claim: Claim) -> Extension:
        """Let the folder take in the spec."""
        extension, shard = self.extension(folder), self.shard
        if extension.kept and (lost := sum(extension.kept.snapshot.lost.values())):
            say(damage_notice(lost))
        for notice in describe_redoing(extension):
            say(notice)
        # A shard with nothing to do is recorded too, or a merge would think that it never ran.
        if (fits := int(extension.to_do.sum())) or (shard and not extension.kept):
            part = {"shard": list(shard or ()), "fits_in_shard": int(extension.asked.sum())}
            extension.manifest.runs.append(_describe_run(fits) | (part if shard else {}))
        adopt(claim, extension.manifest, extension.kept)
        return extension

    def workload(self, extension: Extension) -> Workload:
        return Workload(self.study, self._sources, extension.manifest)


def _describe_run(fits: int) -> dict[str, Any]:
    return {
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "fits_to_do": fits,
        "platform": platform.platform(),
        "python": platform.python_version(),
        "versions": {package: version(package) for package in _RECORDED_PACKAGES},
    }


def describe_redoing(extension: Extension) -> list[str]:
    notes = []
    if extension.discarded:
        notes.append(f"--recompute discards {extension.discarded:,} stored fits")
    if extension.older:
        notes.append(f"{extension.older} stay as they are; --recompute would replace them")
    return notes + [
        f"the metric {name} is new or changed, so {fits.sum():,} stored fits are fitted again to "
        "compute it; their other values stay"
        for name, fits in extension.refits.items()
        if fits.any()
    ]
