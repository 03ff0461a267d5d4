"""GitHub Copilot CLI. It also runs a trusted project's Claude Code hooks, with Claude Code's field names."""

from __future__ import annotations

import os

from skillvouch.agents.base import CLOUD_CAVEAT, Agent
from skillvouch.agents.events import Request, text, tool_call
from skillvouch.agents.locations import (
    Location,
    Workspace,
    children,
    folders_named,
    is_path,
    read_json,
    several,
    table,
)
from skillvouch.agents.plugins import plugin_entries, plugin_names
from skillvouch.base import userdirs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any

    from skillvouch.agents.events import Answer, Event, Role, Stage
    from skillvouch.agents.locations import Loadable

_TOOLS = {
    "skill": "Skill",
    "task": "Agent",
    "bash": "Bash",
    "powershell": "PowerShell",
    "view": "Read",
    "grep": "Grep",
    "rg": "Grep",
    "glob": "Glob",
    "create": "Write",
    "edit": "Edit",
    "web_fetch": "WebFetch",
    "read_bash": "BashOutput",
    "stop_bash": "KillShell",
    "list_bash": "TaskList",
    "list_agents": "ListAgents",
    "read_agent": "TaskOutput",
    "ask_user": "AskUserQuestion",
    # The session's own list of tasks.
    "sql": "TodoWrite",
    "update_todo": "TodoWrite",
    "tool_search_tool": "ToolSearch",
}
# Its events do not say their name, but each has a field that the ones after it lack.
_EVENT_BY_FIELD = {
    "toolName": "preToolUse",
    "tool_name": "preToolUse",
    "prompt": "userPromptSubmitted",
    "source": "sessionStart",
}
_PROJECT_SETTINGS = ("copilot/settings.json", "copilot/settings.local.json")
_TYPED_SKILL = r'<skill-context name="(.*?)">\s*Base directory for this skill:'


class Copilot(Agent):
    name = "copilot"
    title = "Copilot CLI"
    home_variable = "COPILOT_HOME"
    settings_name = "hooks/skillvouch.json"
    settings_header: Mapping[str, object] = {"version": 1}
    other_settings = ("settings.json", "config.json", *_PROJECT_SETTINGS)
    # Hooks run in bash, and whatever else it prints turns a refused prompt into an allowed one.
    hook_env: Mapping[str, str] = {"BASH_ENV": "", "SHELLOPTS": ""}
    needs_json = True
    runs_in_cloud = True
    stages: Mapping[str, Stage] = {
        "sessionStart": "start",
        "userPromptSubmitted": "prompt",
        "preToolUse": "tool",
    }
    shell_tools = ("Bash", "PowerShell")
    patch_tool = "apply_patch"
    read_tools: Mapping[str, str] = {"Read": "path", "Grep": ""}
    write_tools: Mapping[str, str] = {"Write": "path", "Edit": "path"}
    fileless_tools = ("Glob", "Skill", "Agent")
    delegates = ("Skill", "Agent")
    start_variable = "COPILOT_PROJECT_DIR"
    rereads_skills = False

    def default_home(self) -> str:
        return os.path.join(userdirs.home(), ".copilot")

    def folder(self, owner: str) -> str:
        return os.path.join(owner, ".github")

    @property
    def skill_folders(self) -> tuple[str, ...]:
        return (".agents/skills", ".claude/skills", ".github/skills")

    def is_used_in(self, project: str) -> bool:
        names = ("skills", "agents", "hooks", "copilot", "copilot-instructions.md")
        return any(os.path.exists(os.path.join(self.folder(project), name)) for name in names)

    def outside_settings(self) -> list[str]:
        # A hook in another file can change a call after the gate has passed it.
        return [os.path.join(self.home(), "hooks")]

    def plugin_stores(self) -> list[str]:
        return [os.path.join(self.home(), "installed-plugins")]

    def user_folders(self) -> list[str]:
        if not self.was_gated():
            return [os.path.join(self.home(), "skills")]
        plugins = (root for _, root in self._plugins())
        return [*self._user_skill_folders(), os.path.join(self.home(), "agents"), *plugins]

    def _user_settings(self) -> list[str]:
        return [os.path.join(self.home(), name) for name in ("config.json", "settings.json")]

    def _user_skill_folders(self) -> list[str]:
        added = _added_folders(self._user_settings(), userdirs.home())
        return [
            os.path.join(self.home(), "skills"),
            os.path.join(userdirs.home(), ".agents", "skills"),
            *added,
        ]

    def _plugins(self) -> Iterator[tuple[str, str]]:
        """The name and root of each. One from a local marketplace is served from where it lies."""
        roots = {
            plugin.path: plugin.name
            for marketplace in children(*self.plugin_stores())
            for plugin in children(marketplace.path)
        }
        for path in self._user_settings():
            for plugin in map(table, several(read_json(path, comments=True).get("installedPlugins"))):
                root = str(plugin.get("cache_path"))
                if plugin.get("enabled") is False:
                    roots.pop(root, None)
                elif is_path(root) and os.path.isabs(root):
                    roots[root] = str(plugin.get("name"))
        return ((name, root) for root, name in roots.items() if os.path.isdir(root))

    def entries(self, workspace: Workspace) -> Iterator[Loadable]:
        for folder in self._user_skill_folders():
            yield from Location(None).all_skills(folder)
        yield from Location(None).files("subagent", os.path.join(self.home(), "agents"))
        for project in workspace.projects:
            location = Location(project)
            own = [os.path.join(project, *folder.split("/")) for folder in self.skill_folders]
            for folder in (*own, *_added_folders(self._settings_in(project), project)):
                yield from location.all_skills(folder)
            yield from location.files("command", os.path.join(project, ".claude", "commands"))
            for folder in (".github", ".claude"):
                yield from location.files("subagent", os.path.join(project, folder, "agents"))
        for name, root in self._plugins():
            for prefix in plugin_names(name, root):
                yield from plugin_entries(Location(None, prefix=prefix, plugin=root))

    def _settings_in(self, project: str) -> list[str]:
        own = (os.path.join(self.folder(project), *name.split("/")) for name in _PROJECT_SETTINGS)
        claudes = (
            os.path.join(project, ".claude", name) for name in ("settings.json", "settings.local.json")
        )
        return [*own, *claudes]

    def claims(self, entry: Loadable, declared: str) -> list[tuple[str, int]]:
        # One rank for all: its order of precedence is not documented.
        stem = entry.name.rpartition(":")[2].removesuffix(".agent")
        names = [declared or stem] if entry.kind == "skill" else [declared or stem, stem]
        prefixes = ["", f"{entry.location.prefix}:"] if entry.location.prefix else [""]
        return [(prefix + name, 0) for prefix in prefixes for name in names]

    def fold(self, role: Role, name: str) -> str:
        return name.strip().removeprefix("/").casefold()

    def translate(self, fields: dict[str, Any]) -> dict[str, Any]:
        name = next((name for field, name in _EVENT_BY_FIELD.items() if field in fields), "")
        # A subagent belongs to the session that started it.
        sessions = ("parentAgentId", "parent_agent_id", "sessionId", "session_id")
        session = next(filter(None, map(fields.get, sessions)), "")
        source = "startup" if fields.get("source") == "new" else fields.get("source")
        tool = fields.get("toolName", fields.get("tool_name"))
        call = tool_call(tool, fields.get("toolArgs", fields.get("tool_input")), _TOOLS)
        if tool == "str_replace_editor":
            # Earlier versions have this one tool for files. Its `command` is a verb.
            call["tool_name"] = "Read" if table(call["tool_input"]).pop("command", "") == "view" else "Edit"
        elif (
            call["tool_name"] == "Grep" and len(paths := several(table(call["tool_input"]).get("paths"))) == 1
        ):
            call["tool_input"]["path"] = paths[0]
        return fields | {"hook_event_name": name, "session_id": session, "source": source, **call}

    def requests(self, event: Event) -> list[Request]:
        if event.tool == "Skill":
            return [Request("skill", text(event.arguments, "skill"))]
        if event.tool == "Agent":
            return [Request("subagent", text(event.arguments, "agent_type"))]
        prompt = text(event.fields, "prompt") if event.stage == "prompt" else ""
        if "<skill-context" not in prompt:
            return []
        import re
        from html import unescape

        # A typed `/name` and a subagent's `skills:` arrive with the body in the prompt already.
        return [Request("skill", unescape(name)) for name in re.findall(_TYPED_SKILL, prompt)]

    def posix_shell(self) -> str:
        return "bash"

    def hook_group(self, event: str, command: str, seconds: int) -> dict[str, Any]:
        shell = "powershell" if os.name == "nt" else "bash"
        return {"type": "command", shell: command, "timeoutSec": seconds, "env": dict(self.hook_env)}

    def reply(self, event: Event, answer: Answer) -> dict[str, Any]:
        if answer.outcome == "allow":
            return {"type": "progress", "message": answer.notice} if answer.notice else {}
        if event.stage != "tool":
            return {"decision": "block", "reason": answer.reason}
        return {"permissionDecision": answer.outcome, "permissionDecisionReason": answer.reason}

    def failure_reply(self, reason: str) -> dict[str, Any]:
        denial = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"decision": "block", "reason": reason, **denial}

    def sample(self, skill: str) -> dict[str, Any]:
        return {"hook_event_name": "preToolUse", "tool_name": "skill", "tool_input": {"skill": skill}}

    def caveat(self, *, in_project: bool) -> str:
        trusted = "It runs a project's hooks only in folders that you have trusted in it."
        return f"{trusted} {CLOUD_CAVEAT}" if in_project else ""

    def obstacles(self, path: str, hooks: list[tuple[str, int, int, dict[str, Any]]], cwd: str) -> list[str]:
        projects = (layer for project in Workspace(cwd).projects for layer in self._settings_in(project))
        return [
            f"{layer} sets disableAllHooks. Remove that key."
            for layer in (path, *self._user_settings(), *projects)
            if read_json(layer, comments=True).get("disableAllHooks")
        ]


def _added_folders(settings: list[str], base: str) -> list[str]:
    named = (
        each for path in settings for each in several(read_json(path, comments=True).get("skillDirectories"))
    )
    return folders_named(named, base)


AGENT = Copilot()
