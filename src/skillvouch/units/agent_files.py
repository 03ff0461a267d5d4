"""The files that are units by their path alone, and which agent loads which.

The hook reads this before every tool call, so it imports nothing.
"""

from __future__ import annotations


class AgentFile:
    """One row. Each list of agents is their names, with spaces between."""

    def __init__(
        self,
        glob: str,
        kind: str,
        agents: str,
        *,
        below: str = "",
        imports: str = "",
        unless: dict[str, str] | None = None,
        personal: bool = False,
        optional: bool = False,
        instructs: bool = False,
    ) -> None:
        self.glob, self.kind = glob, kind
        self.agents = agents.split()
        """Those that load it from the folder in which they start, and from the folders above."""
        self.below = below.split()
        """Those that also load it from a subfolder, once they touch a file there."""
        self.imports = imports.split()
        """Those that follow its `@path` lines."""
        self.unless = unless or {}
        """By agent, a file beside it that is loaded in its place."""
        self.personal = personal
        """It is one person's, is not meant to be committed, and may hold secrets."""
        self.optional = optional or personal
        """It is locked only if it is named."""
        self.instructs = instructs or kind == "instructions"
        """It holds text for the model, or names a file of such text."""


_INSTRUCTIONS, _SETTINGS = "instructions", "settings"
_CODE = ("js", "ts", "mjs", "cjs")

# The first row that matches a path has it. `glob_start` says how a glob matches.
AGENT_FILES = (
    AgentFile(".claude/CLAUDE.md", _INSTRUCTIONS, "claude copilot", below="claude", imports="claude copilot"),
    AgentFile(".claude/rules/**.md", _INSTRUCTIONS, "claude copilot", below="claude", imports="claude"),
    AgentFile(".github/copilot-instructions.md", _INSTRUCTIONS, "copilot vscode", imports="copilot"),
    AgentFile(".github/instructions/**.instructions.md", _INSTRUCTIONS, "copilot vscode"),
    AgentFile(".copilot/copilot-instructions.md", _INSTRUCTIONS, "", imports="copilot"),
    AgentFile(".copilot/instructions/**.instructions.md", _INSTRUCTIONS, ""),
    AgentFile(".cursor/rules/**.mdc", _INSTRUCTIONS, "cursor", below="cursor", imports="cursor"),
    AgentFile(".cursor/rules/**.md", _INSTRUCTIONS, "cursor", below="cursor", imports="cursor"),
    AgentFile(".cursorrules", _INSTRUCTIONS, "cursor"),
    AgentFile(
        "CLAUDE.md",
        _INSTRUCTIONS,
        "claude copilot opencode cursor",
        below="claude copilot opencode",
        imports="claude copilot",
        unless={"opencode": "AGENTS.md"},
    ),
    AgentFile("CLAUDE.local.md", _INSTRUCTIONS, "claude", below="claude", imports="claude", personal=True),
    AgentFile(
        "AGENTS.md",
        _INSTRUCTIONS,
        "claude codex copilot opencode cursor vscode",
        below="claude copilot opencode cursor",
        imports="claude copilot",
        unless={"claude": "CLAUDE.md", "codex": "AGENTS.override.md"},
    ),
    AgentFile("AGENTS.override.md", _INSTRUCTIONS, "codex"),
    AgentFile("GEMINI.md", _INSTRUCTIONS, "gemini copilot", below="gemini copilot", imports="gemini"),
    AgentFile(".claude/settings.json", _SETTINGS, "claude copilot cursor"),
    AgentFile(".claude/settings.local.json", _SETTINGS, "claude copilot cursor", personal=True),
    AgentFile(".mcp.json", _SETTINGS, "claude copilot"),
    AgentFile(".gemini/settings.json", _SETTINGS, "gemini", instructs=True),
    AgentFile(".gemini/.env", _SETTINGS, "gemini"),
    AgentFile(".codex/config.toml", _SETTINGS, "codex", instructs=True),
    AgentFile(".codex/hooks.json", _SETTINGS, "codex"),
    AgentFile(".codex/environments/*.toml", _SETTINGS, "codex"),
    AgentFile(".github/hooks/*.json", _SETTINGS, "copilot vscode"),
    AgentFile(".github/copilot/settings.json", _SETTINGS, "copilot"),
    AgentFile(".github/copilot/settings.local.json", _SETTINGS, "copilot", personal=True),
    AgentFile(".github/mcp.json", _SETTINGS, "copilot"),
    AgentFile(".github/lsp.json", _SETTINGS, "copilot"),
    *(AgentFile(f".github/extensions/**.{end}", _SETTINGS, "copilot") for end in _CODE),
    *(AgentFile(f".copilot/{name}.json", _SETTINGS, "") for name in ("settings", "mcp-config", "hooks/*")),
    *(
        AgentFile(f"{folder}opencode.{end}", _SETTINGS, "opencode", instructs=True)
        for folder in (".opencode/", "")
        for end in ("json", "jsonc")
    ),
    *(
        AgentFile(f".opencode/{folder}/**.{end}", _SETTINGS, "opencode")
        for folder in ("plugins", "plugin", "tools", "tool")
        for end in _CODE
    ),
    AgentFile(".cursor/hooks.json", _SETTINGS, "cursor"),
    AgentFile(".cursor/mcp.json", _SETTINGS, "cursor"),
    AgentFile(".cursor/cli.json", _SETTINGS, "cursor"),
    AgentFile(".cursor/worktrees.json", _SETTINGS, "cursor"),
    AgentFile(".vscode/mcp.json", _SETTINGS, "vscode"),
    AgentFile(".vscode/settings.json", _SETTINGS, "vscode", optional=True),
    AgentFile(".vscode/tasks.json", _SETTINGS, "vscode", optional=True),
    AgentFile(".gemini/commands/**.toml", "command", "gemini"),
    AgentFile(".codex/agents/**.toml", "subagent", "codex"),
    AgentFile(".opencode/command/**.md", "command", "opencode"),
    AgentFile(".opencode/agent/**.md", "subagent", "opencode"),
)

_SEARCHED_FOLDERS = tuple({row.glob.partition("**")[0] for row in AGENT_FILES if "**" in row.glob})

USER_FILES = {
    "claude": ("CLAUDE.md", "rules", "settings.json", "settings.local.json"),
    "codex": ("AGENTS.md", "AGENTS.override.md", "config.toml", "hooks.json", "agents"),
    "gemini": ("GEMINI.md", "settings.json", "commands"),
    "copilot": ("copilot-instructions.md", "instructions", "settings.json", "mcp-config.json", "hooks"),
    "opencode": ("AGENTS.md", "opencode.json", "opencode.jsonc", "plugins", "plugin", "tools", "tool"),
    "cursor": ("rules", "hooks.json", "mcp.json"),
}
"""By agent, where in its own folder under the home directory such files are."""

PAST_THE_REPOSITORY = ("claude",)
"""The agents that look in every folder above, rather than up to the git root."""
EXPAND_COMMANDS = ("gemini",)
"""The agents whose hook gets a typed command's text, and not its name."""


def glob_start(glob: str, path: str) -> int:
    """Where the end of a POSIX path that the glob matches begins, or -1. Letter case is ignored.

    A glob may have one `*`, which stays within a name, or one `**`, which is any path.
    """
    head, star, tail = glob.casefold().partition("*")
    path = f"/{path.casefold()}"
    if not star:
        return len(path) - len(head) - 1 if path.endswith(f"/{head}") else -1
    start = path.rfind(f"/{head}")
    rest = path[start + len(head) + 1 :]
    return start if rest.endswith(tail.lstrip("*")) and (tail[:1] == "*" or "/" not in rest) else -1


def agent_file(path: str) -> AgentFile | None:
    return next((row for row in AGENT_FILES if glob_start(row.glob, path) >= 0), None)


def owner_of(path: str) -> str:
    """The folder that a file is loaded for, with its final `/`: `web/` for `web/.claude/settings.json`."""
    row = agent_file(path)
    # Counted in names, since case folding may change a path's length.
    depth = path.casefold()[: glob_start(row.glob, path)].count("/") if row else path.count("/")
    return "".join(f"{name}/" for name in path.split("/")[:depth])


def may_hold_agent_files(folder: str) -> bool:
    """Whether a glob can match below a path that starts with an agent's folder."""
    path = f"{folder.casefold()}/"
    return is_loaded_whole(folder) or any(row.glob.casefold().startswith(path) for row in AGENT_FILES)


def is_loaded_whole(path: str) -> bool:
    """Whether it starts with a folder, such as `.claude/rules`, that is searched to any depth."""
    return f"{path.casefold()}/".startswith(_SEARCHED_FOLDERS)


def globs_of(kind: str) -> tuple[str, ...]:
    return tuple(row.glob for row in AGENT_FILES if row.kind == kind)
