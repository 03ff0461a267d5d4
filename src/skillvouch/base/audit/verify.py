"""Reading the log back, and finding what was edited, removed, reordered or cut off."""

import os
import sys
from collections.abc import Iterable
from typing import NamedTuple

from skillvouch.base.audit import log
from skillvouch.base.audit.log import LogEntry
from skillvouch.base.errors import SkillvouchError


class Fault(NamedTuple):
    line: int | None
    kind: str
    message: str


class VerifiedLog(NamedTuple):
    entries: tuple[LogEntry, ...] = ()
    """The authentic entries, in the order of the file."""
    faults: tuple[Fault, ...] = ()
    interrupted: bool = False
    """The file ends in half a line that was never an entry, as after a crash."""


def read_log() -> VerifiedLog:
    if not os.path.lexists(log.folder()):
        return VerifiedLog()
    try:
        with log.locked():
            return _read()
    except OSError as error:
        raise SkillvouchError(
            f"The audit log cannot be read: {error.filename or log.folder()}: {error.strerror}.",
            f"Mend that file, or move {log.folder()} away to start a new log.",
        ) from error


def _read() -> VerifiedLog:
    key = log.read_key()
    exists = os.path.lexists(log.log_path())
    if key is None:
        if (exists and os.path.getsize(log.log_path())) or log.head_names_an_entry():
            return VerifiedLog(faults=(Fault(None, "key", "the key is gone, so no entry can be checked"),))
        return VerifiedLog()
    head = log.read_head(key)
    if exists:
        with log.open_log(os.O_RDONLY, "rb") as file:
            reading = _check(iter(lambda: file.readline(log.ENTRY_BYTES), b""), key, head)
    else:
        reading = _check((), key, head)
    if sys.platform != "win32" and os.stat(log.key_path()).st_mode & 0o077:
        exposed = Fault(None, "key", "other users can read the key, so they could forge entries")
        return reading._replace(faults=(*reading.faults, exposed))
    return reading


def _check(lines: Iterable[bytes], key: bytes, head: LogEntry | None) -> VerifiedLog:
    entries: list[LogEntry] = []
    faults: list[Fault] = []
    previous, forged, interrupted = log.START, 0, False
    for number, line in enumerate(lines, 1):
        entry = log.unseal(key, line)
        if entry is None or "seq" not in entry:
            if line.endswith(b"\n") or len(line) == log.ENTRY_BYTES:
                faults.append(Fault(number, "edited", "the entry was edited, or skillvouch did not write it"))
                forged += 1
            else:
                interrupted = True
            continue
        entries.append(entry)
        if fault := _link_fault(number, previous, entry, forged):
            faults.append(fault)
        if entry.get("head_lost"):
            faults.append(
                Fault(number, "cut-off", "the head or key was gone when this was written: entries may be too")
            )
        if entry["seq"] > previous["seq"]:
            previous = entry
        forged = 0
    if head is None:
        faults.append(Fault(None, "cut-off", "the head is gone or forged, so the end may have been cut off"))
    elif head["seq"] > previous["seq"] + forged:
        message = f"the log was cut off: it ends at entry {previous['seq']} of {head['seq']}"
        faults.append(Fault(None, "cut-off", message))
    elif any(entry["seq"] == head["seq"] and entry["mac"] != head["mac"] for entry in entries):
        faults.append(Fault(None, "edited", "the head belongs to another log"))
    return VerifiedLog(tuple(entries), tuple(faults), interrupted)


def _link_fault(number: int, previous: LogEntry, entry: LogEntry, forged: int) -> Fault | None:
    """`forged` lines, already reported, lie between the two."""
    gap = entry["seq"] - previous["seq"] - 1
    if gap < 0:
        return Fault(number, "reordered", f"entry {entry['seq']} stands after entry {previous['seq']}")
    if gap > forged:
        return Fault(number, "removed", f"entry {previous['seq'] + 1} should come before this one")
    if gap == 0 and entry["prev"] != previous["mac"]:
        return Fault(number, "edited", "the entry does not follow from the one before it")
    return None
