"""A plugin: what is left of its folder without its skills, commands and subagents."""

import os
from collections.abc import Collection

from skillvouch.agents.plugins import PLAIN_MANIFESTS, in_copilots_store
from skillvouch.base import limits
from skillvouch.base.files import read_regular
from skillvouch.base.paths import posix_name
from skillvouch.units.kinds.base import UnitKind
from skillvouch.units.locations import AGENT_FOLDERS

PLUGIN_MANIFESTS = (
    ".claude-plugin/plugin.json",
    ".codex-plugin/plugin.json",
    ".cursor-plugin/plugin.json",
    ".github/plugin/plugin.json",
    "gemini-extension.json",
)
_MANIFEST_TOPS = frozenset(manifest.split("/")[0] for manifest in PLUGIN_MANIFESTS)
_HOOKS = "hooks/hooks.json"
_SETTINGS = (*PLUGIN_MANIFESTS, _HOOKS, ".mcp.json", ".lsp.json")


class Plugin(UnitKind):
    name = "plugin"
    is_file = False
    lock_version = 1
    metadata = "json"
    follows_references = False
    is_bundle = True

    def marks(self, folder: str, names: Collection[str]) -> bool:
        if (not _MANIFEST_TOPS.isdisjoint(names) or in_copilots_store(folder)) and holds_plugin(folder):
            return True
        # The manifest is optional, but an agent's own folder may have a `hooks/` too.
        return (
            "hooks" in names
            and os.path.basename(folder).lower() not in AGENT_FOLDERS
            and os.path.lexists(os.path.join(folder, _HOOKS))
        )

    def entry_among(self, names: Collection[str]) -> str | None:
        return next((name for name in (*PLUGIN_MANIFESTS, _HOOKS, *PLAIN_MANIFESTS) if name in names), None)

    def root_paths(self, folder: str) -> Collection[str]:
        return (*_SETTINGS, ".claude-plugin", "hooks", "scripts", "bin", "lib", *_paths_it_runs(folder))


def holds_plugin(folder: str) -> bool:
    manifests = PLUGIN_MANIFESTS + PLAIN_MANIFESTS * in_copilots_store(folder)
    above = os.path.join(folder, "")
    return any(os.path.lexists(above + manifest) for manifest in manifests)


def _paths_it_runs(folder: str) -> set[str]:
    """What a plugin's settings name, each script with its folder, since it may import its neighbours."""
    import re

    mention = re.compile(r"""(?:(?:_ROOT|extensionPath)\}?\\?"?|["\s]\.)(?:/|\$\{/\})([^\s"'\\;|&)]+)""")
    paths: set[str] = set()
    pending = list(_SETTINGS)
    for settings in pending:
        try:
            text = read_regular(os.path.join(folder, settings), limits.FILE_BYTES, follow=False)[0]
        except OSError:
            continue
        for named in mention.findall(text.decode("utf-8", "replace")):
            path = posix_name(os.path.normpath(named))
            if path.split("/")[0] in ("", ".", ".."):
                continue
            is_file = not os.path.isdir(os.path.join(folder, path))
            paths.add((os.path.dirname(path) if is_file else "") or path)
            if path.endswith(".json") and path not in pending:
                pending.append(path)
    return paths
