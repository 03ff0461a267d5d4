"""A skill from a source, judged in memory as it would be once installed."""

import os
import posixpath
import re
from typing import NamedTuple

from skillvouch.actions.approve import ApprovingJudge
from skillvouch.actions.install.source import SkillSource, foreign_project
from skillvouch.base.errors import AmbiguousName, SkillvouchError, UnknownUnit
from skillvouch.base.git import Repository
from skillvouch.base.paths import is_under, is_within, key_of, prefixes
from skillvouch.lock.entry import Entry, Origin
from skillvouch.lock.lockfile import Lock
from skillvouch.lock.provenance import bundle_digest as bundle_digest
from skillvouch.lock.revisions import find_revisions
from skillvouch.pipeline.judge import Judge
from skillvouch.pipeline.project import Project
from skillvouch.pipeline.selection import Selector
from skillvouch.trust.verdict import Verdict, decide_all
from skillvouch.units.describe import describe
from skillvouch.units.kinds.skill import is_skill_file
from skillvouch.units.model import Snapshot, Unit
from skillvouch.units.walk import find_units, with_nesting

_FOLDER_NAME = re.compile(r"\w[\w.-]{0,99}")
_MOST_LISTED = 30


class Offer(NamedTuple):
    """A fetched skill that is not installed yet. `snapshots` has it first, then the skills nested in it."""

    snapshots: list[Snapshot]
    origin: Origin
    warnings: list[str]

    @property
    def unit(self) -> Unit:
        return self.snapshots[0].unit

    @property
    def entries(self) -> Lock:
        entries = {snapshot.unit.path: Entry.of(snapshot) for snapshot in self.snapshots}
        return entries | {self.unit.path: entries[self.unit.path]._replace(origin=self.origin)}

    def verdicts(self, project: Project) -> list[Verdict]:
        results = map(ApprovingJudge(project, {}).results, self.snapshots)
        return sorted(decide_all(results, project.policy()), key=lambda verdict: verdict.path)


class SourceSkills:
    """The skills in one source."""

    def __init__(self, source: SkillSource, project: Project) -> None:
        self._source, self._project = source, project
        self._judge = Judge(foreign_project(source.folder, project), None)
        self._units = [unit for unit in find_units(source.folder, [source.folder]) if unit.traits.installable]
        self._units = with_nesting(self._units)
        if not self._units:
            raise SkillvouchError(
                f"{source.origin.url} holds no skill: it has no SKILL.md.", "Check the source."
            )

    def outermost(self) -> list[Unit]:
        """Each skill once: repositories keep copies of one for several agents."""
        nested = {location for unit in self._units for location in unit.nested}
        return self._distinct([unit for unit in self._units if unit.location not in nested])

    def only(self) -> Unit:
        if self._source.origin.path:
            return self.named(self._source.origin.path)
        first, *others = self.outermost()
        if others:
            message = f"The source has {len(others) + 1} skills: {self._listing()}."
            raise SkillvouchError(message, "Choose with --skill NAME, or take them all with --all.")
        return first

    def at(self, path: str) -> Unit | None:
        return next((unit for unit in self._units if unit.path == path), None)

    def named(self, name: str) -> Unit:
        selector = Selector(self._judge.project, self._units, self._source.folder)
        at_path = self.at(posixpath.normpath(name))
        matches = self._distinct(selector.named(name)) or ([at_path] if at_path else [])
        if not matches:
            message = f"The source has no skill {name}. It has: {self._listing()}."
            raise UnknownUnit(message, "Choose one with --skill.")
        if len(matches) > 1:
            message = f"The source has several skills named {name}: {', '.join(u.path for u in matches)}."
            raise AmbiguousName(message, "Give --skill the path.")
        return matches[0]

    def folder_name(self, unit: Unit) -> str:
        """The name it has in the source. Only a skill at the source's root is named by its frontmatter."""
        declared = describe(self._judge.snapshot(unit)).text("name") if unit.path == "." else ""
        for name in (declared, unit.default_name):
            if _FOLDER_NAME.fullmatch(name):
                return name
        return re.sub(r"[^\w-]+", "-", unit.default_name).strip("-")[:100] or "skill"

    def offer(self, unit: Unit, location: str) -> Offer:
        """`unit` with the skills nested in it, as if they were at `location`."""
        whole = self._judge.own_files(unit._replace(nested=()))
        # What it refers to outside its folder is looked for where it will be installed.
        parts = _split(_self_contained(whole), self._project, location)
        snapshots = list(map(Judge(self._project, {}).with_references, parts))
        digest = bundle_digest(snapshots[0].unit.path, {s.unit.path: Entry.of(s) for s in snapshots})
        submodules = [name for name in self._source.submodules if is_under(name, unit.path)]
        warnings = [f"The submodule {name} is not fetched." for name in submodules]
        if self._source.origin.commit and os.path.isabs(self._source.origin.url):
            warnings.append("This is that commit, without any uncommitted changes in the folder.")
        return Offer(snapshots, self._origin(whole)._replace(digest=digest), warnings)

    def _origin(self, snapshot: Snapshot) -> Origin:
        unit, origin = snapshot.unit, self._source.origin
        # A plain folder that is committed as it stands has a better origin: its repository.
        repository = None if origin.commit else Repository.containing(unit.location)
        if repository and (commit := find_revisions({unit: Entry.of(snapshot)})[unit]):
            return Origin(repository.top, "", commit, repository.relative(unit.location))
        return origin._replace(path=unit.path)

    def _distinct(self, units: list[Unit]) -> list[Unit]:
        names = [unit.default_name for unit in units]
        distinct: dict[tuple[str, str], Unit] = {}
        for unit, name in zip(units, names, strict=True):
            distinct.setdefault(
                (name, self._judge.snapshot(unit).digest if names.count(name) > 1 else ""), unit
            )
        return list(distinct.values())

    def _listing(self) -> str:
        names = sorted({unit.default_name for unit in self._units})
        return ", ".join(names[:_MOST_LISTED]) + (", ..." if len(names) > _MOST_LISTED else "")


def _self_contained(snapshot: Snapshot) -> Snapshot:
    """Turn links that leave the skill into copies: once installed, they would reach our files."""
    links = {name: target for name, target in snapshot.links.items() if _stays_inside(snapshot, name)}
    return snapshot._replace(links=links)


def _split(whole: Snapshot, project: Project, location: str) -> list[Snapshot]:
    """One snapshot for each skill among the files, as discovery will see them at `location`."""
    names = [name for name in whole.files if whole.links.keys().isdisjoint(prefixes(name)[:-1])]
    folders = {"", *(posixpath.dirname(name) for name in names if is_skill_file(posixpath.basename(name)))}
    places = {os.path.normpath(os.path.join(location, folder)): folder for folder in folders}
    units = with_nesting(Unit(key_of(project.root, place), "skill", place) for place in places)

    def part(unit: Unit) -> Snapshot:
        scope, prefix = project.scope(unit), posixpath.join(places[unit.location], "")
        own = {n: n[len(prefix) :] for n in (*whole.files, *whole.links) if n.startswith(prefix)}
        own = {name: inner for name, inner in own.items() if scope.owns(inner)}
        files = {own[name]: file for name, file in whole.files.items() if name in own}
        links = {own[name]: target for name, target in whole.links.items() if name in own}
        return Snapshot(unit, files, links, () if prefix else whole.problems, whole.complete)

    return [part(unit) for unit in project.outside_runtime_paths(units)]


def _stays_inside(snapshot: Snapshot, name: str) -> bool:
    target = snapshot.links[name]
    written = posixpath.normpath(posixpath.join(posixpath.dirname(name), target))
    reached = os.path.realpath(os.path.join(snapshot.unit.location, name))
    behind_link = any(folder in snapshot.links for folder in prefixes(name)[:-1])
    leaves = (
        os.path.isabs(target)
        or written.split("/")[0] == ".."
        or not is_within(reached, snapshot.unit.location)
    )
    return not (leaves or behind_link)
