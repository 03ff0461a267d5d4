"""The units that need no lock, or not yet: saying so, turning the lock on for them, and keeping it on."""

import os
from collections.abc import Iterable

from skillvouch.base.paths import posix_name
from skillvouch.base.printable import plural
from skillvouch.lock.entry import Entry
from skillvouch.lock.lockfile import Lock
from skillvouch.pipeline.advice import argument
from skillvouch.pipeline.judge import Judge
from skillvouch.pipeline.project import Project
from skillvouch.units.agent_files import agent_file
from skillvouch.units.model import Snapshot, Unit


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


def needs_only_scans(project: Project) -> bool:
    """Whether a project with no lock has units, and none of them would belong in one."""
    if os.path.lexists(project.lock_path):
        return False
    units = [unit for unit in project.units() if not project.excludes(unit)]
    return bool(units) and not any(project.locks(unit, {}) for unit in units)


def changed_outside_lock(project: Project, lock: Lock, ref: str, base_lock: Lock) -> frozenset[str]:
    """The units that changed since `ref`, and would pass only because the lock has no entry for them."""
    judge = Judge(project, {})

    def has_changed(unit: Unit) -> bool:
        if base_lock and project.locks(unit, base_lock):
            before = base_lock.get(unit.path)
            return not (before and before.same_content(Entry.of(judge.snapshot(unit))))
        if not (project.config.lock_settings and _is_committed_by_mistake(unit)):
            return False
        return not _was_committed(judge.snapshot(unit), ref)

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


def _was_committed(snapshot: Snapshot, ref: str) -> bool:
    """Whether that commit has each of the unit's files as it is now."""
    from skillvouch.base.git import Repository

    repository = Repository.containing(snapshot.unit.folder)
    commit = repository and repository.commit(ref)
    if not (repository and commit):
        return False
    now = {posix_name(repository.relative(file.disk_path)): file.data for file in snapshot.files.values()}
    tree = repository.tree(commit, now)
    was = dict(repository.blobs(file.id for file in tree.values()))
    return all(path in tree and was.get(tree[path].id) == data for path, data in now.items())


def _is_committed_by_mistake(unit: Unit) -> bool:
    row = agent_file(unit.loaded_as)
    if not (row and row.personal and unit.traits.configures_agent):
        return False
    from skillvouch.base.git import Repository, is_untracked

    return Repository.containing(unit.folder) is not None and not is_untracked(unit.location)
