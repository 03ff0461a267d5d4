"""Codex. It has no skill tool: the model reads SKILL.md through the shell, and `$name` injects it."""

from __future__ import annotations

import json
import os
import re

from skillvouch.agents.base import Agent
from skillvouch.agents.gate.events import Request, text
from skillvouch.agents.gate.plugins import plugin_entries, plugin_names
from skillvouch.agents.gate.shelves import DEEPEST, Shelf, Surroundings, children, several, table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any

    from skillvouch.agents.gate.events import Event, Stage
    from skillvouch.agents.gate.shelves import Entry

_ADMIN_SKILLS = "/etc/codex/skills"


class Codex(Agent):
    name = "codex"
    title = "Codex"
    home_variable = "CODEX_HOME"
    settings_name = "hooks.json"
    other_settings = ("config.toml",)
    stages: Mapping[str, Stage] = {
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "tool",
    }
    shell_tools = ("Bash",)
    patch_tool = "apply_patch"
    delegates = ("spawn_agent", "send_input", "wait_agent", "resume_agent", "close_agent")
    can_ask = False
    attaches_files = False
    after_install = "It skips hooks until you trust them: start Codex and review them under /hooks."

    def bundled_folder(self) -> str:
        return os.path.join(self.home(), "skills", ".system")

    def entries(self, around: Surroundings) -> Iterator[Entry]:
        own = os.path.join(self.home(), "skills")
        yield from Shelf(None).skills(self.bundled_folder(), DEEPEST)
        yield from Shelf(None, managed=True).skills(_ADMIN_SKILLS, DEEPEST)
        for folder in (own, os.path.join(around.home, ".agents", "skills")):
            yield from Shelf(None).skills(folder, DEEPEST)
        for project in around.projects:
            for folder in (".agents", ".codex"):
                yield from Shelf(project).skills(os.path.join(project, folder, "skills"), DEEPEST)
        for marketplace in children(os.path.join(self.home(), "plugins", "cache")):
            for plugin in children(marketplace.path):
                for version in filter(os.path.isdir, children(plugin.path)):
                    for prefix in plugin_names(plugin.name, version.path):
                        yield from plugin_entries(Shelf(None, prefix=prefix, plugin=version.path), DEEPEST)

    def claims(self, entry: Entry, declared: str) -> list[tuple[str, int]]:
        # One rank for all: skills that share a name are all listed.
        name = declared or entry.name
        return [(name, 0), (f"{entry.shelf.prefix}:{name}", 0)] if entry.shelf.prefix else [(name, 0)]

    def requests(self, event: Event) -> list[Request]:
        if event.stage == "prompt":
            texts, names = [text(event.fields, "prompt")], []
        elif event.tool.endswith(("spawn_agent", "send_input")):
            items = [table(item) for item in several(event.arguments.get("items"))]
            texts = [text(event.arguments, "message", ""), *(text(item, "text", "") for item in items)]
            names = [text(item, "name", "") for item in items]
        else:
            return []
        for name in re.findall(r"\$([A-Za-z0-9_:-]+)", " ".join(texts)):
            names += [name, name.rstrip(":")]
        return [Request("skill", name, certain=False) for name in dict.fromkeys(names) if name]

    def mentioned_paths(self, prompt: str) -> list[str]:
        # `[$anything](path)` injects the skill at that path.
        return [
            path.strip() for path in re.findall(r"\[\$[\w:-]+\]\s*\((?:skill://)?([^)]{1,4096})\)", prompt)
        ]

    def sample(self, skill: str) -> dict[str, Any]:
        call = {"tool_name": "Bash", "tool_input": {"command": f"cat .codex/skills/{skill}/SKILL.md"}}
        return {"hook_event_name": "PreToolUse", **call}

    def obstacles(self, path: str, hooks: list[tuple[str, int, int, dict[str, Any]]], cwd: str) -> list[str]:
        projects = reversed(Surroundings([cwd]).projects)
        paths = [os.path.join(folder, "config.toml") for folder in (self.home(), *map(self.folder, projects))]
        layers = {layer: _read_toml(layer) for layer in paths}
        found = []
        switches = {layer: table(config.get("features")).get("hooks") for layer, config in layers.items()}
        for layer in [layer for layer, on in switches.items() if on is not None][-1:]:
            if not switches[layer]:
                found.append(f"{layer} sets features.hooks to false. Remove that key.")
        states = table(table(layers[paths[0]].get("hooks")).get("state"))
        for event, group_index, index, group in hooks:
            label = re.sub(r"(?<!^)(?=[A-Z])", "_", event).lower()
            keys = [f"{file}:{label}:{group_index}:{index}" for file in (path, os.path.realpath(path))]
            state = table(states.get(keys[0]) or states.get(keys[1]))
            if state.get("enabled") is False:
                found.append("The hooks are disabled in Codex. Enable them under /hooks.")
            elif state.get("trusted_hash") != _identity(label, group["hooks"][index]):
                found.append("The hooks are not trusted, so Codex skips them. Review them under /hooks.")
        return list(dict.fromkeys(found))


def _read_toml(path: str) -> dict[str, Any]:
    import tomllib

    from skillvouch.files import read_regular
    from skillvouch.limits import SETTINGS_BYTES

    try:
        return tomllib.loads(read_regular(path, SETTINGS_BYTES)[0].decode("utf-8-sig"))
    except (OSError, ValueError):
        return {}


def _identity(label: str, handler: dict[str, Any]) -> str:
    """The hash that Codex stores when the user trusts a hook."""
    from skillvouch.discovery.units import digest_of

    identity = {"event_name": label, "hooks": [{"async": False, **handler}]}
    return digest_of(json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode())


AGENT = Codex()
