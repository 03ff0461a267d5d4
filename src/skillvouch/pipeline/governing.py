"""Which project's lock and config govern a folder, when projects are nested in one another."""

import os
from collections.abc import Callable
from typing import Protocol

from skillvouch.base import userdirs
from skillvouch.base.errors import ConfigError, LockError
from skillvouch.base.paths import is_under, is_within, key_of
from skillvouch.config import CONFIG_NAME, Config
from skillvouch.config.file import read_settings
from skillvouch.lock.lockfile import Lock
from skillvouch.trust.settings import is_stricter
from skillvouch.units.folders import linked_worktrees
from skillvouch.units.root import enclosing_root, find_root


class Locks(Protocol):
    """A project's shared lock and the user's local one."""

    @property
    def lock_path(self) -> str: ...
    @property
    def local_lock_path(self) -> str: ...
    def lock(self) -> Lock: ...


def governing_root(start: str, folder: str, user_config: Config, locks_at: Callable[[str], Locks]) -> str:
    """The project that governs the units in `folder`, for a command or a session started in `start`.

    - The project at `start`, if it has a lock, governs all that its `verify` finds. So nothing nested
      in it can approve itself.
    - Otherwise the nearest project does. One without a lock gives way to a project around it that has
      locked units in it, unless that would drop a stricter setting.
    """
    root = nearest = find_root(start)
    passed: list[str] = []
    while not _has_lock(locks_at(root)) and (outer := enclosing_root(root)):
        passed.append(root)
        root = outer
    if passed and not (
        _covers(root, nearest, locks_at(root))
        and _has_locked_in(locks_at(root), key_of(root, nearest))
        and not any(_is_stricter(inner, root, user_config) for inner in passed)
    ):
        root = nearest
    if folder in (start, root) or _covers(root, folder, locks_at(root)):
        return root
    return governing_root(folder, folder, user_config, locks_at)


def _has_lock(locks: Locks) -> bool:
    return os.path.lexists(locks.lock_path) or os.path.lexists(locks.local_lock_path)


def _covers(root: str, folder: str, locks: Locks) -> bool:
    # A lock in the home directory is for the user's own skills, not for every project below it.
    if root == userdirs.home() or not (is_within(folder, root) and _has_lock(locks)):
        return False
    return not any(is_within(folder, worktree) for worktree in linked_worktrees(root))


def _has_locked_in(locks: Locks, key: str) -> bool:
    try:
        return any(is_under(unit, key) for unit in locks.lock())
    except LockError:
        # It may have, and whatever needs it then names the fault.
        return True


def _is_stricter(inner: str, outer: str, user_config: Config) -> bool:
    try:
        settings = [read_settings(os.path.join(root, CONFIG_NAME)) for root in (inner, outer)]
    except ConfigError:
        return True
    return is_stricter(user_config, *settings)
