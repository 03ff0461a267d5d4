"""The files that are units by their path alone, and which agent loads which."""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple


class AgentFile(NamedTuple):
    glob: str
    """For the end of a path. `*` stays within one name, and `**` is any path. Letter case is ignored."""
    kind: str
    agents: str
    """Those that load it from the folder in which they start, and from the folders above."""
    below: str = ""
    """Those that also load it from a subfolder, once a file there is read."""
    imports: str = ""
    """Those that follow its `@path` lines."""
    personal: bool = False
    """It is one person's, is not committed, and may hold secrets."""


def _instructions(glob: str, agents: str, below: str = "", imports: str = "") -> AgentFile:
    return AgentFile(glob, "instructions", agents, below, imports)


def _settings(glob: str, agents: str, *, personal: bool = False) -> AgentFile:
    return AgentFile(glob, "settings", agents, personal=personal)


# The first row that matches a path has it.
PROJECT_FILES = (
    _instructions(".claude/CLAUDE.md", "claude copilot", "claude", "claude copilot"),
    _instructions(".claude/rules/**.md", "claude copilot", "claude", "claude"),
    _instructions(".github/copilot-instructions.md", "copilot vscode", "", "copilot"),
    _instructions(".github/instructions/**.instructions.md", "copilot vscode"),
    _instructions(".cursor/rules/**.mdc", "cursor", "cursor", "cursor"),
    _instructions(".cursor/rules/**.md", "cursor", "cursor", "cursor"),
    _instructions(".cursorrules", "cursor"),
    _instructions("CLAUDE.md", "claude copilot opencode cursor", "claude copilot opencode", "claude copilot"),
    _instructions("CLAUDE.local.md", "claude", "claude", "claude")._replace(personal=True),
    _instructions(
        "AGENTS.md",
        "claude codex copilot opencode cursor vscode",
        "claude copilot opencode cursor",
        "claude copilot",
    ),
    _instructions("AGENTS.override.md", "codex"),
    _instructions("GEMINI.md", "gemini copilot", "gemini copilot", "gemini"),
    _settings(".claude/settings.json", "claude copilot cursor"),
    _settings(".claude/settings.local.json", "claude copilot cursor", personal=True),
    _settings(".mcp.json", "claude copilot"),
    _settings(".gemini/settings.json", "gemini"),
    _settings(".gemini/.env", "gemini"),
    _settings(".codex/config.toml", "codex"),
    _settings(".codex/hooks.json", "codex"),
    _settings(".github/hooks/*.json", "copilot vscode"),
    _settings(".github/copilot/settings.json", "copilot"),
    _settings(".github/copilot/settings.local.json", "copilot", personal=True),
    _settings(".github/mcp.json", "copilot"),
    *(_settings(f".github/extensions/**.{end}", "copilot") for end in ("mjs", "cjs", "js", "ts")),
    _instructions(".copilot/copilot-instructions.md", "copilot", "", "copilot"),
    _instructions(".copilot/instructions/**.instructions.md", "copilot"),
    *(_settings(f".copilot/{name}.json", "copilot") for name in ("settings", "mcp-config", "hooks/*")),
    _settings("opencode.json", "opencode"),
    _settings("opencode.jsonc", "opencode"),
    *(
        _settings(f".opencode/{folder}/**.{end}", "opencode")
        for folder in ("plugins", "plugin", "tools", "tool")
        for end in ("js", "ts", "mjs", "cjs")
    ),
    _settings(".cursor/hooks.json", "cursor"),
    _settings(".cursor/mcp.json", "cursor"),
    _settings(".vscode/mcp.json", "vscode"),
    AgentFile(".gemini/commands/**.toml", "command", "gemini"),
    AgentFile(".codex/agents/**.toml", "subagent", "codex"),
    AgentFile(".opencode/command/**.md", "command", "opencode"),
    AgentFile(".opencode/agent/**.md", "subagent", "opencode"),
)

# By agent, the files in its folder under the home directory. A name that ends in `/` is a folder of them.
USER_FILES = {
    "claude": ("CLAUDE.md", "rules/", "settings.json", "settings.local.json"),
    "codex": ("AGENTS.md", "AGENTS.override.md", "config.toml", "hooks.json", "agents/"),
    "gemini": ("GEMINI.md", "settings.json", "commands/"),
    "copilot": ("copilot-instructions.md", "instructions/", "settings.json", "mcp-config.json", "hooks/"),
    "opencode": ("AGENTS.md", "opencode.json", "opencode.jsonc", "plugins/", "plugin/", "tools/", "tool/"),
    "cursor": ("rules/", "hooks.json", "mcp.json"),
}


def agent_file(path: str) -> AgentFile | None:
    """The row for a POSIX path."""
    match = _any_row().search(path)
    return PROJECT_FILES[match.lastindex - 1] if match and match.lastindex else None


def owner_of(path: str) -> str:
    """The folder that a file is loaded for, with its final `/`: `web/` for `web/.claude/settings.json`."""
    match = _any_row().search(path)
    return path[: match.start(match.lastindex or 0)] if match else path[: path.rfind("/") + 1]


def globs_of(kind: str) -> tuple[str, ...]:
    return tuple(row.glob for row in PROJECT_FILES if row.kind == kind)


def any_of(globs: tuple[str, ...]) -> re.Pattern[str]:
    """Finds a glob at the end of a path. The number of the group that matched is the glob's, from 1."""
    groups = (re.escape(glob).replace(r"\*\*", ".*").replace(r"\*", "[^/]*") for glob in globs)
    return re.compile(rf"(?:^|/)(?:({')|('.join(groups)}))\Z", re.IGNORECASE | re.DOTALL)


@cache
def _any_row() -> re.Pattern[str]:
    return any_of(tuple(row.glob for row in PROJECT_FILES))
