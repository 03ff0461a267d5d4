"""`doctor`: whether each agent really runs the gate. A gate that is never started cannot fail closed."""

import codecs
import os
import re
import shlex
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from skillvouch.actions.hooks.command import (
    HookCommand,
    command_of,
    first_release_command,
    gate_arguments,
    hook_command,
    is_script,
    process_arguments,
)
from skillvouch.actions.hooks.install import (
    Hook,
    agents_found,
    chosen_agents,
    handlers_in,
    hook_group,
    may_hold_gate,
    our_hooks,
)
from skillvouch.actions.hooks.plugin import as_written, command_in, plugin_text
from skillvouch.actions.hooks.samples import try_samples
from skillvouch.agents import registry
from skillvouch.agents.base import Agent
from skillvouch.agents.locations import Workspace, read_json, table
from skillvouch.agents.settings_file import parse, read_bytes
from skillvouch.base import userdirs
from skillvouch.base.errors import SkillvouchError
from skillvouch.base.limits import AGENT_TIMEOUT_SECONDS
from skillvouch.base.programs import find_program
from skillvouch.pipeline.installed.instruction_files import with_every_prompt
from skillvouch.pipeline.installed.instructions import judge_instructions
from skillvouch.pipeline.installed.verdicts import InstalledUnits, JudgedUnit
from skillvouch.units.root import find_root

# The keys of a handler that the first release did not write.
_LATER_KEYS = ("args", "env")
# Agents that load skills and for which there is no gate, by their folder.
_WITHOUT_GATE = {".openclaw": "OpenClaw", ".kiro": "Kiro", ".windsurf": "Windsurf"}


class Checkup(NamedTuple):
    agent: Agent
    settings: str | None
    """The file that holds the gate, if one does."""
    problems: list[str]
    notes: list[str]

    @property
    def active(self) -> bool:
        return not self.problems


def diagnose(cwd: str, names: Sequence[str] = ()) -> tuple[list[Checkup], list[JudgedUnit]]:
    """A checkup of the agents named, or else found, and the units that the active gates refuse."""
    root = find_root(cwd)
    agents = chosen_agents(names, None) if names else agents_found(None)
    if not names:
        agents += [
            each for each in agents_found(root) if each not in agents and examine(each, root, cwd).settings
        ]
    checkups = [examine(each, root, cwd) for each in agents or registry.load_all()]
    return checkups, refused_units([checkup.agent for checkup in checkups if checkup.active], cwd)


def other_agents(cwd: str, examined: list[Agent]) -> dict[str, str]:
    """The title of each ungated agent that a checkup leaves out, with what there is to say about it."""
    root = find_root(cwd)
    others = {
        agent.title: "The project is set up for it. If you use it, run "
        f"`skillvouch hook install --agent {agent.name}`."
        for agent in agents_found(root)
        if agent not in examined
    }
    for folder, title in _WITHOUT_GATE.items():
        if any(os.path.isdir(os.path.join(owner, folder)) for owner in (userdirs.home(), root)):
            others[title] = "skillvouch has no hook for it. Run `skillvouch verify` before you start it."
    return others


def examine(agent: Agent, root: str, cwd: str) -> Checkup:
    """The gate is active if the user's settings or the project's hold a working one."""
    paths = dict.fromkeys([agent.settings_path(), agent.settings_path(cwd), agent.settings_path(root)])
    examine_file = _examine_plugin if agent.plugin_template else _examine_hooks
    checkups = [checkup for path in paths if (checkup := examine_file(agent, path, cwd))]
    absent = Checkup(
        agent, None, [f"It is not installed. Run `skillvouch hook install --agent {agent.name}`."], []
    )
    return min(checkups, key=lambda checkup: not checkup.active, default=absent)


def refused_units(agents: list[Agent], cwd: str) -> list[JudgedUnit]:
    """What these agents would load here, and the gate would refuse."""
    refused: dict[str, JudgedUnit] = {}
    for agent in agents:
        judging = InstalledUnits(agent)
        for entry in agent.entries(Workspace(cwd)):
            found = judging.despite_errors(entry)
            refused |= {judged.verdict.unit.location: judged for judged in found if judged.verdict.refused}
        texts = judge_instructions(agent.name, with_every_prompt(agent, Workspace(cwd)), judging)
        refused |= {judged.verdict.unit.location: judged for judged, stops in texts if stops}
    return sorted(refused.values(), key=lambda judged: (judged.project.user, judged.verdict.path))


def bom_problems(agent: Agent, path: str) -> list[str]:
    if agent.allows_bom or not (read_bytes(path) or b"").startswith(codecs.BOM_UTF8):
        return []
    return [
        f"{agent.title} cannot read this file while it starts with a byte order mark. Save it without one."
    ]


def _reinstall(agent: Agent, path: str) -> str:
    scope = "" if path == agent.settings_path() else " --project"
    return f"Run `skillvouch hook install --agent {agent.name}{scope}`."


def _outdated(agent: Agent, path: str) -> str:
    cause = "Another copy or release of skillvouch, or another environment, installed it."
    return f"{cause} {_reinstall(agent, path)}"


def _examine_plugin(agent: Agent, path: str, cwd: str) -> Checkup | None:
    try:
        installed = as_written(read_bytes(path) or b"")
    except OSError as error:
        return Checkup(agent, path, [f"{path} cannot be read: {error.strerror}."], [])
    if not (command := command_in(installed)):
        return None
    problems, reinstall = agent.obstacles(path, [], cwd), _reinstall(agent, path)
    if installed != plugin_text(agent, command):
        problems.append(f"The plugin was edited, or is another release's, and may not load. {reinstall}")
    notes = [] if command == gate_arguments(agent, path) else [_outdated(agent, path)]
    # A cloned repository's command is not ours to run.
    if notes and path != agent.settings_path():
        return Checkup(agent, path, problems + notes, [])
    if failure := try_samples(agent, lambda: command, {}):
        return Checkup(agent, path, [*problems, f"{failure} {reinstall}"], [])
    return Checkup(agent, path, problems, notes)


def _examine_hooks(agent: Agent, path: str, cwd: str) -> Checkup | None:
    for_project = path != agent.settings_path()
    try:
        if for_project and not may_hold_gate(read_bytes(path)):
            return None
        hooks = _hooks_in(agent, path)
    except (SkillvouchError, OSError):
        return Checkup(
            agent, path, [f"{path} cannot be parsed, so the agent runs no hook from it. Mend it."], []
        )
    if not hooks:
        return None
    reinstall = _reinstall(agent, path)
    handler = _handler(hooks[0])
    command = command_of(handler)
    installed = HookCommand(command, _script_text(command))
    problems, notes = _shell_risks(agent, handler, cwd, reinstall)
    problems += [*bom_problems(agent, path), *agent.obstacles(path, hooks, cwd)]
    problems += [
        f'The file lacks "{key}": {value}, without which {agent.title} may skip it. Add that.'
        for key, value in agent.settings_header.items()
        if read_json(path).get(key) != value
    ]
    problems += _replacements(agent, path, hooks, cwd)
    notes += filter(None, [agent.caveat(in_project=for_project)])
    if for_project and any(group.get("matcher") == "" for *_, group in hooks):
        notes.append(f"Copilot CLI rejects this whole file for the hook's empty matcher. {reinstall}")
    if lacking := [event for event in agent.stages if not _covers(agent, hooks, event, command)]:
        problems.append(f"The hook for {', '.join(lacking)} is missing or was edited. {reinstall}")
    if _watches_another_home(agent, installed):
        problems.append(f"It was installed under another {agent.home_variable}, and looks there. {reinstall}")
    if installed != hook_command(agent, path):
        outdated = _outdated(agent, path)
        # A cloned repository's command is not ours to run.
        if for_project and command != first_release_command(agent):
            return Checkup(agent, path, [*problems, outdated], [])
        notes.append(outdated)
    env = agent.hook_env if "env" in handler else {}
    if failure := try_samples(agent, lambda: process_arguments(agent, handler), env):
        return Checkup(agent, path, [*problems, f"{failure} {reinstall}"], [])
    return Checkup(agent, path, problems, notes)


def _hooks_in(agent: Agent, path: str) -> list[Hook]:
    return our_hooks(parse(read_bytes(path), path, comments=agent.allows_comments))


def _handler(hook: Hook) -> dict[str, Any]:
    return table(handlers_in(hook[3])[hook[2]])


def _script_text(command: str) -> str:
    try:
        return os.fsdecode(read_bytes(command) or b"") if is_script(command) else ""
    except OSError:
        return ""


def _shell_risks(
    agent: Agent, handler: dict[str, Any], cwd: str, reinstall: str
) -> tuple[list[str], list[str]]:
    """The problems and notes that come of a shell standing between the agent and the hook."""
    risks = agent.shell_prefixes(cwd)
    if "args" not in handler:
        remedy = "Remove it." if os.name == "nt" else reinstall
        return [f"{risk}, which replaces a hook of this form. {remedy}" for risk in risks], []
    if shlex.quote(handler["command"]) != handler["command"]:
        risks.append("The hook's path would need quotes in a shell")
    if not risks:
        return [], []
    since = ".".join(map(str, agent.exec_form_since))
    warnings = [f"{risk}, so {agent.title} before {since} does not run the gate." for risk in risks]
    version = _version(agent)
    if not version:
        return [], [f"{warning} Check that yours is newer." for warning in warnings]
    return [f"{warning} Update it." for warning in warnings if version < agent.exec_form_since], []


def _version(agent: Agent) -> tuple[int, ...]:
    """Empty if the agent's program is not on PATH, or does not say."""
    program = find_program(agent.name)
    if not program:
        return ()
    try:
        said = subprocess.run(
            [program, "--version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=AGENT_TIMEOUT_SECONDS,
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ()
    found = re.search(rb"(\d+)\.(\d+)\.(\d+)", said)
    return tuple(map(int, found.groups())) if found else ()


def _replacements(agent: Agent, path: str, hooks: list[Hook], cwd: str) -> list[str]:
    """Edited copies of the hook. An agent runs only one hook per command, so a copy can disable ours."""
    ours = {(hook[0], command_of(_handler(hook))): _handler(hook) for hook in hooks}
    found = []
    for other in agent.project_settings(cwd):
        with suppress(SkillvouchError, OSError):
            copies = [(hook[0], _handler(hook)) for hook in _hooks_in(agent, other) if other != path]
            if any(ours.get((event, command_of(copy)), copy) != copy for event, copy in copies):
                found.append(f"{other} holds an edited copy of the hook, which may replace it. Remove that.")
    return found


def _watches_another_home(agent: Agent, installed: HookCommand) -> bool:
    """Whether the hook pins another folder as the agent's home, as when two share a settings file."""
    if not agent.home_variable:
        return False
    try:
        words = shlex.split(installed.script.partition("\nunset")[2] or installed.command)
    except ValueError:
        return False
    pinned = [word.partition("=")[2] for word in words if word.startswith(f"{agent.home_variable}=")]
    homes = {os.path.realpath(agent.home(value.rstrip(";"))) for value in pinned}
    return bool(homes - {os.path.realpath(agent.home())})


def _covers(agent: Agent, hooks: list[Hook], event: str, command: str) -> bool:
    group = hook_group(agent, event, command)
    wanted = handlers_in(group)[0]
    forms = (wanted, {key: value for key, value in wanted.items() if key not in _LATER_KEYS})
    return any(
        hook[0] == event and _handler(hook) in forms and _shape(hook[3]) == _shape(group) for hook in hooks
    )


def _shape(group: dict[str, Any]) -> tuple[object, bool]:
    """Which calls it matches, and whether it is a group at all."""
    return group.get("matcher") or "*", "hooks" in group
