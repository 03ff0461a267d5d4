"""Marker files that show that a write to a session's record failed.

A mark is an empty file, for which a full disk mostly still has room. It goes into the first of several
folders that takes it.
"""

import os
from contextlib import suppress

from skillvouch.base import userdirs
from skillvouch.base.digests import digest_of
from skillvouch.trust.session import UNKNOWN


class LostWrites:
    def __init__(self, record: str) -> None:
        temporary = os.environ.get("TMPDIR") or os.environ.get("TEMP") or "/tmp"
        folders = (
            os.path.dirname(record),
            os.path.join(userdirs.cache_dir(), "sessions"),
            os.environ.get("XDG_RUNTIME_DIR", ""),
            temporary,
        )
        # One name to look for, so that folders are listed only once a write has been lost.
        name = f"skillvouch-{digest_of(os.fsencode(record))[-32:]}.gap"
        self._flags = [os.path.join(folder, name) for folder in folders if os.path.isabs(folder)]

    def any_marked(self) -> bool:
        return any(map(_is_mine, self._flags))

    def labels(self) -> set[str]:
        found = set()
        for flag in filter(_is_mine, self._flags):
            folder, prefix = os.path.split(f"{flag}-")
            try:
                found |= {name.removeprefix(prefix) for name in os.listdir(folder) if name.startswith(prefix)}
            except OSError:
                found.add(UNKNOWN)
        return found

    def add(self, labels: set[str]) -> bool:
        """False if no folder takes them."""
        for flag in self._flags:
            with suppress(OSError):
                for path in (*(f"{flag}-{label}" for label in labels), flag):
                    _create(path)
                if _is_mine(flag):
                    return True
        return False

    def can_add(self) -> bool:
        for flag in self._flags:
            with suppress(OSError):
                _create(probe := f"{flag}.{os.getpid()}")
                os.unlink(probe)
                return True
        return False

    def remove(self, label: str) -> None:
        for flag in self._flags:
            with suppress(OSError):
                os.unlink(f"{flag}-{label}")

    def clear(self) -> None:
        for label in self.labels():
            self.remove(label)
        for flag in self._flags:
            with suppress(OSError):
                os.unlink(flag)


def _create(path: str) -> None:
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))


def _is_mine(path: str) -> bool:
    """The temporary folder is shared with other users."""
    try:
        owner = os.lstat(path).st_uid
    except OSError:
        return False
    return not hasattr(os, "geteuid") or owner == os.geteuid()
