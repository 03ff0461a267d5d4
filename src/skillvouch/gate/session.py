"""The record of the versions that one run of an agent has seen. `trust.session` says what they mean.

The record is a file of appended lines, which hooks that run in parallel can share without a lock.
"""

import errno
import os
import time
from contextlib import suppress

from skillvouch.agents.base import Agent
from skillvouch.agents.events import Event
from skillvouch.agents.locations import Loadable
from skillvouch.base import cache, limits, userdirs
from skillvouch.base.digests import digest_of
from skillvouch.base.files import read_regular, write_atomic
from skillvouch.base.quick_json import parse_json
from skillvouch.base.quick_typing import Any
from skillvouch.gate.lost_writes import LostWrites
from skillvouch.lock import store
from skillvouch.pipeline.installed.verdicts import JudgedUnit
from skillvouch.trust.session import (
    UNKNOWN,
    HeldVersion,
    RefusedVersion,
    UnscannedVersion,
    has_same_text,
    is_approved,
    is_complete,
    is_held,
    is_lockable,
    version_of,
)
from skillvouch.units.model import Resource, Snapshot, Unit

_KEPT_SECONDS = 30 * 24 * 3600
_LISTED = "listed"
"""Labels the lost record of a description that has to stop prompts."""


class DamagedSession(Exception):
    pass


class Session:
    """Changes are kept in memory until `save`."""

    def __init__(self, agent: Agent, event: Event, start: str) -> None:
        self._agent, self._event = agent, event
        self._process = os.environ.get(agent.process_variable, "") if agent.process_variable else ""
        self.path = _file(agent.name, "session", event.session)
        # `/clear` gives the same process a new session id. This file says which session came before.
        self._latest = _file(agent.name, "latest", self._process or start)
        self._lost, self._inherited_lost = LostWrites(self.path), LostWrites(self._latest)
        self.refused: dict[tuple[str, str], RefusedVersion] = {}
        self.unscanned: dict[tuple[str, str, str], UnscannedVersion] = {}
        self._held_at: dict[str, dict[tuple[str, ...], HeldVersion]] = {}
        """Both of those by location, so that a look at one unit does not go through them all."""
        self.opened: list[str] = []
        self.on_disk: list[tuple[JudgedUnit, list[str]]] | None = None
        """Every unit that is on disk, with its names, once this event has looked at all of them."""
        self._unsaved: list[tuple[Any, ...]] = []
        self._damaged = False
        if event.stage == "start":
            self._begin()
        self._looked_before = self._latest_session() == os.path.basename(self.path)
        self._load()

    def _begin(self) -> None:
        source = self._event.fields.get("source")
        previous = self._latest_session()
        # A resumed session is in a new process, unless the agent shows that it is not.
        resumed_anew = source == "resume" and not (
            self._process and (previous or self._inherited_lost.any_marked())
        )
        if source == "startup" or resumed_anew:
            for path in (self.path, self.guard_path) if source == "startup" else (self.path,):
                with suppress(OSError):
                    os.unlink(path)
            self._lost.clear()
            self._inherited_lost.clear()
            _remove_old(os.path.dirname(self.path))
        elif source in ("clear", "resume") and previous != os.path.basename(self.path):
            if self._inherited_lost.any_marked():
                self._lost.add(self._inherited_lost.labels())
            try:
                before = os.path.join(os.path.dirname(self.path), os.path.basename(previous))
                if rows := previous and _read(before):
                    self._append(rows)
            except OSError:
                self.mark_lost_write(UNKNOWN)

    @property
    def guard_path(self) -> str:
        return f"{self.path}.guard"

    def mark_latest(self) -> None:
        name = os.path.basename(self.path)
        if self._latest_session() != name:
            with suppress(OSError):
                write_atomic(self._latest, name.encode(), mode=0o600, durable=False)

    def _latest_session(self) -> str:
        with suppress(OSError):
            return _read(self._latest).decode("utf-8", "replace")
        return ""

    def _load(self) -> None:
        try:
            lines = _read(self.path).splitlines()
        except OSError:
            lines, self._damaged = [], True
        for line in filter(None, lines):
            try:
                self._apply(*parse_json(line))
            except (ValueError, TypeError, IndexError):
                # A full disk tears a line, and the lost write that was marked then stands for what it held.
                self._damaged = self._damaged or not self._lost.any_marked()

    def _apply(self, what: str, *fields: Any) -> None:
        if what == "refused":
            key = fields[0], fields[1]
            self.refused[key] = self._held_at.setdefault(fields[0], {})[key] = RefusedVersion(*fields)
        elif what == "approved":
            self.refused.pop((fields[0], fields[1]), None)
            self._held_at.get(fields[0], {}).pop(fields[:2], None)
        elif what == "unscanned":
            file = fields[0], fields[1], fields[2]
            self.unscanned[file] = self._held_at.setdefault(fields[0], {})[file] = UnscannedVersion(*fields)
        elif what == "scanned":
            self.unscanned.pop((fields[0], fields[1], fields[2]), None)
            self._held_at.get(fields[0], {}).pop(fields[:3], None)
        else:
            self.opened += [folder for folder in fields if folder not in self.opened]

    def _record(self, *row: Any) -> None:
        self._apply(*row)
        self._unsaved.append(row)

    def _append(self, data: bytes) -> None:
        os.makedirs(os.path.dirname(self.path), mode=0o700, exist_ok=True)
        # The newline in front ends a line that was torn.
        with open(self.path, "ab", buffering=0) as file:
            if file.write(b"\n" + data) <= len(data):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def save(self) -> bool:
        """False if the record could not be written. The caller then marks a lost write."""
        try:
            if self._unsaved:
                import json

                self._append(b"".join(json.dumps(row).encode() + b"\n" for row in self._unsaved))
        except OSError:
            return False
        if self.on_disk is not None and self._lost.any_marked():
            # Sessions without a process of their own share the inherited marks, so those stay.
            for lost_writes in (self._lost, self._inherited_lost) if self._process else (self._lost,):
                lost_writes.remove(self._versions_label())
        return True

    def mark_lost_write(self, label: str = "") -> bool:
        """Note that the record lacks what is on disk now. False if even that cannot be written."""
        labels = {label or self._versions_label()}
        if any(refused.listed for refused in self.refused.values()):
            labels.add(_LISTED)
        self._inherited_lost.add(labels)
        return self._lost.add(labels)

    def _versions_label(self) -> str:
        """Names the versions on disk, so that a later event can tell that it sees the same ones."""
        if self.on_disk is None:
            return UNKNOWN
        versions = {(j.entry.path, j.verdict.unit.location, j.version, *names) for j, names in self.on_disk}
        return _name(ascii(sorted(versions)))

    def is_complete(self) -> bool:
        """Whether every version that the agent may have cached is accounted for."""
        if not is_complete(self._lost.labels(), self._versions_label(), damaged=self._damaged):
            return False
        # If nothing of this session was ever written, perhaps nothing can be, not even a mark.
        return self._latest_session() == os.path.basename(self.path) or self._lost.can_add()

    def lost_a_listing(self) -> bool:
        return _LISTED in self._lost.labels()

    def open_folder(self, folder: str) -> None:
        self._record("opened", folder)

    def release(self, held: HeldVersion) -> None:
        if isinstance(held, RefusedVersion):
            self._record("approved", held.location, held.version)
        else:
            self._record("scanned", held.location, held.version, held.file)

    def held(self) -> list[HeldVersion]:
        return [*self.refused.values(), *self.unscanned.values()]

    def mark_reloaded(self) -> None:
        """The agent reads its skills again, and so drops the versions that have left the disk."""
        present = {(judged.verdict.unit.location, judged.version) for judged, _ in self.on_disk or ()}
        for held in self.held():
            if held.reloads and (held.location, held.version) not in present:
                self.release(held)

    def observe(self, judged: JudgedUnit, role: str, names: list[str], *, listed: bool = False) -> None:
        """Note a unit's present state."""
        verdict, location = judged.verdict, judged.verdict.unit.location
        if not (verdict.refused or judged.unscanned or self._held_at.get(location)):
            return
        version = judged.version
        self._release_settled(judged, version)
        if _is_plain_skill(judged.entry) and not (self._agent.keeps_text or listed):
            return
        if judged.unscanned:
            self._keep_unscanned(judged, version, role, names)
        if not verdict.refused:
            return
        known, text = self.refused.get((location, version)), _cached_text(judged)
        if not is_held(verdict, may_be_cached=bool(known) or self._may_be_cached(judged.entry)):
            return
        awaits, reloads = _unapproved_text(judged), self._reloads(judged.entry)
        if known:
            names, listed, awaits = [*known.names, *names], listed or known.listed, known.awaits
            text, reloads = text if text == known.text else "", reloads and known.reloads
        lockable, names = is_lockable(verdict), sorted(set(names))
        refused = RefusedVersion(
            location, version, verdict.path, role, names, lockable, listed, awaits, text, reloads
        )
        if refused != known:
            self._record("refused", *refused)

    def _release_settled(self, judged: JudgedUnit, version: str) -> None:
        verdict = judged.verdict
        for held in list(self._held_at.get(verdict.unit.location, {}).values()):
            same_text = has_same_text(held, verdict, _cached_text(judged))
            if isinstance(held, UnscannedVersion):
                is_present = (held.version, held.file) == (version, judged.file)
                settled = not judged.unscanned and (same_text or (is_present and is_lockable(verdict)))
            elif held.version == version:
                settled = not verdict.refused
            else:
                settled = same_text or _is_approved(held, judged)
            if settled:
                self.release(held)

    def _reloads(self, entry: Loadable) -> bool:
        """Whether the agent tells the gate each time that it reads this entry again."""
        return "change" in self._agent.stages.values() and _is_plain_skill(entry)

    def _may_be_cached(self, entry: Loadable) -> bool:
        """Whether the agent may have read this version, as far as this event shows."""
        if self._event.stage in ("start", "change") or not self._looked_before or self._lost.any_marked():
            return True
        return not (self._reloads(entry) or (_is_plain_skill(entry) and not self._agent.rereads_skills))

    def _keep_unscanned(self, judged: JudgedUnit, version: str, role: str, names: list[str]) -> None:
        if judged.text is None or judged.entry.kind == "plugin":
            return
        unit, digest = judged.verdict.unit, _text_digest(judged) or digest_of(judged.text)
        known = self.unscanned.get((unit.location, version, judged.file))
        names = sorted({*names, *(known.names if known else ())})
        reloads = self._reloads(judged.entry) and (not known or known.reloads)
        unscanned = UnscannedVersion(
            unit.location, version, judged.file, unit.path, unit.kind, role, names, digest, reloads
        )
        if unscanned != known:
            if cache.load(key := cache.key("unscanned", digest)) is None:
                cache.save(key, judged.text)
            self._record("unscanned", *unscanned)


def _is_plain_skill(entry: Loadable) -> bool:
    """Subagents, plugins and the skills of a subfolder are read at moments of their own."""
    return entry.kind in ("skill", "command") and not (entry.location.plugin or entry.location.prefix)


def _text_digest(judged: JudgedUnit) -> str:
    return judged.verdict.results.current.resources.get(judged.file, "")


def _cached_text(judged: JudgedUnit) -> str:
    """Of a plugin, or of instructions with their imports, the agent keeps more than one file."""
    is_one_file = judged.entry.kind in ("skill", "command", "subagent")
    return _text_digest(judged) if is_one_file and not judged.verdict.unit.traits.is_bundle else ""


def _unapproved_text(judged: JudgedUnit) -> str:
    digest = _text_digest(judged)
    return digest if digest and store.fetch(digest) is None else ""


def _is_approved(earlier: RefusedVersion, judged: JudgedUnit) -> bool:
    locked = judged.lock.get(judged.verdict.path)
    in_store = bool(earlier.awaits) and store.fetch(earlier.awaits) is not None
    return is_approved(
        earlier, version_of(locked) if locked else None, text_in_store=in_store, is_draft=judged.is_draft
    )


def kept_snapshot(earlier: UnscannedVersion) -> Snapshot | None:
    text = cache.load(cache.key("unscanned", earlier.digest))
    unit = Unit(earlier.path, earlier.kind, earlier.location)
    return None if text is None else Snapshot(unit, {earlier.file: Resource.of(text)}, {})


def first_time(*facts: str) -> bool:
    """True once for these facts, in whichever session they come up."""
    folder = os.path.join(userdirs.state_dir(), "shown")
    try:
        os.makedirs(folder, exist_ok=True)
        with open(os.path.join(folder, _name(*facts)), "x"):
            return True
    except OSError as error:
        return not isinstance(error, FileExistsError)


def _name(*parts: str) -> str:
    return digest_of(ascii(parts).encode())[-32:]


def _file(*parts: str) -> str:
    return os.path.join(userdirs.state_dir(), "sessions", _name(*parts))


def _read(path: str) -> bytes:
    try:
        return read_regular(path, limits.SETTINGS_BYTES)[0]
    except (FileNotFoundError, NotADirectoryError):
        return b""


def _remove_old(folder: str) -> None:
    with suppress(OSError):
        for file in list(os.scandir(folder)):
            if file.stat().st_mtime < time.time() - _KEPT_SECONDS:
                os.unlink(file.path)
