"""Results kept in the user's cache folder, keyed by content. A damaged entry reads as absent."""

from __future__ import annotations

import hashlib
import marshal
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache

from skillvouch.base import limits
from skillvouch.base.files import read_regular, write_atomic
from skillvouch.base.shipped import PACKAGE_DIR, patterns_dir
from skillvouch.base.userdirs import cache_dir
from skillvouch.base.version import __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    T = TypeVar("T")

_CHECKSUM_BYTES = 32
_NOT_STAMPED = ("__pycache__", "patterns", "cli", "report")


def key(*parts: bytes | str) -> str:
    """A key for whatever follows from `parts`, the shipped rules and this build."""
    hasher = hashlib.sha256(_build())
    for part in parts:
        data = part.encode("utf-8", "surrogatepass") if isinstance(part, str) else part
        hasher.update(b"%d:" % len(data))
        hasher.update(data)
    return hasher.hexdigest()


def load(key: str) -> Any:
    """The value saved under `key`, or None."""
    with suppress(OSError, ValueError, EOFError, TypeError):
        data, _ = read_regular(_path(key), limits.SETTINGS_BYTES)
        payload = data[_CHECKSUM_BYTES:]
        if data[:_CHECKSUM_BYTES] == _checksum(key, payload):
            return marshal.loads(payload)
    return None


def save(key: str, value: Any) -> None:
    """Keep a value made of built-in types. A cache that cannot be written is only slower."""
    with suppress(OSError, ValueError):
        payload = marshal.dumps(value)
        write_atomic(_path(key), _checksum(key, payload) + payload, mode=0o600, durable=False)


def _path(key: str) -> str:
    return os.sep.join((cache_dir(), key[:2], key[2:]))


def _checksum(key: str, payload: bytes) -> bytes:
    return hashlib.sha256(key.encode() + payload).digest()


@cache
def _build() -> bytes:
    """The version, and a stamp of the code and the shipped rules: two git installs can share a version.

    The hook needs this on every run, so no file is read. Unlike a skill's, these files are trusted.
    """
    stamps, folders = [], [PACKAGE_DIR, patterns_dir()]
    for folder in folders:
        for entry in os.scandir(folder):
            if not entry.is_dir():
                status = entry.stat()
                stamps.append((entry.name, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
            elif entry.name not in _NOT_STAMPED:
                folders.append(entry.path)
    return hashlib.sha256(marshal.dumps((__version__, sys.version, sorted(stamps)), 2)).digest()


def cached(parts: tuple[str | bytes, ...], build: Callable[[], T]) -> T:
    """What `build` gives, from the cache if it is there. It must be made of built-in types."""
    name = key("compiled", *parts)
    value: T | None = load(name)
    if value is None:
        value = build()
        save(name, value)
    return value


class Bundle:
    """Entries that are wanted together, as those of a project's units are.

    Once opened, it reads them from one file of copies, which is much quicker than a file for each.
    """

    def __init__(self) -> None:
        self._name = ""
        self._copies: dict[tuple[str, ...], Any] = {}
        self._used: dict[tuple[str, ...], Any] = {}

    def open(self, *name: str) -> None:
        self._name = key("bundle", *name)
        self._copies, self._used = load(self._name) or {}, {}

    def load(self, *parts: str) -> Any:
        """The value saved under `key(*parts)`, or None."""
        value = self._copies.get(parts)
        if value is None:
            value = load(key(*parts))
        if value is not None and self._name:
            self._used[parts] = value
        return value

    def close(self) -> None:
        """If a copy was missing, keep copies of what was used, and of nothing else."""
        if not self._used.keys() <= self._copies.keys():
            save(self._name, self._used)
        self._name, self._copies, self._used = "", {}, {}
