"""Making one installed skill reach every agent that the project uses: by links, or else by copies."""

import os
import posixpath
from collections.abc import Iterable

from skillvouch.actions.install.place import SHARED, folders_by_agent
from skillvouch.base.paths import ancestors, key_of, posix_name
from skillvouch.lock.entry import Origin
from skillvouch.lock.lockfile import Lock
from skillvouch.pipeline.project import Project
from skillvouch.units.locations import under_agent_folder


def other_folders(project: Project, folder: str) -> list[str]:
    """The fewest folders of skills, besides `folder`, through which each agent in use finds a skill."""
    chosen = [folder]
    # The shared folder stands for whichever agent made it.
    unknown = [[project.location(f"{SHARED}/skills")]] if os.path.isdir(project.location(SHARED)) else []
    for readable in sorted(folders_by_agent(project) + unknown, key=len):
        real = [os.path.realpath(path) for path in readable]
        if set(real).isdisjoint(chosen):
            shared = [
                at for at, path in zip(real, readable, strict=True) if SHARED in path.split(os.sep)[-2:]
            ]
            chosen += [path for path in (*shared, *real) if _can_hold_skills(project, path)][:1]
    return chosen[1:]


def _can_hold_skills(project: Project, folder: str) -> bool:
    is_agents = project.user or under_agent_folder(key_of(project.root, folder))
    return (
        is_agents
        and project.may_write(folder)
        and os.path.isdir(next(filter(os.path.lexists, ancestors(folder))))
    )


def link_text(link: str, location: str) -> str:
    return posix_name(os.path.relpath(location, os.path.dirname(link)))


def is_same_skill(one: Origin, other: Origin) -> bool:
    """Whether two origins name one skill, at whatever version."""
    urls = {origin.url.rstrip("/").removesuffix(".git") for origin in (one, other)}
    return len(urls) == 1 and (one.path == other.path or not (one.path and other.path))


def with_copies(lock: Lock, queries: Iterable[str]) -> list[str]:
    """A name stands for all the copies of one added skill. Any other query is left as it is."""
    expanded = []
    for query in queries:
        origins = {path: entry.origin for path, entry in lock.items() if posixpath.basename(path) == query}
        first, *others = origins.values() or [None]
        are_copies = first and others and all(other and is_same_skill(first, other) for other in others)
        # Copies are made in agents' folders at the top. What a package further down holds is its own.
        are_at_top = all(path.startswith(".") or os.path.isabs(path) for path in origins)
        expanded += list(origins) if are_copies and are_at_top else [query]
    return expanded
