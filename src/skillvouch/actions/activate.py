"""Serving the verified bytes of one unit."""

import os
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from typing import Any

from skillvouch.base import audit
from skillvouch.base.errors import SkillvouchError
from skillvouch.base.files import storage_error
from skillvouch.base.paths import posix_name
from skillvouch.base.printable import visible
from skillvouch.base.results import Finding
from skillvouch.base.text import decode
from skillvouch.lock.lockfile import Lock
from skillvouch.pipeline.activation import admit
from skillvouch.pipeline.advice import refusal
from skillvouch.pipeline.judge import Judge
from skillvouch.pipeline.project import Project, open_project
from skillvouch.pipeline.selection import Selector
from skillvouch.trust.refusal import Refused
from skillvouch.trust.settings import LoweredRule
from skillvouch.trust.verdict import Verdict
from skillvouch.units.describe import describe
from skillvouch.units.export import export, private_folder
from skillvouch.units.model import Snapshot, Unit


class Skill:
    """An activated unit. It holds the bytes that were checked, and never reads the disk again."""

    def __init__(
        self, snapshot: Snapshot, verdict: Verdict, lowered_rules: tuple[LoweredRule, ...] = ()
    ) -> None:
        if snapshot.entry is None:
            raise Refused(f"{visible(verdict.path)} has no text to load.", "Mend its SKILL.md.", verdict)
        self._snapshot = snapshot
        self.verdict = verdict
        self.name: str = verdict.name
        self.path: str = verdict.path
        self.digest: str = verdict.results.digest
        self.lowered_rules = lowered_rules
        self.description: str = verdict.results.content.description
        self.warnings: tuple[Finding, ...] = verdict.findings
        self.files: tuple[str, ...] = tuple(snapshot.files)
        self.data: bytes = snapshot.files[snapshot.entry].data
        self.text: str = decode(self.data)

    @cached_property
    def frontmatter(self) -> dict[str, Any]:
        """The fields as an agent reads them. Every scalar is a string, as written."""
        return deepcopy(describe(self._snapshot).loose)

    @contextmanager
    def unpacked(self) -> Iterator[Path]:
        """The verified files in a private folder, from which to run its scripts. It is removed on exit."""
        with private_folder() as top:
            try:
                folder = export(self._snapshot, top)
            except OSError as error:
                raise storage_error(error, "The skill's files", os.path.dirname(top)) from error
            yield Path(folder)

    def read(self, file: str | os.PathLike[str]) -> bytes:
        """The verified bytes of one of `files`. Any other path is refused."""
        name = posixpath.normpath(posix_name(os.fspath(file)))
        if name not in self._snapshot.files:
            message = visible(f"{name} is not one of the verified files of {self.path}.")
            raise Refused(message, "`Skill.files` lists them.", self.verdict)
        return self._snapshot.files[name].data

    def __repr__(self) -> str:
        return f"<Skill {self.name!r} at {self.path!r}>"


def activate(query: str, start: str, *, user: bool, directory: str = "") -> Skill:
    """Every failure is a `Refused`, with the original error as its cause."""
    try:
        skill = _load(query, start, open_project(start, user=user)._replace(directory=directory))
    except Refused as error:
        assert error.verdict
        _record("refused", error.verdict)
        raise
    except Exception as error:
        audit.record("activate", "refused", unit=query, reasons=[type(error).__name__])
        if isinstance(error, SkillvouchError):
            raise Refused(f"{visible(query)} is refused: {error.message}", error.remedy) from error
        raise Refused(visible(f"{query} is refused: checking it failed ({error!r}).")) from error
    _record("warned" if skill.warnings else "allowed", skill.verdict)
    return skill


def offered_units(project: Project, lock: Lock) -> list[Unit]:
    """Instructions and settings are for the agent to load by itself, and are never served."""
    return [unit for unit in project.units(lock) if not (unit.traits.is_ambient or project.excludes(unit))]


def _load(query: str, start: str, project: Project) -> Skill:
    lock = project.lock(required=True)
    offered = offered_units(project, lock)
    unit = Selector(project, offered, start).one(query)
    snapshot, verdict = admit(Judge(project, lock), unit, offered, project.policy())
    if verdict.refused:
        raise refusal(project, verdict)
    return Skill(snapshot, verdict, project.lowered_rules)


def _record(decision: str, verdict: Verdict) -> None:
    audit.record(
        "activate",
        decision,
        unit=verdict.path,
        digest=verdict.results.digest,
        reasons=list(verdict.reasons),
        rules=sorted({finding.rule for finding in verdict.findings}),
        legs=list(verdict.trifecta.legs),
    )
