"""Storing a run's results as they come. The run can be killed at any moment."""

import numpy as np

from mixstudy.errors import InputError
from mixstudy.numerics.arrays import Ints
from mixstudy.store.adoption import fresh_storage
from mixstudy.store.code import note_loaded
from mixstudy.store.cube import Cube
from mixstudy.store.failures import append_lines, lines_of
from mixstudy.store.files import Claim
from mixstudy.store.layout import Block, Layout
from mixstudy.store.manifest import Manifest, new_token
from mixstudy.store.manifest_file import write_manifest
from mixstudy.store.metadata import describe_arm, describe_tree
from mixstudy.store.names import check_names
from mixstudy.store.reader import cubes_of
from mixstudy.store.results import About, Measured, Results, disagreements, finished
from mixstudy.store.rewriting import Origin, copy_fits
from mixstudy.store.tidying import tidy

NOT_REPEATED = "fitting it again for the metric gave other values than the stored ones"


class Writer:
    """For a folder that has adopted `manifest`. Fits keep their numbers as long as it lives."""

    def __init__(self, claim: Claim, manifest: Manifest) -> None:
        self.claim = claim
        self._tree_outdated = False
        self._turn_to(manifest)

    def note(self, results: Results) -> None:
        """Record the code that made these results; raises InputError if it is not the same."""
        changed, dispute = note_loaded(self.manifest, results.loaded)
        if changed:
            write_manifest(self.claim, self.manifest)
        if dispute:
            raise InputError(dispute)

    def store(self, results: Results) -> None:
        """Store new fits. A fit that is stored already gains only the metrics that it lacks."""
        self._make_room(results)
        append_lines(self.claim, lines_of(self.layout, results.messages))
        for grid, in_arm in self.layout.by_arm(results.fits):
            cube = self._cubes[grid.arm]
            for block, rows, at in grid.by_block(results.fits[in_arm]):
                part = cube.fitted(results.take(in_arm[rows]))
                flags = cube.array("status").read(block)
                new = np.ones(len(rows), bool) if flags is None else flags[at] == 0
                if not new.all():
                    self._add_metrics(cube, block, part.take(~new), results.messages)
                if new.any():
                    cube.write(self.claim, block, tuple(each[new] for each in at), part.take(new))
                    cube.arm.storage.fits += int(new.sum())
        write_manifest(self.claim, self.manifest)

    def close(self) -> None:
        if self._tree_outdated:
            describe_tree(self.claim, self._cubes.values())

    def _turn_to(self, manifest: Manifest) -> None:
        self.manifest, self.layout = manifest, Layout(manifest)
        self._cubes = cubes_of(self.claim.folder, manifest, self.layout)

    def _make_room(self, results: Results) -> None:
        """Plug-ins' extras, and a generator's k and d, are known only once fits come in."""
        methods = self.manifest.methods
        extras = {
            label: sorted({*methods[label].extras, *names})
            for label, names in results.extras.items()
            if not names.issubset(methods[label].extras)
        }
        grown = {
            grid.arm: sizes
            for grid, rows in self.layout.by_arm(results.fits)
            if (sizes := self._sizes_for(self._cubes[grid.arm], results, rows))
        }
        if not (extras or grown):
            return
        manifest, before = self.manifest.model_copy(update={"generation": new_token()}), self._cubes
        manifest.arms = dict(manifest.arms)
        manifest.methods = methods | {
            label: methods[label].model_copy(update={"extras": names})
            for label, names in extras.items()
        }
        check_names(manifest)
        for name, sizes in grown.items():
            arm = manifest.arms[name] = manifest.arms[name].model_copy(update={"sizes": sizes})
            was = arm.storage
            arm.storage = fresh_storage(arm, was.group, was).model_copy(update={"fits": was.fits})
        layout = Layout(manifest)
        for name in grown:
            origin = Origin(before[name], metrics=frozenset(manifest.metrics))
            copy_fits(
                self.claim, [origin], Cube(self.claim.folder, manifest, layout.grids[name]), layout
            )
        write_manifest(self.claim, manifest)
        self._turn_to(manifest)
        for name, cube in self._cubes.items():
            if name in grown or cube.columns.keys() != before[name].columns.keys():
                tidy(self.claim, [cube], cube.path)
                describe_arm(self.claim, cube)
        self._tree_outdated = manifest.has_arms

    @staticmethod
    def _sizes_for(cube: Cube, results: Results, rows: Ints) -> dict[str, int] | None:
        """Longer axes, if some of these results need them."""
        sizes = dict(cube.arm.sizes)
        for name, column in results.values.items():
            axes = cube.columns[name].axes if name in cube.columns else []
            for along, axis in enumerate(axes[: column.ndim - 1], 1):
                if column.shape[along] > (size := sizes.get(axis, 1)):
                    used = np.nonzero(~np.isnan(column[rows]))[along]
                    if (needed := int(used.max(initial=0)) + 1) > size:
                        sizes[axis] = needed
        sizes["k"] = max(sizes["k"], sizes["component"])
        return None if sizes == cube.arm.sizes else sizes

    def _add_metrics(
        self, cube: Cube, block: Block, again: Results, messages: dict[About, str]
    ) -> None:
        stored = cube.read(again.fits)
        stored = stored.take(finished(stored.status))
        _, here, there = np.intersect1d(stored.fits, again.fits, return_indices=True)
        if not len(here):
            return
        stored, again = stored.take(here), again.take(there)
        other = np.any(
            [~finished(again.status), *disagreements(stored, again, cube.predated).values()], 0
        )
        notes = {}
        for metric, states in stored.measured.items():
            lacking = states != Measured.DONE
            if metric in again.measured:
                taken = lacking & ~other
                states[taken] = again.measured[metric][taken]
                stored.values[metric][taken] = again.values[metric][taken]
                states[lacking & other] = Measured.RAISED
                for fit in stored.fits[lacking & other].tolist():
                    cause = messages.get(About(fit))
                    notes[About(fit, metric)] = (
                        f"fitting it again: {cause}" if cause else NOT_REPEATED
                    )
        append_lines(self.claim, lines_of(self.layout, notes))
        for _, _, at in cube.grid.by_block(stored.fits):
            cube.write_metrics(self.claim, block, at, stored, stored.measured)
