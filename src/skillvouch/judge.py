"""One unit, one read: snapshot in, results out."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from skillvouch import cache
from skillvouch.discovery.snapshot import take_snapshot
from skillvouch.discovery.units import Snapshot, Unit, is_within, posix_name
from skillvouch.errors import ConfigError, SkillvouchError, StorageError
from skillvouch.lock.compare import compare
from skillvouch.lock.entry import Entry
from skillvouch.lock.lockfile import Lock
from skillvouch.lock.modes import with_known_modes
from skillvouch.project import Project
from skillvouch.results import Finding, Grade, Mismatch, Problem
from skillvouch.trust import Content, Results

if TYPE_CHECKING:
    from skillvouch.content import ContentJudges


class Judge:
    """Runs the three judges. With `lock=None` integrity is not judged, and a root skill is read whole."""

    def __init__(self, project: Project, lock: Lock | None, *, use_cache: bool = True) -> None:
        self.project, self.lock, self.use_cache = project, lock, use_cache
        self.cache_misses = 0
        config = project.config
        self._settings = ascii((config.patterns, sorted(config.rules.items()), list(config.tools.items())))
        self._content_judges: ContentJudges | None = None

    def __getstate__(self) -> dict[str, object]:
        # A worker that is started afresh compiles the rules itself.
        return vars(self) | {"_content_judges": None}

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
            results = self.failure(
                unit, str(error) if isinstance(error, SkillvouchError | OSError) else repr(error)
            )
            if snapshot is not None:
                results = results._replace(integrity=self._integrity(snapshot))
            return Snapshot(unit, {}, {}, complete=False), results

    def snapshot(self, unit: Unit) -> Snapshot:
        if self.project.foreign and not is_within(unit.location, self.project.root):
            return Snapshot(
                unit, {}, {}, (Problem("link-leaves-project", ".", "This link leaves the source."),)
            )
        snapshot = take_snapshot(unit, self.project.scope(unit, whole=self.lock is None))
        if self.lock is not None:
            snapshot = with_known_modes(snapshot, self.lock.get(unit.path), self.project.root)
        return _with_shipped_bytecode(snapshot, self.project) if snapshot.bytecode else snapshot

    def results(self, snapshot: Snapshot) -> Results:
        unit, digest = snapshot.unit, snapshot.digest
        return Results(
            unit,
            self._content(snapshot, digest),
            self._integrity(snapshot),
            snapshot.complete,
            Entry.of(snapshot),
            digest,
            snapshot.left_out,
            snapshot.bytecode,
        )

    def failure(self, unit: Unit, cause: str) -> Results:
        """Results for a unit that could not be checked. Built without the rules, which may be at fault."""
        message = f"Checking this unit failed: {cause.rstrip('.')}."
        remedy = "Run the command again, and report a bug if this stays."
        finding = Finding("unreadable", "unscanned", "block", ".", 1, 1, "", message, remedy, "")
        integrity = () if self.lock is None else (Mismatch(".", "drift", "It could not be compared."),)
        return Results(unit, Content(findings=(finding,)), integrity, False, Entry(unit.kind, {}))

    def content_judges(self) -> ContentJudges:
        if self._content_judges is None:
            from skillvouch.content import ContentJudges

            self._content_judges = ContentJudges(self.project.config)
        return self._content_judges

    def _integrity(self, snapshot: Snapshot) -> tuple[Mismatch, ...]:
        return () if self.lock is None else compare(snapshot, self.lock.get(snapshot.unit.path))

    def _content(self, snapshot: Snapshot, digest: str) -> Content:
        unit = snapshot.unit
        if not (snapshot.files or snapshot.links or snapshot.problems):
            return Content()
        if not self.use_cache:
            self.cache_misses += 1
            return self.content_judges().examine(snapshot)
        context = ascii((unit.kind, unit.default_name, snapshot.problems, snapshot.left_out))
        key = cache.key("content", digest, context, self._settings)
        if (row := cache.load(key)) is not None:
            return _from_row(row)
        self.cache_misses += 1
        content = self.content_judges().examine(snapshot)
        # A timeout says something about this run, not about these bytes.
        if not any(found.category == "unscanned" and found.severity == "block" for found in content.findings):
            cache.save(key, _plain(content))
        return content


def _with_shipped_bytecode(snapshot: Snapshot, project: Project) -> Snapshot:
    from skillvouch.lock.git import committed

    shipped = snapshot.bytecode if project.foreign else committed(snapshot.bytecode)
    names = [posix_name(os.path.relpath(path, snapshot.unit.folder)) for path in shipped]
    problems = [
        Problem("committed-bytecode", name, "This bytecode cache comes with the skill.") for name in names
    ]
    return snapshot._replace(problems=(*snapshot.problems, *problems))


def _plain(value: object) -> object:
    return tuple(map(_plain, value)) if isinstance(value, tuple) else value


def _from_row(row: tuple[Any, ...]) -> Content:
    content = Content._make(row)
    return content._replace(
        findings=tuple(map(Finding._make, content.findings)),
        stripped=tuple(map(Finding._make, content.stripped)),
        trifecta=Grade._make(content.trifecta),
    )
