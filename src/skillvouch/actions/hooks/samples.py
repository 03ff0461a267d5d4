"""Trying an installed gate on sample events."""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from typing import Any

from skillvouch.agents.base import REFUSED, Agent
from skillvouch.base.files import write_atomic
from skillvouch.base.limits import AGENT_TIMEOUT_SECONDS
from skillvouch.base.paths import key_of
from skillvouch.lock.lockfile import LOCK_NAME

_SAMPLE = "skillvouch-doctor"


def try_samples(agent: Agent, arguments: Callable[[], list[str]], env: Mapping[str, str]) -> str:
    """What is wrong with its answers to a call that it must let through and a skill that it must refuse."""
    with tempfile.TemporaryDirectory() as scratch:
        project = os.path.realpath(scratch)
        _write_drifted_skill(agent, project)
        drifted = agent.sample(_SAMPLE)
        ordinary = drifted | {"tool_name": agent.shell_tools[0], "tool_input": {"command": "true"}}
        env = {name: value for name, value in os.environ.items() if name != agent.start_variable} | dict(env)
        try:
            allowed, refused = (_run(arguments(), env, event, project) for event in (ordinary, drifted))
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
    if (agent.needs_json or refused.returncode != REFUSED) and not _is_json(refused.stdout):
        return "A shell start-up file prints text, so the agent cannot read this hook's refusals."
    if "could not be read" in said:
        return "The hook cannot scan, so it refuses every skill."
    return ""


def _write_drifted_skill(agent: Agent, project: str) -> None:
    folder = os.path.join(agent.folder(project), "skills", _SAMPLE)
    # New text each time, so that the scan runs rather than its cache.
    skill = f"---\nname: {_SAMPLE}\ndescription: A sample.\n---\nSample {os.urandom(8).hex()}.\n"
    lock = f'version = 1\n[skills."{key_of(project, folder)}".resources]\n"SKILL.md" = "sha256:{"0" * 64}"\n'
    write_atomic(os.path.join(folder, "SKILL.md"), skill.encode(), durable=False)
    write_atomic(os.path.join(project, LOCK_NAME), lock.encode(), durable=False)


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


def _run(
    arguments: list[str], env: Mapping[str, str], event: dict[str, Any], project: str
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        arguments,
        input=json.dumps({"session_id": os.path.basename(project), "cwd": project, **event}),
        cwd=project,
        env=env,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=AGENT_TIMEOUT_SECONDS,
    )
