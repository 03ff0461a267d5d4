"""Where in the project a skill goes."""

import os
from itertools import chain

from skillvouch.agents import registry
from skillvouch.agents.base import Agent
from skillvouch.base.errors import SkillvouchError
from skillvouch.base.paths import ancestors, is_within, key_of, names_git_folder
from skillvouch.pipeline.project import Project
from skillvouch.units.kinds.skill import holds_skill

SHARED = ".agents"
_AGENTS = (".claude", SHARED, ".gemini", ".codex", ".cursor")
"""Scripts count on where a skill lands, so a new agent gets a link, and no place here."""


def default_folder(project: Project) -> str:
    """The folder of skills that the project has, else that of an agent it uses, else Claude Code's."""
    usual = [os.path.join(_agent_folder(project, name), "skills") for name in _AGENTS]
    used = (folder for folder in usual if os.path.isdir(os.path.dirname(folder)))
    return key_of(project.root, next(chain(filter(os.path.isdir, usual), used, usual)))


def folders_by_agent(project: Project) -> list[list[str]]:
    """For each agent in use, the folders in which it finds skills."""
    agents = registry.load_all()
    if not project.user:
        used = (agent for agent in agents if agent.is_used_in(project.root))
        return [list(map(project.location, agent.skill_folders)) for agent in used]
    return [_users_folders(agent, project) for agent in agents if os.path.isdir(agent.home())]


def _users_folders(agent: Agent, project: Project) -> list[str]:
    homes = agent.homes()
    # One that reads the shared folder in a project reads the user's too, unless it says where that is.
    if f"{SHARED}/skills" in agent.skill_folders and SHARED not in map(os.path.basename, homes):
        homes = [*homes, project.location(SHARED)]
    return [os.path.join(home, "skills") for home in homes]


def _agent_folder(project: Project, name: str) -> str:
    """The user's own may have been moved."""
    if project.user and name[1:] in registry.NAMES:
        return registry.load(name[1:]).home()
    return os.path.join(project.root, name)


def skills_folder(project: Project, to: str | None) -> str:
    """The real path of the folder to install in, which need not exist yet."""
    folder = os.path.realpath(to if to else project.location(default_folder(project)))
    remedy = "Give --to a folder of skills inside the project, such as .claude/skills."
    root = next((root for root in project.writable_roots() if is_within(folder, root)), None)
    if root is None or names_git_folder(key_of(root, folder)):
        raise SkillvouchError(f"{to or folder} is outside the project at {project.root}.", remedy)
    above = [path for path in ancestors(folder) if is_within(path, root)]
    existing = next(filter(os.path.lexists, ancestors(folder)))
    if not os.path.isdir(existing) or not os.access(existing, os.W_OK):
        raise SkillvouchError(f"{existing} is not a folder that can be written to.", remedy)
    if skill := next(filter(holds_skill, above[:-1]), None):
        raise SkillvouchError(f"{to or folder} is inside the skill {key_of(project.root, skill)}.", remedy)
    return folder
