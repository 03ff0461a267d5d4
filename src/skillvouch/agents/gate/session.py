"""What the gate remembers about one run of an agent.

Agents read skills once and serve them from memory. So a version that was refused may still be what
the model gets after the disk is mended, and it is held against its unit until it is approved.
The record is a file of appended lines, which hooks that run in parallel can share without a lock.
"""

import json
import os
import time
from contextlib import suppress
from typing import Any, NamedTuple

from skillvouch import limits, userdirs
from skillvouch.agents.base import Agent
from skillvouch.agents.gate.events import Event
from skillvouch.agents.gate.judging import Judged
from skillvouch.discovery.units import digest_of
from skillvouch.files import read_regular, write_atomic
from skillvouch.lock import store
from skillvouch.lock.entry import Entry as LockEntry

_KEPT_SECONDS = 30 * 24 * 3600


class DamagedSession(Exception):
    pass


class Sighting(NamedTuple):
    """A version of a unit that was refused."""

    location: str
    version: str
    path: str
    role: str
    names: list[str]
    """The names that led to it. They stay refused even if the unit is renamed or removed."""
    lockable: bool
    """Locking this version is all that it lacks."""
    listed: bool
    """Its description must not reach the model, and the agent keeps it until a restart."""
    awaits: str = ""
    """The digest of the text that the agent caches, if nobody had approved it when it was seen."""


class Session:
    def __init__(self, agent: Agent, event: Event, start: str) -> None:
        self._agent, self._event = agent, event
        self._process = os.environ.get(agent.process_variable, "") if agent.process_variable else ""
        self.path = _file(agent.name, "session", event.session)
        # `/clear` gives the same process a new session id. This file says which session came before.
        self._latest = _file(agent.name, "latest", self._process or start)
        self.sightings: dict[tuple[str, str], Sighting] = {}
        self.opened: list[str] = []
        if event.stage == "start":
            self._begin()
        self._load()

    def _begin(self) -> None:
        source = self._event.fields.get("source")
        previous = _read(self._latest).decode("utf-8", "replace")
        # A resumed session is in a new process, unless the agent shows that it is not.
        resumed_anew = source == "resume" and not (self._process and previous)
        if source == "startup" or resumed_anew:
            for path in (self.path, self.guard_path) if source == "startup" else (self.path,):
                with suppress(FileNotFoundError):
                    os.unlink(path)
            _remove_old(os.path.dirname(self.path))
        elif source in ("clear", "resume") and previous and previous != os.path.basename(self.path):
            self._append(_read(os.path.join(os.path.dirname(self.path), os.path.basename(previous))))

    @property
    def guard_path(self) -> str:
        return f"{self.path}.guard"

    def mark_latest(self) -> None:
        name = os.path.basename(self.path).encode()
        if _read(self._latest) != name:
            with suppress(OSError):
                write_atomic(self._latest, name, mode=0o600, durable=False)

    def _load(self) -> None:
        try:
            for line in _read(self.path).splitlines():
                self._apply(*json.loads(line))
        except (ValueError, TypeError):
            raise DamagedSession from None

    def _apply(self, what: str, *fields: Any) -> None:
        if what == "refused":
            self.sightings[fields[0], fields[1]] = Sighting(*fields)
        elif what == "approved":
            self.sightings.pop((fields[0], fields[1]), None)
        else:
            self.opened += [folder for folder in fields if folder not in self.opened]

    def _record(self, *row: Any) -> None:
        self._apply(*row)
        self._append(json.dumps(row).encode() + b"\n")

    def _append(self, data: bytes) -> None:
        os.makedirs(os.path.dirname(self.path), mode=0o700, exist_ok=True)
        with open(self.path, "ab", buffering=0) as file:
            file.write(data)

    def open_folder(self, folder: str) -> None:
        self._record("opened", folder)

    def observe(self, judged: Judged, role: str, names: list[str], *, listed: bool = False) -> None:
        verdict = judged.verdict
        location, version = verdict.unit.location, _version(verdict.results.current)
        for earlier in list(self.sightings.values()):
            if earlier.location == location and earlier.version != version and _is_approved(earlier, judged):
                self._record("approved", location, earlier.version)
        known = self.sightings.get((location, version))
        if not verdict.refused:
            if known:
                self._record("approved", location, version)
            return
        lockable = {"unlocked", "changed"}.issuperset(verdict.reasons)
        if known:
            names, listed = [*known.names, *names], listed or known.listed
        awaits = known.awaits if known else _unapproved_text(judged)
        sighting = Sighting(
            location, version, verdict.path, role, sorted(set(names)), lockable, listed, awaits
        )
        if sighting != known:
            self._record("refused", *sighting)


def _unapproved_text(judged: Judged) -> str:
    digest = judged.verdict.results.current.resources.get(judged.file, "")
    return digest if digest and store.fetch(digest) is None else ""


def _is_approved(earlier: Sighting, judged: Judged) -> bool:
    """The lock holds only the latest approval. The store shows one that was replaced since, too."""
    locked = judged.lock.get(judged.verdict.path)
    in_lock = locked is not None and _version(locked) == earlier.version
    return earlier.lockable and (in_lock or bool(earlier.awaits and store.fetch(earlier.awaits) is not None))


def first_time(*facts: str) -> bool:
    """True once for these facts, in whichever session they come up."""
    folder = os.path.join(userdirs.state_dir(), "shown")
    try:
        os.makedirs(folder, exist_ok=True)
        with open(os.path.join(folder, _name(*facts)), "x"):
            return True
    except OSError as error:
        return not isinstance(error, FileExistsError)


def _version(entry: LockEntry) -> str:
    return _name(
        ascii((sorted(entry.resources.items()), sorted(entry.executable), sorted(entry.links.items())))
    )


def _name(*parts: str) -> str:
    return digest_of(ascii(parts).encode())[-32:]


def _file(*parts: str) -> str:
    return os.path.join(userdirs.state_dir(), "sessions", _name(*parts))


def _read(path: str) -> bytes:
    try:
        return read_regular(path, limits.SETTINGS_BYTES)[0]
    except FileNotFoundError:
        return b""


def _remove_old(folder: str) -> None:
    with suppress(OSError):
        for file in list(os.scandir(folder)):
            if file.stat().st_mtime < time.time() - _KEPT_SECONDS:
                os.unlink(file.path)
