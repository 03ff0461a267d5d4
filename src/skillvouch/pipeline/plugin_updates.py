"""Comparing the units of an updated plugin with the version that was approved."""

import os
import posixpath
from collections.abc import Callable, Iterable
from contextlib import suppress

from skillvouch.base import limits
from skillvouch.base.digests import digest_of
from skillvouch.base.files import read_regular
from skillvouch.base.paths import ancestors
from skillvouch.base.results import Mismatch
from skillvouch.lock import store
from skillvouch.lock.compare import compare
from skillvouch.lock.entry import Entry
from skillvouch.lock.lockfile import Lock
from skillvouch.pipeline.plugin_versions import PluginVersions
from skillvouch.pipeline.project import Project
from skillvouch.trust.plugins import (
    OWN_FILES_CHANGED,
    differs_only_in_version,
    is_bookkeeping,
    version_folders,
)
from skillvouch.units.kinds.plugin import PLUGIN_MANIFESTS
from skillvouch.units.model import Snapshot, Unit
from skillvouch.units.walk import with_nesting


def without_bookkeeping(snapshot: Snapshot) -> Snapshot:
    """A version folder, less the marks that the agent leaves in it."""
    marks = {name for name, file in snapshot.files.items() if is_bookkeeping(name, file.data)}
    if not marks or [os.path.basename(at) for at in ancestors(snapshot.unit.folder)[3:4]] != ["cache"]:
        return snapshot
    return snapshot._replace(files={name: file for name, file in snapshot.files.items() if name not in marks})


class UpdateComparer:
    """For one pass over the user's units. `read` takes a unit's snapshot."""

    def __init__(self, project: Project, lock: Lock, read: Callable[[Unit], Snapshot]) -> None:
        self._project, self._lock, self._read = project, lock, read
        self._own_files_changed: dict[tuple[str, str], bool] = {}

    def __call__(
        self, snapshot: Snapshot, locked: Entry, found: tuple[Mismatch, ...]
    ) -> tuple[Mismatch, ...]:
        """What `compare` has `found`, less a new version number, and with a change to the plugin's rest."""
        key, found = snapshot.unit.path, self._real_changes(snapshot, locked, found)
        if found or not locked.signed_as:
            return found
        now, was = version_folders(key, locked)
        if key == now:
            return ()
        if (now, was) not in self._own_files_changed:
            self._own_files_changed[now, was] = self._differs(now, was)
        if not self._own_files_changed[now, was]:
            return ()
        folder = posixpath.dirname(key) if snapshot.unit.is_file else key
        return (Mismatch(posixpath.relpath(f"/{now}", f"/{folder}"), "drift", OWN_FILES_CHANGED),)

    def _differs(self, now: str, was: str) -> bool:
        snapshot, locked = self.own_files(now), self._lock.get(now)
        if locked is None:
            # Without a manifest they are no unit, so all there is to go by is the old folder.
            locked = Entry.of(self.own_files(was))
        return not snapshot.complete or bool(self._real_changes(snapshot, locked, compare(snapshot, locked)))

    def _real_changes(
        self, snapshot: Snapshot, locked: Entry, found: Iterable[Mismatch]
    ) -> tuple[Mismatch, ...]:
        # Earlier releases locked the agent's marks with the plugin.
        found = tuple(each for each in found if not (each.state == "missing" and is_bookkeeping(each.file)))
        return () if self._is_new_number(snapshot, locked, found) else found

    def own_files(self, version: str) -> Snapshot:
        """A version folder without the units in it."""
        path = self._project.location(version)
        root = Unit(version, "plugin", os.path.realpath(path))
        units = with_nesting([root, *self._project.units_at(path, self._lock)])
        return self._read(next(unit for unit in units if unit.location == root.location))

    def _is_new_number(self, snapshot: Snapshot, locked: Entry, found: Iterable[Mismatch]) -> bool:
        key, names = snapshot.unit.path, {mismatch.file for mismatch in found}
        if not names or not names <= snapshot.files.keys() & locked.resources.keys() & {*PLUGIN_MANIFESTS}:
            return False
        if any(mismatch.state != "drift" for mismatch in found) or not names.isdisjoint(snapshot.links):
            return False
        if locked.signed_as:
            is_root = version_folders(key, locked)[0] == key
        else:
            is_root = key in PluginVersions(self._project.root).in_place
        return is_root and all(
            differs_only_in_version(self._approved(locked, name), snapshot.files[name].data) for name in names
        )

    def _approved(self, locked: Entry, name: str) -> bytes:
        digest = locked.resources[name]
        if locked.signed_as:
            with suppress(OSError):
                path = os.path.join(self._project.location(locked.signed_as), name)
                if digest_of(data := read_regular(path, limits.FILE_BYTES)[0]) == digest:
                    return data
        return store.fetch(digest) or b""
