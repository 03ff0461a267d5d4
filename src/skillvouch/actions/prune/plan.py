"""What may go, and removing it. Quarantined units, the audit log and the hooks' records are never touched."""

import hashlib
import os
import re
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from skillvouch.actions.prune.needed import Needs, find_needs
from skillvouch.actions.quarantine import backups_in_use
from skillvouch.base import audit, userdirs
from skillvouch.base.errors import SkillvouchError
from skillvouch.base.files import exclusive, is_temporary
from skillvouch.lock import backup, known_locks, store
from skillvouch.pipeline.checkouts import find_checkouts, has_lock
from skillvouch.units.root import find_root

Area = Literal["store", "cache", "backups"]
Why = Literal["", "needed", "quarantined", "recent", "unaccounted"]

DEFAULT_DAYS = 30
_DAY_SECONDS = 24 * 3600


class Limits(NamedTuple):
    paths: Sequence[str] = ()
    """Folders to search for more projects."""
    days: int = DEFAULT_DAYS
    unaccounted: bool = False
    """Also remove what a project that cannot be found may need."""


class Item(NamedTuple):
    area: Area
    path: str
    size: int
    kept_as: Why
    holds: str = ""
    """For a backup: the file in it, or the folder that has all its files."""


class Plan(NamedTuple):
    limits: Limits
    items: list[Item]
    needs: Needs
    at_risk: int
    """How many stored files go only because of `limits.unaccounted`."""

    @property
    def removable(self) -> list[Item]:
        return [item for item in self.items if not item.kept_as]

    @property
    def changes_something(self) -> bool:
        return bool(self.removable or (self.limits.unaccounted and self.needs.missing))


def plan_prune(limits: Limits) -> Plan:
    """Writes nothing but the cache of parsed locks."""
    before = time.time() - limits.days * _DAY_SECONDS
    needs = _needs(limits)
    needed = {digest for digests in needs.by_lock.values() for digest in digests}
    perhaps = {digest for known in needs.missing for digest in known.digests}
    accounted_for, items, at_risk = store.accounted_for(), [], 0
    for digits, file in _hashed_files(store.folder()):
        digest, why = f"sha256:{digits}", _by_age(file, before)
        if digest in needed:
            why = "needed"
        elif digits and (digest in perhaps or digest not in accounted_for):
            why = why if limits.unaccounted else "unaccounted"
            at_risk += not why
        items.append(_item("store", file, why))
    items += [_item("cache", file, _by_age(file, before)) for _, file in _hashed_files(userdirs.cache_dir())]
    items += _backups(before, needed, set() if limits.unaccounted else perhaps)
    return Plan(limits, items, needs, at_risk)


def prune(agreed: Plan) -> Plan:
    """Remove what was agreed to, less whatever a lock has come to need while the user was deciding."""
    now, paths = plan_prune(agreed.limits), {item.path for item in agreed.removable}
    items = [
        item if item.kept_as or item.path in paths else item._replace(kept_as="recent") for item in now.items
    ]
    done = now._replace(items=items)
    for path, digests in done.needs.by_lock.items():
        with exclusive(path):
            known_locks.remember(path, digests)
    for item in done.removable:
        with suppress(FileNotFoundError):
            backup.remove(item.path)
    store.drop_removed_from_journal()
    for known in done.needs.missing if done.limits.unaccounted else ():
        known_locks.forget(known.path)
    audit.record("prune", "removed", items=len(done.removable), bytes=sum(i.size for i in done.removable))
    return done


def _needs(limits: Limits) -> Needs:
    found = find_checkouts(limits.paths)
    try:
        for folder, cause in found.unlisted.items():
            raise SkillvouchError(f"{folder} cannot be searched for locks: {cause}.", "Name other folders.")
        here = find_root(os.path.realpath("."))
        return find_needs([*found.roots, *filter(has_lock, [here])])
    except SkillvouchError as error:
        raise SkillvouchError(f"Nothing was removed. {error.message}", error.remedy) from None


def _by_age(entry: os.DirEntry[str], before: float) -> Why:
    return "" if entry.stat(follow_symlinks=False).st_mtime < before else "recent"


def _item(area: Area, file: os.DirEntry[str], why: Why) -> Item:
    return Item(area, file.path, file.stat(follow_symlinks=False).st_size, why)


def _hashed_files(folder: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Each `ab/cdef…` with its digits, and what killed writes left beside them, with none."""
    for shard in _folders_in(folder, r"[0-9a-f]{2}"):
        for file in list(os.scandir(shard.path)):
            is_ours = re.fullmatch(r"[0-9a-f]{62}", file.name)
            with suppress(FileNotFoundError):
                file.stat(follow_symlinks=False)  # Now, since another process may be renaming it.
                if file.is_file(follow_symlinks=False) and (is_ours or is_temporary(file.name)):
                    yield shard.name + file.name if is_ours else "", file


def _folders_in(folder: str, named: str) -> list[os.DirEntry[str]]:
    entries = sorted(os.scandir(folder), key=lambda entry: entry.name) if os.path.isdir(folder) else []
    return [each for each in entries if re.fullmatch(named, each.name) and each.is_dir(follow_symlinks=False)]


def _backups(before: float, needed: set[str], perhaps: set[str]) -> Iterator[Item]:
    """A backup stays if it holds a quarantined unit, or locked bytes that the store lacks."""
    runs = _folders_in(backup.backups_folder(), backup.RUN_NAME)
    quarantined = backups_in_use()
    ages: list[Why] = ["quarantined" if run.name in quarantined else _by_age(run, before) for run in runs]
    lacking = {digest for digest in needed | perhaps if store.fetch(digest) is None} if "" in ages else set()
    for run, why in zip(runs, ages, strict=True):
        paths = (os.path.join(folder, name) for folder, _, names in os.walk(run.path) for name in names)
        files = [path for path in paths if os.path.isfile(path) and not os.path.islink(path)]
        if not why and (held := _held(files, lacking)):
            why = "needed" if held & needed else "unaccounted"
        holds = os.path.commonpath(files or [run.path])[len(run.path) + 1 :]
        yield Item("backups", run.path, sum(map(os.path.getsize, files)), why, holds)


def _held(files: list[str], digests: Collection[str]) -> set[str]:
    found = set()
    for path in files if digests else ():
        with open(path, "rb") as file:
            found.add(f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}")
    return found.intersection(digests)
