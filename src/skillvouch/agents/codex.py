"""Codex. It has no skill tool: the model reads SKILL.md through the shell, and `$name` injects it."""

from __future__ import annotations

import os
import re

from skillvouch.agents.base import Agent
from skillvouch.agents.events import Request, text
from skillvouch.agents.locations import DEEPEST, Location, Workspace, several, table
from skillvouch.agents.plugin_record import PluginRecord
from skillvouch.agents.plugins import cached_plugins, plugin_entries, plugin_names
from skillvouch.base import userdirs
from skillvouch.base.paths import ancestors

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any

    from skillvouch.agents.events import Event, Stage
    from skillvouch.agents.locations import Loadable

_ADMIN = "/etc/codex"
_PROJECT_FOLDERS = (".agents", ".codex")
# The second is the feature's older name.
_HOOK_FEATURES = ("hooks", "codex_hooks")


class Codex(Agent):
    name = "codex"
    title = "Codex"
    home_variable = "CODEX_HOME"
    settings_name = "hooks.json"
    other_settings = ("config.toml", ".env")
    reads_shared_skills = True
    stages: Mapping[str, Stage] = {
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "tool",
    }
    shell_tools = ("Bash",)
    patch_tool = "apply_patch"
    delegates = ("spawn_agent", "send_input", "wait_agent", "resume_agent", "close_agent")
    can_ask = False
    keeps_text = False
    attaches_files = False
    after_install = "It skips hooks until you trust them: start Codex and review them under /hooks."

    def outside_settings(self) -> list[str]:
        return [_ADMIN]

    def homes(self) -> list[str]:
        return [self.home(), os.path.join(userdirs.home(), ".agents")]

    def plugin_stores(self) -> list[str]:
        return [os.path.join(self.home(), "plugins", "cache")]

    def plugin_record(self) -> PluginRecord:
        # Its cache is its record: an update replaces the old version's folder.
        caches = self.plugin_stores()
        return PluginRecord([root for _, _, root in cached_plugins(*caches)], caches=caches)

    def bundled_folder(self) -> str:
        return os.path.join(self.home(), "skills", ".system")

    def entries(self, workspace: Workspace) -> Iterator[Loadable]:
        yield from Location(None).skills(self.bundled_folder(), DEEPEST)
        yield from Location(None, managed=True).skills(os.path.join(_ADMIN, "skills"), DEEPEST)
        for home in self.homes():
            yield from Location(None).skills(os.path.join(home, "skills"), DEEPEST)
        for project in workspace.projects:
            for folder in _PROJECT_FOLDERS:
                yield from Location(project).skills(os.path.join(project, folder, "skills"), DEEPEST)
        for owner in (None, *workspace.projects):
            folder = os.path.join(self.folder(owner) if owner else self.home(), "agents")
            yield from Location(owner).files("subagent", folder, suffix=".toml")
        for _, name, root in cached_plugins(*self.plugin_stores()):
            for prefix in plugin_names(name, root):
                yield from plugin_entries(Location(None, prefix=prefix, plugin=root), DEEPEST)

    def claims(self, entry: Loadable, declared: str) -> list[tuple[str, int]]:
        # One rank for all: skills that share a name are all listed.
        name = declared or entry.name
        return [(name, 0), (f"{entry.location.prefix}:{name}", 0)] if entry.location.prefix else [(name, 0)]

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
        found = [Request("skill", name, certain=False) for name in dict.fromkeys(names) if name]
        if event.tool.endswith("spawn_agent"):
            # Not certain, since its own roles and those of config.toml have no file here.
            role = text(event.arguments, "agent_type", "").strip() or "default"
            found.append(Request("subagent", role, certain=False))
        return found

    def mentioned_paths(self, prompt: str) -> list[str]:
        # `[$anything](path)` injects the skill at that path.
        return [
            path.strip() for path in re.findall(r"\[\$[\w:-]+\]\s*\((?:skill://)?([^)]{1,4096})\)", prompt)
        ]

    def posix_shell(self) -> str:
        shell = os.environ.get("SHELL", "")
        return shell if os.path.isabs(shell) and shell.endswith("sh") else "/bin/sh"

    def sample(self, skill: str) -> dict[str, Any]:
        call = {"tool_name": "Bash", "tool_input": {"command": f"cat .codex/skills/{skill}/SKILL.md"}}
        return {"hook_event_name": "PreToolUse", **call}

    def obstacles(self, path: str, hooks: list[tuple[str, int, int, dict[str, Any]]], cwd: str) -> list[str]:
        projects = Workspace(cwd).projects
        own = os.path.join(self.home(), "config.toml")
        paths = [
            os.path.join(_ADMIN, "config.toml"),
            own,
            *(os.path.join(self.folder(project), "config.toml") for project in reversed(projects)),
            os.path.join(_ADMIN, "managed_config.toml"),
            requirements := os.path.join(_ADMIN, "requirements.toml"),
        ]
        layers = {layer: _read_toml(layer) for layer in paths}
        found = [*_features_off(layers), *_skills_above(layers, cwd, projects)]
        if layers[requirements].get("allow_managed_hooks_only"):
            found.append(
                f"{requirements} allows only managed hooks. Ask an administrator to add the gate there."
            )
        states = table(table(layers[own].get("hooks")).get("state"))
        for event, group_index, index, group in hooks:
            label = re.sub(r"(?<!^)(?=[A-Z])", "_", event).lower()
            keys = [f"{file}:{label}:{group_index}:{index}" for file in (path, os.path.realpath(path))]
            state = table(states.get(keys[0]) or states.get(keys[1]))
            if state.get("enabled") is False:
                found.append("The hooks are disabled in Codex. Enable them under /hooks.")
            elif state.get("trusted_hash") != _identity(label, group["hooks"][index]):
                found.append("The hooks are not trusted, so Codex skips them. Review them under /hooks.")
        return list(dict.fromkeys(found))


def _features_off(layers: dict[str, dict[str, Any]]) -> Iterator[str]:
    profiles = [str(config["profile"]) for config in layers.values() if "profile" in config]
    for keys in (("features",), *(("profiles", profile, "features") for profile in profiles[-1:])):
        tables = layers
        for key in keys:
            tables = {layer: table(values.get(key)) for layer, values in tables.items()}
        for name in _HOOK_FEATURES:
            for layer in [layer for layer, features in tables.items() if name in features][-1:]:
                if not tables[layer][name]:
                    yield f"{layer} sets {'.'.join(keys)}.{name} to false. Remove that key."


def _skills_above(layers: dict[str, dict[str, Any]], cwd: str, projects: list[str]) -> Iterator[str]:
    """Codex looks for skills up to the project's root, and the gate up to the git repository's."""
    for layer in [layer for layer, config in layers.items() if "project_root_markers" in config][-1:]:
        markers, above = several(layers[layer]["project_root_markers"]), list(ancestors(cwd))
        roots = (at for at in above if any(os.path.exists(os.path.join(at, str(mark))) for mark in markers))
        for folder in above[: above.index(next(roots, cwd)) + 1]:
            has_skills = any(os.path.isdir(os.path.join(folder, name, "skills")) for name in _PROJECT_FOLDERS)
            if has_skills and folder not in (*projects, userdirs.home()):
                yield (
                    f"{layer} sets project_root_markers, so Codex lists the skills of {folder}, where the "
                    'gate does not look. Add ".git" to that list.'
                )


def _read_toml(path: str) -> dict[str, Any]:
    import tomllib

    from skillvouch.base.files import read_regular
    from skillvouch.base.limits import SETTINGS_BYTES

    try:
        return tomllib.loads(read_regular(path, SETTINGS_BYTES)[0].decode("utf-8-sig"))
    except (OSError, ValueError):
        return {}


def _identity(label: str, handler: dict[str, Any]) -> str:
    """The hash that Codex stores when the user trusts a hook."""
    import json
    from hashlib import sha256

    identity = {"event_name": label, "hooks": [{"async": False, **handler}]}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{sha256(text.encode()).hexdigest()}"


AGENT = Codex()
