"""Appending to the log.

Each line ends in an HMAC over the rest of it, which includes the HMAC of the line before. The head
file, sealed the same way, names the last entry: without it nothing would show that the end was cut off.
An entry is written before the head, so after a crash the head may lag but never leads.
"""

from __future__ import annotations

import errno
import hmac
import os
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from skillvouch.base.files import read_regular, write_atomic
from skillvouch.base.quick_json import compact_json, parse_json
from skillvouch.base.quick_typing import Any
from skillvouch.base.userdirs import state_dir

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO

LogEntry = dict[str, Any]

ENTRY_BYTES = 1024 * 1024
KEY_BYTES = 32
START: LogEntry = {"seq": 0, "mac": ""}

_MAC_FIELD = b',"mac":"'
_LOCK_WAIT_SECONDS = 10


def folder() -> str:
    return os.path.join(state_dir(), "audit")


def log_path() -> str:
    return os.path.join(folder(), "audit.jsonl")


def key_path() -> str:
    return os.path.join(folder(), "key")


def head_path() -> str:
    return os.path.join(folder(), "head")


def append(fields: LogEntry) -> None:
    os.makedirs(folder(), mode=0o700, exist_ok=True)
    with locked(), open_log(os.O_RDWR | os.O_CREAT, "r+b") as log:
        key = read_key()
        key_lost = key is None and head_names_an_entry()
        key = key or _create_key()
        head, last = read_head(key), _mend_end(log, key)
        # Following a head that leads the log keeps the gap visible.
        previous = max(head or START, last or START, key=lambda entry: entry["seq"])
        entry: LogEntry = {
            "seq": previous["seq"] + 1,
            "time": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        }
        entry |= {name: value for name, value in fields.items() if name not in ("seq", "time", "mac")}
        entry["prev"] = previous["mac"]
        if head is None or key_lost:
            entry["head_lost"] = True
        line, mac = _seal(key, entry)
        if len(line) > ENTRY_BYTES:
            raise OSError(errno.EFBIG, "the entry is too large")
        log.seek(0, os.SEEK_END)
        log.write(line)
        log.flush()
        os.fsync(log.fileno())
        _write_head(key, entry["seq"], mac)


def open_log(flags: int, mode: str) -> BinaryIO:
    flags |= getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
    descriptor = os.open(log_path(), flags, 0o600)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(errno.EINVAL, "not a regular file", log_path())
    return open(descriptor, mode)  # type: ignore[return-value]


def read_key() -> bytes | None:
    try:
        key = read_regular(key_path(), KEY_BYTES)[0]
    except FileNotFoundError:
        return None
    if len(key) != KEY_BYTES:
        raise OSError(errno.EINVAL, "the key is damaged", key_path())
    return key


def read_head(key: bytes) -> LogEntry | None:
    """The number and HMAC of the last entry, or None if the head is gone or forged."""
    try:
        head = unseal(key, read_regular(head_path(), ENTRY_BYTES)[0])
    except OSError:
        return None
    # An entry is sealed with the same key, so its shape keeps it from standing in for a head.
    return {"seq": head["last"], "mac": head["last_mac"]} if head and "seq" not in head else None


def head_names_an_entry() -> bool:
    """Needs no key, so it shows a log that was removed together with its key."""
    try:
        return not read_regular(head_path(), ENTRY_BYTES)[0].startswith(b'{"last":0,')
    except FileNotFoundError:
        return False


def unseal(key: bytes, line: bytes) -> LogEntry | None:
    """The entry on a line, or None unless every byte of it is as written."""
    body, _, ending = line.removesuffix(b"\n").rpartition(_MAC_FIELD)
    if not hmac.compare_digest(ending, _mac(key, body).encode() + b'"}'):
        return None
    entry: LogEntry = parse_json(line)
    return entry


@contextmanager
def locked() -> Iterator[None]:
    """One writer at a time, among threads and processes."""
    if sys.platform == "win32":
        from skillvouch.base.files import exclusive

        with exclusive(log_path()):
            yield
    else:
        # Importing filelock takes longer than the hook may.
        import fcntl

        with open(os.path.join(folder(), "lock"), "a+b") as lock:
            deadline = time.monotonic() + _LOCK_WAIT_SECONDS
            while True:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    if time.monotonic() > deadline:
                        raise
                    time.sleep(0.002)
            yield


def _mac(key: bytes, body: bytes) -> str:
    return hmac.digest(key, body, "sha256").hex()


def _seal(key: bytes, entry: LogEntry) -> tuple[bytes, str]:
    body = compact_json(entry).encode().removesuffix(b"}")
    mac = _mac(key, body)
    return body + _MAC_FIELD + mac.encode() + b'"}\n', mac


def _write_head(key: bytes, seq: int, mac: str) -> None:
    write_atomic(head_path(), _seal(key, {"last": seq, "last_mac": mac})[0], mode=0o600, durable=False)


def _create_key() -> bytes:
    key = os.urandom(KEY_BYTES)
    # The head comes first, so a key without one always means that it was removed.
    _write_head(key, START["seq"], START["mac"])
    write_atomic(key_path(), key, mode=0o600)
    return key


def _mend_end(log: BinaryIO, key: bytes) -> LogEntry | None:
    """Make the log end in a newline, and return its last entry if that is authentic."""
    size = log.seek(0, os.SEEK_END)
    window = 8192
    while True:
        log.seek(max(size - window, 0))
        *lines, rest = log.read().split(b"\n")
        if len(lines) > 1 or window >= min(size, 2 * ENTRY_BYTES):
            break
        window *= 16
    if rest and (whole := unseal(key, rest)):
        log.write(b"\n")
        return whole
    # Half a line is what a crash leaves. Had it been an entry, the head would show the loss.
    log.truncate(size - len(rest))
    return unseal(key, lines[-1]) if lines else None
