"""Installing a skill: its bytes go to the store and its entries to the lock, and then it is restored.

A run that is cut short leaves a unit that differs from its entry, and so is refused. A note in the
user's state folder lets the next `add` or `update` finish the job; `verify --fix` does so too.
"""

from skillvouch.actions.approve import record
from skillvouch.actions.install import unfinished
from skillvouch.actions.install.offer import Offer
from skillvouch.actions.restore import repair
from skillvouch.base.errors import SkillvouchError
from skillvouch.base.files import exclusive
from skillvouch.base.paths import is_under
from skillvouch.lock import store
from skillvouch.lock.backup import Backup
from skillvouch.lock.entry import Origin
from skillvouch.lock.lockfile import Lock
from skillvouch.lock.provenance import bundle, bundle_digest
from skillvouch.pipeline.judge import Judge
from skillvouch.pipeline.project import Project
from skillvouch.units.model import Unit
from skillvouch.units.walk import with_nesting


def install(project: Project, offer: Offer, seen: Lock, backup: Backup) -> None:
    """Put an offer that passed in place. `seen` is the lock that the user's answer was about."""
    path = offer.unit.path
    for snapshot in offer.snapshots:
        store.keep(snapshot)
    with exclusive(project.lock_path):
        lock = project.lock()
        if bundle_digest(path, lock) != bundle_digest(path, seen):
            raise SkillvouchError(f"The lock entry of {path} changed meanwhile.", "Run the command again.")
        entries = {
            key: new._replace(via=lock[key].via if key in lock else {}) for key, new in offer.entries.items()
        }
        entries[path] = entries[path]._replace(via={**entries[path].via, **offer.links})
        unfinished.begin(project, path, offer.origin.digest)
        record(project, entries, dropped=bundle(path, lock).keys() - entries.keys())
        _finish(project, path, backup)


def resume(project: Project, backup: Backup) -> list[str]:
    """Finish the installs that were cut short, and name them."""
    with exclusive(project.lock_path):
        paths = unfinished.pending(project, project.lock())
        for path in paths:
            _finish(project, path, backup)
        for path in unfinished.listed(project):
            unfinished.end(project, path)
    return paths


def follow(project: Project, path: str, origin: Origin) -> None:
    """For a skill that is up to date: take on a new ref, or a commit where none was known."""
    with exclusive(project.lock_path):
        entry = project.lock()[path]
        if entry.origin and (entry.origin.ref, entry.origin.digest) != (origin.ref, origin.digest):
            record(project, {path: entry._replace(origin=origin)})


def _finish(project: Project, path: str, backup: Backup) -> None:
    lock = project.lock()
    entries = bundle(path, lock)
    for unit in project.units_at(project.location(path), lock):
        if unit.path not in entries and is_under(unit.path, path):
            backup.move(unit.location, unit.path)  # It was nested in the old version only.
    members = with_nesting(
        Unit(key, "skill", project.location(key), via=tuple(entries[key].via.items())) for key in entries
    )
    for failed in repair(Judge(project, lock), reversed(members), backup).failed:
        message = f"{failed.unit.path_of(failed.file)} could not be installed. {failed.detail}"
        raise SkillvouchError(message, "Mend the cause, then run the command again to finish.")
    # Links to the folder of skills lead to the skill only now that it is there.
    linked = {unit.path: dict(unit.via) for unit in project.units(lock)}
    record(project, {key: entry._replace(via=linked.get(key, {})) for key, entry in entries.items()})
    unfinished.end(project, path)
