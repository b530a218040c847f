"""A consistent view of a results folder, even while a run writes to it."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from mixstudy.numerics.arrays import Bools
from mixstudy.store.checksums import seal
from mixstudy.store.cube import Cube
from mixstudy.store.layout import Block, Layout
from mixstudy.store.manifest import Manifest
from mixstudy.store.manifest_file import manifest_text, read_manifest
from mixstudy.store.results import Measured, finished


def cubes_of(folder: Path, manifest: Manifest, layout: Layout) -> dict[str, Cube]:
    return {grid.arm: Cube(folder, manifest, grid) for grid in layout}


class Snapshot:
    """Which fits were whole at one moment. Arrays have an entry for each fit of the layout."""

    def __init__(self, folder: Path, manifest: Manifest, only: str | None = None) -> None:
        self.folder, self.manifest, self.layout = folder, manifest, Layout(manifest)
        self.cubes = cubes_of(folder.resolve(), manifest, self.layout)
        self.status = np.zeros(self.layout.size, np.int8)
        self.measured = {name: np.zeros_like(self.status) for name in manifest.metrics}
        self.lost: dict[str, int] = {}  # by arm: fits stored once but whole no longer
        self.held: defaultdict[str, set[str]] = defaultdict(set)  # each method's variables
        # By arm, block and variable: what the finished fits' values must add up to when read.
        self.seals: dict[tuple[str, tuple[int, ...], str], int] = {}
        for name, cube in self.cubes.items():
            if only in (None, name):
                broken = sum(self._scan(cube, block) for block in cube.grid.blocks())
                missing = cube.arm.storage.fits - np.count_nonzero(cube.grid.part(self.status))
                self.lost[name] = max(broken, int(missing))

    def _scan(self, cube: Cube, block: Block) -> int:
        grid = cube.grid
        results, broken = cube.read_block(block)
        self.status[results.fits] = results.status
        for name, states in results.measured.items():
            self.measured[name][results.fits] = states
        done = finished(results.status)
        methods = grid.index_of(results.fits[done])[-2]
        for name, column in results.values.items():
            shares = cube.share(name, column)[done]
            if name != "status" and shares.any():
                self.seals[grid.arm, grid.corner(block), name] = seal(shares)
                for at in np.flatnonzero(np.bincount(methods[shares != 0])):
                    self.held[grid.axes["method"][at]].add(name)
        return broken

    def lacking(self, metric: str) -> Bools:
        """Finished fits for which a metric is planned, and yet to be computed."""
        planned = self.layout.asked_by(self.manifest, metric)
        lacking: Bools = self.measured[metric] == Measured.NOT_YET
        return lacking & planned & finished(self.status)

    def notices(self) -> list[str]:
        """What a reader must be told, since the numbers do not show it."""
        notices = []
        if lost := sum(self.lost.values()):
            notices.append(f"{damage_notice(lost)}; running the study redoes them")
        for metric in self.measured:
            if count := int(self.lacking(metric).sum()):
                notices.append(
                    f"{count:,} stored fits lack the metric {metric}, which is NaN for them; "
                    "running the study computes it"
                )
        return notices


def damage_notice(fits: int) -> str:
    return f"{fits:,} stored fits are damaged or missing, and count as not run"


def take_snapshot(folder: Path, only: str | None = None) -> Snapshot:
    """Check each stored fit, or each of one arm, against its checksum."""
    text = manifest_text(folder)
    manifest = read_manifest(folder, text)
    while True:
        snapshot = Snapshot(folder, manifest, only)
        if (latest := manifest_text(folder)) != text:
            text, manifest = latest, read_manifest(folder, latest)
        if manifest.generation == snapshot.manifest.generation:
            return snapshot
