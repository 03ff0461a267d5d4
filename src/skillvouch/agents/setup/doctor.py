"""Whether the gate is really active. A gate that the agent never starts cannot fail closed."""

import codecs
import json
import os
import subprocess
import tempfile
from typing import Any, NamedTuple

from skillvouch.agents.base import Agent
from skillvouch.agents.gate.judging import Judged, Judging
from skillvouch.agents.gate.run import AGENT_TIMEOUT_SECONDS
from skillvouch.agents.gate.shelves import Surroundings
from skillvouch.agents.setup.command import hook_command, shell_arguments
from skillvouch.agents.setup.install import Hook, our_hooks
from skillvouch.agents.setup.settings import parse, read_bytes
from skillvouch.errors import SkillvouchError
from skillvouch.files import write_atomic
from skillvouch.lock.lockfile import LOCK_NAME

_SAMPLE = "skillvouch-doctor"


class Checkup(NamedTuple):
    agent: Agent
    settings: str | None
    """The file that holds the gate, if one does."""
    problems: list[str]
    notes: list[str]

    @property
    def active(self) -> bool:
        return not self.problems


def examine(agent: Agent, root: str, cwd: str) -> Checkup:
    """The gate is active if the user's settings or the project's hold a working one."""
    paths = dict.fromkeys([agent.settings_path(), agent.settings_path(cwd), agent.settings_path(root)])
    checkups = [checkup for path in paths if (checkup := _examine_file(agent, path, cwd))]
    absent = Checkup(
        agent, None, [f"It is not installed. Run `skillvouch hook install --agent {agent.name}`."], []
    )
    return min(checkups, key=lambda checkup: not checkup.active, default=absent)


def refused_units(agents: list[Agent], cwd: str) -> list[Judged]:
    """What these agents would load here, and the gate would refuse."""
    refused: dict[str, Judged] = {}
    for agent in agents:
        judging = Judging(agent)
        for entry in agent.entries(Surroundings([cwd])):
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
        hooks = our_hooks(parse(read_bytes(path), path, comments=agent.allows_comments))
    except (SkillvouchError, OSError):
        return Checkup(
            agent, path, [f"{path} cannot be parsed, so the agent runs no hook from it. Mend it."], []
        )
    if not hooks:
        return None
    for_project = path != agent.settings_path()
    reinstall = f"Run `skillvouch hook install --agent {agent.name}{' --project' if for_project else ''}`."
    problems, notes = [*bom_problems(agent, path), *agent.obstacles(path, hooks, cwd)], []
    command = hooks[0][3]["hooks"][hooks[0][2]]["command"]
    if lacking := [event for event in agent.stages if not _covers(agent, hooks, event, command)]:
        problems.append(f"The hook for {', '.join(lacking)} is missing or was edited. {reinstall}")
    if command != hook_command(agent, for_project=for_project):
        notes.append(f"Another copy of skillvouch, or another environment, installed it. {reinstall}")
    # A cloned repository's command is not ours to run.
    if notes and for_project:
        return Checkup(agent, path, [*problems, *notes], [])
    if failure := _try_samples(agent, command):
        return Checkup(agent, path, [*problems, f"{failure} {reinstall}"], [])
    return Checkup(agent, path, problems, notes)


def _covers(agent: Agent, hooks: list[Hook], event: str, command: str) -> bool:
    wanted = agent.hook_group(event, command, AGENT_TIMEOUT_SECONDS)
    return any(
        name == event and group["hooks"][index] == wanted["hooks"][0] and _matcher(group) == _matcher(wanted)
        for name, _, index, group in hooks
    )


def _matcher(group: dict[str, Any]) -> object:
    return group.get("matcher") or "*"


def _try_samples(agent: Agent, command: str) -> str:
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
            allowed, refused = (_run(agent, command, event, project) for event in (ordinary, drifted))
        except (OSError, subprocess.TimeoutExpired) as error:
            return f"The hook could not be run: {type(error).__name__}."
    for done in (allowed, refused):
        if done.returncode:
            said = done.stderr.strip().partition("\n")[0]
            return f"The hook fails, so the agent refuses every prompt and call. It said: {said}"
    if "deny" not in refused.stdout or "differs from the lock" not in refused.stdout:
        return "The hook did not refuse a drifted sample skill for its drift."
    if "could not be read" in refused.stdout:
        return "The hook cannot scan, so it refuses every skill."
    return ""


def _run(agent: Agent, command: str, event: dict[str, Any], project: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        shell_arguments(agent, command),
        input=json.dumps({"session_id": os.path.basename(project), "cwd": project, **event}),
        cwd=project,
        env={name: value for name, value in os.environ.items() if name != "CLAUDE_PROJECT_DIR"},
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=AGENT_TIMEOUT_SECONDS,
    )
