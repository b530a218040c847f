"""`mixstudy.merge`: the fits of several results folders, in one."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from mixstudy.errors import InputError
from mixstudy.store.adoption import Kept, adopt, stored_in
from mixstudy.store.changes import find_changes, listed
from mixstudy.store.files import claimed
from mixstudy.store.layout import Layout
from mixstudy.store.manifest import Manifest
from mixstudy.store.manifest_file import SPARE
from mixstudy.store.reader import Snapshot, take_snapshot
from mixstudy.store.union import union


def merge(out: str | os.PathLike[str], *folders: str | os.PathLike[str]) -> list[str]:
    """Add the fits of `folders` to the folder `out`, and return notices of what is missing.

    The folders must have one seed, and labels that agree. If not, or if two hold different results
    for one fit, InputError is raised and nothing changes.
    """
    target = Path(out).expanduser()
    paths = {path.resolve(): path for path in (Path(each).expanduser() for each in folders)}
    paths.pop(target.resolve(), None)
    if not paths:
        raise InputError(f"name at least one folder to merge into {target}")
    found = {path: None if _is_blank(path) else take_snapshot(path) for path in paths.values()}
    others = [each for each in found.values() if each and each.manifest.arms]
    if not others:
        raise InputError("none of these folders holds a study yet")
    _agreed(others)  # before `out` is made
    with claimed(target) as claim:
        own = stored_in(target)
        sources = [own, *others] if own else others
        manifest = _agreed(sources)
        adopt(claim, manifest, Kept.whole(own) if own else None, [*map(Kept.whole, others)])
    notices = [f"{path} holds no fits yet" for path, each in found.items() if each not in others]
    notices += [f"{each.folder}: {text}" for each in sources for text in each.notices()]
    return notices + _missing(manifest, sources)


def _is_blank(folder: Path) -> bool:
    """Whether a run was stopped there before it had written a manifest."""
    return folder.is_dir() and all(
        path.name.startswith(".") or path.name == SPARE for path in folder.iterdir()
    )


def _agreed(sources: list[Snapshot]) -> Manifest:
    held: defaultdict[str, set[str]] = defaultdict(set)
    manifest = sources[0].manifest
    for number, source in enumerate(sources):
        for method, names in source.held.items():
            held[method] |= names
        if any(find_changes(manifest, source.manifest, held)):
            pairs = (
                (each, find_changes(each.manifest, source.manifest, held))
                for each in sources[:number]
            )
            first, causes = next((each, found) for each, changes in pairs if (found := [*changes]))
            raise InputError(
                f"{first.folder} and {source.folder} are in conflict, so nothing was merged. From "
                f"the first to the second, {listed([each.description for each in causes])}"
            )
        manifest = union(manifest, source.manifest)
    return manifest


def _missing(manifest: Manifest, sources: Iterable[Snapshot]) -> list[str]:
    layout = Layout(manifest)
    missing = layout.asked_by(manifest)
    for source in sources:
        missing &= ~layout.carried(source.status != 0, source.layout)
    if not missing.any():
        return []
    notices = [
        f"{missing.sum():,} planned fits are missing, such as "
        f"{layout.name_fit(int(missing.argmax()))}"
    ]
    # A shard's last run says how many of its fits it set out to store.
    shards: defaultdict[int, set[int]] = defaultdict(set)
    for source in sources:
        runs = [run for run in source.manifest.runs if "shard" in run]
        for run in runs:
            shards[run["shard"][1]].add(run["shard"][0])
        if len({tuple(run["shard"]) for run in runs}) == 1:
            (number, count), fits = runs[-1]["shard"], runs[-1]["fits_in_shard"]
            if (left := fits - int((source.status != 0).sum())) > 0:
                notices.append(f"shard {number}/{count}, in {source.folder}, lacks {left:,} fits")
    for count, numbers in shards.items():
        if absent := sorted(set(range(1, count + 1)) - numbers):
            notices.append(f"no folder holds shard {', '.join(f'{at}/{count}' for at in absent)}")
    return notices
