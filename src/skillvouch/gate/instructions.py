"""The instruction files that an event makes an agent load. Only names are looked at here."""

from __future__ import annotations

import os

from skillvouch.agents.locations import Loadable, Location, is_path
from skillvouch.base.paths import ancestors, git_root, is_within
from skillvouch.pipeline.installed.instruction_files import files_under, in_folder, with_every_prompt
from skillvouch.units.agent_files import (
    AGENT_FILES,
    EXPAND_COMMANDS,
    agent_file,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from skillvouch.agents.base import Agent
    from skillvouch.agents.events import Event, FileAccess
    from skillvouch.agents.locations import Workspace


def loaded_by(agent: Agent, event: Event, access: FileAccess, workspace: Workspace) -> list[Loadable]:
    """What is loaded with a prompt, and what a call brings in from the folders that it touches."""
    found: list[Loadable] = []
    if event.stage in ("start", "prompt"):
        found += (*with_every_prompt(agent, workspace), *_commands(agent, event, workspace))
    paths = [*access.reads, *access.writes]
    # Gemini CLI also loads them for a folder that it only lists.
    if isinstance(listed := event.arguments.get("dir_path"), str) and is_path(listed):
        paths.append(listed)
    found += _brought_in(agent, {os.path.normpath(os.path.join(event.cwd, at)) for at in paths}, workspace)
    found += (entry for path in access.reads if (entry := _read_itself(agent, os.path.normpath(path))))
    return list({entry.path: entry for entry in reversed(found)}.values())[::-1]


def _commands(agent: Agent, event: Event, workspace: Workspace) -> Iterator[Loadable]:
    """The commands that an agent expands before its hook sees the prompt, so that no event names them."""
    if agent.name not in EXPAND_COMMANDS:
        return
    owners = [None] if workspace.start == workspace.home else [None, workspace.start]
    folders = {
        os.path.join(agent.folder(at) if at else agent.home(), "commands"): Location(at) for at in owners
    }
    if event.stage == "prompt":
        plugins = (entry for entry in agent.entries(workspace) if entry.kind == "plugin")
        folders |= {os.path.join(plugin.path, "commands"): plugin.location for plugin in plugins}
    for folder, location in folders.items():
        for path in files_under(folder):
            if path.lower().endswith(".toml"):
                name = os.path.splitext(path[len(folder) + 1 :])[0].replace(os.sep, ":")
                yield Loadable("command", path, name, location)


def _brought_in(agent: Agent, paths: set[str], workspace: Workspace) -> Iterator[Loadable]:
    rows = [row for row in AGENT_FILES if agent.name in row.below]
    top = git_root(workspace.start) or workspace.start
    forms = {form for path in paths if rows for form in (path, os.path.realpath(path))}
    folders = {
        folder
        for path in forms
        for folder in ancestors(path)
        if not is_within(workspace.start, folder) and is_within(folder, top)
    }
    for folder in sorted(filter(os.path.isdir, folders)):
        yield from in_folder(agent, folder, rows)


def _read_itself(agent: Agent, path: str) -> Loadable | None:
    """An agent that loads none from a subfolder tells its model to read them."""
    row = agent_file(path.replace(os.sep, "/"))
    if not (row and row.kind == "instructions" and agent.name in row.agents and os.path.isfile(path)):
        return None
    is_users = is_within(path, agent.home())
    return Loadable(row.kind, path, "", Location(None if is_users else os.path.dirname(path)))
