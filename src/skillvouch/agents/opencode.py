"""OpenCode 1 and 2. They have no command hooks, so the plugin in `gate/opencode.js` makes the events."""

from __future__ import annotations

import os

from skillvouch.agents.base import Agent
from skillvouch.agents.events import Request, text, tool_call
from skillvouch.agents.locations import (
    Loadable,
    Location,
    children,
    folders_named,
    parse_jsonc,
    several,
    table,
)
from skillvouch.base import userdirs
from skillvouch.base.files import read_regular
from skillvouch.base.limits import SETTINGS_BYTES
from skillvouch.base.paths import ancestors

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any

    from skillvouch.agents.events import Answer, Event, Stage
    from skillvouch.agents.locations import Workspace
    from skillvouch.base.results import Kind

_TOOLS = {
    "skill": "Skill",
    "task": "Agent",
    "subagent": "Agent",
    "bash": "Bash",
    "shell": "Bash",
    "read": "Read",
    "grep": "Grep",
    "glob": "Glob",
    "list": "Glob",
    "lsp": "LSP",
    "write": "Write",
    "edit": "Edit",
    "webfetch": "WebFetch",
    "websearch": "WebSearch",
    "todowrite": "TodoWrite",
    "question": "AskUserQuestion",
}
_CONFIGS = ("opencode.json", "opencode.jsonc")
_INLINE_CONFIG = "OPENCODE_CONFIG_CONTENT"
_PLUGIN_ID = "skillvouch"
_SKILLS = ("skills", "skill")
_FILES: dict[str, Kind] = {
    "commands": "command",
    "command": "command",
    "agents": "subagent",
    "agent": "subagent",
}


class OpenCode(Agent):
    name = "opencode"
    title = "OpenCode"
    home_variable = "OPENCODE_CONFIG_DIR"
    settings_name = "plugins/skillvouch.js"
    plugin_template = "opencode.js"
    # A config can switch the gate off, and another plugin can change a call after the gate has passed it.
    other_settings = (*_CONFIGS, "plugins", "plugin")
    stages: Mapping[str, Stage] = {"start": "start", "prompt": "prompt", "command": "typed", "tool": "tool"}
    shell_tools = ("Bash",)
    patch_tool = "apply_patch"
    read_tools: Mapping[str, str] = {"Read": "", "Grep": ""}
    write_tools: Mapping[str, str] = {"Write": "", "Edit": ""}
    fileless_tools = ("Glob", "Skill", "Agent")
    delegates = ("Skill", "Agent")
    can_ask = False
    attaches_files = False
    rereads_skills = False

    def default_home(self) -> str:
        return _xdg_folder("XDG_CONFIG_HOME", ".config")

    @property
    def skill_folders(self) -> tuple[str, ...]:
        return (".agents/skills", ".claude/skills", ".opencode/skills")

    def is_used_in(self, project: str) -> bool:
        return any(os.path.exists(os.path.join(project, name)) for name in (".opencode", *_CONFIGS))

    def project_settings(self, project: str) -> list[str]:
        return _configs([project, self.folder(project)])

    def outside_settings(self) -> list[str]:
        named = filter(None, [os.environ.get("OPENCODE_CONFIG")])
        return [*(os.path.join(home, name) for home in self.homes() for name in self.other_settings), *named]

    def homes(self) -> list[str]:
        # Version 1 reads all three, wherever the variable points.
        return list(dict.fromkeys([self.home(), self.default_home(), self.folder(userdirs.home())]))

    def user_folders(self) -> list[str]:
        if not self.was_gated():
            return [os.path.join(self.home(), "skills")]
        files = (os.path.join(home, name) for home in self.homes() for name in _FILES)
        return [*self._user_skill_folders(), *files]

    def _user_skill_folders(self) -> list[str]:
        home = userdirs.home()
        return [
            *(os.path.join(folder, name) for folder in self.homes() for name in _SKILLS),
            *(os.path.join(home, folder, "skills") for folder in (".claude", ".agents")),
            *_configured(self.homes(), home),
            # Where it downloads the skills that its settings name by URL.
            os.path.join(_xdg_folder("XDG_CACHE_HOME", ".cache"), "skills"),
        ]

    def entries(self, workspace: Workspace) -> Iterator[Loadable]:
        yield from _entries(Location(None), self._user_skill_folders(), self.homes())
        for project in workspace.projects:
            own = self.folder(project)
            skills = [
                os.path.join(project, *name.split("/")) for name in (*self.skill_folders, ".opencode/skill")
            ]
            yield from _entries(Location(project), skills + _configured([project, own], project), [own])

    def claims(self, entry: Loadable, declared: str) -> list[tuple[str, int]]:
        # Version 1 goes by the frontmatter and version 2 by the folder. Version 1 settles a clash at random.
        return [(name, 0) for name in (entry.name.replace(":", "/"), entry.name, declared) if name]

    def translate(self, fields: dict[str, Any]) -> dict[str, Any]:
        return fields | tool_call(fields.get("tool_name"), fields.get("tool_input"), _TOOLS)

    def requests(self, event: Event) -> list[Request]:
        # Its settings and plugins define commands and agents too, so such a name need not be a file's.
        agents = several(event.fields.get("agents"))
        if event.tool == "Agent":
            agents = [event.arguments.get(key) for key in ("subagent_type", "agent")]
        requests = [Request("subagent", name, certain=False) for name in agents if isinstance(name, str)]
        skills = [table(skill) for skill in several(event.fields.get("skills"))]
        requests += [Request("skill", text(each, "name"), folder=text(each, "folder", "")) for each in skills]
        if event.tool == "Skill" and not skills:
            # Version 1 heeds `name` and version 2 `id`, whatever else the model passes.
            keys = [key for key in ("id", "name") if key in event.arguments] or ["name"]
            requests += [Request("skill", text(event.arguments, key)) for key in keys]
        if event.stage == "typed":
            requests.append(Request("skill", text(event.fields, "command"), certain=False))
        return requests

    def reply(self, event: Event, answer: Answer) -> dict[str, Any]:
        return {"decision": answer.outcome, "reason": answer.reason, "notice": answer.notice}

    def sample(self, skill: str) -> dict[str, Any]:
        return {"hook_event_name": "tool", "tool_name": "skill", "tool_input": {"name": skill}}

    def obstacles(self, path: str, hooks: list[tuple[str, int, int, dict[str, Any]]], cwd: str) -> list[str]:
        switches = ["OPENCODE_PURE"] + ["OPENCODE_DISABLE_PROJECT_CONFIG"] * (path != self.settings_path())
        found = [
            f"The environment sets {name}, under which the plugin is not loaded. Remove it."
            for name in switches
            if os.environ.get(name, "").lower() in ("1", "true")
        ]
        above = (file for folder in ancestors(cwd) for file in self.project_settings(folder))
        files = (*_configs(self.homes()), os.environ.get("OPENCODE_CONFIG", ""), *above)
        layers = {file: _read_config(file) for file in files if file}
        layers[_INLINE_CONFIG] = _parsed(os.environ.get(_INLINE_CONFIG, ""))
        return found + [
            f"{layer} switches the gate off in OpenCode 2, through `plugins`. Remove that entry, "
            f'or put "{_PLUGIN_ID}" after it.'
            for layer, settings in layers.items()
            if _removes_gate(settings)
        ]


def _removes_gate(settings: dict[str, Any]) -> bool:
    """In `plugins`, `-ID` removes a plugin and `ID` brings it back. `*` stands for all."""
    entries = map(str, (*several(settings.get("plugin")), *several(settings.get("plugins"))))
    about_gate = [entry for entry in entries if entry.removeprefix("-") in ("*", _PLUGIN_ID)]
    return bool(about_gate) and about_gate[-1].startswith("-")


def _read_config(path: str) -> dict[str, Any]:
    try:
        return _parsed(read_regular(path, SETTINGS_BYTES)[0].decode("utf-8-sig", "replace"))
    except OSError:
        return {}


def _parsed(config: str) -> dict[str, Any]:
    """OpenCode fills in `{env:NAME}` before it parses."""
    import re

    filled = re.sub(r"\{env:([^{}]+)\}", lambda found: os.environ.get(found[1], ""), config)
    try:
        return table(parse_jsonc(filled))
    except (ValueError, RecursionError):
        return {}


def _configs(folders: list[str]) -> list[str]:
    return [os.path.join(folder, name) for folder in folders for name in _CONFIGS]


def _xdg_folder(variable: str, default: str) -> str:
    """It uses these folders on every system."""
    return os.path.join(os.environ.get(variable) or os.path.join(userdirs.home(), default), "opencode")


def _configured(folders: list[str], base: str) -> list[str]:
    """The folders of skills that the settings add: `skills.paths` in version 1, `skills` in version 2."""
    settings = (_read_config(path).get("skills") for path in _configs(folders))
    return folders_named(
        (path for each in settings for path in several(table(each).get("paths", each))), base
    )


def _entries(location: Location, skill_folders: list[str], own_folders: list[str]) -> Iterator[Loadable]:
    for folder in dict.fromkeys(skill_folders):
        yield from location.all_skills(folder, nested=True)
        # Version 2 takes any Markdown file here for a skill, which could stand in for a locked one.
        for child in children(folder):
            if child.name.endswith(".md") and child.name != "SKILL.md" and child.is_file():
                yield Loadable("command", child.path, child.name[:-3], location)
    for folder in own_folders:
        for name, kind in _FILES.items():
            yield from location.files(kind, os.path.join(folder, name))


AGENT = OpenCode()
