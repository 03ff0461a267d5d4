"""`inventory`: every locked unit of many projects. It reads their locks, and none of their units."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from skillvouch.base.errors import SkillvouchError
from skillvouch.base.paths import prefixes
from skillvouch.lock.entry import Entry
from skillvouch.lock.lockfile import Lock
from skillvouch.lock.provenance import Provenance, provenance
from skillvouch.pipeline.checkouts import find_checkouts
from skillvouch.pipeline.plugin_versions import PluginVersions
from skillvouch.pipeline.policy import approved_by
from skillvouch.pipeline.project import Project, open_project
from skillvouch.units.model import Unit
from skillvouch.units.root import find_root


class LockedUnit(NamedTuple):
    project: str
    path: str
    name: str
    entry: Entry
    origin: Provenance | None
    approved_by: str


class Gap(NamedTuple):
    """A folder of which the inventory lacks something."""

    path: str
    message: str


class Inventory(NamedTuple):
    projects: list[str]
    units: list[LockedUnit]
    gaps: list[Gap]


def take_inventory(paths: Sequence[str], *, user: bool = False) -> Inventory:
    """Without `paths`: the user's own lock, or else the project here and all that are under this folder."""
    roots, unlisted = find_checkouts(paths or ([] if user else [find_root(os.path.realpath("."))]))
    gaps = [
        Gap(folder, f"{folder} cannot be searched: {cause}.") for folder, cause in sorted(unlisted.items())
    ]
    found = Inventory([], [], gaps)
    if user:
        _add(found, open_project(user=True))
    for root in roots:
        try:
            project = open_project(root)
        except SkillvouchError as error:
            project = Project(root)
            gaps.append(Gap(root, f"Approvers in {root} are not known. {error.message}"))
        _add(found, project)
    return found


def _add(found: Inventory, project: Project) -> None:
    try:
        units = list(_units(project, project.lock()))
    except SkillvouchError as error:
        found.gaps.append(Gap(project.root, error.message))
    else:
        found.projects.append(project.root)
        found.units.extend(units)


def _units(project: Project, lock: Lock) -> Iterator[LockedUnit]:
    if project.user:
        # Until a plugin's update is locked, what is approved is still the earlier version.
        plugins = PluginVersions(project.root)
        lock = {
            entry.signed_as or path: entry for path, entry in lock.items() if not plugins.is_out_of_use(path)
        }
    # A skill that is nested in an added one came from the same place.
    origins = {path: provenance(path, lock) for path, entry in lock.items() if entry.origin}
    for path, entry in sorted(lock.items()):
        origin = next((origins[key] for key in reversed(prefixes(path)) if key in origins), None)
        name = Unit(path, entry.kind, project.location(path)).default_name
        yield LockedUnit(project.root, path, name, entry, origin, approved_by(project, path, entry))
