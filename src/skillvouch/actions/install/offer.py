"""A skill from a source, judged in memory as it would be once installed."""

import os
import posixpath
import re
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from skillvouch.actions.approve import ApprovingJudge
from skillvouch.actions.install.builds import build_for
from skillvouch.actions.install.inner_links import self_contained, without_links
from skillvouch.actions.install.layout import Layout
from skillvouch.actions.install.left_behind import left_behind
from skillvouch.actions.install.own_name import keeps_own_name, with_name
from skillvouch.actions.install.source import SkillSource, foreign_project, local_url
from skillvouch.base.errors import AmbiguousName, SkillvouchError, UnknownUnit
from skillvouch.base.git import Repository
from skillvouch.base.paths import is_git_root, is_under, is_within, key_of, posix_name, prefixes
from skillvouch.lock.compare import other_line_endings
from skillvouch.lock.entry import Entry, Origin
from skillvouch.lock.links import can_link
from skillvouch.lock.lockfile import Lock
from skillvouch.lock.provenance import bundle_digest
from skillvouch.lock.revisions import find_revisions
from skillvouch.lock.urls import looks_like_url
from skillvouch.pipeline.judge import Judge
from skillvouch.pipeline.project import Project
from skillvouch.pipeline.selection import Selector
from skillvouch.trust.policy import unit_violations
from skillvouch.trust.verdict import Results, Verdict, decide_all
from skillvouch.units.describe import describe
from skillvouch.units.kinds.skill import is_skill_file
from skillvouch.units.model import Snapshot, Unit
from skillvouch.units.walk import find_units, with_nesting

FOLDER_NAME = re.compile(r"\w[\w.-]{0,99}")
_MOST_LISTED = 30


class Offer(NamedTuple):
    """A fetched skill that is not installed yet. `snapshots` has it first, then the skills nested in it."""

    snapshots: list[Snapshot]
    origin: Origin
    warnings: list[str]
    links: Mapping[str, str] = {}
    """To make in other agents' folders, each with its target text."""
    copies: tuple["Offer", ...] = ()
    """In place of those links, where none can be made."""

    @property
    def unit(self) -> Unit:
        return self.snapshots[0].unit

    @property
    def entries(self) -> Lock:
        entries = {snapshot.unit.path: Entry.of(snapshot) for snapshot in self.snapshots}
        return entries | {self.unit.path: entries[self.unit.path]._replace(origin=self.origin)}

    def verdicts(self, project: Project) -> list[Verdict]:
        results: list[Results] = []
        for offer in (self, *self.copies):
            judge = ApprovingJudge(project, offer.entries)
            judge.offered = offer.snapshots
            results += map(judge.results, offer.snapshots)
        return sorted(decide_all(results, project.policy()), key=lambda verdict: verdict.path)


class SourceSkills:
    """The skills in one source. A skill's files are fetched when it is first looked into."""

    def __init__(self, source: SkillSource, project: Project, folder: str = "") -> None:
        """`folder` is where they would be installed, which decides between builds for several agents."""
        self._source, self._layout, self._project, self._folder = source, source.layout, project, folder
        self._judge, self._lock = Judge(foreign_project(source.folder, project), None), project.lock()
        self._layout.outline()
        found = [unit for unit in find_units(source.folder, [source.folder]) if unit.traits.installable]
        self._units = with_nesting(found)
        if not self._units:
            message = f"{source.origin.url} holds no skill: it has no SKILL.md."
            raise UnknownUnit(" ".join([message, *source.warnings[:3]]), "Check the source.")
        if source.origin.path:
            self._units = self._addressed(source.origin.path)

    def outermost(self) -> list[Unit]:
        """Each skill once: repositories keep copies of one for several agents."""
        nested = {location for unit in self._units for location in unit.nested}
        return self._distinct([unit for unit in self._units if unit.location not in nested])

    def only(self) -> Unit:
        if self._source.skill:
            return self.named(self._source.skill)
        first, *others = self.outermost()
        if others:
            message = f"The source has {len(others) + 1} skills: {self._listing()}."
            raise SkillvouchError(message, "Choose with --skill NAME, or take them all with --all.")
        return first

    def at(self, path: str) -> Unit | None:
        return next((unit for unit in self._units if unit.path == path), None)

    def named(self, name: str) -> Unit:
        """By its folder's name, else by its path, else by the name in its frontmatter."""
        path = posixpath.normpath(name)
        path = posixpath.dirname(path) or "." if is_skill_file(posixpath.basename(path)) else path
        at_path = self.at(self._layout.real_path(path))
        matches = [unit for unit in self._units if unit.default_name == posix_name(name) and unit.path != "."]
        if not (matches := matches or ([at_path] if at_path else [])):
            self._layout.read_names(unit.path for unit in self._units)
            matches = Selector(self._judge.project, self._units, self._source.folder).named(name)
        if not (matches := self._distinct(matches)):
            message = f"The source has no skill {name}. It has: {self._listing()}."
            raise UnknownUnit(message, "Choose one with --skill.")
        if len(matches) > 1:
            message = f"The source has several skills named {name}: {', '.join(u.path for u in matches)}."
            raise AmbiguousName(message, "Give --skill the path.")
        return matches[0]

    def locate(self, origin: Origin, installed: Unit) -> Unit:
        """The skill that `installed` came from, though it has moved, or was installed under another name."""
        self._folder = os.path.dirname(installed.location)
        name = posixpath.basename(origin.path).strip(".") or installed.default_name
        return self.at(origin.path) or self.named(name)

    def prefetch(self, paths: Iterable[str]) -> None:
        """Fetch these skills' files in one go."""
        self._layout.prefetch(paths)

    def folder_name(self, unit: Unit) -> str:
        """The name it has in the source. Only a skill at the source's root is named by its frontmatter."""
        declared = describe(self._files(unit)).text("name") if unit.path == "." else ""
        for name in (declared, unit.default_name):
            if FOLDER_NAME.fullmatch(name):
                return name
        return re.sub(r"[^\w-]+", "-", unit.default_name).strip("-")[:100] or "skill"

    def offer(
        self, unit: Unit, location: str, beside: Collection[str] = (), *, rename: bool = False
    ) -> Offer:
        """`unit` with the skills nested in it, as if they were at `location`, with others `beside` it."""
        whole, installed = self._files(unit), self._lock.get(key_of(self._project.root, location))
        files = self_contained(whole)
        offer = self._offer(files, location)
        rename = rename or bool(installed and keeps_own_name(files, installed, location))
        # Under another name it has another digest, which must not get it past a ban.
        if rename and not any(
            unit_violations(self._project.config.policies, Entry.of(offer.snapshots[0]), None)
        ):
            files = with_name(files, os.path.basename(location))
            offer = self._offer(files, location)
        if files.links:
            plain = self._offer(without_links(files), location)
            # Where a teammate could make no links, their copies are not a change to undo.
            was_copied = installed and installed.origin and installed.origin.digest == plain.origin.digest
            if was_copied or not can_link(location):
                offer = plain

        def will_be_there(name: str) -> bool:
            place = os.path.normpath(os.path.join(location, name))
            is_beside = any(is_within(place, other) for other in beside)
            return is_beside or (name.count("../") == 1 and os.path.exists(place))

        warnings = left_behind(whole, self._layout, will_be_there)
        if self._has_uncommitted_changes(unit):
            warnings.append("The source's folder has changes that are not committed. They are left out.")
        origin = self._origin(whole)._replace(digest=offer.origin.digest)
        return Offer(offer.snapshots, origin, warnings)

    def _offer(self, whole: Snapshot, location: str) -> Offer:
        # What it refers to outside its folder is looked for where it will be installed.
        parts = _split(whole, self._project, location)
        snapshots = list(map(Judge(self._project, {}).with_references, parts))
        digest = bundle_digest(snapshots[0].unit.path, {s.unit.path: Entry.of(s) for s in snapshots})
        return Offer(snapshots, self._source.origin._replace(digest=digest), [])

    def _has_uncommitted_changes(self, unit: Unit) -> bool:
        """By reading the files: `git status` would run what a stranger's repository names as a filter."""
        origin = self._source.origin
        if not origin.commit or looks_like_url(origin.url):
            return False
        work_tree = Layout(os.path.join(self._project.root, origin.url))
        if not is_git_root(work_tree.folder):
            return False
        committed = set(self._layout.contents(unit.path))
        unseen = set(committed)
        for data in work_tree.contents(unit.path):
            if committed.isdisjoint(forms := {data, *other_line_endings(data)}):
                return True
            unseen -= forms
        return bool(unseen)

    def _files(self, unit: Unit) -> Snapshot:
        self._layout.fill([unit.path])
        return self._layout.with_modes(self._judge.own_files(unit._replace(nested=())))

    def _origin(self, snapshot: Snapshot) -> Origin:
        unit, origin, root = snapshot.unit, self._source.origin, self._project.root
        # A plain folder that is committed as it stands has a better origin: its repository, if not ours.
        is_plain = type(self._layout) is Layout
        repository = Repository.containing(unit.location) if is_plain else None
        is_ours = repository and not self._project.user and is_within(root, repository.top)
        if repository and not is_ours and (commit := find_revisions({unit: Entry.of(snapshot)})[unit]):
            url = local_url(self._project, repository.top)
            return Origin(url, "", commit, repository.relative(unit.location))
        return origin._replace(path=unit.path)

    def _addressed(self, path: str) -> list[Unit]:
        """The skills under the place that the address named, else the one around it, or beside a README."""
        around = [unit for unit in self._units if is_under(path, unit.path)]
        is_there = self._layout.has(path)
        beside = self._under(posixpath.dirname(path) or ".") if path.lower().endswith(".md") else []
        if is_there and (units := self._under(path) or around[-1:] or beside):
            return with_nesting(units)
        if not is_there and "/" not in path:
            return [self.named(path)]
        raise UnknownUnit(
            f"The source has no skill at {path}. It has: {self._listing()}.", "Check the address."
        )

    def _under(self, path: str) -> list[Unit]:
        return [unit for unit in self._units if is_under(unit.path, path)]

    def _distinct(self, units: list[Unit]) -> list[Unit]:
        """One of each set of copies, and of each set of builds for different agents."""
        by_name: dict[str, list[Unit]] = {}
        for unit in units:
            by_name.setdefault(unit.default_name, []).append(unit)
        groups = [build_for(group, self._folder) for group in by_name.values()]
        self.prefetch(unit.path for group in groups if len(group) > 1 for unit in group)
        distinct: dict[tuple[str, str], Unit] = {}
        for group in groups:
            for unit in group:
                digest = self._files(unit).digest if len(group) > 1 else ""
                distinct.setdefault((unit.default_name, digest), unit)
        return sorted(distinct.values())

    def _listing(self) -> str:
        names = sorted({unit.default_name for unit in self._units})
        return ", ".join(names[:_MOST_LISTED]) + (", ..." if len(names) > _MOST_LISTED else "")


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
