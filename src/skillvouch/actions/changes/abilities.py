"""What a version of a unit names, ships and declares, as sets that two versions can be compared by."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from skillvouch.base.text import decode
from skillvouch.scanner.capabilities.hosts import url_hosts
from skillvouch.trifecta.declared import names_in
from skillvouch.units.describe import describe
from skillvouch.units.kinds.plugin import PLUGIN_MANIFESTS
from skillvouch.units.model import Snapshot
from skillvouch.units.scripts import is_script

_LOAD_TIME_SHELL = re.compile(r"(?<!\S)!`([^`\n]+)`|^[ \t]*```![^\n]*\n([^`]*)", re.MULTILINE)
_HOOK_FILES = ("hooks.json", ".mcp.json", *PLUGIN_MANIFESTS)


class Abilities(NamedTuple):
    hosts: frozenset[str]
    """Those of every link too, since an agent may follow one."""
    executables: frozenset[str]
    hooks: frozenset[str]
    """Commands that run without the model asking: hooks, MCP servers and load-time shell."""
    pre_approved: frozenset[str]
    denied: frozenset[str]
    granted: frozenset[str]


def abilities(snapshot: Snapshot) -> Abilities:
    frontmatter = describe(snapshot)
    texts = {name: decode(file.data) for name, file in snapshot.files.items()}
    hooks = set(_commands(frontmatter.loose.get("hooks"), "hook"))
    hooks.update(_commands(frontmatter.loose.get("mcpServers"), "MCP server"))
    for shell in _LOAD_TIME_SHELL.finditer(texts.get(snapshot.entry or "", "")):
        hooks.add(f"load-time shell: {' '.join((shell[1] or shell[2]).split())}")
    # What settings run is told by `scanner.settings`, which keeps their secrets out.
    hook_files = () if snapshot.unit.traits.configures_agent else _HOOK_FILES
    for name in (name for name in texts if name.lower().endswith(hook_files)):
        try:
            hooks.update(_commands(json.loads(texts[name]), name))
        except (ValueError, RecursionError):
            hooks.add(f"{name}: not valid JSON")
    fields = frontmatter.loose if snapshot.unit.traits.invocable else {}
    return Abilities(
        hosts=frozenset(host for text in texts.values() for host, _ in url_hosts(text)),
        executables=frozenset(
            name for name, file in snapshot.files.items() if file.executable or is_script(name, file)
        ),
        hooks=frozenset(hooks),
        pre_approved=frozenset(names_in(fields.get("allowed-tools"))),
        denied=frozenset(names_in(frontmatter.fields.get(snapshot.unit.traits.deny_key))),
        granted=frozenset(names_in(fields.get("tools"))),
    )


def _commands(value: object, place: str) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _commands(item, place)
    elif isinstance(value, dict):
        if "command" in value or (value.get("type") and ("url" in value or "prompt" in value)):
            words = [value.get("command") or value.get("url") or value.get("prompt"), value.get("args") or ""]
            yield f"{place}: {' '.join(map(str, words)).strip()}"
        for key, item in value.items():
            yield from _commands(item, place if key in ("hooks", "mcpServers") else f"{place} {key}")
