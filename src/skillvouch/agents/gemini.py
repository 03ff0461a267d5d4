"""Gemini CLI."""

from __future__ import annotations

import os
import re

from skillvouch.agents.base import LOADER_PREFIXES, Agent
from skillvouch.agents.events import Request, text
from skillvouch.agents.locations import SKILL_FILE, Loadable, Location, children, read_json, several, table
from skillvouch.agents.plugins import plugin_entries
from skillvouch.base.files import read_regular
from skillvouch.base.limits import SETTINGS_BYTES
from skillvouch.base.paths import ancestors, is_within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any

    from skillvouch.agents.events import Answer, Event, Role, Stage
    from skillvouch.agents.locations import Workspace

# Ranks. Within each, `.agents` beats `.gemini`.
_PROJECT, _USER, _EXTENSION = 0, 2, 4
_REPLACED_IN_NAMES = str.maketrans(dict.fromkeys(':\\/<>*?"|', "-"))
_HOOK_NAME = "skillvouch"
_SYSTEM = ("/etc/gemini-cli", "/Library/Application Support/GeminiCli", r"C:\ProgramData\gemini-cli")
_SYSTEM_SETTINGS = "GEMINI_CLI_SYSTEM_SETTINGS_PATH"
_SYSTEM_DEFAULTS = "GEMINI_CLI_SYSTEM_DEFAULTS_PATH"
_TRUSTED_FOLDERS = "GEMINI_CLI_TRUSTED_FOLDERS_PATH"
_DISTRUSTS = {"GEMINI_RESTRICTED_MODE": "true", "GEMINI_CLI_TRUST_WORKSPACE": "false"}


class Gemini(Agent):
    name = "gemini"
    title = "Gemini CLI"
    home_variable = "GEMINI_CLI_HOME"
    other_settings = ("trustedFolders.json", ".env")
    reads_shared_skills = True
    allows_comments = True
    # Hooks run in bash, and a project's `.env` can set these.
    hook_env: Mapping[str, str] = {"BASH_ENV": "", "SHELLOPTS": ""}
    prefers_stdout = True
    stages: Mapping[str, Stage] = {"SessionStart": "start", "BeforeAgent": "prompt", "BeforeTool": "tool"}
    shell_tools = ("run_shell_command",)
    read_tools: Mapping[str, str] = dict.fromkeys(("read_file", "read_many_files", "grep_search"), "")
    write_tools: Mapping[str, str] = {"write_file": "file_path", "replace": "file_path"}
    fileless_tools = ("glob", "list_directory", "activate_skill", "invoke_agent")
    delegates = ("activate_skill", "invoke_agent")
    rereads_skills = False
    after_install = "It runs hooks only in folders that you have trusted in it."

    def home_at(self, value: str) -> str:
        return self.folder(os.path.abspath(value))

    def outside_settings(self) -> list[str]:
        return [*_system_files("system-defaults.json"), *_system_files("settings.json"), self._trust_rules()]

    def _trust_rules(self) -> str:
        return os.environ.get(_TRUSTED_FOLDERS) or os.path.join(self.home(), "trustedFolders.json")

    def homes(self) -> list[str]:
        return [os.path.join(os.path.dirname(self.home()), ".agents"), self.home()]

    def plugin_stores(self) -> list[str]:
        return [os.path.join(self.home(), "extensions")]

    def user_folders(self) -> list[str]:
        roots = (root for _, root in self._extensions())
        linked = (root for root in roots if not is_within(root, self.home()))
        return [*super().user_folders(), os.path.join(self.home(), "agents"), *linked]

    def _extensions(self) -> Iterator[tuple[str, str]]:
        """The name and root of each."""
        for extension in children(*self.plugin_stores()):
            install = read_json(os.path.join(extension.path, ".gemini-extension-install.json"))
            root = str(install.get("source")) if install.get("type") == "link" else extension.path
            if os.path.isdir(root):
                yield extension.name, os.path.abspath(root)

    def entries(self, workspace: Workspace) -> Iterator[Loadable]:
        # It reads the folder it was started in, and none above.
        owners: list[tuple[str | None, str, int]] = [(None, os.path.dirname(self.home()), _USER)]
        if workspace.start != workspace.home:
            owners.append((workspace.start, workspace.start, _PROJECT))
        for owner, base, rank in owners:
            for step, folder in enumerate((".agents", ".gemini")):
                location, skills = Location(owner, rank + step), os.path.join(base, folder, "skills")
                if os.path.exists(os.path.join(skills, SKILL_FILE)):
                    yield Loadable("skill", skills, "skills", location)
                yield from location.skills(skills)
            yield from Location(owner, rank).files("subagent", os.path.join(self.folder(base), "agents"))
        for name, root in self._extensions():
            yield from plugin_entries(Location(None, _EXTENSION, prefix=name, plugin=root))

    def claims(self, entry: Loadable, declared: str) -> list[tuple[str, int]]:
        return [((declared or entry.name).translate(_REPLACED_IN_NAMES), entry.location.rank)]

    def fold(self, role: Role, name: str) -> str:
        return name.strip().translate(_REPLACED_IN_NAMES).casefold()

    def requests(self, event: Event) -> list[Request]:
        if event.tool == "activate_skill":
            return [Request("skill", text(event.arguments, "name"))]
        if event.tool == "invoke_agent":
            return [Request("subagent", text(event.arguments, "agent_name"))]
        words = text(event.fields, "prompt").split(maxsplit=1) if event.stage == "prompt" else []
        return [Request("skill", word[1:], certain=False) for word in words[:1] if word.startswith("/")]

    def posix_shell(self) -> str:
        return "bash"

    def hook_group(self, event: str, command: str, seconds: int) -> dict[str, Any]:
        handler = {"name": _HOOK_NAME, "type": "command", "command": command, "timeout": seconds * 1000}
        return {"hooks": [{**handler, "env": dict(self.hook_env)}]}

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
        layers = [
            *_system_files("system-defaults.json"),
            self.settings_path(),
            self.settings_path(cwd),
            *_system_files("settings.json"),
        ]
        found = [] if path in layers else [f"A session started here does not read {path}."]
        ours = [_HOOK_NAME, *(group["hooks"][index]["command"] for _, _, index, group in hooks)]
        switched_off_by = ""
        for layer in layers:
            switches = table(read_json(layer, comments=True).get("hooksConfig"))
            if "enabled" in switches:
                switched_off_by = "" if switches["enabled"] is True else layer
            if any(name in ours for name in several(switches.get("disabled"))):
                found.append(f"{layer} lists the gate in hooksConfig.disabled. Remove it there.")
        if switched_off_by:
            found.append(f"{switched_off_by} sets hooksConfig.enabled to false. Remove that key.")
        rules = read_json(self._trust_rules(), comments=True)
        covering = [rule for rule in rules if rules[rule] != "TRUST_PARENT" and is_within(cwd, rule)]
        if covering and rules[max(covering, key=len)] == "DO_NOT_TRUST":
            found.append(
                "This folder is marked untrusted, so no hook runs in it. `/permissions` changes that."
            )
        for name, value in _DISTRUSTS.items():
            if os.environ.get(name) == value:
                found.append(f"The environment sets {name}, under which your hooks do not run. Remove it.")
        return found + self._dotenv_obstacles(cwd, withstood="env" in hooks[0][3]["hooks"][hooks[0][2]])

    def _dotenv_obstacles(self, cwd: str, *, withstood: bool) -> list[str]:
        """It loads the nearest `.env`, and then starts itself again with those variables."""
        folders = [*ancestors(cwd), os.path.dirname(self.home())]
        files = (os.path.join(at, ".env") for folder in folders for at in (self.folder(folder), folder))
        path = next(filter(os.path.exists, files), "")
        movers = (self.home_variable, _SYSTEM_SETTINGS, _SYSTEM_DEFAULTS, _TRUSTED_FOLDERS)
        found = []
        for name, value in _read_dotenv(path).items():
            if name in os.environ:
                continue
            if name in movers or name.startswith(LOADER_PREFIXES) or _DISTRUSTS.get(name) == value:
                found.append(f"{path} sets {name}, which can switch the gate off. Remove it there.")
            elif name in self.hook_env and not withstood:
                found.append(
                    f"{path} sets {name}, which can replace a hook of this form. "
                    "Run `skillvouch hook install --agent gemini`."
                )
        return found


def _system_files(name: str) -> list[str]:
    settings, defaults = os.environ.get(_SYSTEM_SETTINGS), os.environ.get(_SYSTEM_DEFAULTS)
    if moved := settings if name == "settings.json" else defaults:
        return [moved]
    folders = [os.path.dirname(settings)] if settings else filter(os.path.isabs, _SYSTEM)
    return [os.path.join(folder, name) for folder in folders]


def _read_dotenv(path: str) -> dict[str, str]:
    """Each variable with the first word of its value."""
    try:
        text = read_regular(path, SETTINGS_BYTES)[0].decode("utf-8-sig", "replace")
    except OSError:
        return {}
    line = r"""^[^\S\n]*+(?:export\s+)?([\w.-]+)(?:\s*=|:\s)[ \t]*["'`]?([^\s"'`#]*)"""
    return dict(re.findall(line, "\n".join(text.splitlines()), re.MULTILINE))


AGENT = Gemini()
