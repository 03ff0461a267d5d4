"""Where in the project a skill goes."""

import os

from skillvouch.discovery.places import ancestors, holds_skill
from skillvouch.discovery.units import is_within, names_git_folder
from skillvouch.discovery.walk import key_of
from skillvouch.errors import SkillvouchError
from skillvouch.project import Project

_AGENTS = (".claude", ".agents", ".gemini", ".codex", ".cursor")


def default_folder(project: Project) -> str:
    """The folder of skills that the project has, else that of an agent it uses, else Claude Code's."""
    for depth in ("skills", ""):
        for agent in _AGENTS:
            if os.path.isdir(os.path.join(project.root, agent, depth)):
                return f"{agent}/skills"
    return ".claude/skills"


def skills_folder(project: Project, to: str | None) -> str:
    """The real path of the folder to install in, which need not exist yet."""
    folder = os.path.realpath(to if to else project.location(default_folder(project)))
    remedy = "Give --to a folder of skills inside the project, such as .claude/skills."
    if not is_within(folder, project.root) or names_git_folder(key_of(project.root, folder)):
        raise SkillvouchError(f"{to or folder} is outside the project at {project.root}.", remedy)
    above = [path for path in ancestors(folder) if is_within(path, project.root)]
    existing = next(filter(os.path.lexists, above))
    if not os.path.isdir(existing) or not os.access(existing, os.W_OK):
        raise SkillvouchError(f"{existing} is not a folder that can be written to.", remedy)
    if skill := next(filter(holds_skill, above[:-1]), None):
        raise SkillvouchError(f"{to or folder} is inside the skill {key_of(project.root, skill)}.", remedy)
    return folder
