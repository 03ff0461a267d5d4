"""The library's way in: list what may load, and get the verified bytes of one unit."""

import os
import posixpath
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from skillvouch import audit
from skillvouch.activation import admit
from skillvouch.advice import refusal
from skillvouch.discovery.text import decode
from skillvouch.discovery.units import Snapshot, posix_name
from skillvouch.errors import Refused, SkillvouchError
from skillvouch.judge import Judge
from skillvouch.project import Project, open_project
from skillvouch.report.safe import visible
from skillvouch.results import Finding
from skillvouch.selection import Selector
from skillvouch.survey import survey
from skillvouch.trust import Verdict


class Listing(NamedTuple):
    """A skill to offer to a model. `name` is its path when another unit has the same name."""

    name: str
    description: str
    path: str


class Skill:
    """An activated unit. It holds the bytes that were checked, and never reads the disk again."""

    def __init__(self, snapshot: Snapshot, verdict: Verdict) -> None:
        if snapshot.entry is None:
            raise Refused(f"{visible(verdict.path)} has no text to load.", "Mend its SKILL.md.", verdict)
        self._files = snapshot.files
        self.verdict = verdict
        self.name: str = verdict.name
        self.path: str = verdict.path
        self.description: str = verdict.results.content.description
        self.warnings: tuple[Finding, ...] = verdict.findings
        self.files: tuple[str, ...] = tuple(snapshot.files)
        self.data: bytes = snapshot.files[snapshot.entry].data
        self.text: str = decode(self.data)

    def read(self, file: str | os.PathLike[str]) -> bytes:
        """The verified bytes of one of `files`. Any other path is refused."""
        name = posixpath.normpath(posix_name(os.fspath(file)))
        if name not in self._files:
            message = visible(f"{name} is not one of the verified files of {self.path}.")
            raise Refused(message, "`Skill.files` lists them.", self.verdict)
        return self._files[name].data

    def __repr__(self) -> str:
        return f"<Skill {self.name!r} at {self.path!r}>"


class Catalog:
    """One pass over a project. Iterating gives `skills`.

    `units` holds every unit's verdict. When the lock or config cannot be used, `error` says why,
    and nothing is loadable.
    """

    def __init__(self, start: str | os.PathLike[str] = ".", *, user: bool = False) -> None:
        self._start, self._user = os.path.realpath(start), user
        self.units: tuple[Verdict, ...] = ()
        self.error: SkillvouchError | None = None
        try:
            project = open_project(self._start, user=user)
            lock = project.lock()
            units = [unit for unit in project.units(lock) if not project.excludes(unit)]
            self.units = tuple(sorted(survey(Judge(project, lock), units), key=lambda verdict: verdict.path))
        except SkillvouchError as error:
            self.error = error

    @property
    def skills(self) -> list[Listing]:
        """What a model may be told about: the skills that would load, less those only a user may start."""
        named = [verdict for verdict in self.units if verdict.kind != "plugin"]
        uses = Counter(name for verdict in named for name in {verdict.name, verdict.unit.default_name})
        return [
            Listing(v.name if uses[v.name] == 1 else v.path, v.results.content.description, v.path)
            for v in named
            if v.kind == "skill" and not v.refused and v.results.content.model_invocable
        ]

    def __iter__(self) -> Iterator[Listing]:
        return iter(self.skills)

    def activate(self, unit: str | os.PathLike[str]) -> Skill:
        """Check the disk, the lock and the config again, and return the unit or raise `Refused`."""
        return activate(os.fspath(unit), self._start, user=self._user)


def discover(start: str | os.PathLike[str] = ".", *, user: bool = False) -> Catalog:
    """Judge the project that `start` is in, or with `user=True` the skills under the home directory."""
    return Catalog(start, user=user)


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


def _load(query: str, start: str, project: Project) -> Skill:
    lock = project.lock(required=True)
    units = project.units(lock)
    offered = [unit for unit in units if not project.excludes(unit)]
    unit = Selector(project, offered, start).one(query)
    snapshot, verdict = admit(Judge(project, lock), unit, offered, project.policy())
    if verdict.refused:
        raise refusal(project, verdict)
    return Skill(snapshot, verdict)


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
