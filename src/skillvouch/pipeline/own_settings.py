"""Telling the user's own agent settings from a project's. The scan cannot: it sees only the bytes."""

import os

from skillvouch.base import userdirs
from skillvouch.base.gitignore import is_ignored
from skillvouch.base.paths import git_root
from skillvouch.pipeline.project import Project
from skillvouch.trust.own_settings import has_choices, in_projects_settings, in_users_settings
from skillvouch.trust.verdict import Content
from skillvouch.units.agent_files import agent_file, owner_of
from skillvouch.units.model import Unit


def for_its_owner(content: Content, unit: Unit, project: Project) -> Content:
    if project.foreign or not has_choices(content.findings):
        return content
    folder = os.path.normpath(os.path.join(project.root, owner_of(unit.loaded_as)))
    if project.user or folder == userdirs.home():
        return content._replace(findings=in_users_settings(content.findings))
    if folder != project.root and (git_root(folder) or folder) != git_root(project.root):
        return content  # Someone else's clone.
    row = agent_file(unit.loaded_as)
    # Not the file that a link leads to, which a committed link could choose.
    is_personal = (
        bool(row and row.personal) and folder == project.root and is_ignored(project.location(unit.loaded_as))
    )
    return content._replace(findings=in_projects_settings(content.findings, project.config, is_personal))
