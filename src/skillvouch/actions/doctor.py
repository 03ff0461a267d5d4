"""`doctor`: whether each agent really runs the gate. A gate that is never started cannot fail closed."""

import codecs
import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from skillvouch.actions.hooks.command import (
    HookCommand,
    first_release_command,
    hook_command,
    is_script,
    process_arguments,
)
from skillvouch.actions.hooks.install import Hook, agents_found, chosen_agents, hook_group, our_hooks
from skillvouch.agents import registry
from skillvouch.agents.base import REFUSED, Agent
from skillvouch.agents.locations import Workspace, table
from skillvouch.agents.settings_file import parse, read_bytes
from skillvouch.base.errors import SkillvouchError
from skillvouch.base.files import write_atomic
from skillvouch.base.limits import AGENT_TIMEOUT_SECONDS
from skillvouch.lock.lockfile import LOCK_NAME
from skillvouch.pipeline.installed.verdicts import InstalledUnits, JudgedUnit
from skillvouch.units.root import find_root

_SAMPLE = "skillvouch-doctor"
# The keys of a handler that the first release did not write.
_LATER_KEYS = ("args", "env")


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


def examine(agent: Agent, root: str, cwd: str) -> Checkup:
    """The gate is active if the user's settings or the project's hold a working one."""
    paths = dict.fromkeys([agent.settings_path(), agent.settings_path(cwd), agent.settings_path(root)])
    checkups = [checkup for path in paths if (checkup := _examine_file(agent, path, cwd))]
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
    return sorted(refused.values(), key=lambda judged: (judged.project.user, judged.verdict.path))


def bom_problems(agent: Agent, path: str) -> list[str]:
    if agent.allows_bom or not (read_bytes(path) or b"").startswith(codecs.BOM_UTF8):
        return []
    return [
        f"{agent.title} cannot read this file while it starts with a byte order mark. Save it without one."
    ]


def _examine_file(agent: Agent, path: str, cwd: str) -> Checkup | None:
    try:
        hooks = _hooks_in(agent, path)
    except (SkillvouchError, OSError):
        return Checkup(
            agent, path, [f"{path} cannot be parsed, so the agent runs no hook from it. Mend it."], []
        )
    if not hooks:
        return None
    for_project = path != agent.settings_path()
    reinstall = f"Run `skillvouch hook install --agent {agent.name}{' --project' if for_project else ''}`."
    handler = _handler(hooks[0])
    command = handler["command"]
    installed = HookCommand(command, _script_text(command))
    problems, notes = _shell_risks(agent, handler, cwd, reinstall)
    problems += [*bom_problems(agent, path), *agent.obstacles(path, hooks, cwd)]
    problems += _replacements(agent, path, hooks, cwd)
    if lacking := [event for event in agent.stages if not _covers(agent, hooks, event, command)]:
        problems.append(f"The hook for {', '.join(lacking)} is missing or was edited. {reinstall}")
    if _watches_another_home(agent, installed):
        problems.append(f"It was installed under another {agent.home_variable}, and looks there. {reinstall}")
    if installed != hook_command(agent, path):
        outdated = f"Another copy or release of skillvouch, or another environment, installed it. {reinstall}"
        # A cloned repository's command is not ours to run.
        if for_project and command != first_release_command(agent):
            return Checkup(agent, path, [*problems, outdated], [])
        notes.append(outdated)
    if failure := _try_samples(agent, handler):
        return Checkup(agent, path, [*problems, f"{failure} {reinstall}"], [])
    return Checkup(agent, path, problems, notes)


def _hooks_in(agent: Agent, path: str) -> list[Hook]:
    return our_hooks(parse(read_bytes(path), path, comments=agent.allows_comments))


def _handler(hook: Hook) -> dict[str, Any]:
    return table(hook[3]["hooks"][hook[2]])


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
    program = shutil.which(agent.name)
    if not program or not os.path.isabs(program):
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
    ours = {(hook[0], _handler(hook)["command"]): _handler(hook) for hook in hooks}
    found = []
    for other in agent.project_settings(cwd):
        with suppress(SkillvouchError, OSError):
            copies = [(hook[0], _handler(hook)) for hook in _hooks_in(agent, other) if other != path]
            if any(ours.get((event, copy["command"]), copy) != copy for event, copy in copies):
                found.append(f"{other} holds an edited copy of the hook, which may replace it. Remove that.")
    return found


def _watches_another_home(agent: Agent, installed: HookCommand) -> bool:
    """Whether the hook pins another folder as the agent's home, as when two share a settings file."""
    try:
        words = shlex.split(installed.script.partition("\nunset")[2] or installed.command)
    except ValueError:
        return False
    pinned = [word.partition("=")[2] for word in words if word.startswith(f"{agent.home_variable}=")]
    homes = {os.path.realpath(agent.home(value.rstrip(";"))) for value in pinned}
    return bool(homes - {os.path.realpath(agent.home())})


def _covers(agent: Agent, hooks: list[Hook], event: str, command: str) -> bool:
    group = hook_group(agent, event, command)
    wanted = group["hooks"][0]
    forms = (wanted, {key: value for key, value in wanted.items() if key not in _LATER_KEYS})
    return any(
        hook[0] == event and _handler(hook) in forms and _matcher(hook[3]) == _matcher(group)
        for hook in hooks
    )


def _matcher(group: dict[str, Any]) -> object:
    return group.get("matcher") or "*"


def _try_samples(agent: Agent, handler: dict[str, Any]) -> str:
    """Run the command on a call that it must let through and on a skill that it must refuse."""
    with tempfile.TemporaryDirectory() as scratch:
        project = os.path.realpath(scratch)
        key = f".{agent.name}/skills/{_SAMPLE}"
        # New text each time, so that the scan runs rather than its cache.
        skill = f"---\nname: {_SAMPLE}\ndescription: A sample.\n---\nSample {os.urandom(8).hex()}.\n"
        lock = f'version = 1\n[skills."{key}".resources]\n"SKILL.md" = "sha256:{"0" * 64}"\n'
        write_atomic(os.path.join(project, key, "SKILL.md"), skill.encode(), durable=False)
        write_atomic(os.path.join(project, LOCK_NAME), lock.encode(), durable=False)
        drifted = agent.sample(_SAMPLE)
        ordinary = drifted | {"tool_name": agent.shell_tools[0], "tool_input": {"command": "true"}}
        try:
            allowed, refused = (_run(agent, handler, event, project) for event in (ordinary, drifted))
        except OSError as error:
            return f"The hook could not be run: {error.filename}: {error.strerror}."
        except subprocess.TimeoutExpired:
            return f"The hook did not answer within {AGENT_TIMEOUT_SECONDS} seconds."
    said = refused.stdout + refused.stderr
    if allowed.returncode or (refused.returncode and "deny" not in refused.stdout):
        cause = (allowed if allowed.returncode else refused).stderr.strip().partition("\n")[0]
        return f"The hook fails, so the agent refuses every prompt and call. It said: {cause}"
    if "deny" not in refused.stdout or "differs from the lock" not in said:
        return "The hook did not refuse a drifted sample skill for its drift."
    if refused.returncode != REFUSED and not _is_json(refused.stdout):
        return "A shell start-up file prints text, so the agent takes this hook's refusals for an allow."
    if "could not be read" in said:
        return "The hook cannot scan, so it refuses every skill."
    return ""


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


def _run(
    agent: Agent, handler: dict[str, Any], event: dict[str, Any], project: str
) -> subprocess.CompletedProcess[str]:
    env = {name: value for name, value in os.environ.items() if name != "CLAUDE_PROJECT_DIR"}
    return subprocess.run(
        process_arguments(agent, handler),
        input=json.dumps({"session_id": os.path.basename(project), "cwd": project, **event}),
        cwd=project,
        env=env | (dict(agent.hook_env) if "env" in handler else {}),
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=AGENT_TIMEOUT_SECONDS,
    )
