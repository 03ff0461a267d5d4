"""Renewing the lock after skillvouch itself has changed a project's settings files."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from skillvouch.actions.approve import approve, plan_approval
from skillvouch.base.errors import ConfigError, LockError
from skillvouch.base.paths import key_of
from skillvouch.pipeline.advice import argument
from skillvouch.pipeline.judge import Judge
from skillvouch.pipeline.project import Project, open_project
from skillvouch.pipeline.selection import unit_id
from skillvouch.units.model import Unit


@contextmanager
def keeping_locked(root: str | None, paths: Iterable[str]) -> Iterator[list[str]]:
    """What matched the lock before the block, or was not there, matches it after. `None` is the user's.

    Afterwards the list holds what to tell the user.
    """
    notes: list[str] = []
    places = set(map(os.path.realpath, paths))
    try:
        project = open_project(root or ".", user=root is None)
        unapproved = _differing(project, places) if os.path.lexists(project.lock_path) else None
    except (ConfigError, LockError):
        unapproved = None
    yield notes
    if unapproved is None:
        return
    stale = {unit.path for unit in unapproved}
    if ours := [unit_id(unit.path) for unit in _differing(project, places) if unit.path not in stale]:
        report = approve(plan_approval(project, ours), prune=True)
        notes += ["The lock was renewed to match. Commit it with the settings."] if report.ok and root else []
    for unit in _differing(project, places):
        command = project.command(f"lock {argument(project, unit.path)}")
        notes.append(f"{unit.path} does not match the lock. After a review, `{command}` approves it.")


def _differing(project: Project, places: set[str]) -> list[Unit]:
    lock, keys = project.lock(), {key_of(project.root, place) for place in places}
    units = [unit for unit in project.units(lock) if unit.path in keys and project.locks(unit, lock)]
    return [unit for unit in units if Judge(project, lock)(unit).integrity]
