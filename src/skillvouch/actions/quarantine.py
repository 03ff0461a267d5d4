"""Moving a unit out of every agent's reach, and back."""

import json
import os
import re
import shutil
import time
from pathlib import Path
from typing import NamedTuple

from skillvouch.agents.locations import children, read_json
from skillvouch.base import userdirs
from skillvouch.base.errors import SkillvouchError, UnknownUnit
from skillvouch.base.files import write_atomic
from skillvouch.base.paths import is_within
from skillvouch.lock.backup import RUN_NAME, Backup
from skillvouch.pipeline.project import Project, open_project
from skillvouch.pipeline.selection import Selector
from skillvouch.units.model import Unit


class Held(NamedTuple):
    """A unit in quarantine. These fields are stored in the file `record`."""

    record: str
    root: str
    user: bool
    path: str
    names: list[str]
    moves: list[list[str]]
    """Each as where it was and where it is kept."""


def quarantine(project: Project, query: str) -> tuple[Project, Held]:
    """Also returns the project that had the unit, which may be the user's own."""
    project, unit = _find(project, query)
    place = project.location(unit.path)
    links = [project.location(link) for link, _ in unit.via]
    links = [link for link in links if os.path.islink(link) and os.path.realpath(link) == unit.location]
    # What a link leads to outside the project is not the project's to move, and neither is the project.
    places = links or [place] if os.path.islink(place) else links if unit.path == "." else [place]
    if not places or any(not os.path.islink(at) and is_within(project.root, at) for at in places):
        raise SkillvouchError(f"{unit.path} is the project itself.", "Remove it from the agent instead.")
    record = os.path.join(_folder(), f"{time.time_ns()}.json")
    held = Held(record, project.root, project.user, unit.path, [unit.default_name, query], [])
    backup = Backup()
    # Written first, so that nothing moves when there is no room to say where it went.
    _save(held)
    for at in places:
        held.moves.append([at, backup.move(at, os.path.basename(at))])
        _save(held)
    return project, held


def all_held() -> list[Held]:
    """Newest first."""
    records = [(file.path, read_json(file.path)) for file in reversed(children(_folder()))]
    return [Held(**fields)._replace(record=path) for path, fields in records if fields.get("moves")]


def backups_in_use() -> set[str]:
    """The names of the backups that hold a unit. A record that is damaged, or was moved, still names its."""
    names = os.listdir(_folder()) if os.path.lexists(_folder()) else []
    records = (Path(_folder(), name).read_bytes() for name in names if name.endswith(".json"))
    return {run for record in records for run in re.findall(RUN_NAME, record.decode("ascii", "replace"))}


def release(project: Project, query: str) -> Held:
    here = [held for held in all_held() if held.root == project.root or held.user]
    place = os.path.abspath(query)
    matches = [
        held
        for held in here
        if query.rstrip("/") in (held.path, *held.names) or any(at == place for at, _ in held.moves)
    ]
    matches = [held for held in matches if held.user == project.user] or matches
    if not matches:
        raise SkillvouchError(f"{query} is not in quarantine.", "`skillvouch quarantine` lists what is.")
    if len(paths := sorted({held.path for held in matches})) > 1:
        raise SkillvouchError(f"The name {query} is ambiguous: {', '.join(paths)}.", "Give the unit's path.")
    held = matches[0]
    moves = [(at, kept) for at, kept in held.moves if os.path.lexists(kept)]
    if not moves:
        raise SkillvouchError(f"{held.moves[0][1]} is gone.", f"Delete {held.record} to forget the unit.")
    for at, kept in moves:
        if os.path.lexists(at):
            raise SkillvouchError(
                f"{at} exists again, so nothing was moved.", f"Move it away, or copy from {kept}."
            )
    for at, kept in moves:
        os.makedirs(os.path.dirname(at), exist_ok=True)
        shutil.move(kept, at)
    os.unlink(held.record)
    return held


def _find(project: Project, query: str) -> tuple[Project, Unit]:
    """An agent loads the user's own units beside the project's, so those are looked at next."""
    try:
        return project, Selector(project, project.units()).one(query)
    except UnknownUnit:
        if project.user:
            raise
    own = open_project(user=True)
    return own, Selector(own, own.units()).one(query)


def _save(held: Held) -> None:
    write_atomic(held.record, json.dumps(held._asdict()).encode())


def _folder() -> str:
    return os.path.join(userdirs.data_dir(), "quarantine")
