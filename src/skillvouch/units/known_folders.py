"""What the walks of one check share, so that finding one unit does not cost a look at all the others."""

import os
from bisect import bisect_left
from collections.abc import Iterable
from functools import cache

from skillvouch.base.userdirs import data_dir
from skillvouch.units.folders import linked_worktrees
from skillvouch.units.kinds.plugin import holds_plugin
from skillvouch.units.kinds.skill import holds_skill


class KnownFolders:
    """It asks the disk about each folder once, so it must not outlive the check that it was made for."""

    def __init__(self, root: str, locked: Iterable[str] = ()) -> None:
        self.holds_skill, self.holds_plugin = cache(holds_skill), cache(holds_plugin)
        self.not_the_projects = {os.path.realpath(data_dir()), *linked_worktrees(root)}
        self._locked = sorted(locked)

    def locked_inside(self, key: str) -> list[str]:
        """The lock's keys that lie under a unit's."""
        if key == ".":
            return self._locked
        # `0` is the character after `/`.
        return self._locked[bisect_left(self._locked, f"{key}/") : bisect_left(self._locked, f"{key}0")]
