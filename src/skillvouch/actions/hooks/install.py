"""Adding the gate to an agent's settings, and taking it out."""

import json
import os
import stat
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from skillvouch.actions.hooks.command import (
    HookCommand,
    command_of,
    hook_command,
    is_ours,
    is_powershell,
    is_script,
    script_path,
)
from skillvouch.actions.hooks.plugin import as_written, command_in, wanted_plugin
from skillvouch.agents import registry
from skillvouch.agents.base import Agent
from skillvouch.agents.locations import read_json, table
from skillvouch.agents.settings_file import SettingsFile, parse, read_bytes, unusable
from skillvouch.base import userdirs
from skillvouch.base.digests import digest_of
from skillvouch.base.errors import SkillvouchError
from skillvouch.base.files import exclusive, write_atomic
from skillvouch.base.limits import AGENT_TIMEOUT_SECONDS
from skillvouch.base.paths import is_within
from skillvouch.base.programs import find_program

Hook = tuple[str, int, int, dict[str, Any]]
"""An event, a group's index, a handler's index in that group, and the group."""


class SettingsChange(NamedTuple):
    path: str
    changed: bool
    backup: str | None = None


def agents_found(project: str | None) -> list[Agent]:
    return [
        agent
        for agent in registry.load_all()
        if os.path.isdir(agent.home()) or find_program(agent.name) or (project and agent.is_used_in(project))
    ]


def chosen_agents(names: Sequence[str], root: str | None) -> list[Agent]:
    """Those named, or else found. A project's own files are no reason for a hook that a cloud agent runs."""
    chosen = [registry.load(name) for name in dict.fromkeys(map(str.lower, names))] or [
        agent for agent in agents_found(root) if not agent.runs_in_cloud or agent in agents_found(None)
    ]
    if not chosen:
        raise SkillvouchError("No agent was found.", f"Name one with --agent {'|'.join(registry.NAMES)}.")
    return chosen


def our_hooks(settings: SettingsFile) -> list[Hook]:
    return [
        (event, group_index, index, group)
        for event, groups in table(settings.values.get("hooks")).items()
        for group_index, group in enumerate(groups if isinstance(groups, list) else ())
        for index, handler in enumerate(handlers_in(group))
        if is_ours(command_of(table(handler)))
    ]


def may_hold_gate(data: bytes | None) -> bool:
    """False for a file that need not be parsed to know. NULs are dropped for the sake of UTF-16."""
    return b"skillvouch" in (data or b"").replace(b"\0", b"")


def handlers_in(group: object) -> list[Any]:
    """Some agents list handlers without groups around them."""
    handlers = table(group).get("hooks", [group])
    return handlers if isinstance(handlers, list) else []


def hook_group(agent: Agent, event: str, command: str) -> dict[str, Any]:
    group = agent.hook_group(event, command, AGENT_TIMEOUT_SECONDS)
    if is_script(command):
        group["hooks"][0]["args"] = []
    elif agent.windows_shell == "sh" and is_powershell(command):
        # Otherwise it would go to Git Bash as soon as that is installed.
        group["hooks"][0]["shell"] = "powershell"
    return group


def install(agent: Agent, project: str | None = None) -> SettingsChange:
    path = agent.settings_path(project)
    _stay_inside(path, project)
    change = _install_plugin(agent, path) if agent.plugin_template else _install_hooks(agent, path)
    agent.mark_gated()
    return change


def uninstall(agent: Agent, project: str | None = None) -> SettingsChange:
    path = agent.settings_path(project)
    _stay_inside(path, project)
    if not os.path.lexists(path):
        return SettingsChange(path, False)
    return _uninstall_plugin(agent, path) if agent.plugin_template else _uninstall_hooks(agent, path)


def _install_plugin(agent: Agent, path: str) -> SettingsChange:
    with exclusive(path):
        return _write(path, read_bytes(path), wanted_plugin(agent, path))


def _uninstall_plugin(agent: Agent, path: str) -> SettingsChange:
    with exclusive(path):
        before = read_bytes(path)
        if before is None or not command_in(before):
            return SettingsChange(path, False)
        backup = None if as_written(before) == wanted_plugin(agent, path) else _back_up(path, before)
        return _write(path, before, None)._replace(backup=backup)


def _install_hooks(agent: Agent, path: str) -> SettingsChange:
    wanted = hook_command(agent, path)
    with exclusive(path):
        before = read_bytes(path)
        settings = parse(before, path, comments=agent.allows_comments)
        is_first = not our_hooks(settings)
        for key, value in {**agent.settings_header, "hooks": {}}.items():
            if key not in settings.values:
                settings.add((), value, key)
        if not isinstance(settings.values["hooks"], dict):
            raise unusable(path, "`hooks` is not an object")
        for event in agent.stages:
            if not isinstance(settings.values["hooks"].get(event, []), list):
                raise unusable(path, f"`hooks.{event}` is not a list")
            _place(settings, event, hook_group(agent, event, wanted.command))
        _remove(settings, [hook for hook in our_hooks(settings) if hook[0] not in agent.stages])
        rewritten = _write_script(wanted)
        change = _write(path, before, settings.data())
        if is_first:
            receipt = {"backup": change.backup, "written": digest_of(settings.data())}
            write_atomic(_receipt(path), json.dumps(receipt).encode())
        return change._replace(changed=change.changed or rewritten)


def _uninstall_hooks(agent: Agent, path: str) -> SettingsChange:
    with exclusive(path):
        before = read_bytes(path)
        if before is None or not may_hold_gate(before):
            return SettingsChange(path, False)
        settings = parse(before, path, comments=agent.allows_comments)
        if not our_hooks(settings):
            return SettingsChange(path, False)
        _remove(settings, our_hooks(settings))
        if not settings.values["hooks"]:
            settings.remove(("hooks",))
        is_bare = settings.values and settings.values == agent.settings_header and not os.path.islink(path)
        after = None if is_bare else settings.data()
        # A file that nobody has changed since goes back to its very bytes, or to not being there.
        receipt = read_json(_receipt(path))
        if receipt.get("written") == digest_of(before):
            original = read_bytes(receipt["backup"]) if receipt["backup"] else None
            after = original if original is not None or not receipt["backup"] else after
        change = _write(path, before, after)
        for leftover in (_receipt(path), script_path(agent, path)):
            with suppress(FileNotFoundError):
                os.unlink(leftover)
        return change


def _stay_inside(path: str, project: str | None) -> None:
    """A cloned repository must not choose which of the user's files is written."""
    if project and not is_within(os.path.realpath(path), project):
        message = f"{path} is a link that leads out of the project, and was left alone."
        raise SkillvouchError(message, "Make it a plain file, or leave out --project.")


def _place(settings: SettingsFile, event: str, wanted: dict[str, Any]) -> None:
    ours = [hook for hook in our_hooks(settings) if hook[0] == event]
    if len(ours) == 1 and len(handlers_in(ours[0][3])) == 1:
        # In place, because Codex ties its trust in the user's other hooks to their positions.
        if ours[0][3] != wanted:
            settings.replace(("hooks", event, ours[0][1]), wanted)
        return
    _remove(settings, ours)
    if event in settings.values["hooks"]:
        settings.add(("hooks", event), wanted)
    else:
        settings.add(("hooks",), [wanted], event)


def _remove(settings: SettingsFile, hooks: list[Hook]) -> None:
    for event, group_index, index, _ in reversed(hooks):
        group = ("hooks", event, group_index)
        if len(handlers_in(settings.get(group))) > 1:
            settings.remove((*group, "hooks", index))
        else:
            settings.remove(group if len(settings.get(group[:2])) > 1 else group[:2])


def _write_script(wanted: HookCommand) -> bool:
    """False if there was nothing to change."""
    data = os.fsencode(wanted.script)
    if not data or (os.access(wanted.command, os.X_OK) and read_bytes(wanted.command) == data):
        return False
    write_atomic(wanted.command, data, mode=0o755)
    return True


def _write(path: str, before: bytes | None, after: bytes | None) -> SettingsChange:
    """A link, as from a dotfiles repository, stays a link."""
    if after == before:
        return SettingsChange(path, False)
    if after is None:
        os.unlink(os.path.realpath(path))
        return SettingsChange(path, True)
    backup = None if before is None else _back_up(path, before)
    write_atomic(os.path.realpath(path), after)
    return SettingsChange(path, True, backup)


def _back_up(path: str, data: bytes) -> str:
    backup = f"{path}.skillvouch-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}.bak"
    write_atomic(backup, data, mode=stat.S_IMODE(os.stat(path).st_mode))
    return backup


def _receipt(path: str) -> str:
    return os.path.join(userdirs.data_dir(), "installs", digest_of(os.fsencode(path))[-32:])
