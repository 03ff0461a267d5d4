"""Listing the instruction files that an agent loads. The hook imports this before every tool call."""

from __future__ import annotations

import os

from skillvouch.agents.locations import Loadable, Location, children
from skillvouch.base.paths import ancestors
from skillvouch.units.agent_files import AGENT_FILES, PAST_THE_REPOSITORY, USER_FILES, agent_file, glob_start

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from skillvouch.agents.base import Agent
    from skillvouch.agents.locations import Workspace
    from skillvouch.units.agent_files import AgentFile

_BLANK_BYTES = 4096


def with_every_prompt(agent: Agent, workspace: Workspace) -> list[Loadable]:
    found = {entry.path: entry for entry in _of_user(agent)}
    rows = [row for row in AGENT_FILES if row.instructs and agent.name in row.agents]
    above = ancestors(workspace.start) if agent.name in PAST_THE_REPOSITORY else []
    home = [workspace.home] if workspace.home in (workspace.start, workspace.cwd) else []
    for folder in dict.fromkeys((*workspace.projects, *home, *above)):
        # The user's folder may also be one above the project, but its files stay the user's.
        found |= {entry.path: entry for entry in in_folder(agent, folder, rows) if entry.path not in found}
    return list(found.values())


def _of_user(agent: Agent) -> Iterator[Loadable]:
    for name in USER_FILES.get(agent.name, ()):
        # The others are settings and code.
        if name.endswith((".md", "rules", "instructions")):
            top = os.path.join(agent.home(), name)
            for path in files_under(top):
                usual = f".{agent.name}/{name}{path[len(top) :]}".replace(os.sep, "/")
                if row := agent_file(usual):
                    yield Loadable(row.kind, path, "", Location(None))


def in_folder(agent: Agent, folder: str, rows: list[AgentFile]) -> Iterator[Loadable]:
    for row in rows:
        fixed, star, _ = row.glob.partition("*")
        top = os.path.join(folder, *fixed.rstrip("/").split("/"))
        if not os.access(top, os.F_OK):
            continue
        if agent.name in row.unless and _has_text(os.path.join(folder, row.unless[agent.name])):
            continue
        for path in files_under(top) if star else filter(os.path.isfile, [top]):
            if glob_start(row.glob, path.replace(os.sep, "/")) >= 0:
                yield Loadable(row.kind, path, "", Location(folder))


def files_under(top: str) -> Iterator[str]:
    """Through links too, and each folder once."""
    pending, seen = [top], set()
    for path in pending:
        if os.path.isfile(path):
            yield path
        elif (real := os.path.realpath(path)) not in seen:
            seen.add(real)
            pending += [child.path for child in children(path)]


def _has_text(path: str) -> bool:
    """An agent may pass over a file that is blank or all comment, and load the next in line."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)) or os.path.islink(path):
        return False
    with open(path, "rb") as file:
        first = file.read(_BLANK_BYTES).lstrip()[:1]
    return first.isalnum() or first == b"#"
