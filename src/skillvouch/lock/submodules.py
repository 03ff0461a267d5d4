"""Submodules that are not checked out. Their files are absent, but nobody has removed them."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from skillvouch.base.git import SUBMODULE_MODE, GitError, Repository
from skillvouch.base.paths import is_under, is_within, posix_name
from skillvouch.lock.lockfile import Lock, is_safe_name
from skillvouch.units.locations import under_agent_folder
from skillvouch.units.model import Unit


class Submodule(NamedTuple):
    parent: Repository
    path: str
    """From the parent's top."""
    commit: str

    @property
    def folder(self) -> str:
        return os.path.join(self.parent.top, *self.path.split("/"))

    @property
    def was_deleted(self) -> bool:
        """It was checked out once and its folder is gone, so git can take over a folder that is restored."""
        with suppress(GitError):
            clones = () if os.path.lexists(self.folder) else cloned_submodules(self.parent)
            return any(clone.commit(self.commit) for clone in clones)
        return False

    @property
    def advice(self) -> str:
        update = ("submodule", "update", "--init", "--checkout", "--recursive", "--", self.path)
        return f"The submodule {self.path} is not checked out. Run `{self.parent.command(*update)}`."


def absent_submodules(root: str, units: Iterable[Unit], lock: Lock) -> dict[Submodule, list[Unit]]:
    """The empty submodules that `units` or an agent need, each with the units locked in it."""
    units = list(units)
    repositories = {Repository.containing(folder) for folder in {root, *(unit.folder for unit in units)}}
    found: dict[Submodule, list[Unit]] = {}
    for submodule in sorted(chain.from_iterable(map(_empty, filter(None, repositories)))):
        locked = [unit for unit in units if _has_locked_files_in(submodule.folder, unit, lock)]
        in_unit = any(unit.path != "." and is_within(submodule.folder, unit.location) for unit in units)
        if locked or in_unit or under_agent_folder(f"{submodule.path}/"):
            found[submodule] = locked
    return found


def cloned_submodules(repository: Repository) -> Iterator[Repository]:
    """The repositories that git keeps for submodules, whose work trees may be gone."""
    top = os.path.join(repository.git_dir, "modules")
    for folder, inner, names in os.walk(top):
        if "HEAD" in names and "objects" in inner:
            inner[:] = [name for name in inner if name == "modules"]
            yield Repository(top, folder)


def _has_locked_files_in(folder: str, unit: Unit, lock: Lock) -> bool:
    if unit.path not in lock:
        return False
    entry = lock[unit.path]
    paths = (os.path.join(unit.folder, *name.split("/")) for name in entry.resources)
    resolved = map(os.path.realpath, paths) if entry.links else paths
    return any(is_under(posix_name(path), posix_name(folder)) for path in resolved)


def _empty(repository: Repository) -> list[Submodule]:
    """The submodules whose folder is empty or gone. Git would refuse to check out into any other."""
    listing = os.path.join(repository.top, ".gitmodules")
    if not os.path.isfile(listing):
        return []
    found = []
    with suppress(GitError, OSError):
        query = ("config", "-z", "--file", listing, "--get-regexp", r"^submodule\..*\.path$")
        rows = os.fsdecode(repository.run(*query, succeeds=(0, 1))).split("\0")
        paths = filter(is_safe_name, (row.partition("\n")[2] for row in rows))
        empty = [path for path in paths if _holds_nothing(os.path.join(repository.top, path))]
        index = repository.run("ls-files", "--stage", "-z", "--", *empty) if empty else b""
        for row in os.fsdecode(index).split("\0")[:-1]:
            details, _, path = row.partition("\t")
            mode, commit, _ = details.split()
            if mode == SUBMODULE_MODE and path in empty:
                found.append(Submodule(repository, path, commit))
    return found


def _holds_nothing(folder: str) -> bool:
    return not os.listdir(folder) if os.path.isdir(folder) else not os.path.lexists(folder)
