"""Reading one unit once, and running the lock check, the scan and the trifecta grade on those bytes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property

from skillvouch.base import cache
from skillvouch.base.errors import ConfigError, SkillvouchError, StorageError
from skillvouch.base.gitignore import is_ignored
from skillvouch.base.paths import is_within
from skillvouch.base.quick_typing import Any
from skillvouch.base.results import Finding, Grade, Mismatch, Problem
from skillvouch.lock.compare import compare, is_as_locked, shared_but_unlocked
from skillvouch.lock.entry import Entry
from skillvouch.lock.lockfile import Lock
from skillvouch.lock.modes import with_known_modes
from skillvouch.lock.publisher import SIGNATURE_FILE
from skillvouch.pipeline.project import Project
from skillvouch.trust.verdict import Content, Results
from skillvouch.units.known_folders import FolderFacts
from skillvouch.units.model import Reference, Snapshot, Unit
from skillvouch.units.references import ReferenceFinder
from skillvouch.units.scope import Scope
from skillvouch.units.snapshot import take_snapshot

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillvouch.pipeline.content import ContentJudges
    from skillvouch.pipeline.plugin_updates import UpdateComparer

# Warnings in these categories are about how a unit is built, and say nothing of a file that it refers to.
_OF_UNITS = ("structure", "trifecta")
_UNITS_WORTH_A_BUNDLE = 10


class Judge:
    """With `lock=None` integrity is not judged, and a root skill is read whole."""

    def __init__(self, project: Project, lock: Lock | None, *, use_cache: bool = True) -> None:
        self.project, self.lock, self.use_cache = project, lock, use_cache
        self.cache_misses = 0
        self.offered: Iterable[Snapshot] = ()
        """Units that are judged before they are on disk."""
        config = project.config
        self._settings = ascii((config.patterns, sorted(config.rules.items()), list(config.tools.items())))
        self._content_judges: ContentJudges | None = None
        ignores = _ignores_nothing if project.foreign else is_ignored
        self._cached = cache.Bundle() if use_cache else None
        self._reference_finder = ReferenceFinder(project.root, ignores, self._cached)
        self._referred_to: dict[tuple[Unit, str], Content] = {}

    def __getstate__(self) -> dict[str, object]:
        # A worker that is started afresh compiles the rules itself.
        return vars(self) | {"_content_judges": None}

    @contextmanager
    def in_one_pass(self, units: int) -> Iterator[None]:
        """For judging that many units in a row, while nothing here changes the project."""
        bundle = self._cached if units >= _UNITS_WORTH_A_BUNDLE else None
        if bundle:
            bundle.open(self.project.root, self._settings)
        self._reference_finder.shared_facts = FolderFacts()
        try:
            yield
        finally:
            self._reference_finder.shared_facts = None
            if bundle:
                bundle.close()

    def __call__(self, unit: Unit) -> Results:
        return self.read(unit)[1]

    def read(self, unit: Unit) -> tuple[Snapshot, Results]:
        """The results, with the very bytes they are about. An error while checking refuses the unit."""
        snapshot = None
        try:
            snapshot = self.snapshot(unit)
            return snapshot, self.results(snapshot)
        except (ConfigError, StorageError):
            raise
        except Exception as error:
            if isinstance(error, SkillvouchError):
                results = self.failure(unit, error.message, error.remedy)
            else:
                results = self.failure(unit, str(error) if isinstance(error, OSError) else repr(error))
            if snapshot is not None:
                results = results._replace(integrity=self._integrity(snapshot, Entry.of(snapshot)))
            return Snapshot(unit, {}, {}, complete=False), results

    def snapshot(self, unit: Unit) -> Snapshot:
        snapshot = self.with_references(self.own_files(unit))
        if self.lock is None:
            return snapshot
        locked = self.lock.get(unit.path)
        snapshot = with_known_modes(snapshot, locked, self.project.root)
        problems = self._lock_problems(snapshot, locked)
        return snapshot._replace(problems=(*snapshot.problems, *problems)) if problems else snapshot

    def own_files(self, unit: Unit) -> Snapshot:
        project = self.project
        if project.foreign and not is_within(unit.location, project.root):
            return Snapshot(
                unit, {}, {}, (Problem("link-leaves-project", ".", "This link leaves the source."),)
            )
        snapshot = take_snapshot(unit, self._scope(unit))
        if project.user:
            from skillvouch.pipeline.plugin_updates import without_bookkeeping

            snapshot = without_bookkeeping(snapshot)
        if not snapshot.bytecode:
            return snapshot
        from skillvouch.lock.bytecode import bytecode_problems

        is_locked = unit.path in (self.lock or ())
        problems = bytecode_problems(snapshot, is_locked=is_locked, is_foreign=project.foreign)
        return snapshot._replace(problems=(*snapshot.problems, *problems))

    def with_references(self, snapshot: Snapshot) -> Snapshot:
        return self._reference_finder(snapshot, self._scope)

    def _scope(self, unit: Unit) -> Scope:
        return self.project.scope(unit, whole=self.lock is None, home_reach=self._home_reach)

    @cached_property
    def _home_reach(self) -> list[str]:
        return self.project.home_reach()

    def _lock_problems(self, snapshot: Snapshot, locked: Entry | None) -> list[Problem]:
        names = shared_but_unlocked(snapshot, locked) if locked else ()
        return [Problem("unlocked-reference", name, "") for name in names]

    def results(self, snapshot: Snapshot) -> Results:
        unit, digest = snapshot.unit, snapshot.digest
        together = snapshot.scanned_together
        content = self._content(together, digest if together is snapshot else together.digest)
        if snapshot.references:
            content = self._with_referred_to(content, snapshot.references)
        if unit.traits.configures_agent and content.findings:
            from skillvouch.pipeline.own_settings import for_its_owner

            content = for_its_owner(content, unit, self.project)
        current = Entry.of(snapshot)
        results = Results(
            unit,
            content,
            self._integrity(snapshot, current),
            snapshot.complete,
            current,
            digest,
            snapshot.left_out,
            snapshot.bytecode,
            snapshot.not_covered,
        )
        if SIGNATURE_FILE in snapshot.files or any(p.signed_sources for p in self.project.config.policies):
            from skillvouch.pipeline.publishers import with_publisher

            results = with_publisher(
                results, snapshot, self.project, self.lock or {}, self._read_whole, use_cache=self.use_cache
            )
        if self.lock is None or not self.project.config.policies:
            return results
        from skillvouch.pipeline.policy import with_policy

        return with_policy(results, self.project, self.lock, use_cache=self.use_cache)

    def _read_whole(self, unit: Unit) -> list[Snapshot]:
        """A unit's files, with those of the units nested in it."""
        offered = [each for each in self.offered if is_within(each.unit.location, unit.location)]
        return offered or [self.own_files(unit._replace(nested=()))]

    def _with_referred_to(self, content: Content, references: Iterable[Reference]) -> Content:
        findings, rows, not_followed = (
            [*content.findings],
            [*content.capability_rows],
            [*content.not_followed],
        )
        for reference in references:
            outside = self._content_of(reference)
            findings += [
                finding._replace(file=reference.name)
                for finding in outside.findings
                if finding.severity == "block" or not (reference.in_unit or finding.category in _OF_UNITS)
            ]
            rows += [
                (name, reference.name, line, detail) for name, _, line, detail in outside.capability_rows
            ]
            not_followed += [reference.name] if outside.not_followed else []
        findings.sort(key=lambda found: found.severity != "block")
        return content._replace(
            findings=tuple(findings), capability_rows=tuple(rows), not_followed=tuple(not_followed)
        )

    def _content_of(self, reference: Reference) -> Content:
        """Scanned alone and under its own name, so that all who refer to it share the result and a waiver."""
        # A file that the agent is told to follow is read as a command file is, and is never test data.
        unit = Unit(reference.own_name, "command" if reference.is_order else "skill", "")
        key = (unit, reference.file.digest)
        if key not in self._referred_to:
            alone = Snapshot(unit, {reference.own_name: reference.file}, {})
            self._referred_to[key] = self._content(alone, alone.digest)
        return self._referred_to[key]

    def failure(self, unit: Unit, cause: str, remedy: str = "") -> Results:
        """Results for a unit that could not be checked. Built without the rules, which may be at fault."""
        message = f"Checking this unit failed: {cause.rstrip('.')}."
        remedy = remedy or "Run the command again, and report a bug if this stays."
        finding = Finding("unreadable", "unscanned", "block", ".", 1, 1, "", message, remedy, "")
        integrity = () if self.lock is None else (Mismatch(".", "drift", "It could not be compared."),)
        return Results(unit, Content(findings=(finding,)), integrity, False, Entry(unit.kind, {}))

    def content_judges(self) -> ContentJudges:
        if self._content_judges is None:
            from skillvouch.pipeline.content import ContentJudges

            self._content_judges = ContentJudges(self.project.config)
        return self._content_judges

    def _integrity(self, snapshot: Snapshot, current: Entry) -> tuple[Mismatch, ...]:
        if self.lock is None or not self.project.locks(snapshot.unit, self.lock):
            return ()
        locked = self.lock.get(snapshot.unit.path)
        is_same = locked and not snapshot.problems and is_as_locked(current, locked)
        found = () if is_same else compare(snapshot, locked)
        return self._after_update(snapshot, locked, found) if locked and self.project.user else found

    @cached_property
    def _after_update(self) -> UpdateComparer:
        from skillvouch.pipeline.plugin_updates import UpdateComparer

        return UpdateComparer(self.project, self.lock or {}, self.snapshot)

    def _content(self, snapshot: Snapshot, digest: str) -> Content:
        return self.cached(snapshot, digest) or self.scan(snapshot, digest)

    def cached(self, snapshot: Snapshot, digest: str) -> Content | None:
        if not (snapshot.files or snapshot.links or snapshot.problems):
            return Content()
        row = self._cached.load(*self._cache_key(snapshot, digest)) if self._cached else None
        return None if row is None else _from_row(row)

    def scan(self, snapshot: Snapshot, digest: str) -> Content:
        """The slow step, for what the cache lacks. The hook's judges override it to bound their work."""
        self.cache_misses += 1
        content = self.content_judges().examine(snapshot)
        if self.use_cache:
            cache.save(cache.key(*self._cache_key(snapshot, digest)), _plain(content))
        return content

    def _cache_key(self, snapshot: Snapshot, digest: str) -> tuple[str, ...]:
        context = (snapshot.unit.kind, snapshot.unit.default_name, snapshot.problems, snapshot.left_out)
        # The same bytes mean other things to other agents.
        place = snapshot.unit.loaded_as if snapshot.unit.traits.is_ambient else ""
        return "content", digest, ascii((context, place)), self._settings


def _ignores_nothing(path: str) -> bool:
    return False


def _plain(value: object) -> object:
    return tuple(map(_plain, value)) if isinstance(value, tuple) else value


def _from_row(row: tuple[Any, ...]) -> Content:
    content = Content._make(row)
    return content._replace(
        findings=tuple(map(Finding._make, content.findings)),
        stripped=tuple(map(Finding._make, content.stripped)),
        trifecta=Grade._make(content.trifecta),
    )
