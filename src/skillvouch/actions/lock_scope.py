"""The units that need no lock, or not yet: saying so, turning the lock on for them, and keeping it on."""

import os
from collections.abc import Callable, Iterable

from skillvouch.base.printable import plural
from skillvouch.base.tracked import tracked_files
from skillvouch.lock.entry import Entry
from skillvouch.lock.lockfile import Lock, read_lock
from skillvouch.pipeline.advice import argument
from skillvouch.pipeline.judge import Judge
from skillvouch.pipeline.project import Project
from skillvouch.units.agent_files import agent_file
from skillvouch.units.model import Snapshot, Unit

UPGRADE_FIRST = (
    "Earlier releases of skillvouch cannot read what was just written, and would refuse every skill here. "
    "Upgrade CI and teammates before you merge it."
)


def lock_hints(project: Project, lock: Lock, units: Iterable[Unit]) -> list[str]:
    """One line for what `init` would start to lock, and one for each personal file that everyone gets."""
    units = [unit for unit in units if not project.locks(unit, lock)]
    hints = []
    if waiting := [unit for unit in units if project.would_lock(unit, lock)]:
        more = f" and {plural(len(waiting) - 1, 'more file')}" if len(waiting) > 1 else ""
        hints.append(
            f"Scanned, but not locked: {waiting[0].path}{more}. "
            f"`{project.command('init')}` turns on the locking of agents' settings."
        )
    return hints + [
        f"{unit.path} is committed, so every clone runs it, but it is not locked. Take it out of git, "
        f"or run `{project.command(f'lock {argument(project, unit.path)}')}`."
        for unit in units
        if project.config.lock_settings and _is_committed_by_mistake(unit)
    ]


def newer_lock_warnings(project: Project, entries: Iterable[Entry]) -> list[str]:
    """Ask before `entries` go into the shared lock, since it is said only as the format changes."""
    if project.user or not any(entry.lock_version > 1 for entry in entries):
        return []
    versions = {entry.lock_version for entry in (read_lock(project.lock_path) or {}).values()}
    return [UPGRADE_FIRST] if versions == {1} else []


def needs_only_scans(project: Project) -> bool:
    """Whether a project with no lock has units, and none of them would belong in one."""
    if os.path.lexists(project.lock_path):
        return False
    units = [unit for unit in project.units() if not project.excludes(unit)]
    return bool(units) and not any(project.locks(unit, {}) for unit in units)


def changed_outside_lock(
    project: Project, lock: Lock, base_lock: Lock, committed: Callable[[str], bytes | None]
) -> frozenset[str]:
    """The units that changed since a base commit, and would pass only because the lock has no entry for them.

    `committed` reads a file of that commit.
    """
    judge = Judge(project, {})

    def has_changed(unit: Unit) -> bool:
        if base_lock and project.locks(unit, base_lock):
            before = base_lock.get(unit.path)
            return not (before and before.same_content(Entry.of(judge.snapshot(unit))))
        if not (project.config.lock_settings and _is_optional(unit) and tracked_files(unit.location)):
            return False
        return _does_more(judge.snapshot(unit), committed)

    return frozenset(u.path for u in project.units(lock) if not project.locks(u, lock) and has_changed(u))


def turn_on(project: Project) -> Project:
    """Set `[lock] settings` in the project's config."""
    from skillvouch.base.settings_files import editing_toml
    from skillvouch.pipeline.trusted_configs import config_bytes, is_trusted, trust

    was_trusted = is_trusted(project, config_bytes(project) or b"")
    with editing_toml(project.config_path) as document:
        document.setdefault("lock", {})["settings"] = True
    # It only got stricter, so the hooks go on counting its waivers.
    if was_trusted:
        trust(project, config_bytes(project) or b"")
    return project.locking_settings()


def _does_more(snapshot: Snapshot, committed: Callable[[str], bytes | None]) -> bool:
    """Whether settings run or allow anything that they did not at the base. An editor's options are free."""
    from skillvouch.units.settings import read_settings

    def effects(data: bytes | None) -> set[tuple[object, ...]]:
        if _is_committed_by_mistake(unit):
            return {(data,)}
        facts = read_settings(unit.loaded_as, data).facts if data else ()
        return {(fact.kind, fact.name, fact.value, fact.code, *fact.details.items()) for fact in facts}

    unit, files = snapshot.unit, dict(snapshot.files)
    own = files.pop(snapshot.entry or "", None)
    if effects(own.data if own else None) - effects(committed(unit.loaded_as)):
        return True
    return any(committed(unit.path_of(name)) != file.data for name, file in files.items())


def _is_optional(unit: Unit) -> bool:
    row = agent_file(unit.loaded_as)
    return bool(row and row.optional and unit.traits.configures_agent)


def _is_committed_by_mistake(unit: Unit) -> bool:
    row = agent_file(unit.loaded_as)
    return bool(row and row.personal and unit.traits.configures_agent and tracked_files(unit.location))
