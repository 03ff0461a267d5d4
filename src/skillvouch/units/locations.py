"""The folders in which agents look for skills."""

import os

from skillvouch.agents import registry
from skillvouch.units.agent_files import USER_FILES

# Each agent that has a gate says in its own module where its folders are. These are the other agents'.
AGENT_FOLDERS = frozenset(
    {".agent", ".agents", ".copilot", ".cursor", ".github", ".kiro", ".openclaw", ".opencode", ".windsurf"}
    | {f".{name}" for name in registry.NAMES}
)
_HOME_FOLDERS = (
    ".agents/skills",
    ".config/opencode/skills",
    ".copilot/skills",
    ".cursor/skills",
    ".openclaw/skills",
    ".openclaw/workspace/skills",
)


def home_folders(home: str) -> list[str]:
    """Where the user's own units are, installed plugins included."""
    shared, *others = (os.path.join(home, *folder.split("/")) for folder in _HOME_FOLDERS)
    folders = [shared, *(folder for agent in registry.load_all() for folder in agent.user_folders()), *others]
    return [folder for folder in dict.fromkeys(folders) if os.path.isdir(folder)]


def user_files() -> dict[str, str]:
    """The user's own instructions, settings and TOML units, each with the path that says what it is."""
    paths = {
        os.path.join(agent.home(), name): f".{agent.name}/{name}"
        for agent in registry.load_all()
        for name in USER_FILES.get(agent.name, ())
    }
    return {path: seen_as for path, seen_as in paths.items() if os.path.lexists(path)}


def under_agent_folder(key: str) -> bool:
    return not AGENT_FOLDERS.isdisjoint(key.lower().split("/"))
