"""Approving units: judging their current bytes, then recording them in the lock."""

import os
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from skillvouch.base.errors import SkillvouchError
from skillvouch.base.git import Repository, widened
from skillvouch.base.paths import is_within, posix_name
from skillvouch.base.results import Problem
from skillvouch.lock import store
from skillvouch.lock.compare import attributes_line
from skillvouch.lock.entry import Entry, Origin
from skillvouch.lock.lockfile import Lock, read_lock
from skillvouch.lock.other_locks import foreign_origins
from skillvouch.lock.portability import Surprise, surprises
from skillvouch.lock.revisions import find_revisions, pathspecs
from skillvouch.lock.writer import editing_lock
from skillvouch.pipeline.advice import argument
from skillvouch.pipeline.judge import Judge
from skillvouch.pipeline.project import Project
from skillvouch.trust.verdict import Results, Verdict, decide
from skillvouch.units.model import Snapshot, Unit
from skillvouch.units.places import under_agent_folder


class ApprovingJudge(Judge):
    """Judges bytes as if they were already locked, and puts those that could be into the store."""

    def results(self, snapshot: Snapshot) -> Results:
        results = super().results(snapshot)._replace(integrity=())
        if not decide(results, self.project.policy()).refused:
            store.keep(snapshot)
        return results

    def _lock_problems(self, snapshot: Snapshot, locked: Entry | None) -> list[Problem]:
        return []


class Approval(NamedTuple):
    added: list[str]
    renewed: list[str]
    unchanged: list[str]
    gone: list[str]
    """Locked units that are no longer there. Their entries were dropped only if that was asked for."""
    warnings: list[str]


def approve(
    project: Project, verdicts: Iterable[Verdict], *, prune: bool = False, local: bool | None = None
) -> Approval:
    """Record the units that an `ApprovingJudge` did not refuse.

    `local` moves them to the user's own lock or to the shared one; by default each stays where it is.
    """
    old = project.lock()
    verdicts = list(verdicts)
    gone = [verdict.path for verdict in verdicts if is_gone(verdict) and verdict.path in old]
    accepted = [verdict for verdict in verdicts if not verdict.refused and not is_gone(verdict)]
    warnings: list[str] = []
    origins = _foreign_origins(project, warnings)
    entries = {verdict.unit: _entry(verdict, old.get(verdict.path), origins) for verdict in accepted}
    entries = {
        unit: entries[unit]._replace(revision=found) for unit, found in find_revisions(entries).items()
    }
    personal = record(
        project, {unit.path: entry for unit, entry in entries.items()}, gone if prune else (), local
    )
    if local:
        moved = [unit.path for unit, entry in entries.items() if entry.revision]
        warnings += [
            f"{path} is committed, so clones will find it unlocked. `lock --shared` undoes this."
            for path in moved
        ]
    if not project.user:
        shared = {unit: entry for unit, entry in entries.items() if unit.path not in personal}
        warnings += clone_warnings(project, shared)
    added = [verdict.path for verdict in accepted if verdict.path not in old]
    renewed = [verdict.path for verdict in accepted if is_change(verdict, old)]
    unchanged = sorted({verdict.path for verdict in accepted}.difference(added, renewed))
    return Approval(added, renewed, unchanged, gone, warnings)


def record(
    project: Project, entries: Lock, dropped: Iterable[str] = (), local: bool | None = None
) -> set[str]:
    """Write and drop entries, each in the lock that it belongs in, and say which are personal."""
    dropped = list(dropped)
    # The shared lock wins where both have an entry, so a move between them is whole at every step.
    with editing_lock(project.lock_path, absolute_keys=project.user) as shared:
        mine = (read_lock(project.local_lock_path) or {}).keys() - shared.keys()
        personal = {path for path in entries if (path in mine if local is None else local)}
        with editing_lock(project.local_lock_path) as own:
            own.update({path: entries[path] for path in personal})
        shared.update(entries)
        for path in (*dropped, *personal):
            shared.pop(path, None)
    with editing_lock(project.local_lock_path) as own:
        for path in (*dropped, *entries.keys() - personal):
            own.pop(path, None)
    return personal


def clone_warnings(project: Project, entries: Mapping[Unit, Entry]) -> list[str]:
    """Why a clone would not have the bytes that `entries` lock, and what to do about it."""
    warnings = []
    converted: dict[Repository, list[Surprise]] = {}
    for surprise in surprises(entries):
        if surprise.kind == "renormalize":
            converted.setdefault(surprise.repository, []).append(surprise)
        else:
            warnings.append(_warning(project, surprise, entries[surprise.unit]))
    for repository, stale in converted.items():
        specs = widened(spec for s in stale for spec in pathspecs(repository, s.unit, entries[s.unit]))
        named = _named([s.unit.path_of(file) for s in stale for file in s.files])
        warnings.append(
            f"Git holds {named} with other line endings than were locked, so a clone would fail. "
            f"Before you commit, run `{repository.command('add', '--renormalize', '--', *specs)}`."
        )
    return warnings


def is_gone(verdict: Verdict) -> bool:
    return verdict.results.complete and not verdict.results.current.is_present


def is_change(verdict: Verdict, lock: Lock) -> bool:
    """Whether approving this unit would replace bytes or links that were approved before."""
    old, new = lock.get(verdict.path), verdict.results.current
    return old is not None and not (new.same_content(old) and new.via == old.via)


def _entry(verdict: Verdict, old: Entry | None, origins: dict[str, Origin]) -> Entry:
    current, unit = verdict.results.current, verdict.unit
    origin = old.origin if old else None
    if origin is None and unit.kind == "skill" and _is_installed(unit):
        origin = origins.get(unit.default_name) or origins.get(verdict.name)
    return current._replace(revision=old.revision if old and current.same_content(old) else "", origin=origin)


def _is_installed(unit: Unit) -> bool:
    return under_agent_folder(unit.path) or unit.path == f"skills/{unit.default_name}"


def _foreign_origins(project: Project, warnings: list[str]) -> dict[str, Origin]:
    try:
        return foreign_origins(project.root)
    except SkillvouchError as error:
        warnings.append(error.message)
        return {}


def _warning(project: Project, surprise: Surprise, entry: Entry) -> str:
    unit, files = surprise.unit, surprise.files
    named = _named([unit.path_of(file) for file in files])
    if surprise.kind == "line-endings":
        attributes, top = ".gitattributes", surprise.repository.top
        if not is_within(project.root, top):
            # The project's own attributes do not reach into a submodule.
            attributes = posix_name(os.path.relpath(os.path.join(top, attributes), project.root))
            unit = unit._replace(path=posix_name(surprise.repository.relative(unit.location)))
        line = "* -text" if unit.path == "." != surprise.unit.path else attributes_line(unit, files[0])
        return (
            f"Git would convert the line endings of {named}. "
            f"Add the line `{line}` to {attributes}, then run `{project.command('lock')}` again."
        )
    if surprise.kind == "filter":
        return (
            f"Git would store other bytes for {named}, through a filter, so a restore needs the local store."
        )
    if len(files) < len(entry.resources):
        return f"Git ignores {named}, so a clone will lack it. Commit it, or list it under `runtime`."
    if entry.origin:
        return f"Git ignores {unit.path}, so a clone needs `skillvouch verify --fix --fetch`."
    keep_personal = project.command(f"lock --local {argument(project, unit.path)}")
    return f"Git ignores {unit.path}, so a clone will lack it. If it is personal: `{keep_personal}`."


def _named(paths: list[str]) -> str:
    return paths[0] + (f" and {len(paths) - 1} more" if len(paths) > 1 else "")
