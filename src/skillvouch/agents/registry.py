"""The agents that skillvouch can gate."""

from __future__ import annotations

import os
import sys

from skillvouch.base.errors import SkillvouchError
from skillvouch.base.paths import is_within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from skillvouch.agents.base import Agent

# Each name is a module beside this one, whose `AGENT` is a `base.Agent`. Its plugins' manifest, or "", stands
# here so that the hook can recognise a plugin without importing every agent.
_AGENTS = {
    "claude": ".claude-plugin/plugin.json",
    "codex": ".codex-plugin/plugin.json",
    "gemini": "gemini-extension.json",
    "copilot": "",
    "opencode": "",
    "cursor": "",
}
NAMES = tuple(_AGENTS)
PLUGIN_MANIFESTS = tuple(filter(None, _AGENTS.values()))


def load(name: str) -> Agent:
    if name not in NAMES:
        raise SkillvouchError(f"There is no agent called {name!r}.", f"Choose from {', '.join(NAMES)}.")
    module = f"{__package__}.{name}"
    __import__(module)
    agent: Agent = sys.modules[module].AGENT
    return agent


def sender_of(fields: Mapping[str, object], installed_for: str) -> Agent:
    """The agent that sent an event. Cursor and Copilot CLI also run the hooks of Claude Code."""
    if installed_for != "claude":
        return load(installed_for)
    if "cursor_version" in fields:
        return load("cursor")
    # The variable alone would mistake a Claude Code that was started from Copilot's shell.
    from_copilot = "COPILOT_CLI" in os.environ and "timestamp" in fields and "transcript_path" not in fields
    return load("copilot" if from_copilot else "claude")


def load_all() -> list[Agent]:
    return [load(name) for name in NAMES]


def homes() -> list[str]:
    return [folder for agent in load_all() for folder in agent.homes()]


def agent_folders() -> list[str]:
    return [".agents", ".github", *(f".{name}" for name in NAMES)]


def agent_folders_under(top: str) -> list[str]:
    """The agents' folders that a search from `top` goes through, those that the user has moved included."""
    real = os.path.realpath(top)
    return [
        *(os.path.join(top, name) for name in agent_folders()),
        *(folder for folder in homes() if is_within(os.path.realpath(folder), real)),
    ]
