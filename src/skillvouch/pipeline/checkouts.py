"""Finding the projects under a folder, by their locks."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from skillvouch.base.errors import SkillvouchError
from skillvouch.base.userdirs import data_dir
from skillvouch.lock.lockfile import LOCK_NAME
from skillvouch.units.folders import DEPENDENCY_FOLDERS
from skillvouch.units.root import find_root


class Checkouts(NamedTuple):
    roots: list[str]
    unlisted: dict[str, str]
    """Each folder that could not be searched, with the cause."""


def find_checkouts(paths: Iterable[str]) -> Checkouts:
    """Links to folders are followed only where they are named, or stand directly in a named folder."""
    tops = [_folder_named(path) for path in paths]
    pending, seen, found = list(tops), {os.path.realpath(data_dir())}, Checkouts([], {})
    while pending:
        if (folder := pending.pop()) in seen:
            continue
        seen.add(folder)
        try:
            with os.scandir(folder) as listing:
                entries = {entry.name: entry for entry in listing}
        except OSError as error:
            found.unlisted[folder] = error.strerror or str(error)
            continue
        # A lock that a skill ships makes no project of it.
        is_project = LOCK_NAME in entries and find_root(folder) == folder
        found.roots.extend([folder] if is_project else [])
        may_hold_checkouts = folder in tops and not is_project and ".git" not in entries
        for name, entry in entries.items():
            if name == ".git" or (name in DEPENDENCY_FOLDERS and not has_lock(entry.path)):
                continue
            if entry.is_dir(follow_symlinks=False):
                pending.append(entry.path)
            elif may_hold_checkouts and entry.is_symlink() and has_lock(entry.path):
                pending.append(os.path.realpath(entry.path))
    found.roots.sort()
    return found


def _folder_named(path: str) -> str:
    if os.path.basename(path) == LOCK_NAME and os.path.lexists(path):
        path = os.path.dirname(path) or "."
    if not os.path.isdir(path):
        raise SkillvouchError(f"{path} is not a folder.", "Name a project, or a folder that holds projects.")
    return os.path.realpath(path)


def has_lock(folder: str) -> bool:
    return os.path.lexists(os.path.join(folder, LOCK_NAME))
