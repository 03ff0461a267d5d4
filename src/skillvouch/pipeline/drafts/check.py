"""Whether a unit's draft is still open. Git is asked only for a unit that has one."""

from contextlib import suppress

from skillvouch.base import cache
from skillvouch.lock.entry import Entry
from skillvouch.lock.lockfile import Lock
from skillvouch.pipeline.drafts import records
from skillvouch.trust.drafts import Draft, is_superseded
from skillvouch.trust.session import version_of
from skillvouch.trust.verdict import Results
from skillvouch.units.model import Unit


def is_draft(root: str, lock: Lock, results: Results, *, forget_ended: bool = False) -> bool:
    """With `forget_ended`, a draft that has ended does not come back when git goes back."""
    draft = records.load(root, results.unit.path)
    if draft is None or draft.location != results.unit.location or not results.digest:
        return False
    ended = has_ended(draft, lock, results.unit, results.current)
    if ended is False and forget_ended and cache.load(key := _checked(draft, results.current)) is None:
        cache.save(key, True)
    # A branch that lacks the unit has brought no change to it.
    if ended and forget_ended and results.current.is_present:
        with suppress(OSError):
            records.remove(root, draft.path)
    return ended is False


def has_ended(draft: Draft, lock: Lock, unit: Unit, current: Entry) -> bool | None:
    """None if git cannot say."""
    if is_superseded(draft, locked_version(lock, draft.path)):
        return True
    if cache.load(_checked(draft, current)):
        return False
    from skillvouch.base.git import GitError
    from skillvouch.pipeline.drafts.history import git_brought_a_change

    try:
        return git_brought_a_change(draft, unit, current)
    except GitError:
        return None


def _checked(draft: Draft, current: Entry) -> str:
    """Bytes that were found to be the user's stay so, which spares each prompt the calls to git."""
    return cache.key("draft", ascii(draft), version_of(current))


def locked_version(lock: Lock, path: str) -> str:
    return version_of(lock[path]) if path in lock else ""
