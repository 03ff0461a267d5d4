"""`verify --fix` over many units."""

from collections.abc import Iterable
from typing import NamedTuple

from skillvouch.actions.install import unfinished
from skillvouch.base.files import exclusive
from skillvouch.lock.backup import Backup
from skillvouch.lock.restore import Repair, Restorer
from skillvouch.lock.sources import Sources
from skillvouch.lock.submodules import absent_submodules
from skillvouch.pipeline.judge import Judge
from skillvouch.units.model import Unit


class Repairs(NamedTuple):
    files: list[Repair]
    backup: str | None
    dry_run: bool


def fix_units(judge: Judge, units: list[Unit], *, dry_run: bool, fetch: bool) -> Repairs:
    """`repair`, which also completes an install that was cut short."""
    with exclusive(judge.project.lock_path):
        repairs = repair(judge, units, None if dry_run else Backup(), fetch=fetch)
        whole = {unit.path for unit in units} - {
            done.unit.path for done in repairs.files if done.action == "failed"
        }
        for path in () if dry_run else whole.intersection(unfinished.listed(judge.project)):
            unfinished.end(judge.project, path)
    return repairs


def repair(judge: Judge, units: Iterable[Unit], backup: Backup | None, *, fetch: bool = False) -> Repairs:
    """Restore those of `units` that are in the judge's lock. With no `backup` it is a dry run."""
    project, lock = judge.project, judge.lock or {}
    units = [unit for unit in units if unit.path in lock]
    locations = [unit.location for unit in units if unit.path != "."]
    restorer = Restorer(project.root, project.may_write, Sources(locations, fetch=fetch), backup)
    files: list[Repair] = []
    with exclusive(project.lock_path):
        # Git refuses to check a submodule out into a folder that holds files.
        advice = {
            unit: submodule.advice
            for submodule, inside in absent_submodules(project.root, units, lock).items()
            if not submodule.was_deleted
            for unit in inside
        }
        for unit in units:
            if unit in advice:
                files.append(Repair(unit, ".", "failed", advice[unit]))
            else:
                files += restorer.restore(unit, lock[unit.path], project.scope(unit), judge.snapshot)
    return Repairs(files, backup.path if backup else None, backup is None)
