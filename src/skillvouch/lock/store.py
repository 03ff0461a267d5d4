"""Approved bytes by digest, in the user's data folder: the way back where git has none."""

import os
from collections.abc import Iterable
from contextlib import suppress

from skillvouch.base import limits
from skillvouch.base.digests import digest_of
from skillvouch.base.files import read_regular, storage_error, write_atomic
from skillvouch.base.userdirs import data_dir
from skillvouch.units.model import Snapshot


def folder() -> str:
    return os.path.join(data_dir(), "store")


def keep(snapshot: Snapshot) -> None:
    """A file's time says when it was last approved."""
    new = []
    try:
        for file in snapshot.files.values():
            path = _path(file.digest)
            if fetch(file.digest) is not None:
                with suppress(OSError):
                    os.utime(path)
                continue
            new += [] if os.path.lexists(path) else [file.digest]
            write_atomic(path, file.data, mode=0o600, durable=False)
    except OSError as error:
        raise storage_error(error, "The approved bytes", folder()) from error
    if new:
        # Bytes that are not listed are only kept for longer.
        with suppress(OSError), open(_journal(), "ab") as journal:
            journal.write(_lines(new))


def fetch(digest: str) -> bytes | None:
    try:
        data, _ = read_regular(_path(digest), limits.FILE_BYTES)
    except OSError:
        return None
    return data if digest_of(data) == digest else None


def accounted_for() -> set[str]:
    """What was stored since locks are recorded. Anything else may belong to a project that is not known."""
    with suppress(OSError), open(_journal(), "rb") as journal:
        return set(journal.read().decode("ascii", "replace").split())
    return set()


def drop_removed_from_journal() -> None:
    listed = accounted_for()
    if len(kept := [digest for digest in listed if os.path.lexists(_path(digest))]) < len(listed):
        write_atomic(_journal(), _lines(sorted(kept)), durable=False)


def _lines(digests: Iterable[str]) -> bytes:
    # The newline goes in front, to end a line that was torn.
    return "".join(f"\n{digest}" for digest in digests).encode()


def _journal() -> str:
    return os.path.join(data_dir(), "store.journal")


def _path(digest: str) -> str:
    digits = digest.removeprefix("sha256:")
    return os.path.join(folder(), digits[:2], digits[2:])
