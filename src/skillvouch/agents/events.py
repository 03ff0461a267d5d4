"""An event from any agent, what it asks for, and the gate's answer.

These are plain classes because importing `typing` would slow every tool call.
"""

from __future__ import annotations

import os

from skillvouch.agents.locations import is_path, several, table
from skillvouch.base.quick_json import parse_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any, Literal

    Stage = Literal["start", "prompt", "typed", "tool", "change"]
    Outcome = Literal["allow", "ask", "deny"]
    Role = Literal["skill", "subagent"]


class MalformedEvent(ValueError):
    """The message names a field, and never repeats its value."""


def parse_event(data: bytes) -> dict[str, Any]:
    try:
        fields = parse_json(data)
    except (ValueError, RecursionError):
        raise MalformedEvent("it is not JSON") from None
    if not isinstance(fields, dict):
        raise MalformedEvent("it is not a JSON object")
    return fields


class Event:
    def __init__(self, data: bytes | dict[str, Any], stages: Mapping[str, Stage]) -> None:
        self.fields = fields = parse_event(data) if isinstance(data, bytes) else data
        self.name = text(fields, "hook_event_name")
        if self.name not in stages:
            raise MalformedEvent("`hook_event_name` is not an event that the gate is installed for")
        self.stage = stages[self.name]
        self.session = text(fields, "session_id", "")
        cwd = text(fields, "cwd", "") or "."
        if not is_path(cwd):
            raise MalformedEvent("`cwd` is not a path")
        self.cwd = os.path.realpath(cwd)
        self.tool = text(fields, "tool_name") if self.stage == "tool" else ""
        arguments = fields.get("tool_input") if self.stage == "tool" else {}
        if arguments is None and self.tool.startswith("mcp"):
            arguments = {}
        if not isinstance(arguments, dict):
            raise MalformedEvent("`tool_input` is not an object")
        self.arguments: dict[str, Any] = arguments
        attached = several(fields.get("attached_paths"))
        if not all(isinstance(path, str) and is_path(path) for path in attached):
            raise MalformedEvent("an attachment is not a path")
        self.attached_paths: list[str] = [os.path.join(self.cwd, path) for path in attached]


def tool_call(tool: object, arguments: object, names: Mapping[str, str]) -> dict[str, Any]:
    """A call's fields in Claude Code's terms. `names` gives its name for each tool that does the same."""
    if isinstance(arguments, str):
        try:
            arguments = parse_json(arguments)
        except (ValueError, RecursionError):
            arguments = {"input": arguments}
    patches = (table(arguments).get(key) for key in ("input", "patch", "patchText"))
    patch = "\n".join(each for each in patches if isinstance(each, str) and "*** Begin Patch" in each)
    if patch and tool in ("apply_patch", "ApplyPatch", "patch", "Edit"):
        # Every argument counts, or a stray one would hide the one that the tool heeds.
        return {"tool_name": "apply_patch", "tool_input": table(arguments) | {"command": patch}}
    name = names.get(tool, tool) if isinstance(tool, str) else tool
    return {"tool_name": name, "tool_input": {} if arguments is None else arguments}


def text(fields: Mapping[str, Any], key: str, default: str | None = None) -> str:
    """A string field. It may be absent only if it has a default."""
    value = default if fields.get(key) is None else fields[key]
    if not isinstance(value, str):
        raise MalformedEvent(f"`{key}` is missing or is not text")
    return value


class Request:
    """A skill, command or subagent that an event asks for by name."""

    def __init__(
        self, role: Role, name: str, *, certain: bool = True, scope: str = "", folder: str = ""
    ) -> None:
        self.role, self.name = role, name
        self.certain = certain
        """False for a word that may name nothing, as `$HOME` in a prompt."""
        self.scope = scope
        """Where the agent says it found the name, if it says."""
        self.folder = folder
        """The folder that it takes the name's file from, if it says."""


class FileAccess:
    """What a call or a prompt does to files, by absolute path."""

    def __init__(self) -> None:
        self.reads: set[str] = set()
        """Read or run."""
        self.writes: set[str] = set()
        self.removes: set[str] = set()
        """Deleted or moved, with all that is under them."""
        self.skillvouch_calls: list[list[str]] = []
        """The arguments of each skillvouch command."""


class Answer:
    def __init__(self, outcome: Outcome = "allow", reason: str = "", notice: str = "") -> None:
        self.outcome = outcome
        self.reason = reason
        """The model may see this, so it holds no text from a skill."""
        self.notice = notice
        """For the user."""
