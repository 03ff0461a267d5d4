"""Results kept in the user's cache folder, keyed by content. A damaged entry reads as absent."""

import hashlib
import marshal
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

from skillvouch.base import limits
from skillvouch.base.files import read_regular, write_atomic
from skillvouch.base.shipped import PACKAGE_DIR, patterns_dir
from skillvouch.base.userdirs import cache_dir
from skillvouch.base.version import __version__

T = TypeVar("T")

_CHECKSUM_BYTES = 32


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
    """The version, the shipped rules, and a stamp of the code: two git installs can share a version."""
    hasher = hashlib.sha256(f"{__version__} {sys.version} {marshal.version}".encode())
    for folder, folders, names in os.walk(PACKAGE_DIR):
        folders[:] = sorted(set(folders) - {"__pycache__", "patterns", "cli", "report"})
        for name in sorted(names):
            status = os.stat(os.path.join(folder, name))
            hasher.update(f"{name} {status.st_size} {status.st_mtime_ns}".encode())
    for folder, _, names in sorted(os.walk(patterns_dir())):
        for name in sorted(names):
            hasher.update(read_regular(os.path.join(folder, name), limits.SETTINGS_BYTES)[0])
    return hasher.digest()


def cached(parts: tuple[str | bytes, ...], build: Callable[[], T]) -> T:
    """What `build` gives, from the cache if it is there. It must be made of built-in types."""
    name = key("compiled", *parts)
    value: T | None = load(name)
    if value is None:
        value = build()
        save(name, value)
    return value
