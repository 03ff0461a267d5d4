"""`verify --fix` over many units."""

from collections.abc import Iterable
from typing import NamedTuple

from skillvouch.discovery.units import Unit
from skillvouch.files import exclusive
from skillvouch.judge import Judge
from skillvouch.lock.backup import Backup
from skillvouch.lock.restore import Repair, Restorer
from skillvouch.lock.sources import Sources


class Repairs(NamedTuple):
    files: list[Repair]
    backup: str | None
    dry_run: bool


def repair(judge: Judge, units: Iterable[Unit], *, dry_run: bool = False, fetch: bool = False) -> Repairs:
    """Restore those of `units` that are in the judge's lock. An unlocked unit is left alone."""
    project, lock = judge.project, judge.lock or {}
    backup = Backup()
    restorer = Restorer(project.root, Sources(fetch=fetch), None if dry_run else backup)
    files: list[Repair] = []
    with exclusive(project.lock_path):
        for unit in units:
            if unit.path in lock:
                files += restorer.restore(unit, lock[unit.path], project.scope(unit), judge.snapshot)
    return Repairs(files, backup.path, dry_run)
