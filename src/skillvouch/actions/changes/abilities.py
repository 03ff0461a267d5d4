"""What a version of a unit can do, as sets that two versions can be compared by."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from skillvouch.base.text import decode
from skillvouch.trifecta.declared import names_in
from skillvouch.units.describe import describe
from skillvouch.units.kinds.plugin import PLUGIN_MANIFESTS
from skillvouch.units.model import Snapshot

_HOST = re.compile(r"://(?:[^\s/@\"'<>`]{1,200}@)?(\w[\w.-]{0,252}|\[[0-9a-fA-F:]{2,45}\])")
_LOAD_TIME_SHELL = re.compile(r"(?<!\S)!`([^`\n]+)`|^[ \t]*```![^\n]*\n([^`]*)", re.MULTILINE)
_SCRIPT = re.compile(r"\.(?:sh|bash|zsh|py|js|mjs|cjs|ts|ps1|bat|cmd|rb|pl)\Z")
_HOOK_FILES = ("hooks.json", ".mcp.json", *PLUGIN_MANIFESTS)


class Abilities(NamedTuple):
    hosts: frozenset[str]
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
    for name in (name for name in texts if name.lower().endswith(_HOOK_FILES)):
        try:
            hooks.update(_commands(json.loads(texts[name]), name))
        except (ValueError, RecursionError):
            hooks.add(f"{name}: not valid JSON")
    fields = frontmatter.loose if snapshot.unit.traits.invocable else {}
    return Abilities(
        hosts=frozenset(host.lower().rstrip(".") for text in texts.values() for host in _HOST.findall(text)),
        executables=frozenset(
            name
            for name, file in snapshot.files.items()
            if file.executable or file.data.startswith(b"#!") or _SCRIPT.search(name.lower())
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
