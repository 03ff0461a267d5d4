"""Putting offered skills to the user one by one, and installing those that they accept."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from skillvouch.actions.approve import clone_warnings
from skillvouch.actions.changes.compare import Change, Reviewer
from skillvouch.actions.changes.history import History
from skillvouch.actions.install import apply, unfinished
from skillvouch.actions.install.offer import Offer
from skillvouch.actions.install.origins import ever_held
from skillvouch.actions.judging import Opinion
from skillvouch.actions.lock_scope import newer_lock_warnings
from skillvouch.actions.waive import waivers_for, write_waiver
from skillvouch.base.errors import SkillvouchError
from skillvouch.base.gitignore import is_ignored
from skillvouch.base.paths import is_outside
from skillvouch.base.tables import suggestion
from skillvouch.lock.backup import Backup
from skillvouch.lock.entry import Origin
from skillvouch.lock.lockfile import Lock
from skillvouch.lock.provenance import bundle, bundle_digest
from skillvouch.pipeline.judge import Judge
from skillvouch.pipeline.project import Project
from skillvouch.trust.verdict import Verdict
from skillvouch.units.model import Unit


class Candidate(NamedTuple):
    """All that the user is shown of an offer before they are asked."""

    offer: Offer
    verdicts: list[Verdict]
    changes: list[Change]
    is_update: bool
    replaces_edits: bool


class Consent(NamedTuple):
    """How the user decides. `ask=None` is `--yes`, which accepts anything but the loss of local edits."""

    ask: Callable[[Candidate], bool] | None
    show: Callable[[Candidate], None] = lambda candidate: None
    waive: Sequence[str] = ()
    reason: str = ""
    dry_run: bool = False
    """Show each offer, ask nothing and write nothing."""


class Outcome(NamedTuple):
    path: str
    outcome: str
    message: str


class Installation(NamedTuple):
    candidates: list[Candidate]
    outcomes: list[Outcome]
    warnings: list[str]
    backup: str | None

    @property
    def ok(self) -> bool:
        return all(
            each.outcome in ("installed", "updated", "unchanged", "available") for each in self.outcomes
        )


class Installer:
    """Writes nothing until the user has said yes, or until the run ends with no question asked."""

    def __init__(self, project: Project, consent: Consent, opinion: Opinion | None = None) -> None:
        self.project, self._consent, self.lock = project, consent, project.lock()
        self.new_origins: dict[str, Origin] = {}
        self._judge, self._backup, self._opinion = Judge(project, self.lock), Backup(), opinion
        self._result = Installation([], [], [], None)
        self._asked = self._agreed = False
        for rule in consent.waive:
            if rule not in (known := self._judge.content_judges().rules.rules):
                raise SkillvouchError(
                    f"There is no rule {rule}{suggestion(rule, known)}.", "`rules` lists them."
                )

    def is_there(self, unit: Unit) -> bool:
        return os.path.lexists(unit.location) or unit.path in unfinished.pending(self.project, self.lock)

    def propose(
        self, offer: Offer, outcome: str, *, edited: bool = False, history: History | None = None
    ) -> None:
        path, project, (ask, show, waive, reason, dry_run) = offer.unit.path, self.project, self._consent
        verdicts = offer.verdicts(project)
        waivers = waivers_for(verdicts, project.policy(), waive, reason)
        waived = project._replace(config=project.config._replace(waivers=(*project.config.waivers, *waivers)))
        verdicts = offer.verdicts(waived) if waivers else verdicts
        if self._opinion:
            snapshots = {
                snapshot.unit.path: snapshot for each in (offer, *offer.copies) for snapshot in each.snapshots
            }
            verdicts = [self._opinion(verdict, snapshots[verdict.path]) for verdict in verdicts]
        candidate = Candidate(offer, verdicts, self._changes(offer, history), outcome == "updated", edited)
        self._result.candidates.append(candidate)
        show(candidate)
        if any(verdict.refused for verdict in verdicts):
            is_forbidden = any(verdict.violations for verdict in verdicts)
            why = (
                "A policy forbids it."
                if is_forbidden
                else "For a false alarm, add `--waive RULE --reason TEXT`."
            )
            self.note(path, "refused", f"was not {outcome}. {why}")
            return
        self._asked |= ask is not None
        if dry_run and not edited:
            self.note(path, "available", f"would be {outcome}.")
        elif not dry_run and (ask(candidate) if ask else not edited):
            self._resume()
            for waiver in waivers:
                write_waiver(project.config_path, waiver)
            for each in (offer, *offer.copies):
                self._install(waived, each, outcome)
        elif edited:
            self.note(
                path, "kept", "has local edits, and was left alone. --force replaces them, with a backup."
            )
        else:
            self.note(path, "declined", f"was not {outcome}.")

    def _install(self, project: Project, offer: Offer, outcome: str) -> None:
        self.warn(newer_lock_warnings(project, offer.entries.values()))
        apply.install(project, offer, self.lock, self._backup)
        linked = f", and linked from {', '.join(offer.links)}" if offer.links else ""
        self.note(offer.unit.path, outcome, f"is {outcome} and locked{linked}.")
        placed = {Unit(key, e.kind, project.location(key)): e for key, e in offer.entries.items()}
        self.warn(clone_warnings(project, placed))
        for link in () if project.user or is_ignored(offer.unit.location) else offer.links:
            if is_ignored(project.location(link)):
                self.warn([f"Git ignores the link {link}, so a clone needs `skillvouch verify --fix`."])

    def note(self, path: str, outcome: str, message: str) -> None:
        self._result.outcomes.append(Outcome(path, outcome, f"{path} {message}"))

    def warn(self, warnings: Iterable[str]) -> None:
        self._result.warnings.extend(warnings)

    def finish(self) -> Installation:
        if not self._consent.dry_run and (self._agreed or not self._asked):
            self._resume()
            for path, origin in self.new_origins.items():
                apply.follow(self.project, path, origin)
        for path in unfinished.pending(self.project, self.project.lock()):
            self._result.warnings.append(f"{path} is still half installed. `verify --fix` finishes it.")
        return self._result._replace(backup=self._backup.path)

    def _changes(self, offer: Offer, history: History | None) -> list[Change]:
        reviewer = Reviewer(self._judge)
        # Links that lead to the skill are the project's own, and no part of an update.
        old = {key: entry._replace(via={}) for key, entry in bundle(offer.unit.path, self.lock).items()}
        changes = [reviewer.between(old.get(new.unit.path), new) for new in offer.snapshots]
        shown = [change for change in changes if change.files]
        return [change._replace(history=history) for change in shown[:1]] + shown[1:]

    def _resume(self) -> None:
        """The first write of a run finishes the installs that an earlier run left."""
        whole = "was left half installed by an earlier run, and is now whole."
        paths = [] if self._agreed else apply.resume(self.project, self._backup)
        self._result.outcomes[:0] = [Outcome(path, "installed", f"{path} {whole}") for path in paths]
        self._agreed = True


def has_local_edits(project: Project, lock: Lock, path: str) -> bool:
    """True too for edits that were approved with `lock`: they are still not the origin's."""
    origin = lock[path].origin
    if origin and origin.digest and origin.digest != bundle_digest(path, lock):
        return True
    # Another tool installed it, from a commit that it did not record.
    locked = lock[path].without_shared().resources.values()
    if origin and not origin.digest and not ever_held(project, origin, locked):
        return True
    if path in unfinished.pending(project, lock):
        return False
    judge, units = Judge(project, lock), project.units_at(project.location(path), lock)
    if path not in {unit.path for unit in units}:
        # Without its SKILL.md it is not found as a unit. A folder that is wholly gone has no edits to lose.
        return os.path.lexists(project.location(path))
    return any(not is_outside(mismatch.file) for unit in units for mismatch in judge(unit).integrity)
