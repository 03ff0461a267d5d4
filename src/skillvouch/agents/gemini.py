"""Gemini CLI."""

from __future__ import annotations

import os

from skillvouch import userdirs
from skillvouch.agents.base import Agent
from skillvouch.agents.gate.events import Request, text
from skillvouch.agents.gate.plugins import plugin_entries
from skillvouch.agents.gate.shelves import (
    SKILL_FILE,
    Entry,
    Shelf,
    children,
    read_json,
    several,
    table,
    within,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any

    from skillvouch.agents.gate.events import Answer, Event, Role, Stage
    from skillvouch.agents.gate.shelves import Surroundings

# Ranks. Within each, `.agents` beats `.gemini`.
_PROJECT, _USER, _EXTENSION = 0, 2, 4
_REPLACED_IN_NAMES = str.maketrans(dict.fromkeys(':\\/<>*?"|', "-"))
_HOOK_NAME = "skillvouch"
_SYSTEM = ("/etc/gemini-cli", "/Library/Application Support/GeminiCli", r"C:\ProgramData\gemini-cli")


class Gemini(Agent):
    name = "gemini"
    title = "Gemini CLI"
    home_variable = "GEMINI_CLI_HOME"
    other_settings = ("trustedFolders.json",)
    allows_comments = True
    stages: Mapping[str, Stage] = {"SessionStart": "start", "BeforeAgent": "prompt", "BeforeTool": "tool"}
    shell_tools = ("run_shell_command",)
    read_tools: Mapping[str, str] = dict.fromkeys(("read_file", "read_many_files", "grep_search"), "")
    write_tools: Mapping[str, str] = {"write_file": "file_path", "replace": "file_path"}
    fileless_tools = ("glob", "list_directory", "activate_skill", "invoke_agent")
    delegates = ("activate_skill", "invoke_agent")
    rereads_skills = False
    after_install = "It runs hooks only in folders that you have trusted in it."

    def home(self) -> str:
        return self.folder(os.path.abspath(os.environ.get(self.home_variable) or userdirs.home()))

    def entries(self, around: Surroundings) -> Iterator[Entry]:
        # It reads the folder it was started in, and none above.
        owners: list[tuple[str | None, str, int]] = [(None, os.path.dirname(self.home()), _USER)]
        if around.start != around.home:
            owners.append((around.start, around.start, _PROJECT))
        for owner, base, rank in owners:
            for step, folder in enumerate((".agents", ".gemini")):
                shelf, skills = Shelf(owner, rank + step), os.path.join(base, folder, "skills")
                if os.path.exists(os.path.join(skills, SKILL_FILE)):
                    yield Entry("skill", skills, "skills", shelf)
                yield from shelf.skills(skills)
            yield from Shelf(owner, rank).files("subagent", os.path.join(self.folder(base), "agents"))
        for extension in children(os.path.join(self.home(), "extensions")):
            install = read_json(os.path.join(extension.path, ".gemini-extension-install.json"))
            root = str(install.get("source")) if install.get("type") == "link" else extension.path
            if os.path.isdir(root):
                yield from plugin_entries(Shelf(None, _EXTENSION, prefix=extension.name, plugin=root))

    def claims(self, entry: Entry, declared: str) -> list[tuple[str, int]]:
        return [((declared or entry.name).translate(_REPLACED_IN_NAMES), entry.shelf.rank)]

    def fold(self, role: Role, name: str) -> str:
        return name.strip().translate(_REPLACED_IN_NAMES).casefold()

    def requests(self, event: Event) -> list[Request]:
        if event.tool == "activate_skill":
            return [Request("skill", text(event.arguments, "name"))]
        if event.tool == "invoke_agent":
            return [Request("subagent", text(event.arguments, "agent_name"))]
        words = text(event.fields, "prompt").split(maxsplit=1) if event.stage == "prompt" else []
        return [Request("skill", word[1:], certain=False) for word in words[:1] if word.startswith("/")]

    def hook_group(self, event: str, command: str, seconds: int) -> dict[str, Any]:
        return {
            "hooks": [{"name": _HOOK_NAME, "type": "command", "command": command, "timeout": seconds * 1000}]
        }

    def reply(self, event: Event, answer: Answer) -> dict[str, Any]:
        # The question that the user is asked shows `systemMessage`, not `reason`.
        shown = [answer.notice, answer.reason if answer.outcome == "ask" else ""]
        reply = {"systemMessage": "\n".join(filter(None, shown))} if any(shown) else {}
        return (
            reply
            if answer.outcome == "allow"
            else reply | {"decision": answer.outcome, "reason": answer.reason}
        )

    def sample(self, skill: str) -> dict[str, Any]:
        return {"hook_event_name": "BeforeTool", "tool_name": "activate_skill", "tool_input": {"name": skill}}

    def obstacles(self, path: str, hooks: list[tuple[str, int, int, dict[str, Any]]], cwd: str) -> list[str]:
        from skillvouch.agents.setup.settings import read_leniently

        system = [os.path.join(folder, "settings.json") for folder in filter(os.path.isabs, _SYSTEM)]
        layers = [self.settings_path(), self.settings_path(cwd), *system]
        found = [] if path in layers else [f"A session started here does not read {path}."]
        ours = [_HOOK_NAME, *(group["hooks"][index]["command"] for _, _, index, group in hooks)]
        switched_off_by = ""
        for layer in layers:
            switches = table(read_leniently(layer).get("hooksConfig"))
            if "enabled" in switches:
                switched_off_by = "" if switches["enabled"] else layer
            if any(name in ours for name in several(switches.get("disabled"))):
                found.append(f"{layer} lists the gate in hooksConfig.disabled. Remove it there.")
        if switched_off_by:
            found.append(f"{switched_off_by} sets hooksConfig.enabled to false. Remove that key.")
        rules = read_leniently(os.path.join(self.home(), "trustedFolders.json"))
        covering = [rule for rule in rules if rules[rule] != "TRUST_PARENT" and within(cwd, rule)]
        if covering and rules[max(covering, key=len)] == "DO_NOT_TRUST":
            found.append(
                "This folder is marked untrusted, so no hook runs in it. `/permissions` changes that."
            )
        return found


AGENT = Gemini()
