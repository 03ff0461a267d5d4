"""Which lock and config govern a unit, and which units need no lock.

Invariants:

- The project that a command or session starts in, if it has a lock, governs all that its `verify` finds.
  So nothing nested in it can approve itself.
- Otherwise the nearest project governs. One without a lock gives way to a project around it that has
  locked units in it, unless that would drop a stricter setting.
- The shared lock wins over the user's local one.
- Only an administrator's units and an agent's own load without a lock, unless the settings allow all.
- Instruction files and personal settings need a lock only once the lock has them.
- What an earlier release did not lock needs a lock only once `[lock] settings` is true, so that an
  upgrade fails no project. The hook spares only what git tracks.
  Under `approvers`, which no earlier release had, no command is spared.
- Under `--base`, a change cannot get past the lock by dropping an entry that would not be needed.
"""

from collections.abc import Callable

from skillvouch.base.paths import is_within
from skillvouch.base.quick_typing import Protocol
from skillvouch.config import Config
from skillvouch.lock.lockfile import Lock
from skillvouch.units.agent_files import agent_file
from skillvouch.units.kinds import KINDS
from skillvouch.units.model import Unit


class ProjectTree(Protocol):
    """Facts about the projects on disk, each asked for only when it is needed."""

    home: str

    def nearest_root(self, folder: str) -> str: ...
    def enclosing_root(self, root: str) -> str | None: ...
    def worktrees(self, root: str) -> set[str]: ...
    def has_lock(self, root: str) -> bool: ...
    def has_locked_in(self, root: str, folder: str) -> bool: ...
    def is_stricter(self, inner: str, outer: str) -> bool: ...


def governing_root(start: str, folder: str, tree: ProjectTree) -> str:
    """The project that governs the units in `folder`, for a command or a session started in `start`."""
    root = nearest = tree.nearest_root(start)
    passed: list[str] = []
    while not tree.has_lock(root) and (outer := tree.enclosing_root(root)):
        passed.append(root)
        root = outer
    if passed and not (
        _covers(root, nearest, tree)
        and tree.has_locked_in(root, nearest)
        and not any(tree.is_stricter(inner, root) for inner in passed)
    ):
        root = nearest
    if folder in (start, root) or _covers(root, folder, tree):
        return root
    return governing_root(folder, folder, tree)


def _covers(root: str, folder: str, tree: ProjectTree) -> bool:
    # A lock in the home directory is for the user's own skills, not for every project below it.
    if root == tree.home or not (is_within(folder, root) and tree.has_lock(root)):
        return False
    return not any(is_within(folder, worktree) for worktree in tree.worktrees(root))


def approvals(*, shared: Lock | None, local: Lock | None) -> Lock:
    return (local or {}) | (shared or {})


def is_locked_by_default(unit: Unit, config: Config, lock: Lock, is_personal: Callable[[Unit], bool]) -> bool:
    """Whether a unit that nobody has named belongs in the lock."""
    need = unit.traits.lock_need
    if need != "always":
        is_on = need == "once-on" and config.lock_settings
        row = agent_file(unit.loaded_as) if is_on else None
        return bool(is_on) and not (row and row.optional) and not is_personal(unit)
    if config.lock_settings or not _is_newly_covered(unit.loaded_as, unit.kind):
        return True
    from skillvouch.trust.policy import needs_signatures

    if needs_signatures(config.policies):
        return True
    # Only a lock that an earlier release may have written is spared.
    return not lock or any(_is_newly_covered(path, entry.kind) for path, entry in lock.items())


def _is_newly_covered(path: str, kind: str) -> bool:
    """Whether it is a command or subagent, such as one in TOML, that the first release did not find."""
    row = agent_file(path) if KINDS[kind].collection else None
    return row is not None and row.kind == kind


def needs_no_lock(config: Config, *, managed: bool, bundled: bool) -> bool:
    """Whether the hook lets a unit load on a clean scan alone."""
    return config.hook_allow_unlocked or managed or bundled
