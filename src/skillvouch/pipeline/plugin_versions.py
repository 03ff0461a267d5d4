"""The user's installed plugins: which folders are versions of one plugin, and which are in use.

Lock keys hold a version folder. `trust.plugins` says what an entry of one version means for another.
"""

import os
from contextlib import suppress
from functools import cached_property

from skillvouch.agents import registry
from skillvouch.agents.locations import children
from skillvouch.agents.plugin_record import VERSION_DEPTH
from skillvouch.base import userdirs
from skillvouch.base.paths import is_under, is_within, key_of, prefixes
from skillvouch.config import Config
from skillvouch.lock.lockfile import Lock, read_lock
from skillvouch.trust.plugins import inherited, moved, superseded
from skillvouch.units.locations import home_folders


def superseded_lock_path() -> str:
    """Approvals of versions that are no longer installed, for the sessions that still run them."""
    return os.path.join(userdirs.data_dir(), "superseded.lock")


class PluginVersions:
    """Folders are named by their keys in the user's lock."""

    def __init__(self, home: str) -> None:
        self._home = home
        records = [agent.plugin_record() for agent in registry.load_all()]
        self._installed = {self._key(path) for record in records for path in record.versions}
        self.in_place = {self._key(path) for record in records for path in record.in_place}
        self._caches = {self._key(path) for record in records for path in record.caches}
        self.shared_folders = [path for record in records for path in (*record.caches, *record.marketplaces)]
        """Of what these hold, only some is in use. A plugin's links may lead anywhere in them."""
        self._plugins = {version.rpartition("/")[0] for version in self._installed}

    def approvals(self, lock: Lock) -> Lock:
        """`lock`, and what it means for every version on disk."""
        earlier = read_lock(superseded_lock_path(), absolute_keys=True) or {}
        earlier = {key: entry for key, entry in earlier.items() if self._is_uninstalled(key)}
        locked, kept = self._by_version(lock), self._by_version(earlier)
        found = earlier | lock
        for plugin in self._plugins:
            versions = sorted((at for at in locked if is_under(at, plugin)), key=self._age, reverse=True)
            for version in self._on_disk(plugin) if versions else ():
                own = kept.get(version, {}) | locked.get(version, {})
                others = {at: locked[at] for at in versions if at != version}
                found |= inherited(version, own, others, self._exists)
        return found

    def settings(self, config: Config) -> Config:
        """A waiver or a runtime path that names one version holds for the others too."""
        waivers = {(each.unit, each.rule, each.findings): each for each in config.waivers}
        copies = {
            (key, each.rule, each.findings): each._replace(unit=key)
            for each in sorted(config.waivers, key=lambda each: each.expires or "never")
            for key in self._in_other_versions(each.unit)
        }
        units = {key: each for unit, each in config.units.items() for key in self._in_other_versions(unit)}
        added = [copy for name, copy in copies.items() if name not in waivers]
        return config._replace(waivers=(*config.waivers, *added), units={**units, **config.units})

    def is_out_of_use(self, key: str) -> bool:
        """Whether it is part of a plugin that is neither installed nor loaded by a running agent."""
        is_offered = any(is_under(key, folder) for folder in self._offering)
        return is_offered and not any(is_under(key, folder) for folder in self._in_use)

    def superseded(self, lock: Lock) -> list[str]:
        """The keys that `lock` no longer needs."""
        approvals = self.approvals(lock)
        in_use = {key: entry for key, entry in approvals.items() if self._version_of(key) in self._installed}
        return superseded(filter(self._is_uninstalled, lock), in_use)

    def is_on_disk(self, key: str) -> bool:
        return self._exists(self._version_of(key) or key)

    @cached_property
    def _offering(self) -> set[str]:
        return set(map(self._key, self.shared_folders))

    @cached_property
    def _in_use(self) -> set[str]:
        return set(map(self._key, home_folders(self._home))) - self._caches | self._installed

    def _is_uninstalled(self, key: str) -> bool:
        version = self._version_of(key)
        is_installed = version in self._installed or any(is_under(key, root) for root in self.in_place)
        return bool(version) and not is_installed

    def _version_of(self, key: str) -> str:
        """The version folder that holds `key`, or ""."""
        for cache in self._caches:
            if key.startswith(f"{cache}/"):
                inner = prefixes(key[len(cache) + 1 :])[VERSION_DEPTH - 1 : VERSION_DEPTH]
                return f"{cache}/{inner[0]}" if inner else ""
        return ""

    def _by_version(self, lock: Lock) -> dict[str, Lock]:
        versions: dict[str, Lock] = {}
        for key, entry in lock.items():
            if version := self._version_of(key):
                versions.setdefault(version, {})[key] = entry
        return versions

    def _in_other_versions(self, key: str) -> list[str]:
        version = self._version_of(key)
        plugin = version.rpartition("/")[0]
        others = self._on_disk(plugin) if plugin in self._plugins else []
        return [moved(key, version, other) for other in others if other != version]

    def _on_disk(self, plugin: str) -> list[str]:
        folders = children(os.path.join(self._home, plugin))
        keys = [f"{plugin}/{folder.name}" for folder in folders if folder.is_dir(follow_symlinks=False)]
        # The record may give one of these folders to another plugin.
        return [key for key in keys if key not in self.in_place]

    def _age(self, version: str) -> tuple[float, list[str]]:
        """Only picks among approved versions. A version may be a commit id, so names cannot order them."""
        numbers = [part.zfill(12) for part in version.rpartition("/")[2].split(".")]
        with suppress(OSError):
            return os.stat(os.path.join(self._home, version)).st_mtime, numbers
        return 0, numbers

    def _exists(self, key: str) -> bool:
        return os.path.lexists(os.path.join(self._home, key))

    def _key(self, path: str) -> str:
        """As the walk names it: by its real path, unless a link takes it out of the home directory."""
        real, path = os.path.realpath(path), os.path.normpath(path)
        leaves = is_within(path, self._home) and not is_within(real, self._home)
        return key_of(self._home, path if leaves else real)
