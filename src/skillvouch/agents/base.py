"""What the gate must know about an agent. The defaults are Claude Code's protocol, which others copied."""

from __future__ import annotations

import os

from skillvouch.agents.plugin_record import PluginRecord
from skillvouch.base import userdirs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any

    from skillvouch.agents.events import Answer, Event, FileAccess, Request, Role, Stage
    from skillvouch.agents.locations import Loadable, Workspace

REFUSED = 2
"""The exit code by which a hook refuses."""
SCRIPT_NAME = "skillvouch-gate.sh"
"""The hook of an agent that starts programs without a shell."""
STATUS_OPTION = "--refusal-status"
CLOUD_CAVEAT = "Do not commit the hook: it would stop the cloud agent."
LOADER_PREFIXES = ("LD_", "DYLD_", "GCONV_PATH")
"""Variables that run code in a program, or end it with exit 0, before its own first line."""


class Agent:
    name: str
    """The module's name, the program's, and with a leading dot the agent's folder's."""
    title: str
    home_variable: str
    """The environment variable that moves the agent's folder out of the home directory, if one does."""
    settings_name = "settings.json"
    """The file that holds hooks."""
    settings_header: Mapping[str, object] = {}
    """What that file must hold besides."""
    plugin_template = ""
    """For an agent with plugins instead of hooks: the file in `gate/` that `settings_name` is made from."""
    other_settings: tuple[str, ...] = ()
    """More files and folders in the agent's folder that can switch the gate off."""
    runs_in_cloud = False
    """Whether a cloud agent runs a project's hooks too, where this machine's gate could only refuse."""
    reads_shared_skills = False
    """Whether it loads from `.agents/skills`."""
    allows_comments = False
    allows_bom = False
    windows_shell = "powershell"
    """Or `sh` for Git Bash where there is one, or `pipeline` if the hook becomes a stage of PowerShell's."""
    exec_form_since: tuple[int, ...] = ()
    """The first version that starts a hook with `args` directly, if any does."""
    hook_env: Mapping[str, str] = {}
    """Variables to set for the hook, in an agent that lets its settings do so."""
    prefers_stdout = False
    """Whether it ignores a hook's stderr once there is anything on stdout."""
    needs_json = False
    """Whether a refusal must be all that stdout holds, whatever the exit code."""

    stages: Mapping[str, Stage]
    """The hook events to install."""
    shell_tools: tuple[str, ...] = ()
    """Tools that must have a `command`. Any other tool's `command` is read as a shell's too."""
    patch_tool: str | None = None
    """The tool whose `command` is a patch."""
    read_tools: Mapping[str, str] = {}
    write_tools: Mapping[str, str] = {}
    """Each with the argument that must hold its path, or "" if it may have none."""
    fileless_tools: tuple[str, ...] = ()
    """Tools that show no file's content, whatever paths they are given."""
    delegates: tuple[str, ...] = ()
    """Tools that only start other calls, which the hook sees too. The guard counts those instead."""
    preloads = False
    """Whether a subagent's `skills:` and a forked skill's `agent:` load more units with no event."""
    default_subagent = ""
    """The one that runs when none is named. A file of that name replaces it."""
    can_ask = True
    attaches_files = True
    """Whether `@path` in a prompt brings that file in."""
    process_variable = ""
    """The environment variable that tells one run of the agent from the next."""
    start_variable = ""
    """The one that names where the session started, if the working directory in its events moves."""
    rereads_skills = True
    """Whether a description leaves the model's list, without a restart, once its skill is gone."""
    keeps_text = True
    """Whether it may serve a skill's text from memory, rather than read the file at each use."""
    after_install = ""

    def home(self, moved_to: str | None = None) -> str:
        """The user's own folder of this agent. `moved_to` stands in for the value of `home_variable`."""
        moved_to = os.environ.get(self.home_variable) if moved_to is None else moved_to
        return self.home_at(moved_to) if moved_to else self.default_home()

    def default_home(self) -> str:
        return self.folder(userdirs.home())

    def home_at(self, value: str) -> str:
        return os.path.abspath(value)

    def folder(self, owner: str) -> str:
        return os.path.join(owner, f".{self.name}")

    def settings_path(self, project: str | None = None) -> str:
        return os.path.join(self.folder(project) if project else self.home(), *self.settings_name.split("/"))

    def project_settings(self, project: str) -> list[str]:
        """The files in which a project can define hooks, or switch them off."""
        return [self.settings_path(project)]

    def outside_settings(self) -> list[str]:
        """Files and folders that can switch the gate off, and need not lie in the agent's folder."""
        return []

    # Folders and names

    @property
    def skill_folders(self) -> tuple[str, ...]:
        """Where in a project it finds skills."""
        return (".agents/skills",) * self.reads_shared_skills + (f".{self.name}/skills",)

    def is_used_in(self, project: str) -> bool:
        return os.path.isdir(self.folder(project))

    def homes(self) -> list[str]:
        """The user's folders that hold a `skills` folder of this agent."""
        return [self.home()]

    def plugin_stores(self) -> list[str]:
        """The folders in which the agent keeps installed plugins."""
        return []

    def plugin_record(self) -> PluginRecord:
        """Which plugins are installed, for an agent that keeps each version in a folder of its own."""
        return PluginRecord()

    def user_folders(self) -> list[str]:
        """Every folder that may hold units of the user's. The rest of `home` is gigabytes of history."""
        return [*(os.path.join(home, "skills") for home in self.homes()), *self.plugin_stores()]

    def was_gated(self) -> bool:
        """Whether the gate has ever been set up for it. Only then must more than its skills be locked."""
        return os.path.exists(self._gated_mark())

    def mark_gated(self) -> None:
        from contextlib import suppress

        with suppress(OSError):
            os.makedirs(self._gated_mark(), exist_ok=True)

    def _gated_mark(self) -> str:
        return os.path.join(userdirs.data_dir(), "gated", self.name)

    def bundled_folder(self) -> str:
        """Where the agent unpacks its own skills, if it does."""
        return ""

    def entries(self, workspace: Workspace) -> Iterator[Loadable]:
        """Everything that the agent loads in this workspace."""
        raise NotImplementedError

    def folders_opened(self, access: FileAccess, workspace: Workspace) -> list[str]:
        """Folders further down whose skills the agent starts to offer because of this call."""
        return []

    def folders_below(self, workspace: Workspace) -> list[str]:
        """Every folder that `folders_opened` could return. Searched only for a name found nowhere else."""
        return []

    def claims(self, entry: Loadable, declared: str) -> list[tuple[str, int]]:
        """The names that an entry answers to, each with its rank. `declared` is its frontmatter name."""
        raise NotImplementedError

    def loads_any_frontmatter(self, entry: Loadable) -> bool:
        """Whether the entry takes its place in the order of precedence however broken its frontmatter is."""
        return False

    def fold(self, role: Role, name: str) -> str:
        """The same for any two spellings that the agent takes for one name."""
        return name

    # The protocol

    def translate(self, fields: dict[str, Any]) -> dict[str, Any]:
        """An event with the field names that `Event` reads."""
        return fields

    def requests(self, event: Event) -> list[Request]:
        raise NotImplementedError

    def mentioned_paths(self, prompt: str) -> list[str]:
        """Files that a prompt brings in by other means than `@path`."""
        return []

    def posix_shell(self) -> str:
        """What runs a hook's command."""
        return "/bin/sh"

    def hook_group(self, event: str, command: str, seconds: int) -> dict[str, Any]:
        """What the settings list for an event: a group of handlers, or for some agents the handler itself."""
        return {"hooks": [{"type": "command", "command": command, "timeout": seconds, "onFailure": "block"}]}

    def reply(self, event: Event, answer: Answer) -> dict[str, Any]:
        """Allowing says nothing, since an explicit `allow` would skip the agent's own permission prompt."""
        reply: dict[str, Any] = {"systemMessage": answer.notice} if answer.notice else {}
        if answer.outcome == "allow":
            return reply
        if event.stage != "tool":
            return reply | {"decision": "block", "reason": answer.reason}
        decision = {"permissionDecision": answer.outcome, "permissionDecisionReason": answer.reason}
        return reply | {"hookSpecificOutput": {"hookEventName": event.name, **decision}}

    def failure_reply(self, reason: str) -> dict[str, Any]:
        """What refuses any event, for an agent to which the exit code is not enough."""
        return {}

    # For `doctor`

    def caveat(self, *, in_project: bool) -> str:
        """What to know of an install that works."""
        return ""

    def sample(self, skill: str) -> dict[str, Any]:
        """An event that loads the skill of this name from the agent's folder in a project."""
        raise NotImplementedError

    def shell_prefixes(self, cwd: str) -> list[str]:
        """What puts another program in front of each hook that runs through a shell."""
        return []

    def obstacles(self, path: str, hooks: list[tuple[str, int, int, dict[str, Any]]], cwd: str) -> list[str]:
        """Why the agent, started in `cwd`, would skip these hooks of the file at `path`, and the remedy.

        Each hook comes as its event, its group's index, its index in the group, and the group.
        """
        return []
