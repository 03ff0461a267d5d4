"""The folders in which agents look for skills."""

import os

from skillvouch.discovery.units import PLUGIN_MANIFESTS, is_skill_file

AGENT_FOLDERS = frozenset(
    {".agent", ".agents", ".claude", ".codex", ".copilot", ".cursor", ".gemini", ".github"}
    | {".kiro", ".openclaw", ".opencode", ".windsurf"}
)

# Only these are walked under the home directory: an agent's folder there also holds gigabytes of history.
_HOME_FOLDERS = (
    ".agents/skills",
    ".claude/agents",
    ".claude/commands",
    ".claude/plugins/cache",
    ".claude/skills",
    ".codex/plugins/cache",
    ".codex/skills",
    ".config/opencode/skills",
    ".copilot/skills",
    ".cursor/skills",
    ".gemini/agents",
    ".gemini/extensions",
    ".gemini/skills",
    ".openclaw/skills",
    ".openclaw/workspace/skills",
)
_MOVED_BY = {".claude": "CLAUDE_CONFIG_DIR", ".codex": "CODEX_HOME"}


def home_folders(home: str) -> list[str]:
    """Where the user's own units are, installed plugins included."""
    folders = []
    for folder in _HOME_FOLDERS:
        agent, *rest = folder.split("/")
        folders.append(os.path.join(_agent_home(home, agent), *rest))
    folders += _plugin_folders(os.path.join(_agent_home(home, ".claude"), "plugins"))
    return [folder for folder in dict.fromkeys(folders) if os.path.isdir(folder)]


def _agent_home(home: str, agent: str) -> str:
    if agent == ".gemini":
        home = os.environ.get("GEMINI_CLI_HOME") or home
    moved = os.environ.get(_MOVED_BY[agent]) if agent in _MOVED_BY else None
    return os.path.abspath(moved or os.path.join(home, agent))


def _plugin_folders(plugins: str) -> list[str]:
    """Installed plugins, and the local marketplaces that Claude Code serves plugins from in place."""
    folders = [
        install.get("installPath")
        for installs in _object(
            _json(os.path.join(plugins, "installed_plugins.json")).get("plugins")
        ).values()
        for install in map(_object, installs if isinstance(installs, list) else [installs])
    ]
    for marketplace in _json(os.path.join(plugins, "known_marketplaces.json")).values():
        source = _object(_object(marketplace).get("source"))
        if source.get("source") == "directory":
            folders.append(source.get("path"))
        elif source.get("source") == "file":
            folders.append(_object(marketplace).get("installLocation"))
    return [folder for folder in folders if isinstance(folder, str) and os.path.isabs(folder)]


def _json(path: str) -> dict[str, object]:
    if not os.path.isfile(path):
        return {}
    import json

    from skillvouch.errors import SkillvouchError

    try:
        with open(path, "rb") as file:
            return _object(json.load(file))
    except (OSError, ValueError, RecursionError) as error:
        message = f"{path} cannot be read, so the installed plugins are not known: {error}."
        raise SkillvouchError(message, "Mend the file, or install the plugins again.") from None


def _object(value: object) -> dict[str, object]:
    return value if isinstance(value, dict) else {}


def under_agent_folder(key: str) -> bool:
    return not AGENT_FOLDERS.isdisjoint(key.lower().split("/"))


def holds_skill(folder: str) -> bool:
    try:
        return any(map(is_skill_file, os.listdir(folder)))
    except OSError:
        return os.path.lexists(os.path.join(folder, "SKILL.md"))


def holds_plugin(folder: str) -> bool:
    return any(os.path.lexists(os.path.join(folder, manifest)) for manifest in PLUGIN_MANIFESTS)


def ancestors(path: str) -> list[str]:
    """`path`, then each folder above it."""
    chain = [path]
    while (parent := os.path.dirname(chain[-1])) != chain[-1]:
        chain.append(parent)
    return chain
