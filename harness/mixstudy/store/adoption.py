"""Giving a folder a new manifest, in one step that a kill cannot leave half done.

An arm that only grows at the ends of its axes stays where it is. For any other change (migrating,
merging, discarding, new chunks) its fits are first copied to its spare slot.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mixstudy.errors import InputError
from mixstudy.numerics.arrays import Bools
from mixstudy.store.failures import FAILURES, append_lines, lines_of, read_messages, replace_lines
from mixstudy.store.files import Claim
from mixstudy.store.layout import BLOCK_FITS, STORE, Layout, choose_chunks, count_blocks
from mixstudy.store.manifest import FORMAT_VERSION, Arm, Manifest, Storage, new_token
from mixstudy.store.manifest_file import MANIFEST, SPARE, write_manifest
from mixstudy.store.metadata import describe_arm, describe_tree
from mixstudy.store.names import groups_of
from mixstudy.store.reader import Snapshot, cubes_of, take_snapshot
from mixstudy.store.rewriting import Origin, copy_fits
from mixstudy.store.tidying import clear_slot, tidy

# An arm is given new chunks once it has this many times the blocks that full ones would need.
SPARE_BLOCKS = 1.6


class Kept(NamedTuple):
    """The part of a folder that the next state takes over."""

    snapshot: Snapshot
    fits: Bools
    metrics: frozenset[str]

    @classmethod
    def whole(cls, snapshot: Snapshot) -> "Kept":
        return cls(snapshot, snapshot.status != 0, frozenset(snapshot.measured))


def stored_in(folder: Path) -> Snapshot | None:
    """What a folder holds, or None if a study can start afresh in it."""
    if (folder / MANIFEST).exists():
        snapshot = take_snapshot(folder)
        return snapshot if snapshot.manifest.arms else None
    how = f"copy {SPARE} to that name" if (folder / SPARE).exists() else "restore it"
    for name in (STORE, FAILURES):
        if (folder / name).exists():
            raise InputError(
                f"{folder} has a {name} but no {MANIFEST}; {how}, or use another folder"
            )
    return None


def fresh_storage(arm: Arm, group: str, was: Storage | None) -> Storage:
    chunks = arm.sizes | choose_chunks(arm.axes, arm.sizes["replicate"])
    taken = was is not None and (was.group, was.slot) == (group, "default")
    return Storage(group=group, slot="v2" if taken else "default", chunks=chunks)


def adopt(claim: Claim, manifest: Manifest, own: Kept | None, others: Sequence[Kept] = ()) -> None:
    """Make `manifest` the folder's, with what is kept of its `own` fits and of `others`."""
    sources = [own, *others] if own else others
    origins = {name: _origins(name, sources) for name in manifest.arms}
    rewritten = _assign_storage(manifest, own, others)
    manifest.format_version, manifest.generation = FORMAT_VERSION, new_token()
    layout = Layout(manifest)
    cubes = cubes_of(claim.folder, manifest, layout)
    if own is None:  # so that no chunk is ever found without a manifest
        write_manifest(claim, manifest.model_copy(update={"arms": {}}))
    try:
        for name in rewritten:
            cubes[name].arm.storage.fits = copy_fits(claim, origins[name], cubes[name], layout)
    except (OSError, InputError):
        with suppress(OSError):  # a full disk gets its room back
            for name in rewritten:
                clear_slot(claim, cubes[name])
        raise
    # The last line about a fit counts, as the first source does.
    lines = b"".join(map(_lines, reversed(sources)))
    if others or (own and own.snapshot.manifest.format_version < FORMAT_VERSION):
        append_lines(claim, lines)
    write_manifest(claim, manifest)

    replace_lines(claim, lines)
    tidy(claim, cubes.values(), claim.folder / STORE)
    for cube in cubes.values():
        describe_arm(claim, cube)
    if manifest.has_arms or not cubes:
        describe_tree(claim, cubes.values())


def _origins(arm: str, sources: Sequence[Kept]) -> list[Origin]:
    return [
        Origin(cube, each.fits, each.metrics)
        for each in sources
        if (cube := each.snapshot.cubes.get(arm)) and cube.grid.part(each.fits).any()
    ]


def _assign_storage(manifest: Manifest, own: Kept | None, others: Sequence[Kept]) -> list[str]:
    """Returns the arms that must be written afresh."""
    groups = groups_of(manifest.arms) if manifest.has_arms else dict.fromkeys(manifest.arms, "")
    rewritten = []
    for name, arm in manifest.arms.items():
        was = own.snapshot.manifest.arms.get(name) if own else None
        if own and was and not _origins(name, others) and _can_stay(own, name, arm, groups[name]):
            fits = int(own.snapshot.layout.grids[name].part(own.fits).sum())
            arm.storage = was.storage.model_copy(update={"fits": fits})
        else:
            arm.storage = fresh_storage(arm, groups[name], was.storage if was else None)
            rewritten.append(name)
    return rewritten


def _can_stay(own: Kept, name: str, arm: Arm, group: str) -> bool:
    snapshot = own.snapshot
    was, grid = snapshot.manifest.arms[name], snapshot.layout.grids[name]
    replicates = arm.sizes["replicate"]
    if not (
        snapshot.manifest.format_version == FORMAT_VERSION
        and was.storage.group == group
        and list(was.axes) == list(arm.axes)
        and all(arm.axes[factor][: len(labels)] == labels for factor, labels in was.axes.items())
        and was.sizes["replicate"] <= replicates
        and was.sizes | {"replicate": replicates} == arm.sizes
        and not snapshot.lost[name]
        and own.metrics == snapshot.measured.keys()
        and np.array_equal(grid.part(own.fits), grid.part(snapshot.status) != 0)
    ):
        return False
    fewest = count_blocks(arm.axes, replicates, choose_chunks(arm.axes, replicates))
    full = math.ceil(math.prod(map(len, arm.axes.values())) * replicates / BLOCK_FITS)
    return count_blocks(arm.axes, replicates, was.storage.chunks) <= max(
        fewest, SPARE_BLOCKS * full
    )


def _lines(kept: Kept) -> bytes:
    messages = {
        about: message
        for about, message in read_messages(kept.snapshot).items()
        if kept.fits[about.fit] and about.metric in ("", *kept.metrics)
    }
    return lines_of(kept.snapshot.layout, messages)
