"""Where in the project a skill goes."""

import os

from skillvouch.agents import registry
from skillvouch.base.errors import SkillvouchError
from skillvouch.base.paths import ancestors, is_within, key_of, names_git_folder
from skillvouch.pipeline.project import Project
from skillvouch.units.kinds.skill import holds_skill

_AGENTS = (".claude", ".agents", ".gemini", ".codex", ".cursor")


def default_folder(project: Project) -> str:
    """The folder of skills that the project has, else that of an agent it uses, else Claude Code's."""
    homes = [_agent_folder(project, name) for name in _AGENTS]
    used = (home for depth in ("skills", "") for home in homes if os.path.isdir(os.path.join(home, depth)))
    return key_of(project.root, os.path.join(next(used, homes[0]), "skills"))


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
