"""What the walks of one check share, so that finding one unit does not cost a look at all the others."""

import os
from bisect import bisect_left
from collections.abc import Iterable
from functools import cache

from skillvouch.base.quick_typing import NamedTuple
from skillvouch.base.results import Kind
from skillvouch.base.userdirs import data_dir
from skillvouch.units.folders import linked_worktrees
from skillvouch.units.kinds import KINDS
from skillvouch.units.kinds.plugin import holds_plugin
from skillvouch.units.kinds.skill import holds_skill

UNBOUNDED = -1


class Node(NamedTuple):
    """A path in the walk, with the context that it inherits from the folders above it."""

    location: str
    key: str
    search_all: bool = False
    """Under an agent's folder or inside a unit, where dependency folders are searched too."""
    in_skill: bool = False
    file_kind: Kind = ""
    """The kind of unit that a file here is, as in `commands/`."""
    levels: int = UNBOUNDED
    in_unit: bool = False
    """In a skill or plugin that locks what is here, so no pattern makes a unit of it."""
    seen_as: str = ""
    """The path by which an agent gets here, from the agent's dot folder on. Links do not change it."""
    claimed: bool = False
    """A pattern gave it its kind."""
    alias: str = ""
    """What `key` would be had no link been followed."""


class FolderFacts:
    """It asks the disk about each folder once, so it must not outlive the check that it was made for."""

    def __init__(self) -> None:
        self.holds_skill, self.holds_plugin = cache(holds_skill), cache(holds_plugin)
        self.exists = cache(os.path.lexists)

    def __reduce__(self) -> tuple[object, ...]:
        # A worker that is started afresh asks the disk itself.
        return FolderFacts, ()


class KnownFolders(FolderFacts):
    """The same, with what the walks in one project share."""

    def __init__(self, root: str, locked: Iterable[str] = ()) -> None:
        super().__init__()
        self.not_the_projects = {os.path.realpath(data_dir()), *linked_worktrees(root)}
        self.reached: dict[tuple[object, ...], Node] = {}
        """Folders that a walk has stepped down to through no link, by the way there."""
        self._locked = sorted(locked)
        self.collections = {kind.collection: kind.name for kind in KINDS.values() if kind.collection}
        self.folder_kinds = [kind for kind in KINDS.values() if not kind.is_file]
        self.patterns = {glob: kind.name for kind in KINDS.values() for glob in kind.patterns}
        self.plain_names = {glob.lower() for glob in self.patterns if "/" not in glob}

    def locked_inside(self, key: str) -> list[str]:
        """The lock's keys that lie under a unit's."""
        if key == ".":
            return self._locked
        # `0` is the character after `/`.
        return self._locked[bisect_left(self._locked, f"{key}/") : bisect_left(self._locked, f"{key}0")]
