"""Making one unit match its lock entry again.

Nothing is replaced or removed before it is in the backup. Nothing is written through a link or
outside the unit, its shared files and the agents' links to it, whatever the lock says.
Each file changes atomically, so a run that is cut short leaves a unit that is still refused,
and the next run finishes it.
"""

import os
import stat
from collections.abc import Callable
from contextlib import suppress
from typing import Literal, NamedTuple

from skillvouch.agents import registry
from skillvouch.base.files import explained, is_temporary, write_atomic
from skillvouch.base.paths import (
    ancestors,
    has_link_above,
    is_outside,
    is_under,
    is_within,
    names_git_folder,
    posix_name,
    prefixes,
)
from skillvouch.base.results import Mismatch
from skillvouch.lock.backup import Backup
from skillvouch.lock.compare import compare, via_name
from skillvouch.lock.entry import Entry
from skillvouch.lock.sources import Search, Sources
from skillvouch.units.kinds.plugin import holds_plugin
from skillvouch.units.kinds.skill import holds_skill, is_skill_file
from skillvouch.units.locations import under_agent_folder
from skillvouch.units.model import Snapshot, Unit
from skillvouch.units.scope import Scope
from skillvouch.units.snapshot import may_reach

Action = Literal["restored", "removed", "failed"]

# Clearing a link or an oversized folder can bring more to light.
_ROUNDS = 4


class Repair(NamedTuple):
    unit: Unit
    file: str
    action: Action
    detail: str = ""
    """Where the bytes came from, or why the file could not be restored."""


class _CannotRestore(Exception):
    pass


class Restorer:
    """Restores units. With no `backup` nothing is changed, and the repairs are a preview."""

    def __init__(
        self, root: str, may_write: Callable[[str], bool], sources: Sources, backup: Backup | None
    ) -> None:
        self.root, self._may_write, self.sources, self.backup = root, may_write, sources, backup
        self._relinked: set[str] = set()

    def restore(
        self, unit: Unit, entry: Entry, scope: Scope, read: Callable[[Unit], Snapshot]
    ) -> list[Repair]:
        repairs: dict[str, Repair] = {}
        try:
            unit = self._reclaim_place(unit, entry, repairs)
        except (_CannotRestore, OSError) as error:
            return [Repair(unit, ".", "failed", _cause(error))] if compare(read(unit), entry) else []
        for _ in range(_ROUNDS if self.backup else 1):
            done = _Round(self, read(unit), entry, scope).run()
            repairs = {file: repair for file, repair in repairs.items() if repair.action != "failed"}
            repairs |= {repair.file: repair for repair in done}
            if all(repair.action == "failed" for repair in done):
                break
        if any(repair.action == "failed" and repair.file in entry.resources for repair in repairs.values()):
            return sorted(repairs.values())
        for link, target in entry.via.items():
            name = via_name(unit, link)
            try:
                if self._restore_link_to(unit, link, target):
                    repairs[name] = Repair(unit, name, "restored", "the lock")
                elif link in self._relinked:
                    repairs.pop(name, None)  # It came back with the skill that this one is nested in.
            except OSError as error:
                repairs[name] = Repair(unit, name, "failed", _cause(error))
        return sorted(repairs.values())

    def _restore_link_to(self, unit: Unit, link: str, target: str) -> bool:
        """Put back a link by which another agent finds a skill, and no other that a lock may name."""
        place = on_disk(self.root, link)
        folder = os.path.dirname(place)
        in_skills_folder = os.path.basename(folder) == "skills" and (
            under_agent_folder(link) or os.path.dirname(folder) in map(os.path.realpath, registry.homes())
        )
        leads_to_unit = target == posix_name(os.path.relpath(unit.location, folder))
        if not (unit.traits.installable and unit.path != "." and in_skills_folder and leads_to_unit):
            return False
        if not self._may_write(place) or has_link_above(place) or is_within(place, unit.location):
            return False
        if os.path.lexists(place) and not (
            os.path.islink(place) and posix_name(os.readlink(place)) != target
        ):
            return False
        if self.backup:
            if os.path.islink(place):
                self.backup.move(place, link)
            os.makedirs(folder, exist_ok=True)
            os.symlink(target.replace("/", os.sep), place, target_is_directory=True)
        self._relinked.add(link)
        return True

    def _reclaim_place(self, unit: Unit, entry: Entry, repairs: dict[str, Repair]) -> Unit:
        """Move away a link that stands where the unit's folder was."""
        if unit.path == ".":
            return unit
        place = on_disk(self.root, unit.path)
        if unit.path in entry.via or not self._may_write(place) or has_link_above(place):
            raise _CannotRestore("It lies behind a link or outside the project, and --fix writes to neither.")
        if not unit.is_file and os.path.isfile(place):
            raise _CannotRestore("A file stands in place of the folder. Move it away first.")
        if not unit.is_file and os.path.islink(place):
            if self.backup:
                self.backup.move(place, unit.path)
            repairs["."] = Repair(unit, ".", "removed", "a link stood in place of the folder")
        return unit._replace(location=place, via=tuple(link for link in unit.via if link[0] != unit.path))


class _Round:
    """One look at the unit, and the repairs that it calls for."""

    def __init__(self, restorer: Restorer, snapshot: Snapshot, entry: Entry, scope: Scope) -> None:
        self._restorer, self._backup = restorer, restorer.backup
        self._snapshot, self._unit, self._entry, self._scope = snapshot, snapshot.unit, entry, scope

    def run(self) -> list[Repair]:
        entry = self._entry
        mismatches = {mismatch.file: mismatch for mismatch in compare(self._snapshot, entry)}
        if self._unit.traits.is_ambient and (own := self._unit.path.rpartition("/")[2]) in mismatches:
            # It decides which other files are the unit's, so they wait for the next round.
            kept = [
                name for name in entry.resources if not self._backup and name in self._snapshot.companions
            ]
            mismatches = {name: mismatches[name] for name in (own, *kept) if name in mismatches}
        digests = [entry.resources[name] for name in mismatches if name in entry.resources]
        search = self._restorer.sources.search(self._snapshot, entry, digests)
        entry_file = next(filter(is_skill_file, entry.resources), "")
        if objection := self._objection(search):
            return [Repair(self._unit, entry_file or ".", "failed", objection)]
        # What is in the way goes first. SKILL.md comes last, so that an agent sees a new skill only whole.
        order = sorted(
            mismatches.values(), key=lambda m: (m.state != "untracked", m.file == entry_file, m.file)
        )
        repairs = [repair for mismatch in order if (repair := self._attempt(mismatch, search))]
        return repairs + [self._clear_bytecode(path) for path in self._snapshot.bytecode]

    def _objection(self, search: Search) -> str:
        """Why not to restore here, if so: a lock can name any folder, even one that never was a unit."""
        unit, files, locked = self._unit, self._snapshot.files, self._entry.resources
        if unit.is_file or holds_skill(unit.folder) or holds_plugin(unit.folder):
            return ""
        at_hand = {*search.found, *(file.digest for file in files.values())}
        restorable = {name: digest for name, digest in locked.items() if digest in at_hand}
        entry_file = unit.traits.entry_among(restorable | dict(self._entry.links))
        if entry_file is None:
            return search.cause or "The lock names no manifest."
        found = search.found.get(locked.get(entry_file, ""))
        has_locked_files = any(file.digest == locked.get(name) for name, file in files.items())
        if has_locked_files or (found and found.in_place) or all(map(is_temporary, files)):
            return ""
        return "The folder holds other files, and no sign of this unit. Move them away first."

    def _attempt(self, mismatch: Mismatch, search: Search) -> Repair | None:
        name = mismatch.file
        try:
            is_companion = self._unit.traits.is_ambient and name != self._unit.path.rpartition("/")[2]
            if name in self._entry.resources and (is_outside(name) or is_companion):
                return self._restore_shared(name, search)
            if is_companion or not self._may_change(mismatch):
                raise _CannotRestore(
                    f"{mismatch.hint} It is not the unit's own, so --fix leaves it alone.".strip()
                )
            if link := next((path for path in prefixes(name)[:-1] if path in self._entry.links), None):
                if self._snapshot.links.get(link) != self._entry.links[link]:
                    return None
                raise _CannotRestore(f"It lies behind the link {link}, and --fix never writes through one.")
            if mismatch.state == "untracked":
                return self._remove(name)
            if name in self._entry.links:
                return self._restore_link(name)
            return self._restore_file(name, search)
        except (_CannotRestore, OSError) as error:
            return Repair(self._unit, name, "failed", _cause(error))

    def _may_change(self, mismatch: Mismatch) -> bool:
        # Writing into a nested `.git` would plant a config that git obeys.
        plants_git = names_git_folder(mismatch.file) and mismatch.state != "untracked"
        if plants_git or mismatch.file.split("/")[0] in (".", ".."):
            return False
        is_link_to_unit = self._unit.path_of(mismatch.file) in {*dict(self._unit.via), *self._entry.via}
        return self._scope.owns(mismatch.file) and not is_link_to_unit

    def _remove(self, name: str) -> Repair | None:
        if any(path in self._snapshot.links for path in prefixes(name)[:-1]):
            return None  # It goes with the link that reaches it.
        if not self._snapshot.complete:
            name = next((path for path in prefixes(name) if self._holds_nothing_to_keep(path)), name)
        path = (
            self._snapshot.files[name].disk_path
            if self._is_plain_file(name)
            else on_disk(self._unit.folder, name)
        )
        if not os.path.lexists(path):
            return None
        self._displace(path, name)
        return Repair(self._unit, name, "removed")

    def _is_plain_file(self, name: str) -> bool:
        return name in self._snapshot.files and name not in self._snapshot.links

    def _holds_nothing_to_keep(self, folder: str) -> bool:
        kept = (*self._entry.resources, *self._entry.links, *self._scope.others, *self._scope.runtime)
        return self._scope.only is None and not any(is_under(name, folder) for name in kept)

    def _restore_link(self, name: str) -> Repair | None:
        target = self._entry.links[name]
        reached = os.path.realpath(os.path.join(self._unit.folder, os.path.dirname(name), target))
        if self._snapshot.links.get(name) == target:
            if posix_name(os.path.relpath(reached, self._unit.folder)) in self._entry.resources:
                return None  # It is mended with the file of this unit that it leads to.
            raise _CannotRestore("What this link reaches has changed, and --fix never writes through a link.")
        if not may_reach(self._unit, self._scope, reached):
            raise _CannotRestore("The locked link would lead out of the project.")
        if self._backup:
            path = self._make_way(name)
            if os.path.lexists(path):
                self._backup.move(path, self._unit.path_of(name))
            os.symlink(target, path)
        return Repair(self._unit, name, "restored", "the lock")

    def _restore_shared(self, name: str, search: Search) -> Repair:
        """Restore a `../` file only if the unit's own text names it, since a lock can name any path."""
        if name not in (*self._snapshot.files, *self._snapshot.absent, *self._snapshot.companions):
            raise _CannotRestore("The unit does not refer to it as a shared file, so --fix leaves it alone.")
        path = self._place(name)
        if os.path.realpath(path) != path or not is_within(path, self._restorer.root):
            raise _CannotRestore("It lies behind a link or outside the project, and --fix writes to neither.")
        return self._restore_file(name, search)

    def _place(self, name: str) -> str:
        return os.path.normpath(on_disk(self._unit.folder, name))

    def _restore_file(self, name: str, search: Search) -> Repair:
        found = search.found.get(self._entry.resources[name])
        if found is None:
            raise _CannotRestore(search.cause)
        if self._backup:
            path = self._place(name) if is_outside(name) else self._make_way(name)
            mode = _default_mode()
            if self._is_plain_file(name):
                mode = stat.S_IMODE(os.lstat(path).st_mode) & 0o666
                self._backup.copy(path, self._unit.path_of(name))
            elif os.path.lexists(path):
                self._backup.move(path, self._unit.path_of(name))
            # Even for a mode alone the file is replaced: chmod would reach through a hard link.
            write_atomic(
                path, found.data, mode=mode | (mode & 0o444) >> 2 if name in self._entry.executable else mode
            )
        return Repair(self._unit, name, "restored", found.source)

    def _make_way(self, name: str) -> str:
        """The file's path, with real folders all the way down to it."""
        os.makedirs(self._unit.folder, exist_ok=True)
        for folder in prefixes(name)[:-1]:
            path = on_disk(self._unit.folder, folder)
            if os.path.islink(path) or (os.path.lexists(path) and not os.path.isdir(path)):
                self._displace(path, folder)
            os.makedirs(path, exist_ok=True)
        path = on_disk(self._unit.folder, name)
        _require_no_link_above(path)
        return path

    def _clear_bytecode(self, path: str) -> Repair:
        name = posix_name(os.path.relpath(path, self._unit.folder))
        try:
            if os.path.lexists(path):
                self._displace(path, name)
        except (_CannotRestore, OSError) as error:
            return Repair(self._unit, name, "failed", _cause(error))
        return Repair(self._unit, name, "removed", "a bytecode cache")

    def _displace(self, path: str, name: str) -> None:
        if not self._backup:
            return
        _require_no_link_above(path)
        self._backup.move(path, self._unit.path_of(name))
        with suppress(OSError):
            for folder in ancestors(path)[1:]:
                if folder == self._unit.folder or not is_within(folder, self._unit.folder):
                    break
                os.rmdir(folder)


def on_disk(folder: str, name: str) -> str:
    """The path of the NFC name under `folder`, in whichever Unicode form the disk has it."""
    if os.path.isabs(name) or name == ".":
        return os.path.normpath(os.path.join(folder, name))
    for part in name.split("/"):
        if not part.isascii() and os.path.isdir(folder):
            part = next((child for child in sorted(os.listdir(folder)) if posix_name(child) == part), part)
        folder = os.path.join(folder, part)
    return folder


def _require_no_link_above(path: str) -> None:
    if has_link_above(path):
        raise _CannotRestore("It lies behind a link, and --fix never writes through one.")


def _default_mode() -> int:
    umask = os.umask(0o022)
    os.umask(umask)
    return 0o666 & ~umask


def _cause(error: Exception) -> str:
    if not isinstance(error, OSError):
        return str(error)
    return f"It could not be written: {error.strerror}. {explained(error).remedy}"
