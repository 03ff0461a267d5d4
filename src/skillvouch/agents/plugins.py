"""Listing what a plugin supplies. The agents' plugins and extensions share one layout."""

from __future__ import annotations

import os

from skillvouch.agents.locations import SKILL_FILE, Loadable, Location, children, is_path, read_json, several
from skillvouch.agents.registry import PLUGIN_MANIFESTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

    from skillvouch.agents.plugin_record import PluginRecord
    from skillvouch.base.results import Kind

_COLLECTIONS: dict[str, Kind] = {"commands": "command", "agents": "subagent"}
PLAIN_MANIFESTS = ("plugin.json", ".plugin/plugin.json")
"""Copilot CLI's. The names are too common to tell a plugin by, outside its store."""
_COPILOTS = (*PLAIN_MANIFESTS, ".github/plugin/plugin.json")


def in_copilots_store(root: str) -> bool:
    return root.split(os.sep)[-3:-2] == ["installed-plugins"]


def _read(root: str, names: tuple[str, ...]) -> list[dict[str, Any]]:
    return [manifest for name in names if (manifest := read_json(os.path.join(root, name)))]


def manifests(root: str) -> list[dict[str, Any]]:
    found = _read(root, PLUGIN_MANIFESTS)
    return found if found and not in_copilots_store(root) else found + _read(root, _COPILOTS)


def plugin_names(known_as: str, root: str) -> list[str]:
    """What may stand before the colon in `plugin:skill`."""
    return sorted({known_as, *(str(manifest.get("name", known_as)) for manifest in manifests(root))})


def cached_plugins(cache: str) -> Iterator[tuple[str, str, str]]:
    """The marketplace, name and root of each plugin in a cache laid out as `MARKETPLACE/NAME/VERSION`."""
    for marketplace in children(cache):
        for plugin in children(marketplace.path):
            for version in filter(os.path.isdir, children(plugin.path)):
                yield marketplace.name, plugin.name, version.path


def uninstalled_entries(records: Iterable[PluginRecord], path: str) -> dict[str, Loadable]:
    """By real path, the parts of the version that holds `path`, if that is cached but no longer installed."""
    roots = filter(None, (record.uninstalled_version(path) for record in records))
    locations = (Location(None, plugin=root) for root in roots)
    return {os.path.realpath(entry.path): entry for at in locations for entry in plugin_entries(at)}


def plugin_entries(
    location: Location, levels: int = 1, listing: dict[str, Any] | None = None
) -> Iterator[Loadable]:
    """The plugin at `location.plugin` and its parts. `listing` is its row in a marketplace."""
    root = location.plugin
    declarations = [*manifests(root), listing or {}]
    yield Loadable("plugin", root, location.prefix, location)
    for folder in dict.fromkeys([root, *_places(root, "skills", declarations)]):
        if os.path.exists(os.path.join(folder, SKILL_FILE)):
            yield Loadable("skill", folder, os.path.basename(folder), location)
    for folder in _places(root, "skills", declarations):
        yield from location.skills(folder, levels)
    for key, kind in _COLLECTIONS.items():
        for place in _places(root, key, declarations):
            if os.path.isfile(place):
                yield Loadable(kind, place, os.path.basename(place).removesuffix(".md"), location)
            yield from location.files(kind, place)


def runs_hooks(root: str) -> bool:
    """Whether the plugin has hooks, which the agent runs without anyone activating anything."""
    has_file = any(map(os.path.lexists, (os.path.join(root, "hooks", "hooks.json"), *_root_hooks(root))))
    return has_file or any(manifest.get("hooks") for manifest in manifests(root))


def hook_files(root: str) -> list[str]:
    """The declarations of the plugin's hooks, and the scripts kept beside them."""
    places = _places(root, "hooks", manifests(root))
    return [*_root_hooks(root), *places, *(child.path for place in places for child in children(place))]


def _root_hooks(root: str) -> list[str]:
    return [os.path.join(root, "hooks.json")] if in_copilots_store(root) else []


def _places(root: str, key: str, declarations: list[dict[str, Any]]) -> list[str]:
    paths = [path for declared in declarations for path in several(declared.get(key))]
    usable = [path for path in (key, *paths) if isinstance(path, str) and is_path(path)]
    return list(dict.fromkeys(os.path.normpath(os.path.join(root, path)) for path in usable))
