"""The gate of an agent that has plugins instead of hooks: one whole file, made from a shipped template."""

import codecs
import json
import os
import re

from skillvouch.actions.hooks.command import EXPLAINED, FAILED, INTERPRETER_VARIABLES, gate_arguments, is_ours
from skillvouch.agents.base import Agent
from skillvouch.agents.locations import several, table
from skillvouch.base.limits import AGENT_TIMEOUT_SECONDS
from skillvouch.base.shipped import PACKAGE_DIR

_SETTINGS_LINE = re.compile(rb"^const GATE = (\{.*\})(?=\r?$)", re.MULTILINE)


def plugin_text(agent: Agent, command: list[str]) -> bytes:
    settings = {
        "command": command,
        "unset": INTERPRETER_VARIABLES,
        "seconds": AGENT_TIMEOUT_SECONDS,
        "explained": EXPLAINED,
        "failed": FAILED,
    }
    with open(os.path.join(PACKAGE_DIR, "agents", "gate", agent.plugin_template), "rb") as template:
        text = as_written(template.read())
    return _SETTINGS_LINE.sub(lambda _: f"const GATE = {json.dumps(settings)}".encode(), text)


def as_written(plugin: bytes) -> bytes:
    """Without the BOM and line endings that git or an editor may have given it."""
    return plugin.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")


def wanted_plugin(agent: Agent, path: str) -> bytes:
    return plugin_text(agent, gate_arguments(agent, path))


def command_in(plugin: bytes | None) -> list[str]:
    """What an installed plugin starts. Empty if the file is not the gate."""
    line = _SETTINGS_LINE.search(plugin or b"")
    try:
        command = several(table(json.loads(line[1]) if line else None).get("command"))
    except (ValueError, RecursionError):
        return []
    return command if all(isinstance(word, str) for word in command) and any(map(is_ours, command)) else []
