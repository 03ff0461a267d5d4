"""Resolving the paths that a unit's text names, and finding which unit owns the file there."""

import os

from skillvouch.base.paths import ancestors, is_within, posix_name, prefixes, relative
from skillvouch.base.userdirs import home
from skillvouch.units.known_folders import FolderFacts
from skillvouch.units.locations import AGENT_FOLDERS
from skillvouch.units.model import Unit
from skillvouch.units.scope import Scope
from skillvouch.units.snapshot import may_reach


class PathResolver:
    """Resolves paths as seen from one unit. All paths are absolute and normalised."""

    def __init__(self, unit: Unit, scope: Scope, root: str, facts: FolderFacts) -> None:
        self.unit, self.root, self._facts = unit, root, facts
        beside = os.path.dirname(unit.location)
        # The home directory is no project, so it is never within reach as a whole.
        more = [root] if unit.via and not is_within(home(), root) else []
        more += [beside] if self._is_skills_folder(beside) else []
        self._scope = scope._replace(reach=(*scope.reach, *more))

    def candidates(self, folder: str, written: str) -> list[str]:
        """Where a path written in a file in `folder` may lead: from there first, from the root last."""
        unit = self.unit
        if written.startswith("~/"):
            return [os.path.normpath(os.path.join(home(), written[2:]))]
        bases = [os.path.join(unit.folder, folder), unit.folder] if folder else [unit.folder]
        if "../" in written:
            # Tools tidy `..` away before they follow a link to the skill.
            links = (os.path.join(self.root, link) for link, _ in unit.via)
            bases += [link for link in links if os.path.realpath(link) == unit.folder]
        else:
            if written.startswith("/"):
                bases += [os.sep, *filter(self._facts.holds_plugin, ancestors(unit.folder)[1:4])]
            bases.append(self.root)
        return list(dict.fromkeys(os.path.normpath(os.path.join(at, written.lstrip("/"))) for at in bases))

    def name(self, place: str) -> str:
        """Relative to the unit's folder, as the lock and reports know it."""
        folder = self.unit.folder
        if is_within(place, self.root) and not is_within(folder, self.root):
            folder = os.path.join(self.root, self.unit.path)
        return posix_name(relative(place, folder))

    def in_project(self, place: str) -> bool:
        return may_reach(self.unit, self._scope, place)

    def is_the_units(self, place: str) -> bool:
        """Whether it is one of the unit's own files, a runtime path or part of a nested unit."""
        if self.unit.is_file or not is_within(place, self.unit.location):
            return place == self.unit.location
        name, scope = self.name(place), self._scope
        return scope.covers(name) or any(scope.leaves_out(at) or at in scope.others for at in prefixes(name))

    def owner(self, place: str) -> str:
        """The folder of the skill or plugin that locks it, or "". One at the root locks only some files."""
        for folder in ancestors(place):
            if folder == self.root or not self.in_project(folder):
                break
            if self._facts.holds_skill(folder) or self._facts.holds_plugin(folder):
                return folder
        return ""

    def in_skills_folder(self, place: str) -> bool:
        return any(map(self._is_skills_folder, ancestors(place)[1:]))

    def _is_skills_folder(self, folder: str) -> bool:
        """Whether it is an agent's `skills/`, the project's top one or this unit's; not `src/skills`."""
        if "skills" not in folder.rpartition(os.sep)[2].lower() or is_within(self.root, folder):
            return False
        parent, name = os.path.split(folder)
        is_usual = name.lower() == "skills" and (
            parent == self.root or os.path.basename(parent).lower() in AGENT_FOLDERS
        )
        return is_usual or is_within(self.unit.location, folder)
