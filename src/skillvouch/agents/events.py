"""An event from any agent, what it asks for, and the gate's answer.

These are plain classes because importing `typing` would slow every tool call.
"""

from __future__ import annotations

import os

from skillvouch.agents.locations import is_path, parse_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any, Literal

    Stage = Literal["start", "prompt", "typed", "tool", "change"]
    Outcome = Literal["allow", "ask", "deny"]
    Role = Literal["skill", "subagent"]


class MalformedEvent(ValueError):
    """The message names a field, and never repeats its value."""


class Event:
    def __init__(self, data: bytes, stages: Mapping[str, Stage]) -> None:
        try:
            fields = parse_json(data)
        except (ValueError, RecursionError):
            raise MalformedEvent("it is not JSON") from None
        if not isinstance(fields, dict):
            raise MalformedEvent("it is not a JSON object")
        self.fields: dict[str, Any] = fields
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


def text(fields: Mapping[str, Any], key: str, default: str | None = None) -> str:
    """A string field. It may be absent only if it has a default."""
    value = default if fields.get(key) is None else fields[key]
    if not isinstance(value, str):
        raise MalformedEvent(f"`{key}` is missing or is not text")
    return value


class Request:
    """A skill, command or subagent that an event asks for by name."""

    def __init__(self, role: Role, name: str, *, certain: bool = True, scope: str = "") -> None:
        self.role, self.name = role, name
        self.certain = certain
        """False for a word that may name nothing, as `$HOME` in a prompt."""
        self.scope = scope
        """Where the agent says it found the name, if it says."""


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
