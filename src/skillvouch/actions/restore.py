"""`verify --fix`: putting the locked bytes back."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from skillvouch.actions.install import unfinished
from skillvouch.actions.install.origins import files_at_origin
from skillvouch.actions.judging import chosen_units
from skillvouch.base.files import exclusive
from skillvouch.base.paths import prefixes
from skillvouch.lock.backup import Backup
from skillvouch.lock.entry import Entry
from skillvouch.lock.lockfile import Lock
from skillvouch.lock.restore import Repair, Restorer
from skillvouch.lock.sources import Sources
from skillvouch.lock.submodules import absent_submodules
from skillvouch.pipeline.judge import Judge
from skillvouch.units.model import Unit


class Repairs(NamedTuple):
    files: list[Repair]
    backup: str | None
    dry_run: bool

    @property
    def failed(self) -> list[Repair]:
        return [done for done in self.files if done.action == "failed"]


def restore(judge: Judge, queries: Iterable[str], *, dry_run: bool, fetch: bool) -> Repairs:
    """Repair the units that were named, or all. That also completes an install that was cut short."""
    units = chosen_units(judge.project, judge.lock or {}, queries)[0]
    with exclusive(judge.project.lock_path):
        # A plugin's new version number is no drift, so it is not put back.
        needy = [u for u in units if not (judge.project.user and u.traits.is_bundle) or judge(u).integrity]
        repairs = repair(judge, needy, None if dry_run else Backup(), fetch=fetch)
        whole = {unit.path for unit in units} - {done.unit.path for done in repairs.failed}
        for path in () if dry_run else whole.intersection(unfinished.listed(judge.project)):
            unfinished.end(judge.project, path)
    return repairs


def repair(judge: Judge, units: Iterable[Unit], backup: Backup | None, *, fetch: bool = False) -> Repairs:
    """With no `backup` it is a dry run. The caller holds `exclusive` on the project's lock."""
    project, lock = judge.project, judge.lock or {}
    units = [unit for unit in units if unit.path in lock]
    locations = [unit.location for unit in units if unit.path != "."]
    sources = Sources(locations, fetch=partial(files_at_origin, project) if fetch else None)
    restorer = Restorer(project.root, project.may_write, sources, backup)
    # Git refuses to check a submodule out into a folder that holds files.
    advice = {
        unit: submodule.advice
        for submodule, inside in absent_submodules(project.root, units, lock).items()
        if not submodule.was_deleted
        for unit in inside
    }
    files: list[Repair] = []
    for unit in units:
        if unit in advice:
            files.append(Repair(unit, ".", "failed", advice[unit]))
        else:
            files += restorer.restore(
                unit, _with_origin(unit.path, lock), project.scope(unit), judge.snapshot
            )
    return Repairs(files, backup.path if backup else None, backup is None)


def _with_origin(path: str, lock: Lock) -> Entry:
    """A nested skill came with the one around it."""
    origins = (lock[key].origin for key in reversed(prefixes(path)) if key in lock)
    return lock[path]._replace(origin=next(filter(None, origins), None))
