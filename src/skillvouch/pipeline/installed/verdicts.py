"""Verdicts on what an agent would load, each against the lock and config that govern it."""

import os
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, suppress
from functools import partial

from skillvouch.agents.base import Agent
from skillvouch.agents.events import Request
from skillvouch.agents.locations import Loadable, Location
from skillvouch.base.errors import ConfigError, LockError, SkillvouchError
from skillvouch.base.paths import RealPaths, is_within, key_of
from skillvouch.base.quick_typing import NamedTuple
from skillvouch.lock.lockfile import Lock
from skillvouch.pipeline.activation import admit
from skillvouch.pipeline.installed.names import is_bundled
from skillvouch.pipeline.installed.timed import ListingJudge, TimedJudge
from skillvouch.pipeline.project import Project, open_project
from skillvouch.pipeline.trusted_configs import broken_project, project_for_hooks
from skillvouch.trust.locks import approvals, needs_no_lock
from skillvouch.trust.session import version_of
from skillvouch.trust.verdict import Results, Verdict, decide
from skillvouch.units.kinds.skill import is_skill_file
from skillvouch.units.model import Resource, Snapshot, Unit


class JudgedUnit(NamedTuple):
    """A verdict, with the agent's entry that led to it and the project that gave it."""

    entry: Loadable
    verdict: Verdict
    project: Project
    lock: Lock
    file: str
    """The unit's file that the agent loads for this entry."""
    text: bytes | None
    """That file as it was judged, or None if it could not be read."""
    without_lock: bool = False
    """The project's lock or config is broken, so it was judged with neither."""
    unscanned: bool = False
    """Only what the agent lists of it was scanned."""
    is_draft: bool = False
    """It differs from the lock, and this user is writing it."""

    @property
    def version(self) -> str:
        return version_of(self.verdict.results.current)


class InstalledUnits:
    def __init__(self, agent: Agent, start: str | None = None, deadline: float | None = None) -> None:
        """`start` is where the session began. Scans end at `deadline`, with `OutOfTime`."""
        self._agent, self._start, self.deadline = agent, start, deadline
        self._judges: dict[tuple[str | None, type[TimedJudge]], TimedJudge] = {}
        self._real = RealPaths()
        self._drafts: dict[tuple[str, str, str], bool] = {}
        self.location = Location(start)
        """Of the entry or the settings that were read last, so that an error can name its project."""

    def project(self, owner: str | None) -> Project:
        self.location = Location(owner)
        return open_project(user=True) if owner is None else project_for_hooks(self._start or owner, owner)

    def __call__(self, entry: Loadable, *, must_exist: bool = False) -> list[JudgedUnit]:
        """One verdict, or one for each unit in a `folder` entry, or none if the path holds no unit."""
        return self._judge(self._judge_for(entry.location.owner, TimedJudge), entry, must_exist)

    def despite_errors(self, entry: Loadable, *, listing_only: bool = False) -> list[JudgedUnit]:
        """As above, but a broken lock or config approves nothing, rather than being an error."""
        kind = ListingJudge if listing_only else TimedJudge
        try:
            return self._judge(self._judge_for(entry.location.owner, kind), entry, False)
        except (LockError, ConfigError):
            judge = kind(broken_project(self._start, entry.location.owner), {}, self.deadline)
            return self._judge(judge, entry, False, without_lock=True)

    def listed(self, entries: Collection[Loadable]) -> Iterator[JudgedUnit]:
        """The same for many entries, of which only what the agent lists is scanned."""
        with ExitStack() as passes:
            for owner, count in Counter(entry.location.owner for entry in entries).items():
                with suppress(SkillvouchError):  # It comes again with the owner's first entry.
                    passes.enter_context(self._judge_for(owner, ListingJudge).in_one_pass(count))
            for entry in entries:
                yield from self.despite_errors(entry, listing_only=True)

    def _judge_for(self, owner: str | None, kind: type[TimedJudge]) -> TimedJudge:
        if (owner, kind) not in self._judges:
            project = self.project(owner)
            self._judges[owner, kind] = kind(project, lock_for_hooks(project), self.deadline)
        return self._judges[owner, kind]

    def _judge(
        self, judge: TimedJudge, entry: Loadable, must_exist: bool, *, without_lock: bool = False
    ) -> list[JudgedUnit]:
        self.location = entry.location
        project, lock = judge.project, judge.lock or {}
        # A plugin's manifest can make a command of any file, which is then locked with the plugin's rest.
        in_plugin = entry.kind in ("command", "subagent") and entry.location.plugin
        start = entry.location.plugin if in_plugin else entry.path
        units = chosen = project.units_at(start, lock, judge.known_folders)
        real = self._real[entry.path]
        if entry.kind != "folder":
            chosen = [unit for unit in units if unit.location in (real, entry.path)]
            if in_plugin and not chosen:
                owners = [unit for unit in units if is_within(real, unit.location)]
                chosen = sorted(owners, key=lambda unit: len(unit.location))[-1:]
            key = key_of(project.root, entry.path)
            if not chosen and (must_exist or key in lock):
                units = chosen = [Unit(key, entry.kind, real)]
        if not chosen:
            units = chosen = project.units_sharing(entry.path, lock)
        bundled = self._is_bundled(entry, project)
        exempt = needs_no_lock(project.config, managed=entry.location.managed, bundled=bundled)
        needs_signature = not (entry.location.managed or bundled)
        policy = judge.policy._replace(allow_unlocked=exempt, needs_signature=needs_signature)
        drafted = None if without_lock else partial(self._is_draft, project, lock)
        found = []
        for unit in chosen:
            is_part = in_plugin and real != unit.location and is_within(real, unit.location)
            part = key_of(unit.location, real) if is_part else ""
            if isinstance(judge, ListingJudge):
                judge.listed_files[unit.location] = part
            snapshot, verdict = admit(judge, unit, units, policy, drafted)
            file = part or snapshot.entry or ""
            unscanned = isinstance(judge, ListingJudge) and unit.location in judge.unscanned
            draft = bool(drafted and verdict.integrity and drafted(verdict.results))
            text = _text(snapshot, file)
            found.append(
                JudgedUnit(entry, verdict, project, lock, file, text, without_lock, unscanned, draft)
            )
        return found

    def _is_draft(self, project: Project, lock: Lock, results: Results) -> bool:
        key = (project.root, results.unit.path, results.digest)
        if key not in self._drafts:
            from skillvouch.pipeline.drafts.check import is_draft

            # Only a hook has a deadline. `doctor` writes nothing.
            self._drafts[key] = is_draft(project.root, lock, results, forget_ended=self.deadline is not None)
        return self._drafts[key]

    def _is_bundled(self, entry: Loadable, project: Project) -> bool:
        folder = self._agent.bundled_folder()
        if not folder or not is_within(os.path.realpath(entry.path), os.path.realpath(folder)):
            return False
        return is_bundled(self._agent, Request("skill", os.path.basename(entry.path)), project.config)


def file_alone(judged: JudgedUnit, deadline: float | None) -> JudgedUnit:
    """Judge a SKILL.md that its skill's snapshot lacks, as when a limit was reached first or it is a link."""
    location = os.path.realpath(judged.entry.file)
    name = os.path.basename(location)
    # The agent would list the first lines of whatever a link leads to, a private key included.
    if not is_skill_file(name):
        return judged
    file = Unit(f"{judged.verdict.path}/{name}", "command", location)
    judge = ListingJudge(judged.project, None, deadline)
    snapshot, verdict = admit(judge, file, [], judged.project.policy())
    return judged._replace(verdict=verdict, file=name, text=_text(snapshot, name))


def listing_alone(judged: JudgedUnit, text: bytes, deadline: float | None) -> Verdict:
    """Scan only the listed part of a file whose whole scan stopped at a limit."""
    results = judged.verdict.results
    snapshot = Snapshot(results.unit, {judged.file: Resource.of(text)}, {})
    content = ListingJudge(judged.project, None, deadline).listing(snapshot, judged.file)
    return decide(results._replace(content=content), judged.project.policy())


def _text(snapshot: Snapshot, file: str) -> bytes | None:
    return snapshot.files[file].data if file in snapshot.files else None


def lock_for_hooks(project: Project) -> Lock:
    # `skillvouch lock` without `--user`, run in the home directory, approves the same skills.
    return approvals(shared=project.lock(), local=Project(project.root).lock() if project.user else None)
