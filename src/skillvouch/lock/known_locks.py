"""The locks that have been edited on this machine. `prune` keeps what they need."""

import json
import os
from typing import NamedTuple

from skillvouch.base import limits
from skillvouch.base.digests import digest_of
from skillvouch.base.errors import StorageError
from skillvouch.base.files import read_regular, storage_error, write_atomic
from skillvouch.base.userdirs import data_dir
from skillvouch.lock.lockfile import Lock


class KnownLock(NamedTuple):
    path: str
    digests: frozenset[str] = frozenset()
    """All that it has been seen to name. They stand in for it while its folder cannot be found."""


def digests_in(lock: Lock) -> set[str]:
    return {digest for entry in lock.values() for digest in entry.resources.values()}


def remember(path: str, digests: set[str]) -> None:
    """Hold `exclusive(path)`. The locks in the data folder are found without this."""
    path = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
    if not digests or os.path.realpath(data_dir()) in (os.path.dirname(path), _grandparent(path)):
        return
    record = _record_of(path)
    earlier = _parsed(record)
    if earlier is None or not digests <= earlier.digests:
        fields = {"path": path, "digests": sorted(digests.union(earlier.digests if earlier else ()))}
        try:
            write_atomic(record, json.dumps(fields).encode(), mode=0o600)
        except OSError as error:
            raise storage_error(error, "The list of projects", _folder()) from error


def forget(path: str) -> None:
    os.unlink(_record_of(path))


def known_locks() -> list[KnownLock]:
    names = sorted(os.listdir(_folder())) if os.path.lexists(_folder()) else []
    found = []
    for record in (os.path.join(_folder(), name) for name in names if name.endswith(".json")):
        if (known := _parsed(record)) is None:
            raise StorageError(
                f"{record} is damaged, so one project that uses the store is not known.",
                "Delete that file, and name the folders that hold your projects: `skillvouch prune PATH...`.",
            )
        found.append(known)
    return found


def _parsed(record: str) -> KnownLock | None:
    try:
        fields = json.loads(read_regular(record, limits.SETTINGS_BYTES)[0])
        known = KnownLock(fields["path"], frozenset(fields["digests"]))
        return known if _record_of(known.path) == record else None
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _grandparent(path: str) -> str:
    return os.path.dirname(os.path.dirname(path))


def _folder() -> str:
    return os.path.join(data_dir(), "projects")


def _record_of(path: str) -> str:
    return os.path.join(_folder(), f"{digest_of(os.fsencode(path))[-32:]}.json")
