"""A project: its root, its settings, its lock and its units."""

import os
import time
from collections.abc import Iterable, Sequence
from itertools import filterfalse

from skillvouch.agents import registry
from skillvouch.base import userdirs
from skillvouch.base.digests import digest_of
from skillvouch.base.errors import ConfigError, LockError, SkillvouchError
from skillvouch.base.gitignore import is_ignored
from skillvouch.base.paths import git_root, is_outside, is_under, is_within, key_of, posix_name, prefixes
from skillvouch.base.quick_typing import NamedTuple
from skillvouch.base.tracked import tracked_files
from skillvouch.config import CONFIG_NAME, Config
from skillvouch.config.file import outer_policies, read_settings
from skillvouch.lock.links import is_placeholder
from skillvouch.lock.lockfile import LOCK_NAME, Lock, read_lock
from skillvouch.pipeline.plugin_versions import PluginVersions
from skillvouch.trust.locks import approvals, governing_root, is_locked_by_default
from skillvouch.trust.settings import LoweredRule, excludes, for_project, for_user, is_stricter, lowered_rules
from skillvouch.trust.verdict import Policy
from skillvouch.units.agent_files import agent_file, owner_of
from skillvouch.units.folders import DEPENDENCY_FOLDERS, linked_worktrees
from skillvouch.units.known_folders import KnownFolders
from skillvouch.units.locations import home_folders, under_agent_folder, user_files
from skillvouch.units.model import Unit
from skillvouch.units.root import enclosing_root, find_root, installed_under
from skillvouch.units.scope import Scope, at_project_root, scope_of
from skillvouch.units.walk import find_units, with_nesting


class Project(NamedTuple):
    root: str
    config: Config = Config()
    user: bool = False
    """The agents' folders under the home directory, rather than a repository."""
    foreign: bool = False
    """A scratch copy of someone else's repository: it ships all that it holds, and no link may leave it."""
    directory: str = ""
    """What a suggested command must give `-C` to reach this project."""
    user_config: Config = Config()
    """What `config` would be without the project's own settings."""
    must_lock: frozenset[str] = frozenset()
    """Units that need a lock entry, though they would otherwise do without."""
    in_hook: bool = False
    """Its config counts only as far as the user has trusted it."""

    @property
    def lowered_rules(self) -> tuple[LoweredRule, ...]:
        """Each rule that the project's own settings switched off or lowered."""
        shipped = {}
        if self.config.rules != self.user_config.rules:
            from skillvouch.scanner.rules import load_rules

            shipped = {
                name: rule.severity for name, rule in load_rules(self.user_config.patterns).rules.items()
            }
        return lowered_rules(self.user_config, self.config, shipped)

    @property
    def lock_path(self) -> str:
        return os.path.join(userdirs.data_dir() if self.user else self.root, LOCK_NAME)

    @property
    def local_lock_path(self) -> str:
        """The user's own lock for personal skills in this project."""
        name = digest_of(os.fsencode(self.root)).removeprefix("sha256:")[:32]
        return os.path.join(userdirs.data_dir(), "local", f"{name}.lock")

    @property
    def config_path(self) -> str:
        return user_config_path() if self.user else os.path.join(self.root, CONFIG_NAME)

    def command(self, words: str) -> str:
        """A command line to suggest to the user."""
        from shlex import quote

        scope = "--user " if self.user else ""
        return f"skillvouch {f'-C {quote(self.directory)} ' if self.directory else ''}{scope}{words}"

    def policy(self, *, allow_unlocked: bool = False) -> Policy:
        config, today = self.config, time.strftime("%Y-%m-%d")
        return Policy(
            today, config.waivers, config.trifecta_mode, allow_unlocked, rule_floors=config.rule_floors
        )

    def lock(self, *, required: bool = False) -> Lock:
        """The shared entries, then the user's local ones for units that the shared lock lacks."""
        shared = read_lock(self.lock_path, absolute_keys=self.user)
        local = read_lock(self.local_lock_path)
        if required and shared is None and local is None:
            message = f"There is no lock at {self.lock_path}, so nothing has been approved."
            raise LockError(message, f"Review the skills, then run `{self.command('lock')}`.")
        lock = approvals(shared=shared, local=local)
        return PluginVersions(self.root).approvals(lock) if self.user else lock

    def units(
        self, lock: Lock | None = None, *, as_locked: bool = True, also: Iterable[str] = ()
    ) -> list[Unit]:
        """Every unit on disk, and those of `lock` that are gone.

        The walk passes over dependency folders, except on the way to a locked unit or a path in `also`.

        `as_locked` leaves each file with the unit that locked it, though a SKILL.md has come or gone since.
        """
        starts = home_folders(self.root) if self.user else [self.root]
        locked = self.in_use(lock or ())
        keys = [*locked, *(key_of(self.root, os.path.abspath(path)) for path in also)]
        hidden = [key for key in keys if not DEPENDENCY_FOLDERS.isdisjoint(key.split("/")[:-1])]
        loaded = [key for key in hidden if under_agent_folder(key) or agent_file(key)]
        starts += [self.location(key) for key in loaded if not os.path.isabs(key)]
        found = find_units(self.root, starts, agents_own=self.user, seen_as=user_files() if self.user else {})
        return self._with_locked(found, lock or {}, locked, as_locked)

    def in_use(self, keys: Iterable[str]) -> list[str]:
        """Less the units of plugins that are no longer installed, and that no running agent has loaded."""
        return list(filterfalse(PluginVersions(self.root).is_out_of_use, keys) if self.user else keys)

    def units_at(self, path: str, lock: Lock, known: KnownFolders | None = None) -> list[Unit]:
        """The units at and under a path that an agent loads from, without walking the whole project."""
        known = known or KnownFolders(self.root, lock)
        found = find_units(self.root, [path], agents_own=True, known=known)
        if any(unit.traits.is_ambient for unit in found) and os.path.isdir(path):
            found = [unit for unit in found if not unit.traits.is_ambient]
        inner = {key for unit in found if unit.traits.nests for key in known.locked_inside(unit.path)}
        return self._with_locked(found, lock, inner, True)

    def units_sharing(self, path: str, lock: Lock) -> list[Unit]:
        """The units that have locked a shared file at or under a path."""
        folder, units = key_of(self.root, path), []
        for key, entry in lock.items():
            unit = Unit(key, entry.kind, self.location(key))
            names = filter(is_outside, (*entry.resources, *entry.absent))
            if any(is_under(unit.path_of(name), folder) for name in names):
                units += self.units_at(unit.location, lock)
        return units

    def writable_roots(self) -> list[str]:
        """The folders under which units may be written. The user may have moved an agent's out of home."""
        return [self.root, *map(os.path.realpath, registry.homes() if self.user else ())]

    def may_write(self, path: str) -> bool:
        return any(is_within(path, root) for root in self.writable_roots())

    def location(self, key: str) -> str:
        return os.path.normpath(os.path.join(self.root, key))

    def excludes(self, unit: Unit) -> bool:
        at_root = unit.traits.is_ambient and not owner_of(unit.loaded_as)
        loaded = self.user or at_root or bool(unit.via) or under_agent_folder(unit.loaded_as)
        return excludes(self.config, unit.path, loaded=loaded)

    def locks(self, unit: Unit, lock: Lock) -> bool:
        """Whether a unit is held to the lock. Any other needs only a clean scan."""
        is_named = unit.path in lock or unit.path in self.must_lock
        # The lock of an earlier release is spared so that CI stays green. No CI checks the user's.
        if is_named or is_locked_by_default(unit, self.config, {} if self.user else lock, self._is_personal):
            return True
        # The hook spares only what is in git, and so is what CI has passed.
        is_spared = self.in_hook and unit.traits.lock_need == "always"
        return is_spared and not tracked_files(unit.location)

    def would_lock(self, unit: Unit, lock: Lock) -> bool:
        """Whether `init` would start to hold a unit to the lock."""
        if self.config.lock_settings is not None or self.locks(unit, lock):
            return False
        return self.locking_settings().locks(unit, lock)

    def locking_settings(self, on: bool | None = True) -> "Project":
        return self._replace(config=self.config._replace(lock_settings=on))

    def _is_personal(self, unit: Unit) -> bool:
        place = self.location(unit.path)
        if self.user or is_ignored(place):
            return True
        # It is where API keys go, and a lock would put a copy in the store.
        return unit.path.lower().endswith(".env") and bool(git_root(place)) and not tracked_files(place)

    def scope(self, unit: Unit, *, whole: bool = False, home_reach: Sequence[str] | None = None) -> Scope:
        """`whole` is for `scan`, which reads more of a unit at the project root than its lock covers."""
        settings = self.config.for_unit(unit.path)
        scope = scope_of(unit, self._reach(unit, home_reach), settings)
        if unit.path != "." or self.foreign:
            return scope
        if whole:
            scope = scope._replace(runtime=(*scope.runtime, *self._installed_dependencies()))
        return at_project_root(scope, unit, settings, whole=whole)

    def outside_runtime_paths(self, units: list[Unit]) -> list[Unit]:
        """A package in a skill's `node_modules` may ship a SKILL.md, and is left out with the rest of it."""
        if not self.config.units:
            return units
        owners = [unit for unit in units if self.config.for_unit(unit.path).runtime]
        inside = {
            unit
            for owner in owners
            for unit in units
            if unit != owner and not unit.via and is_within(unit.location, owner.location)
            if any(map(self.scope(owner).leaves_out, prefixes(key_of(owner.location, unit.location))))
        }
        return with_nesting(set(units) - inside) if inside else units

    def _installed_dependencies(self) -> list[str]:
        """An author's own `.venv` or `node_modules`, which no clone of the repository has."""
        names = sorted(name for name in DEPENDENCY_FOLDERS if os.path.isdir(self.location(name)))
        if not names:
            return []
        from skillvouch.base.git import never_committed

        return never_committed(self.root, names)

    def _reach(self, unit: Unit, home_reach: Sequence[str] | None) -> tuple[str, ...]:
        home = userdirs.home()
        if self.foreign or (is_within(unit.location, self.root) and not is_within(home, self.root)):
            return (self.root,)
        # The home directory is no project: a link from a skill to `~/.ssh` leaves, even under --user.
        own = git_root(unit.location)
        folders = [own] if own and not is_within(home, own) else []
        return (*folders, *(self.home_reach() if home_reach is None else home_reach))

    def home_reach(self) -> list[str]:
        """Where the links in the user's own units may lead. Slow to find, so `scope` can be given it."""
        home = userdirs.home()
        if self.foreign or not (self.user or self.root == home):
            return []
        return list(map(os.path.realpath, (*home_folders(home), *PluginVersions(home).shared_folders)))

    def _with_locked(self, found: list[Unit], lock: Lock, keys: Iterable[str], as_locked: bool) -> list[Unit]:
        found = self.outside_runtime_paths(found)
        paths = {unit.path for unit in found}
        gone = {Unit(key, lock[key].kind, self.location(key)) for key in keys if key not in paths}
        if as_locked:
            owners = {unit for unit in gone if unit.traits.nests}
            intruders = {unit for unit in found if unit.path not in lock and _takes_locked_files(unit, lock)}
            if owners or intruders:
                found, gone = with_nesting([*owners, *(set(found) - intruders)]), gone - owners
        return sorted(self._with_locked_links(unit, lock) for unit in (*found, *gone))

    def _with_locked_links(self, unit: Unit, lock: Lock) -> Unit:
        """Add where the locked links point now: one that was turned away no longer leads the walk here."""
        if unit.path not in lock or not lock[unit.path].via:
            return unit
        links = {link: self.location(link) for link in lock[unit.path].via}
        now = {link: posix_name(os.readlink(path)) for link, path in links.items() if os.path.islink(path)}
        for link in links.keys() - now.keys():
            # Git on Windows checks a link out as a file, through which no agent loads anything.
            if is_placeholder(links[link], target := lock[unit.path].via[link]):
                now[link] = target
        return unit._replace(via=tuple(sorted((now | dict(unit.via)).items())))


def _takes_locked_files(unit: Unit, lock: Lock) -> bool:
    """Whether a SKILL.md has turned up in a folder that another skill locked. It is then just a new file."""
    for folder in prefixes(unit.path)[:-1] if unit.traits.nests else ():
        inner = unit.path[len(folder) + 1 :]
        if folder in lock and any(is_under(name, inner) for name in lock[folder].resources):
            return True
    return False


class _ProjectsOnDisk:
    nearest_root, enclosing_root = staticmethod(find_root), staticmethod(enclosing_root)
    worktrees = staticmethod(linked_worktrees)

    def __init__(self, user_config: Config) -> None:
        self._user_config, self.home = user_config, userdirs.home()

    def has_lock(self, root: str) -> bool:
        return os.path.lexists(Project(root).lock_path) or os.path.lexists(Project(root).local_lock_path)

    def has_locked_in(self, root: str, folder: str) -> bool:
        try:
            return any(is_under(unit, key_of(root, folder)) for unit in Project(root).lock())
        except LockError:
            # It may have, and whatever needs it then names the fault.
            return True

    def is_stricter(self, inner: str, outer: str) -> bool:
        try:
            settings = [read_settings(Project(root).config_path) for root in (inner, outer)]
        except ConfigError:
            return True
        return is_stricter(self._user_config, *settings)


def user_config_path() -> str:
    return os.path.join(userdirs.config_dir(), CONFIG_NAME)


def user_config() -> Config:
    return for_user(read_settings(user_config_path()), outer_policies())


def without_settings(start: str | None, owner: str | None) -> Project:
    """The project that governs the folder `owner`, or the user's for None. Its settings may be broken."""
    if owner is None:
        return Project(userdirs.home(), user=True)
    return Project(governing_root(start or owner, owner, _ProjectsOnDisk(Config())))


def _users_project(config: Config) -> Project:
    home = userdirs.home()
    config = PluginVersions(home).settings(config) if config.waivers or config.units else config
    return Project(home, config, user=True, user_config=config)


def open_project(
    start: str | os.PathLike[str] = ".", *, user: bool = False, trusted: bool = True, owner: str | None = None
) -> Project:
    """The project that `start` is in or, as seen from there, the one that governs the folder `owner`.

    With `trusted=False`, its config counts only where it tightens.
    """
    config, home = user_config(), userdirs.home()
    if user:
        return _users_project(config)
    folder = os.path.realpath(start)
    if not os.path.isdir(folder):
        raise SkillvouchError(f"{os.fspath(start)} is not a folder.", "Name a folder inside the project.")
    root = governing_root(folder, owner or folder, _ProjectsOnDisk(config))
    if root == home == installed_under(owner or folder) and not os.path.lexists(
        os.path.join(home, LOCK_NAME)
    ):
        return _users_project(config)
    settings = read_settings(os.path.join(root, CONFIG_NAME))
    return Project(
        root, for_project(config, settings, trusted=trusted), user_config=config, in_hook=not trusted
    )
