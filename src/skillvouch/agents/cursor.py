"""Cursor, from its documentation alone. It has no skill tool: the model reads SKILL.md.

It also runs Claude Code's hooks, and sends them its own events.
"""

from __future__ import annotations

import os

from skillvouch.agents.base import CLOUD_CAVEAT, Agent
from skillvouch.agents.events import Request, text, tool_call
from skillvouch.agents.locations import Location, is_path, several, table
from skillvouch.base import userdirs
from skillvouch.base.paths import meant_by

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any

    from skillvouch.agents.events import Answer, Event, Role, Stage
    from skillvouch.agents.locations import Loadable, Workspace

_TOOLS = {"Shell": "Bash", "Task": "Agent", "StrReplace": "Edit", "Delete": "Edit"}
_CLAUDE_EVENTS = {
    "SessionStart": "sessionStart",
    "UserPromptSubmit": "beforeSubmitPrompt",
    "PreToolUse": "preToolUse",
}
_ADMIN = ("/etc/cursor", "/Library/Application Support/Cursor", r"C:\ProgramData\Cursor")


class Cursor(Agent):
    name = "cursor"
    title = "Cursor"
    home_variable = ""
    settings_name = "hooks.json"
    settings_header: Mapping[str, object] = {"version": 1}
    windows_shell = "pipeline"
    needs_json = True
    runs_in_cloud = True
    stages: Mapping[str, Stage] = {
        "sessionStart": "start",
        "beforeSubmitPrompt": "prompt",
        "preToolUse": "tool",
        "beforeReadFile": "tool",
    }
    shell_tools = ("Bash",)
    patch_tool = "apply_patch"
    read_tools: Mapping[str, str] = {"Read": "", "Grep": ""}
    write_tools: Mapping[str, str] = {"Write": "", "Edit": ""}
    fileless_tools = ("Glob", "Agent")
    delegates = ("Agent",)
    can_ask = False
    start_variable = "CURSOR_PROJECT_DIR"

    @property
    def skill_folders(self) -> tuple[str, ...]:
        return (".agents/skills", ".claude/skills", ".codex/skills", ".cursor/skills")

    def outside_settings(self) -> list[str]:
        return list(filter(os.path.isabs, _ADMIN))

    def user_folders(self) -> list[str]:
        names = ("skills", "commands", "agents") if self.was_gated() else ("skills",)
        return [os.path.join(self.home(), name) for name in names]

    def entries(self, workspace: Workspace) -> Iterator[Loadable]:
        for owner in (None, *workspace.projects):
            location, base = Location(owner), owner or userdirs.home()
            for folder in self.skill_folders:
                yield from location.all_skills(os.path.join(base, *folder.split("/")))
            yield from location.files("command", os.path.join(self.folder(base), "commands"))
            for folder in (".cursor", ".claude"):
                yield from location.files("subagent", os.path.join(base, folder, "agents"))

    def claims(self, entry: Loadable, declared: str) -> list[tuple[str, int]]:
        # No order of precedence is documented, nor which of the two names counts.
        return [(name, 0) for name in (entry.name.replace(":", "/"), declared) if name]

    def fold(self, role: Role, name: str) -> str:
        return name.casefold()

    def translate(self, fields: dict[str, Any]) -> dict[str, Any]:
        name = text(fields, "hook_event_name")
        call = tool_call(fields.get("tool_name"), fields.get("tool_input"), _TOOLS)
        if name == "beforeReadFile":
            call = {"tool_name": "Read", "tool_input": {"file_path": text(fields, "file_path")}}
        elif isinstance(arguments := call["tool_input"], dict) and "working_directory" in arguments:
            arguments["workdir"] = arguments.pop("working_directory")
        # The user's hooks start in `~/.cursor`, so only the event says where the work is.
        folders = (fields.get("cwd"), *several(fields.get("workspace_roots")))
        folder = next((each for each in folders if isinstance(each, str) and is_path(each)), ".")
        files = (table(each).get("file_path") for each in several(fields.get("attachments")))
        return (
            fields
            | call
            | {
                "hook_event_name": _CLAUDE_EVENTS.get(name, name),
                "session_id": fields.get("conversation_id") or fields.get("session_id"),
                "cwd": meant_by(folder, os.getcwd())[-1],
                "source": "startup",
                "attached_paths": list(filter(None, files)),
            }
        )

    def requests(self, event: Event) -> list[Request]:
        # What it ships itself is not documented, so a name that stands for no file passes.
        if event.tool == "Agent":
            return [Request("subagent", text(event.arguments, "subagent_type", ""), certain=False)]
        words = text(event.fields, "prompt").split() if event.stage == "prompt" else []
        names = (word[1:].rstrip(".,;:!?)") for word in words if word.startswith("/"))
        return [Request("skill", name, certain=False) for name in dict.fromkeys(names)]

    def hook_group(self, event: str, command: str, seconds: int) -> dict[str, Any]:
        return {"command": command, "timeout": seconds, "failClosed": True}

    def reply(self, event: Event, answer: Answer) -> dict[str, Any]:
        """Under `failClosed` silence is a failure, so an allow is spelt out."""
        allowed, message = answer.outcome == "allow", answer.reason or answer.notice
        reply: dict[str, Any] = {"user_message": message} if message else {}
        if event.stage != "tool":
            return reply | {"continue": allowed}
        return reply | (
            {"permission": "allow"} if allowed else {"permission": "deny", "agent_message": message}
        )

    def failure_reply(self, reason: str) -> dict[str, Any]:
        return {"permission": "deny", "continue": False, "user_message": reason}

    def sample(self, skill: str) -> dict[str, Any]:
        call = {"tool_name": "Read", "tool_input": {"file_path": f".cursor/skills/{skill}/SKILL.md"}}
        return {"hook_event_name": "preToolUse", **call}

    def caveat(self, *, in_project: bool) -> str:
        untested = "Untested: the hook follows Cursor's documentation, and has not been run in Cursor."
        return f"{untested} {CLOUD_CAVEAT}" if in_project else untested


AGENT = Cursor()
