"""`lock`: judging units' current bytes, and then recording them as approved."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from skillvouch.actions.changes.compare import Change, Reviewer
from skillvouch.actions.judging import DEFAULTS, RunOptions, chosen_units, judged, name_clashes
from skillvouch.actions.lock_scope import newer_lock_warnings
from skillvouch.actions.merge import by_name_advice
from skillvouch.actions.report import Report
from skillvouch.actions.sign.key import SigningKey
from skillvouch.actions.sign.signing import Signing
from skillvouch.actions.supersede import drop_superseded
from skillvouch.base.errors import SkillvouchError
from skillvouch.base.git import Repository, widened
from skillvouch.base.paths import is_within, posix_name
from skillvouch.base.results import Problem
from skillvouch.lock import store
from skillvouch.lock.compare import attributes_line
from skillvouch.lock.entry import Entry, Origin
from skillvouch.lock.lockfile import Lock, read_lock
from skillvouch.lock.merge import settled
from skillvouch.lock.other_locks import foreign_origins
from skillvouch.lock.portability import PortabilityIssue, portability_issues
from skillvouch.lock.revisions import find_revisions, pathspecs
from skillvouch.lock.signatures import with_signatures_of
from skillvouch.lock.submodules import absent_submodules
from skillvouch.lock.writer import create_lock, editing_lock
from skillvouch.pipeline.advice import argument, remedy
from skillvouch.pipeline.drafts import records as drafts
from skillvouch.pipeline.judge import Judge
from skillvouch.pipeline.policy import approved_by
from skillvouch.pipeline.project import Project
from skillvouch.trust.checks import is_gone, may_lock
from skillvouch.trust.policy import needs_signatures, unit_violations
from skillvouch.trust.publishers import publisher_violations, requiring_signature
from skillvouch.trust.verdict import Results, Verdict, with_violations
from skillvouch.units.locations import under_agent_folder
from skillvouch.units.model import Snapshot, Unit

_UNITS_ON_A_SCREEN = 8


class ApprovingJudge(Judge):
    """Judges bytes as if they were already locked."""

    def results(self, snapshot: Snapshot) -> Results:
        results = super().results(snapshot)
        # Anyone may lock a unit for an approver to sign, or drop the entry of a banned one that is gone.
        is_present = results.current.is_present
        violations = tuple(each for each in results.violations if is_present and each.kind != "unsigned")
        return results._replace(integrity=(), violations=violations)

    def _lock_problems(self, snapshot: Snapshot, locked: Entry | None) -> list[Problem]:
        return []


class ApprovalPlan(NamedTuple):
    """What `approve` would lock. Making one writes nothing but the scan cache."""

    judge: Judge
    verdicts: list[Verdict]
    local: bool | None
    """True moves the units to the user's own lock, False to the shared one. By default each stays."""
    warnings: list[str]
    unmerged: Sequence[str] = ()
    """Left out, because both sides of a merge changed them and they were not named."""
    origins: Mapping[str, Origin] = {}
    """What other tools recorded, by the skill's name."""

    @property
    def accepted(self) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if may_lock(verdict)]

    def entries(self) -> dict[Unit, Entry]:
        return {verdict.unit: self._entry(verdict) for verdict in self.accepted}

    def _entry(self, verdict: Verdict) -> Entry:
        unit, old = verdict.unit, (self.judge.lock or {}).get(verdict.path)
        entry = verdict.results.current._replace(origin=self.origin(verdict))
        if old and old.same_content(entry):
            entry = entry._replace(revision=old.revision)
        if old and old.unmerged:
            return settled(self.judge.project.lock_path, unit.path, entry)
        return with_signatures_of(old, unit.path, entry)

    def origin(self, verdict: Verdict) -> Origin | None:
        unit, old = verdict.unit, (self.judge.lock or {}).get(verdict.path)
        # An origin that was added to a signed entry would void its signatures.
        if old and (old.origin or (old.signatures and old.same_content(verdict.results.current))):
            return old.origin
        if unit.traits.installable and _is_installed(unit):
            return self.origins.get(unit.default_name) or self.origins.get(verdict.name)
        return None

    def changes(self) -> list[Change]:
        """How the units that would be locked anew differ from what was approved before."""
        return self._changes([v for v in self.accepted if _is_change(v, self.judge.lock or {})])

    def new_text(self, *, also_changed: bool) -> list[Change]:
        """What to read in the units that would be locked. Nothing for more of them than fit a screen."""
        lock = self.judge.lock or {}
        new = [v for v in self.accepted if v.path not in lock or (also_changed and _is_change(v, lock))]
        return self._changes(new) if 0 < len(new) <= _UNITS_ON_A_SCREEN else []

    def _changes(self, verdicts: list[Verdict]) -> list[Change]:
        reviewer, lock = Reviewer(self.judge), self.judge.lock or {}
        return [reviewer.between(lock.get(verdict.path), self.snapshot(verdict)) for verdict in verdicts]

    def snapshot(self, verdict: Verdict) -> Snapshot:
        """The bytes that were judged, read again: a large project's would not fit in memory at once."""
        snapshot = self.judge.snapshot(verdict.unit)
        if not Entry.of(snapshot).same_content(verdict.results.current):
            message = f"{verdict.path} changed after it was checked, so nothing was locked."
            raise SkillvouchError(message, "Run the command again.")
        return snapshot


def plan_approval(
    project: Project, queries: Sequence[str] = (), local: bool | None = None, options: RunOptions = DEFAULTS
) -> ApprovalPlan:
    old = project.lock()
    units, warnings = chosen_units(project, old, queries, as_locked=False)
    local = None if project.user else local
    if local and not queries:
        shared = read_lock(project.lock_path) or {}
        units = [unit for unit in units if unit.path not in shared]
    for submodule, inside in absent_submodules(project.root, units, old).items():
        # Their files are absent here only, so neither a new entry nor --prune may drop them.
        units = [unit for unit in units if unit not in inside]
        kept = f" Left as locked: {', '.join(unit.path for unit in inside)}." if inside else ""
        warnings.append(submodule.advice + kept)
    judge = ApprovingJudge(project, old, use_cache=options.use_cache)
    verdicts = judged(judge, units, options)
    unmerged = [v.path for v in verdicts if v.path in old and old[v.path].unmerged and not is_gone(v)]
    unmerged = [] if queries else unmerged
    warnings += [f"{path} was changed on both sides of a merge, and was not locked." for path in unmerged]
    try:
        origins = foreign_origins(project.root)
    except SkillvouchError as error:
        origins, warnings = {}, [*warnings, error.message]
    plan = ApprovalPlan(judge, [], local, warnings, unmerged, origins)
    return plan._replace(verdicts=[_with_new_origin(plan, v) for v in verdicts if v.path not in unmerged])


def _with_new_origin(plan: ApprovalPlan, verdict: Verdict) -> Verdict:
    """The policies hold for an origin that is about to be imported, too."""
    policies, origin = plan.judge.project.config.policies, plan.origin(verdict)
    if is_gone(verdict):
        return verdict
    unsigned = publisher_violations(requiring_signature(policies, origin), verdict.results.publisher)
    return with_violations(verdict, [*unit_violations(policies, verdict.results.current, origin), *unsigned])


def approve(plan: ApprovalPlan, *, prune: bool = False, signing: Signing | None = None) -> Report:
    """Store and lock the units that the plan did not refuse. `prune` drops the entries of absent ones."""
    project, accepted = plan.judge.project, plan.accepted
    signed = signing.signed() if signing else {}
    entries = _less_inherited(project, plan.entries()) | signed
    for verdict in accepted:
        store.keep(plan.snapshot(verdict))
    old = project.lock()
    gone = [verdict.path for verdict in plan.verdicts if is_gone(verdict) and verdict.path in old]
    # What a plugin's update removed has no entry under its new path.
    gone = [path for path in gone if not old[path].signed_as]
    pruned = gone if prune else []
    verdicts = [verdict for verdict in plan.verdicts if not is_gone(verdict) or verdict.refused]
    advise = f"is locked, but gone. `{project.command('lock --prune')}` drops its entry."
    warnings = plan.warnings + [f"{path} {advise}" for path in gone if not prune] + name_clashes(verdicts)
    warnings += _write_entries(plan, entries, pruned)
    written = {unit.path: entry for unit, entry in entries.items()}
    warnings += signature_warnings(project, written, signing.key if signing else None)
    verdicts = [_with_approver(project, verdict, written.get(verdict.path)) for verdict in verdicts]
    pruned = [*pruned, *drop_superseded(project)]
    added = [verdict.path for verdict in accepted if verdict.path not in old]
    renewed = [verdict.path for verdict in accepted if _is_change(verdict, old)]
    unchanged = {verdict.path for verdict in accepted}.difference(added, renewed)
    groups = {"new": added, "renewed": renewed, "unchanged": unchanged, "dropped": pruned}
    counts = ", ".join(f"{len(paths):,} {label}" for label, paths in groups.items() if paths)
    headline = f"Locked: {counts}." if counts else "Nothing was locked."
    refused = next((verdict for verdict in verdicts if verdict.refused), None)
    commit = (
        "Commit skillvouch.lock." if (added or renewed or signed) and not (plan.local or project.user) else ""
    )
    next_step = by_name_advice(project, [*plan.unmerged]) if plan.unmerged else commit
    return Report(
        "lock",
        project,
        verdicts,
        ok=not (refused or plan.unmerged),
        headline=f"{headline} Signed: {len(signed):,}." if signed else headline,
        warnings=warnings,
        next_step=remedy(project, refused) if refused else next_step,
        fields={
            "added": added,
            "renewed": renewed,
            "pruned": pruned,
            "signed": [unit.path for unit in signed],
        },
    )


def _less_inherited(project: Project, entries: dict[Unit, Entry]) -> dict[Unit, Entry]:
    """A signature names its plugin's version, so an entry for the new one would take it from the unit."""
    lock = project.lock()
    inheriting = {path for path, entry in lock.items() if entry.signed_as and entry.signatures}
    judge = Judge(project, lock)
    return {u: entry for u, entry in entries.items() if u.path not in inheriting or judge(u).integrity}


def signature_warnings(project: Project, written: Lock, key: SigningKey | None) -> list[str]:
    """Say which entries still lack an approver's signature, though `key` may just have signed them."""
    if not needs_signatures(project.config.policies):
        return []
    waiting = [path for path, entry in written.items() if not approved_by(project, path, entry)]
    if not waiting:
        return []
    stays = (
        f"{_named(waiting)} will be refused until an approver runs `{project.command('lock --sign KEY')}`."
    )
    return [f"Your key is not a current approver's under every policy, so {stays}" if key else stays]


def _with_approver(project: Project, verdict: Verdict, entry: Entry | None) -> Verdict:
    name = approved_by(project, verdict.path, entry) if entry else ""
    return verdict._replace(results=verdict.results._replace(approved_by=name))


def _write_entries(plan: ApprovalPlan, entries: dict[Unit, Entry], dropped: list[str]) -> list[str]:
    """Returns warnings about what a clone would find."""
    project = plan.judge.project
    warnings = [] if plan.local else newer_lock_warnings(project, entries.values())
    entries = {unit: entries[unit]._replace(revision=at) for unit, at in find_revisions(entries).items()}
    personal = record(project, {unit.path: entry for unit, entry in entries.items()}, dropped, plan.local)
    if plan.local:
        undo = "is committed, so clones will find it unlocked. `lock --shared` undoes this."
        warnings += [f"{unit.path} {undo}" for unit, entry in entries.items() if entry.revision]
    else:
        create_lock(project.lock_path)
    return warnings + clone_warnings(project, {u: e for u, e in entries.items() if u.path not in personal})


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
    for path in (*dropped, *entries):
        drafts.remove(project.root, path)
    return personal


def clone_warnings(project: Project, entries: Mapping[Unit, Entry]) -> list[str]:
    """Why a clone would not have the bytes that `entries` lock, and what to do about it."""
    warnings = []
    converted: dict[Repository, list[PortabilityIssue]] = {}
    for surprise in () if project.user else portability_issues(entries):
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


def _is_change(verdict: Verdict, lock: Lock) -> bool:
    """Whether approving this unit would replace bytes or links that were approved before."""
    old, new = lock.get(verdict.path), verdict.results.current
    return old is not None and (old.unmerged or not (new.same_content(old) and new.via == old.via))


def _is_installed(unit: Unit) -> bool:
    return under_agent_folder(unit.path) or unit.path == f"skills/{unit.default_name}"


def _warning(project: Project, surprise: PortabilityIssue, entry: Entry) -> str:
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
