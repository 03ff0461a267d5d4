"""Reading what an instruction file imports, and the scripts that a settings file runs.

These *companions* join the unit's files, and so are locked with it. One that git ignores does not, since no
clone has it. An import is also a reference, because it is scanned as an instruction file of its own.
"""

import os
from collections.abc import Callable

from skillvouch.agents.locations import is_path
from skillvouch.base import cache
from skillvouch.base.paths import git_root, is_within, key_of, names_git_folder, posix_name
from skillvouch.base.results import Problem
from skillvouch.base.tracked import tracked_files
from skillvouch.base.userdirs import home
from skillvouch.units.agent_files import agent_file, owner_of
from skillvouch.units.folders import DEPENDENCY_FOLDERS
from skillvouch.units.kinds import KINDS
from skillvouch.units.kinds.base import UnitKind
from skillvouch.units.mentions import file_type
from skillvouch.units.model import Reference, Resource, Snapshot
from skillvouch.units.snapshot import UNREAD_RULES, NamedFiles

_MEDIA = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf")
_GIT_TOP = b"--show-toplevel"
_OUTSIDE = "it lies outside the project"


class CompanionReader:
    def __init__(
        self, snapshot: Snapshot, root: str, is_ignored: Callable[[str], bool], use_cache: bool
    ) -> None:
        if os.path.isabs(snapshot.unit.loaded_as):
            # `scan` was given a clone outside the project, and what its files name is in that clone.
            owner = os.path.normpath(owner_of(snapshot.unit.loaded_as))
            root = git_root(owner) or owner
        self._snapshot, self._unit, self._root, self._is_ignored = snapshot, snapshot.unit, root, is_ignored
        self._use_cache = use_cache
        self._is_users = not is_within(self._unit.location, root) or is_within(home(), root)
        self._files: dict[str, Resource] = {}
        self._references: list[Reference] = []
        self._named: set[str] = set()
        self._not_covered: dict[str, str] = {}
        self._reader = NamedFiles(snapshot)
        self._problems = self._reader.problems
        self._pending: list[tuple[str, bool]] = []
        """Each place with whether it is run, rather than read by the model."""

    def read(self) -> Snapshot:
        """The snapshot, with the companions of its one file."""
        unit, snapshot = self._unit, self._snapshot
        found_at = os.path.normpath(os.path.join(self._root, unit.loaded_as))
        links = (os.path.join(self._root, link) for link, _ in unit.via)
        # Agents differ on whether a path counts from a link or from the file that it leads to.
        folders = {os.path.dirname(path) for path in (unit.location, found_at, *links)}
        if unit.traits.configures_agent:
            folders = {os.path.join(self._root, owner_of(unit.loaded_as))}
        own = next(iter(snapshot.files.values()))
        # A command may count from the top of the repository, whichever folder the settings are for.
        top = git_root(unit.location) if unit.traits.configures_agent and _GIT_TOP in own.data else None
        self._add_named(unit.traits, own, sorted(folders | {top} if top else folders))
        seen = set()
        for named in self._pending:
            if named not in seen:
                seen.add(named)
                self._take(*named)
        if unit.traits.configures_agent:
            self._add_indirect(min(folders), own)
        return snapshot._replace(
            files=snapshot.files | dict(sorted(self._files.items())),
            problems=(*snapshot.problems, *self._problems),
            complete=not any(problem.rule in UNREAD_RULES for problem in self._problems),
            references=tuple(sorted(self._references)),
            not_covered=tuple(sorted(self._not_covered.items())),
            companions=tuple(sorted(self._named)),
        )

    def _add_named(self, traits: UnitKind, file: Resource, folders: list[str]) -> None:
        path = self._unit.loaded_as

        def parse() -> tuple[list[str], list[str]]:
            return list(traits.companions(path, file.data)), list(traits.texts(path, file.data))

        key = ("companions", traits.name, path, file.digest)
        companions, texts = cache.cached(key, parse) if self._use_cache else parse()
        is_run = traits.configures_agent
        self._pending += [(place, is_run) for written in companions for place in _places(written, folders)]
        # Codex counts from the file's own folder.
        for pattern in (
            place for written in texts for place in _places(written, [*folders, self._unit.folder])
        ):
            self._pending += [(place, False) for place in self._matching(pattern)]

    def _add_indirect(self, owner: str, settings: Resource) -> None:
        from skillvouch.units.indirect_code import IndirectCode

        def read(place: str) -> Resource | None:
            real, name = os.path.realpath(place), self._name_of(place)
            if name in self._files:
                return self._files[name]
            if real == self._unit.location or name in self._not_covered or name in self._named:
                return None
            if reason := self._why_not_read(place, real, True) or ("" if self._may_read(real) else _OUTSIDE):
                self._not_covered[name] = reason
            return None if reason else self._reader.read(real, name)

        code = IndirectCode(owner, read, self._use_cache)
        for place, scanned_as, file in code.of(self._unit.location, self._unit.loaded_as, settings):
            if (name := self._name_of(place)) not in self._files:
                self._references.append(Reference(name, scanned_as, False, False, file))
        self._not_covered |= {self._name_of(place): reason for place, reason in code.left.items()}

    def _name_of(self, place: str) -> str:
        folder = self._unit.folder if is_within(self._unit.folder, self._root) else self._folder_by_key()
        return posix_name(os.path.relpath(place, folder)) if _same_drive(place, folder) else posix_name(place)

    def _matching(self, pattern: str) -> list[str]:
        if "*" not in pattern or not is_within(pattern, self._root) or self._is_users:
            return [pattern]
        from fnmatch import fnmatch

        # No link is followed, so the search ends.
        top, found = os.path.dirname(pattern.partition("*")[0]), []
        for folder, below, names in os.walk(top) if self._may_read(os.path.realpath(top)) else ():
            below[:] = sorted(set(below) - {".git", *DEPENDENCY_FOLDERS})
            paths = (os.path.join(folder, name) for name in sorted(names))
            found += [path for path in paths if fnmatch(path, pattern.replace(f"**{os.sep}", "*"))]
        return found

    def _take(self, place: str, is_run: bool) -> None:
        unit, name = self._unit, self._name_of(place)
        in_project = is_within(place, self._root) and not names_git_folder(key_of(self._root, place))
        belongs = in_project and is_run == unit.traits.configures_agent
        if belongs:
            self._named.add(name)
        if name in self._snapshot.files or not os.path.isfile(place):
            return
        if (real := os.path.realpath(place)) == unit.location:
            return
        if reason := self._why_not_read(place, real, is_run):
            self._not_covered[name] = reason
        elif not self._may_read(real):
            self._problems.append(Problem("link-leaves-project", name, "This link leads out of the project."))
        elif file := self._reader.read(real, name):
            if belongs and (self._is_users or not self._is_left_out_of_clones(place)):
                self._files[name] = file
            if not is_run:
                self._references.append(_as_instructions(name, place, file))
                folders = sorted({os.path.dirname(place), os.path.dirname(real)})
                self._add_named(KINDS["instructions"], file, folders)

    def _folder_by_key(self) -> str:
        return os.path.dirname(os.path.join(self._root, self._unit.path))

    def _why_not_read(self, place: str, real: str, is_run: bool) -> str:
        if not self._may_read(place) and not is_within(place, self._root):
            return _OUTSIDE
        if (secret := self._may_be_secret(place, real)) and not self._is_shared(real, is_run):
            return secret
        is_package = not DEPENDENCY_FOLDERS.isdisjoint(key_of(self._root, place).split("/"))
        if is_run and is_package and (self._is_ignored(place) or not git_root(place)):
            return "it is an installed package"
        if is_run and self._is_left_out_of_clones(place):
            return "git ignores it"
        if self._may_read(real):
            return ""
        # Notes that are shared between checkouts are no more than an import from outside.
        is_notes = not is_run and file_type(posix_name(real)) == "markdown"
        return _OUTSIDE if is_notes or self._is_ignored(place) else ""

    def _may_be_secret(self, place: str, real: str) -> str:
        named, reached = (file_type(key_of(self._root, path)) for path in (place, real))
        if named == "credentials" or (reached == "credentials" and self._may_read(real)):
            return "it may hold credentials"
        return "it holds settings" if "settings" in (named, reached) else ""

    def _is_shared(self, real: str, is_run: bool) -> bool:
        """Whether everyone gets this file, so that its name must not keep it from the scan."""
        if self._is_users or not self._may_read(real):
            return False
        is_script = is_run and file_type(f"a{os.path.splitext(real)[1]}") == "script"
        return (is_script and not self._is_ignored(real)) or bool(tracked_files(real))

    def _is_left_out_of_clones(self, place: str) -> bool:
        """Whether a clone has the unit and not this file."""
        return self._is_ignored(place) and not self._is_ignored(self._unit.location)

    def _may_read(self, path: str) -> bool:
        """The home directory is no project, so there only notes and scripts are read."""
        if names_git_folder(key_of(self._root, path)):
            return False
        if not self._is_users:
            return is_within(path, self._root)
        return file_type(posix_name(path)) in ("script", "markdown") and (
            is_within(path, home()) or is_within(path, self._unit.folder) or is_within(path, self._root)
        )


def _places(written: str, folders: list[str]) -> list[str]:
    path = os.path.join(home(), written[2:]) if written.startswith("~/") else written
    return [os.path.normpath(os.path.join(folder, path)) for folder in folders if is_path(path)]


def _as_instructions(name: str, place: str, file: Resource) -> Reference:
    """The model gets an import as plain text, so it is scanned as Markdown whatever it is called."""
    own = posix_name(os.path.basename(place))
    is_text = not own.lower().endswith(_MEDIA)
    is_unit = agent_file(posix_name(place)) is not None
    suffix = ".md" if is_text and not is_unit and file_type(own) != "markdown" else ""
    return Reference(name, own + suffix, is_unit, is_text, file)


def _same_drive(first: str, second: str) -> bool:
    return os.path.splitdrive(first)[0] == os.path.splitdrive(second)[0]
