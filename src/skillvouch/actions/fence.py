"""The trifecta across a project: analysing its units, writing fences and renewing the lock to match.

A skill and the lock are two files, so a note of each edit is written before either. After a crash
between them, the next run finds the note and renews the lock; `verify --fix` takes the fence out instead.
"""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from skillvouch.actions.judging import chosen_units
from skillvouch.base.digests import digest_of
from skillvouch.base.errors import SkillvouchError, StorageError
from skillvouch.base.files import explained, remove_stale_temporaries, write_atomic
from skillvouch.base.paths import is_within
from skillvouch.base.results import Capability
from skillvouch.base.userdirs import state_dir
from skillvouch.lock import store
from skillvouch.lock.backup import Backup
from skillvouch.lock.compare import compare
from skillvouch.lock.entry import Entry
from skillvouch.lock.lockfile import Lock
from skillvouch.lock.writer import editing_lock
from skillvouch.pipeline.judge import Judge
from skillvouch.pipeline.project import Project
from skillvouch.trifecta.combinations import Participant, lethal_sets, member_of
from skillvouch.trifecta.evidence import Evidence, gather
from skillvouch.trifecta.grade import grade
from skillvouch.trifecta.proposal import Proposal, propose
from skillvouch.trifecta.registry import Registry, load_registry
from skillvouch.trust.verdict import Verdict, decide_all
from skillvouch.units.describe import describe
from skillvouch.units.model import Resource, Snapshot, Unit

LockState = Literal["renewed", "unlocked", "not-intact"]


class Fencing(NamedTuple):
    """What was proposed for one unit and, with `--write`, what was done."""

    unit: Unit
    name: str
    entry: str
    evidence: tuple[Evidence, ...]
    proposal: Proposal
    written: bool = False
    lock: LockState | None = None
    backup: str | None = None
    error: str = ""


class Analysis(NamedTuple):
    units: list[tuple[Verdict, Fencing]]
    lethal_sets: list[tuple[Participant, ...]]
    """Units that hold all three legs only in combination."""
    warnings: list[str]

    @property
    def ok(self) -> bool:
        return not any("trifecta" in verdict.reasons for verdict, _ in self.units)


def plan(snapshot: Snapshot, registry: Registry, capabilities: Iterable[Capability] = ()) -> Fencing:
    graded = grade(snapshot, registry)
    unit = snapshot.unit
    needs_evidence = graded.assessable and not unit.traits.has_own_context
    evidence = gather(snapshot, registry, capabilities) if needs_evidence else ()
    name = describe(snapshot).text("name") or unit.default_name
    return Fencing(unit, name, snapshot.entry or "", evidence, propose(snapshot, graded, evidence))


def analyse(project: Project, queries: Sequence[str] = ()) -> Analysis:
    """The chosen units in full. The others count only as members of a set that holds a chosen one."""
    lock = project.lock()
    chosen, warnings = chosen_units(project, lock, queries)
    everything = chosen_units(project, lock, None)[0] if queries else chosen
    judge, registry = Judge(project, lock), load_registry(project.config.tools)
    paths = {unit.path for unit in chosen}
    all_results, plans = [], {}
    members: list[Participant] = []
    preloaded: set[str] = set()
    # Subagents come first: another unit's evidence matters only if one of them preloads it.
    for unit in sorted(everything, key=lambda unit: not unit.traits.has_own_context):
        if unit.path in paths:
            snapshot, results = judge.read(unit)
            # Before a project has a lock, "unlocked" would be all that each status said.
            all_results.append(results if lock else results._replace(integrity=()))
            plans[unit.path] = _plan_in(judge, snapshot, registry)
        elif unit.traits.has_own_context or preloaded:
            snapshot = judge.snapshot(unit)
        else:
            continue
        graded = grade(snapshot, registry)
        member = member_of(snapshot, graded, ())
        if unit.traits.has_own_context:
            members.append(member)
            preloaded.update(member.preloads)
        elif unit.traits.invocable and preloaded.intersection(member.names):
            evidence = gather(snapshot, registry, _capabilities(judge, snapshot))
            members.append(member_of(snapshot, graded, evidence))
    verdicts = sorted(decide_all(all_results, project.policy()), key=lambda verdict: verdict.path)
    sets = [group for group in lethal_sets(members) if any(member.path in paths for member in group)]
    return Analysis([(verdict, plans[verdict.path]) for verdict in verdicts], sets, warnings)


def fence_units(project: Project, queries: Sequence[str], *, write: bool) -> tuple[list[Fencing], list[str]]:
    """Propose fences, or write them. Also returns warnings."""
    units, warnings = chosen_units(project, project.lock(), queries)
    units = [unit for unit in units if queries or not unit.traits.is_ambient]
    return (write_fences if write else plan_fences)(project, units), warnings


def plan_fences(project: Project, units: Iterable[Unit]) -> list[Fencing]:
    registry = load_registry(project.config.tools)
    judge = Judge(project, {})
    return [_plan_in(judge, judge.snapshot(unit), registry) for unit in units]


def write_fences(project: Project, units: Iterable[Unit]) -> list[Fencing]:
    """Write every proposed fence. A unit's lock entry is renewed only if the unit matched it before."""
    try:
        with (
            editing_lock(project.lock_path, absolute_keys=project.user) as shared,
            editing_lock(project.local_lock_path) as local,
        ):
            writer = _Writer(project, shared, local)
            done = [writer.fence(unit) for unit in units]
    except OSError as error:
        cause = explained(error)
        raise SkillvouchError(
            f"The lock could not be renewed: {cause.message}",
            f"{cause.remedy} `{project.command('fence --write')}` finishes what it began.",
        ) from error
    for note in writer.notes:
        with suppress(OSError):
            os.unlink(note)
    return done


def _capabilities(judge: Judge, snapshot: Snapshot) -> tuple[Capability, ...]:
    """A scan may fail. Scripts and commands still show a need for the shell, which every fence denies."""
    try:
        return judge.results(snapshot).content.capabilities
    except SkillvouchError:
        return ()


def _plan_in(judge: Judge, snapshot: Snapshot, registry: Registry) -> Fencing:
    """Like `plan`, but never edits outside the project, where a cloned repository's link could lead."""
    project, planned = judge.project, plan(snapshot, registry, _capabilities(judge, snapshot))
    if planned.proposal.edited is None or project.user or is_within(snapshot.unit.location, project.root):
        return planned
    message = f"It lies outside the project. Add this line yourself: {planned.proposal.line}"
    return planned._replace(
        proposal=planned.proposal._replace(outcome="by-hand", message=message, diff="", edited=None)
    )


class _Writer:
    def __init__(self, project: Project, shared: Lock, local: Lock) -> None:
        self._shared, self._local = shared, local
        self._judge = Judge(project, local | shared)
        self._registry = load_registry(project.config.tools)
        self._backup = Backup()
        self.notes: list[str] = []

    def fence(self, unit: Unit) -> Fencing:
        snapshot = self._judge.snapshot(unit)
        if snapshot.entry:
            # What a killed write left beside the file would look like drift.
            remove_stale_temporaries(os.path.join(unit.folder, snapshot.entry))
            snapshot = self._judge.snapshot(unit)
        planned = _plan_in(self._judge, snapshot, self._registry)
        try:
            if planned.proposal.edited is not None:
                return self._write(snapshot, planned, planned.proposal.edited)
            if self._was_interrupted(snapshot):
                return planned._replace(lock=self._renew(snapshot))
        except (OSError, StorageError) as error:
            # The lock must still be renewed for the units that were fenced before this one.
            cause = explained(error) if isinstance(error, OSError) else error
            return planned._replace(error=f"The fence could not be written: {cause.message} {cause.remedy}")
        return planned

    def _write(self, snapshot: Snapshot, planned: Fencing, edited: bytes) -> Fencing:
        unit = snapshot.unit
        path = snapshot.files[planned.entry].disk_path
        # A link inside the unit may reach the same file under another name.
        same = [name for name, file in snapshot.files.items() if file.disk_path == path]
        new = Resource.of(edited, snapshot.files[planned.entry].executable, path)
        fenced = snapshot._replace(files=snapshot.files | dict.fromkeys(same, new))
        locked = self._lock_of(unit).get(unit.path)
        is_intact = locked is not None and not compare(snapshot, locked)
        if locked and is_intact:
            store.keep(snapshot)
            store.keep(fenced)
            write_atomic(_note_path(locked, fenced), b"")
        backup = self._backup.copy(path, unit.path if unit.is_file else f"{unit.path}/{planned.entry}")
        with open(backup, "rb") as copy:
            if copy.read() != snapshot.files[planned.entry].data:
                return planned._replace(error="The file changed while it was being fenced. Run it again.")
        write_atomic(path, edited)
        state: LockState = self._renew(fenced) if is_intact else "not-intact" if locked else "unlocked"
        return planned._replace(written=True, lock=state, backup=backup)

    def _was_interrupted(self, snapshot: Snapshot) -> bool:
        locked = self._lock_of(snapshot.unit).get(snapshot.unit.path)
        return locked is not None and snapshot.complete and os.path.exists(_note_path(locked, snapshot))

    def _renew(self, fenced: Snapshot) -> LockState:
        lock, key = self._lock_of(fenced.unit), fenced.unit.path
        self.notes.append(_note_path(lock[key], fenced))
        # No commit holds the new bytes yet.
        resources = {name: fenced.files[name].digest for name in lock[key].resources}
        lock[key] = lock[key]._replace(resources=resources, revision="")
        return "renewed"

    def _lock_of(self, unit: Unit) -> Lock:
        return self._shared if unit.path in self._shared else self._local


def _note_path(locked: Entry, fenced: Snapshot) -> str:
    """An empty marker file, named by a digest of the unit, its locked bytes and its fenced bytes."""
    edit = ascii((fenced.unit.location, sorted(locked.resources.items()), fenced.digest))
    return os.path.join(state_dir(), "fences", digest_of(edit.encode()).removeprefix("sha256:"))
