"""Fitting a spec into a results folder: what is new, and what has changed its meaning."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mixstudy.errors import InputError
from mixstudy.numerics.arrays import Bools
from mixstudy.shell import command_line
from mixstudy.store.adoption import Kept, stored_in
from mixstudy.store.changes import Change, find_changes, find_edits, listed, same_factors
from mixstudy.store.layout import Layout
from mixstudy.store.manifest import Manifest
from mixstudy.store.reader import Snapshot
from mixstudy.store.results import Measured, finished
from mixstudy.store.union import union
from mixstudy.variables import Status


@dataclass(frozen=True)
class Extension:
    """A results folder as it will be once it takes in a spec. Masks follow the new layout."""

    manifest: Manifest
    layout: Layout
    kept: Kept | None
    asked: Bools
    to_do: Bools
    refits: dict[str, Bools]  # by metric: the stored fits that must be made again to compute it
    discarded: int  # stored fits whose meaning has changed
    older: str  # in words, the spec's stored fits that another release made, if there are any


def extend(
    folder: Path,
    wanted: Manifest,
    recompute: bool = False,
    retry: bool = False,
    part: Callable[[Layout], Bools] | None = None,
) -> Extension:
    """Work out the folder's next state, writing nothing. `part` narrows what is asked for."""
    stored = stored_in(folder) or Snapshot(folder, _nothing_of(wanted))
    was, have = stored.manifest, stored.status != Status.NOT_RUN
    changes = [*find_changes(was, wanted, stored.held), *find_edits(was, wanted, recompute)]
    of_fits = [each for each in changes if not (each.place and each.place.table == "metrics")]
    harmful = [each for each in of_fits if _touches(each, stored.layout, have)]
    standing = [] if recompute else [each for each in harmful if each.aged]
    harmful = [each for each in harmful if recompute or not each.aged]
    outdated = _touched(harmful, stored.layout) & have
    older = _older_fits(stored, standing) if standing else ""
    if harmful:
        _check_discarding(stored, wanted, harmful, outdated, recompute, older)

    aged = {each.place for each in standing if each.place}
    renewed = {each.place for each in changes if each.place} - aged
    for each in changes:
        if each.place and each.place.table == "metrics":
            _check_remeasuring(stored, wanted, each.place.name, each.description)
    manifest = union(was, wanted, renewed, aged)
    layout = Layout(manifest)
    metrics = frozenset(was.metrics) - {each.name for each in renewed if each.table == "metrics"}
    kept = have & ~outdated
    if retry:
        again = _asked(stored.layout, wanted, layout, part) & (stored.status >= Status.FAILED)
        kept &= ~again
    status = layout.carried(np.where(kept, stored.status, 0), stored.layout)

    asked = _asked(layout, wanted, layout, part)
    refits = {}
    for metric in wanted.metrics:
        states = np.zeros_like(status)
        if metric in metrics:
            states = layout.carried(stored.measured[metric], stored.layout)
        lacking = states != Measured.DONE if retry else states == Measured.NOT_YET
        refits[metric] = asked & finished(status) & lacking
    to_do = np.any([asked & (status == Status.NOT_RUN), *refits.values()], axis=0)
    if blocking := [each.description for each in standing if _touches(each, layout, to_do)]:
        raise InputError(
            f"{folder} holds fits that this mixstudy would compute differently, and this spec asks "
            f"for more of them: {listed(blocking)}. Run with --recompute (in Python, "
            f"recompute=True) to discard {older}, and compute them again. "
            "To keep a method's fits, use a new label, or leave it out of the spec"
        )
    own = Kept(stored, kept, metrics) if was.arms else None
    return Extension(manifest, layout, own, asked, to_do, refits, int(outdated.sum()), older)


def _nothing_of(wanted: Manifest) -> Manifest:
    return Manifest(
        name=wanted.name, seed=wanted.seed, simulation_version=wanted.simulation_version
    )


def _asked(
    where: Layout, wanted: Manifest, layout: Layout, part: Callable[[Layout], Bools] | None
) -> Bools:
    if part is None:
        return where.asked_by(wanted)
    return part(layout) if where is layout else where.carried(part(layout), layout)


def _touches(change: Change, layout: Layout, fits: Bools) -> bool:
    return any(grid.part(fits)[region].any() for grid, region in change.regions(layout))


def _touched(changes: Iterable[Change], layout: Layout) -> Bools:
    touched = np.zeros(layout.size, bool)
    for change in changes:
        for grid, region in change.regions(layout):
            grid.part(touched)[region] = True
    return touched


def _older_fits(stored: Snapshot, aged: list[Change]) -> str:
    fits = _touched(aged, stored.layout) & (stored.status != Status.NOT_RUN)
    methods = listed([str(each.place) for each in aged])
    return f"the {fits.sum():,} fits that another release made ({methods})"


def _not_asked_for(stored: Snapshot, wanted: Manifest) -> Bools:
    alike = {
        name: arm
        for name, arm in wanted.arms.items()
        if name in stored.manifest.arms and same_factors(arm, stored.manifest.arms[name])
    }
    return ~stored.layout.asked_by(wanted.model_copy(update={"arms": alike}))


def _check_discarding(
    stored: Snapshot,
    wanted: Manifest,
    changes: list[Change],
    outdated: Bools,
    recompute: bool,
    older: str,
) -> None:
    """Stored fits go only on request, and only if this spec makes them again."""
    folder, causes = stored.folder, listed([each.description for each in changes])
    stranded = outdated & _not_asked_for(stored, wanted)
    mixing = f"{folder} holds results that this spec would mix with others: {causes}. "
    if stranded.any():
        raise InputError(
            f"{mixing}--recompute would lose {stranded.sum():,} fits that this spec does not ask "
            f"for, such as {stored.layout.name_fit(int(stranded.argmax()))}. Put them in the spec "
            f"and run with --recompute, forget them with {command_line('mixstudy', 'drop', folder)}"
            " and --method or --arm, or keep them by using a new label or another --out"
        )
    if not recompute:
        besides = f" It would also replace {older}." if older else ""
        raise InputError(
            f"{mixing}Run with --recompute (in Python, recompute=True) to discard those "
            f"{outdated.sum():,} fits and compute them again.{besides} To keep them, use a new "
            "label, leave that level out of the spec, or use another --out"
        )


def _check_remeasuring(stored: Snapshot, wanted: Manifest, metric: str, cause: str) -> None:
    """A changed metric's values, too, go only if this spec makes them again."""
    stranded = (stored.measured[metric] == Measured.DONE) & _not_asked_for(stored, wanted)
    if stranded.any():
        forget = command_line("mixstudy", "drop", stored.folder, "--metric", metric)
        raise InputError(
            f"{cause}, so {stored.folder} would lose its values of {metric} for "
            f"{stranded.sum():,} fits that this spec does not ask for, such as "
            f"{stored.layout.name_fit(int(stranded.argmax()))}. Put them in the spec, give the "
            f"metric a new name, or forget its values with {forget}"
        )
