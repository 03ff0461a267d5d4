"""Changing the project: the lock first, and then the disk is restored to it.

A run that is cut short leaves a unit that differs from its entry, and so is refused. A note in the
user's state folder lets the next `add` or `update` finish the job; `verify --fix` does so too.
"""

import os
from collections.abc import Iterable

from skillvouch.actions.approve import record
from skillvouch.actions.install import unfinished
from skillvouch.actions.install.offer import Offer, bundle, bundle_digest
from skillvouch.actions.restore import repair
from skillvouch.base.errors import SkillvouchError
from skillvouch.base.files import exclusive
from skillvouch.base.paths import has_link_above, is_under
from skillvouch.lock.backup import Backup
from skillvouch.lock.entry import Origin
from skillvouch.lock.lockfile import Lock
from skillvouch.pipeline.judge import Judge
from skillvouch.pipeline.project import Project
from skillvouch.units.model import Unit
from skillvouch.units.walk import with_nesting


def install(project: Project, offer: Offer, seen: Lock, backup: Backup) -> None:
    """Put an offer that passed in place. `seen` is the lock that the user's answer was about."""
    path = offer.unit.path
    with exclusive(project.lock_path):
        lock = project.lock()
        if bundle_digest(path, lock) != bundle_digest(path, seen):
            raise SkillvouchError(f"The lock entry of {path} changed meanwhile.", "Run the command again.")
        entries = {
            key: new._replace(via=lock[key].via if key in lock else {}) for key, new in offer.entries.items()
        }
        unfinished.begin(project, path, offer.origin.digest)
        record(project, entries, dropped=bundle(path, lock).keys() - entries.keys())
        _finish(project, path, backup)


def resume(project: Project, backup: Backup) -> list[str]:
    """Finish the installs that were cut short, and name them."""
    finished = []
    with exclusive(project.lock_path):
        for path, digest in unfinished.listed(project).items():
            entry = project.lock().get(path)
            if entry and entry.origin and entry.origin.digest == digest:
                _finish(project, path, backup)
                finished.append(path)
            unfinished.end(project, path)
    return finished


def follow(project: Project, path: str, origin: Origin) -> None:
    """For a skill that is up to date: take on a new ref, or a commit where none was known."""
    with exclusive(project.lock_path):
        entry = project.lock()[path]
        if entry.origin and (entry.origin.ref, entry.origin.digest) != (origin.ref, origin.digest):
            record(project, {path: entry._replace(origin=origin)})


def remove(project: Project, units: Iterable[Unit], backup: Backup) -> None:
    """Move units to the backup, with the links that lead straight to them, and drop their entries."""
    units = list(units)
    if any(unit.path == "." for unit in units):
        raise SkillvouchError(
            "That unit is the project itself.", "Delete its files by hand, then `lock --prune`."
        )
    with exclusive(project.lock_path):
        for unit in units:
            links = [
                link for link, _ in unit.via if os.path.realpath(project.location(link)) == unit.location
            ]
            places = {link: project.location(link) for link in links}
            if project.may_write(unit.location):
                places[unit.path] = unit.location
            elif not links:
                raise SkillvouchError(
                    f"{unit.path} lies outside the project.", "Remove it, or the link to it, by hand."
                )
            for name, place in places.items():
                if os.path.lexists(place) and not has_link_above(place):
                    backup.move(place, name)
            record(project, {}, dropped=bundle(unit.path, project.lock()))


def _finish(project: Project, path: str, backup: Backup) -> None:
    lock = project.lock()
    entries = bundle(path, lock)
    for unit in project.units_at(project.location(path), lock):
        if unit.path not in entries and is_under(unit.path, path):
            backup.move(unit.location, unit.path)  # It was nested in the old version only.
    members = with_nesting(
        Unit(key, "skill", project.location(key), via=tuple(entries[key].via.items())) for key in entries
    )
    repairs = repair(Judge(project, lock), reversed(members), backup)
    if failed := next((done for done in repairs.files if done.action == "failed"), None):
        message = f"{failed.unit.path_of(failed.file)} could not be installed. {failed.detail}"
        raise SkillvouchError(message, "Mend the cause, then run the command again to finish.")
    # Links to the folder of skills lead to the skill only now that it is there.
    linked = {unit.path: dict(unit.via) for unit in project.units(lock)}
    record(project, {key: entry._replace(via=linked.get(key, {})) for key, entry in entries.items()})
    unfinished.end(project, path)
