"""The result of a command that judges units. Every output format renders one."""

from collections import Counter
from collections.abc import Mapping, Sequence

from skillvouch.base.printable import plural
from skillvouch.base.quick_typing import NamedTuple
from skillvouch.base.results import Finding, Line
from skillvouch.pipeline.project import Project
from skillvouch.trust.verdict import Status, Verdict

_LABELS: dict[Status, str] = {"refused": "refused", "warn": "with warnings", "ok": "ok"}


class Section(NamedTuple):
    """Lines under a title, for what a command has to say beside the verdicts."""

    title: str
    lines: Sequence[str]


class Review(NamedTuple):
    """What `review` adds to a unit's verdict."""

    facts: Mapping[str, Sequence[str]]
    attention: Sequence[Line]


class Report(NamedTuple):
    command: str
    project: Project
    verdicts: Sequence[Verdict]
    ok: bool
    """True exactly when the exit code is 0."""
    headline: str = ""
    """What the command did or found, ahead of the counts."""
    sections: Sequence[Section] = ()
    warnings: Sequence[str] = ()
    next_step: str = ""
    fields: Mapping[str, object] = {}
    """More keys for the JSON document."""
    show_stripped: bool = False
    reviews: Mapping[str, Review] = {}
    """By the unit's path."""
    failing_warnings: Mapping[str, Sequence[Finding]] = {}
    """Those that `--fail-on warn` counts, by the unit's path."""

    @property
    def summary(self) -> str:
        statuses = Counter(verdict.status for verdict in self.verdicts)
        counts = ", ".join(
            f"{statuses[status]:,} {label}" for status, label in _LABELS.items() if statuses[status]
        )
        summary = f"{plural(len(self.verdicts), 'unit')}{': ' if counts else ''}{counts}"
        if waived := sum(len(verdict.waived) for verdict in self.verdicts):
            summary += f"; {plural(waived, 'finding')} waived"
        return f"{self.headline} {summary}.".lstrip()

    @property
    def worst_first(self) -> list[Verdict]:
        return sorted(self.verdicts, key=lambda verdict: (list(_LABELS).index(verdict.status), verdict.path))
