"""Reading the Markdown files and scripts that a unit refers to outside its own folder.

One that lies in a folder of skills and belongs to no unit is *shared*: it joins the unit's files under a
`../` name, and so is locked with them. Any other is only scanned: its own unit locks it, or it is one of the
project's files, which people edit freely.
"""

from __future__ import annotations

import marshal
import os
import posixpath
from collections.abc import Callable, Iterator
from functools import partial

from skillvouch.base import cache
from skillvouch.base.digests import digest_of
from skillvouch.base.lazy import LazyModule
from skillvouch.base.paths import is_within, key_of, posix_name
from skillvouch.base.quick_typing import NamedTuple
from skillvouch.base.results import Problem
from skillvouch.units.kinds.skill import is_skill_file
from skillvouch.units.known_folders import FolderFacts
from skillvouch.units.model import Reference, Resource, Snapshot, Unit
from skillvouch.units.resolver import PathResolver
from skillvouch.units.scope import Scope
from skillvouch.units.snapshot import UNREAD_RULES, NamedFiles

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillvouch.units import mentions
else:
    mentions = LazyModule("skillvouch.units.mentions")


class NamedPath(NamedTuple):
    """A path that a file's text names."""

    folder: str
    """Of the file that names it, relative to the unit's."""
    path: str
    is_order: bool
    file_type: mentions.FileType


class ReferenceFinder:
    """Adds what units refer to to their snapshots. `is_ignored` says whether git ignores a path."""

    def __init__(self, root: str, is_ignored: Callable[[str], bool], cached: cache.Bundle | None) -> None:
        self.root, self.is_ignored, self._cached = root, is_ignored, cached
        self.shared_facts: FolderFacts | None = None
        """Set for one pass over many units. Otherwise the disk is asked anew for each."""
        self._known: dict[str, list[NamedPath]] = {}

    def __call__(self, snapshot: Snapshot, scope: Callable[[Unit], Scope]) -> Snapshot:
        unit = snapshot.unit
        if unit.traits.is_ambient and snapshot.files and snapshot.complete:
            from skillvouch.units.companions import CompanionReader

            return CompanionReader(snapshot, self.root, self.is_ignored, self._cached is not None).read()
        if not (unit.traits.follows_references and snapshot.files and snapshot.complete):
            return snapshot
        if unit.is_toml:
            from skillvouch.units.toml_files import with_commands

            snapshot = with_commands(snapshot)
        if not (named := self._named_in(snapshot.files)):
            return snapshot
        facts = self.shared_facts or FolderFacts()
        if not unit.is_file and unit.path != ".":
            named = [each for each in named if self._may_be_elsewhere(each.path, facts)]
        if not named:
            return snapshot
        return _Follower(self, snapshot, PathResolver(unit, scope(unit), self.root, facts)).follow(named)

    def named_by(self, name: str, file: Resource) -> list[NamedPath]:
        """The paths that a file outside the unit names. Cached, since many units may refer to it."""
        key = f"{name} {file.digest}"
        if key not in self._known:
            self._known[key] = self._named_in({name: file})
        return self._known[key]

    def _named_in(self, files: dict[str, Resource]) -> list[NamedPath]:
        key = ("mentions", digest_of(marshal.dumps([(name, file.digest) for name, file in files.items()], 0)))
        rows = self._cached.load(*key) if self._cached else None
        if rows is None:
            rows = [tuple(named) for named in dict.fromkeys(_find_named(files))]
            if self._cached:
                cache.save(cache.key(*key), rows)
        return list(map(NamedPath._make, rows))

    def _may_be_elsewhere(self, path: str, facts: FolderFacts) -> bool:
        """A quick test that spares most paths the full search: they are examples, and lead nowhere."""
        if "../" in path or "skills" in path or path[0] in "/~":
            return True
        top = path.removeprefix("./").partition("/")[0]
        return facts.exists(f"{self.root}/{top}") and os.path.lexists(f"{self.root}/{path}")


def _find_named(files: dict[str, Resource]) -> Iterator[NamedPath]:
    for name, file in files.items():
        folder = posixpath.dirname(name)
        for path, is_order in mentions.mentions_in(file.data, partial(_may_lead_out, files, folder)):
            file_type = mentions.file_type(path)
            if file_type != "other" or "../" in path:
                yield NamedPath(folder, path, is_order, file_type)


def _may_lead_out(files: dict[str, Resource], folder: str, path: str) -> bool:
    inner = path.lstrip("/").removeprefix("./")
    return "../" in path or not (inner in files or f"{folder}/{inner}" in files)


class _Follower:
    def __init__(self, finder: ReferenceFinder, snapshot: Snapshot, resolver: PathResolver) -> None:
        self._finder, self._snapshot, self._resolver = finder, snapshot, resolver
        self._shared: dict[str, Resource] = {}
        self._scanned: list[Reference] = []
        self._absent: set[str] = set()
        self._not_covered: dict[str, str] = {}
        self._reader = NamedFiles(snapshot)
        self._problems = self._reader.problems
        self._seen: set[str] = set()
        # Both grow as files are read. Only what a locked file names can join the lock.
        self._named_by_locked: list[NamedPath] = []
        self._named_by_others: list[NamedPath] = []

    def follow(self, named: list[NamedPath]) -> Snapshot:
        self._named_by_locked += named
        for each in self._named_by_locked:
            self._follow(each, may_lock=self._is_portable(each.path))
        for each in self._named_by_others:
            self._follow(each, may_lock=False)
        return self._snapshot._replace(
            files=self._snapshot.files | dict(sorted(self._shared.items())),
            problems=(*self._snapshot.problems, *self._problems),
            complete=not any(problem.rule in UNREAD_RULES for problem in self._problems),
            references=(*self._snapshot.references, *sorted(self._scanned)),
            absent=tuple(sorted(self._absent)),
            not_covered=tuple(sorted(self._not_covered.items())),
        )

    def _is_portable(self, path: str) -> bool:
        """A path into a project from the home folder or the disk's root leads elsewhere for a teammate."""
        root = self._resolver.root
        return not (path.startswith(("~", root)) and self._resolver.in_project(root))

    def _follow(self, named: NamedPath, *, may_lock: bool) -> None:
        resolver, upward = self._resolver, "../" in named.path
        places = resolver.candidates(named.folder, named.path)
        present = list(filter(os.path.lexists, places))
        for place in present:
            if resolver.in_project(place):
                self._take(place, named.file_type, named.is_order, may_lock=may_lock)
            elif upward and named.file_type != "other":
                self._not_covered[resolver.name(place)] = "it lies outside the project"
        if may_lock and not present:
            self._note_absent(named, places[0] if upward else places[-1])

    def _note_absent(self, named: NamedPath, place: str) -> None:
        """A shared file that turns up later must count as a change to the unit."""
        is_run = named.is_order and (named.file_type == "script" or named.path.endswith("/"))
        # Skills often name their own files by where they expect to be installed.
        means_itself = f"/{self._resolver.unit.default_name}/" in named.path
        is_needed = (is_run or named.file_type == "markdown") and not means_itself and " " not in named.path
        if is_needed and self._would_share(place):
            self._absent.add(self._resolver.name(place))

    def _would_share(self, place: str) -> bool:
        resolver = self._resolver
        if is_skill_file(os.path.basename(place)) or is_within(place, resolver.unit.folder):
            return False
        return resolver.in_skills_folder(place) and resolver.in_project(place) and not resolver.owner(place)

    def _take(self, place: str, file_type: mentions.FileType, is_order: bool, *, may_lock: bool) -> None:
        resolver = self._resolver
        if place in self._seen or resolver.is_the_units(place):
            return
        self._seen.add(place)
        real, name, owner = os.path.realpath(place), resolver.name(place), resolver.owner(place)
        if os.path.isdir(real):
            if real == place and self._would_share(place) and not is_within(resolver.unit.location, place):
                for child in (os.path.join(place, child) for child in sorted(os.listdir(place))):
                    self._take(child, mentions.file_type(posix_name(child)), is_order, may_lock=may_lock)
        elif not resolver.in_project(real):
            self._leaves_project(place, name, owner)
        elif reason := self._why_not_read(place, real, file_type):
            self._not_covered[name] = reason
        elif (file_type != "other" or _has_shebang(real)) and (file := self._reader.read(real, name)):
            if may_lock and self._would_share(place):
                self._shared[name] = file
                self._named_by_locked += self._finder.named_by(name, file)
                return
            self._scanned.append(
                Reference(name, key_of(owner or resolver.root, place), bool(owner), is_order, file)
            )
            if not owner:
                # Only its orders are followed: the links in one document lead to all the others.
                self._named_by_others += [n for n in self._finder.named_by(name, file) if n.is_order]

    def _why_not_read(self, place: str, real: str, file_type: mentions.FileType) -> str:
        linked = file_type if real == place else mentions.file_type(key_of(self._resolver.root, real))
        if "credentials" in (file_type, linked):
            return "it may hold credentials"
        if "settings" in (file_type, linked):
            return "it holds settings"
        is_ignored = not self._resolver.in_skills_folder(real) and self._finder.is_ignored(real)
        return "git ignores it" if is_ignored else ""

    def _leaves_project(self, link: str, name: str, owner: str) -> None:
        """Report a link out of the project. It blocks, unless it is a linked skill or git ignores it."""
        if owner or (not self._resolver.in_skills_folder(link) and self._finder.is_ignored(link)):
            self._not_covered[name] = "it lies outside the project"
        else:
            self._problems.append(Problem("link-leaves-project", name, "This link leads out of the project."))


def _has_shebang(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(2) == b"#!"
