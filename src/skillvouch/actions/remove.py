"""`remove`: taking units out of the project and the lock."""

import os
from collections.abc import Iterable

from skillvouch.actions.approve import record
from skillvouch.actions.install.reach import with_copies
from skillvouch.base.errors import SkillvouchError
from skillvouch.base.files import exclusive
from skillvouch.base.paths import has_link_above
from skillvouch.lock.backup import Backup
from skillvouch.lock.provenance import bundle
from skillvouch.pipeline.project import Project
from skillvouch.pipeline.selection import Selector


def remove_units(project: Project, queries: Iterable[str]) -> tuple[list[str], str | None]:
    """Move units, and the links straight to them, to a backup. Returns their paths and the backup's."""
    selector, backup = Selector(project, project.units(project.lock())), Backup()
    units = sorted({selector.one(query, whole=True) for query in with_copies(project.lock(), queries)})
    if any(unit.path == "." for unit in units):
        raise SkillvouchError(
            "That unit is the project itself.", "Delete its files by hand, then `lock --prune`."
        )
    with exclusive(project.lock_path):
        for unit in units:
            links = [
                link
                for link, target in unit.via
                if os.path.realpath(os.path.join(os.path.dirname(project.location(link)), target))
                == unit.location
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
    return [unit.path for unit in units], backup.path
