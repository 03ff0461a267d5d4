"""Merging two locks that git could not, by whole entries. Lines from both sides would approve a mixture."""

import os
from contextlib import suppress
from typing import NamedTuple

from skillvouch.base import limits
from skillvouch.base.errors import LockError
from skillvouch.base.files import read_regular
from skillvouch.base.git import GitError, Repository
from skillvouch.base.text import decode
from skillvouch.lock.entry import Entry
from skillvouch.lock.lockfile import CONFLICT_MARKERS, Lock, parse_lock

_STAGES = {"1": "the common ancestor", "2": "our side", "3": "their side"}


class Sides(NamedTuple):
    """The three versions that git keeps of a lock in conflict."""

    base: Lock
    ours: Lock
    theirs: Lock

    @property
    def differing(self) -> list[str]:
        ours, theirs = self.ours, self.theirs
        return sorted(path for path in {*ours, *theirs} if ours.get(path) != theirs.get(path))

    def merged(self) -> Lock:
        entries = {path: _merged(*(side.get(path) for side in self)) for path in {*self.ours, *self.theirs}}
        return {path: entry for path, entry in entries.items() if entry}


def has_conflict(path: str) -> bool:
    with suppress(OSError):
        text = decode(read_regular(path, limits.SETTINGS_BYTES)[0])
        return any(line.startswith(CONFLICT_MARKERS) for line in text.split("\n"))
    return False


def conflict_sides(path: str, *, absolute_keys: bool = False) -> Sides | None:
    """None when git knows of no conflict in the lock at `path`. It remembers one past a `git add`."""
    path = os.path.realpath(path)
    repository = Repository.containing(os.path.dirname(path))
    if repository is None:
        return None
    ids = _staged(repository, "--unmerged", path) or _staged(repository, "--resolve-undo", path)
    if not {"2", "3"} <= ids.keys():
        return None
    blobs = dict(repository.blobs(ids.values()))
    if not blobs.keys() >= set(ids.values()):
        raise LockError(f"Git no longer has every side of the conflict in {path}.", "Do the merge again.")
    sides = (
        parse_lock(blobs[ids[stage]], f"{path} on {name}", absolute_keys=absolute_keys)
        if stage in ids
        else {}
        for stage, name in _STAGES.items()
    )
    return Sides(*sides)


def settled(path: str, unit: str, entry: Entry) -> Entry:
    """`entry`, for a unit that both sides changed, with the origin of the side whose bytes were kept."""
    with suppress(GitError, LockError):
        if (sides := conflict_sides(path)) and (theirs := sides.theirs.get(unit)):
            ours = sides.ours.get(unit)
            if theirs.same_content(entry) and not (ours and ours.same_content(entry)):
                return entry._replace(origin=theirs.origin)
    return entry


def _staged(repository: Repository, which: str, path: str) -> dict[str, str]:
    """Blob ids by stage."""
    rows = repository.run("ls-files", "-z", which, "--", repository.relative(path)).split(b"\0")[:-1]
    return {stage: blob for _, blob, stage in (row.partition(b"\t")[0].decode().split() for row in rows)}


def _merged(base: Entry | None, ours: Entry | None, theirs: Entry | None) -> Entry | None:
    if ours is None or theirs is None:
        return None if base else ours or theirs
    if _approval(ours) == _approval(theirs):
        earlier = set(base.signatures if base else ())
        withdrawn = earlier - (set(ours.signatures) & set(theirs.signatures))
        return ours._replace(
            revision=ours.revision or theirs.revision,
            signatures=tuple(sorted({*ours.signatures, *theirs.signatures} - withdrawn)),
            # They are part of what is signed, so they come from a side that has signed since.
            runtime=theirs.runtime if earlier.issuperset(ours.signatures) else ours.runtime,
        )
    if base and _approval(base) in (_approval(ours), _approval(theirs)):
        return theirs if _approval(base) == _approval(ours) else ours
    origin = theirs.origin if base and base.origin == ours.origin else ours.origin
    return ours.unsigned()._replace(origin=origin or theirs.origin, unmerged=True)


def _approval(entry: Entry) -> Entry:
    """Filling in a revision or adding a signature changes nothing that was approved."""
    return entry.unsigned()._replace(revision="")
