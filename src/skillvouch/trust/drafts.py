"""When a draft ends. `verdict.decide` says what an open one excuses: only the lack of a matching lock entry.

Invariants:

- A draft counts only in the hooks, on the machine and in the folder where its user opened it.
- It ends when the unit's lock entry is no longer the one that it was opened against.
- It ends when git brings a version of the unit that was not written here. A commit's author proves nothing,
  since anyone can give any name: a commit is the user's if this clone made it on top of their own version.
- It ends when its files take up lines that someone else committed first, as after a squash merge.
- Both hold in every repository that has one of its files.
- A draft that cannot be checked does not count.
"""

from collections.abc import Collection, Iterable, Set

from skillvouch.base.quick_typing import NamedTuple

Version = tuple[str, ...]
"""A unit in one commit: git's id for each of its paths, or "" where the commit lacks the path."""
_TELLING_LENGTH = 30
"""Two people may well write a shorter line alike."""


class Draft(NamedTuple):
    root: str
    path: str
    location: str
    locked: str
    """The version that the lock held when the draft was opened, or ""."""
    commits: dict[str, str]
    """What was checked out then, by the top of each repository that holds its files."""
    borrowed: list[str]
    """The digests of the lines that it had taken from others' commits by then."""


class Addition(NamedTuple):
    """The lines that one commit added to one file."""

    lines: Set[bytes]
    time: int
    is_made_here: bool


def is_superseded(draft: Draft, locked: str) -> bool:
    return locked != draft.locked


def own_versions(start: Version, commits_made_here: Iterable[tuple[Version, Version]]) -> set[Version]:
    """Each commit comes as the version that it was made on and the one that it made, oldest first."""
    own = {start, ("",) * len(start)}
    for before, after in commits_made_here:
        if before in own:
            own.add(after)
    return own


def borrowed_lines(new: Set[bytes], additions: Collection[Addition], now: float) -> set[bytes]:
    """Those of a draft's `new` lines that came from a commit that was not made here.

    The user's own lines come back in such commits too, squashed or rebased, but only after they were made.
    """
    written: dict[bytes, int] = {}
    for lines, time, is_made_here in additions:
        for line in lines & new if is_made_here else ():
            written[line] = min(time, written.get(line, time))
    borrowed = set()
    for lines, time, is_made_here in additions:
        is_whole = lines <= new
        for line in () if is_made_here else lines & new:
            came_back = line in written and written[line] <= time <= now
            if not came_back and (is_whole or len(line) >= _TELLING_LENGTH):
                borrowed.add(line)
    return borrowed
