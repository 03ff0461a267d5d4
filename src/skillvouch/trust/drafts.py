"""When a draft ends. `verdict.decide` says what an open one excuses: only the lack of a matching lock entry.

Invariants:

- A draft counts only in the hooks, on the machine and in the folder where its user opened it.
- It ends when the unit's lock entry is no longer the one that it was opened against.
- It ends when git brings a version of the unit that was not written here. A commit's author proves nothing,
  since anyone can give any name: a commit is the user's if this clone made it on top of their own version.
- A draft that cannot be checked does not count.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

Version = tuple[str, ...]
"""A unit in one commit: git's id for each of its paths, or "" where the commit lacks the path."""


class Draft(NamedTuple):
    root: str
    path: str
    location: str
    locked: str
    """The version that the lock held when the draft was opened, or ""."""
    commit: str
    """What was checked out then, or ""."""
    files: list[str]
    """The digests of the files that were on disk then."""


def is_superseded(draft: Draft, locked: str) -> bool:
    return locked != draft.locked


def own_versions(start: Version, commits_made_here: Iterable[tuple[Version, Version]]) -> set[Version]:
    """Each commit comes as the version that it was made on and the one that it made, oldest first."""
    own = {start, ("",) * len(start)}
    for before, after in commits_made_here:
        if before in own:
            own.add(after)
    return own


def has_foreign_change(
    own: Collection[Version], checked_out: Iterable[Version], copied: Mapping[str, Collection[Version]]
) -> bool:
    """`copied` has each file that changed on disk and that a commit holds, with the versions that hold it."""
    return any(version not in own for version in checked_out) or any(
        all(version not in own for version in holders) for holders in copied.values()
    )
