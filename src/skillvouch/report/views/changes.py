"""Changes to units, for a terminal and for JSON."""

from collections.abc import Sequence

from skillvouch.actions.changes.compare import Change
from skillvouch.actions.diff import Diff
from skillvouch.actions.report import Report, Section
from skillvouch.base.printable import plural, visible
from skillvouch.pipeline.advice import approving
from skillvouch.pipeline.project import Project
from skillvouch.report.formats.json import unit_fields
from skillvouch.report.formats.text import attention_line, attention_lines
from skillvouch.report.lowered import lowered_fields, lowered_warnings
from skillvouch.report.style import diff_line, paint, warning_lines
from skillvouch.report.views import View

_MOST_PER_KIND = 12


def diff_view(diff: Diff, *, diffs: bool) -> View:
    project, verdicts, changes, first = diff
    lines = warning_lines(lowered_warnings(project.lowered_rules))
    if changes:
        approve, undo = approving(project, verdicts), project.command("verify --fix")
        next_step = first or f"`{approve}` to approve, or `{undo}` to undo."
        lines = [render_changes(changes, diffs=diffs), *lines, f"{plural(len(changes), 'unit')} changed."]
    lines.append(f"Next: {visible(next_step)}" if changes else "No changes: the disk matches the lock.")
    return "\n".join(lines), {
        "units": list(map(unit_fields, verdicts)),
        "changes": list(map(change_fields, changes)),
        "warnings": [first] if first else [],
        **lowered_fields(project.lowered_rules),
    }


def render_approval(project: Project, changes: Sequence[Change]) -> str:
    """What `lock` shows before it asks."""
    warnings = warning_lines(lowered_warnings(project.lowered_rules))
    return "\n".join([render_changes(changes, diffs=False), *warnings])


def with_new_text(report: Report, changes: Sequence[Change]) -> Report:
    """`lock`'s report, with the lines to read in what it approved."""
    sections = [
        Section(f"New text to read first in {change.path}", [*map(attention_line, change.attention)])
        for change in changes
        if change.attention
    ]
    return report._replace(sections=sections)


def render_changes(changes: Sequence[Change], *, diffs: bool = True) -> str:
    """Every unit's meaning comes before any text diff, so that it is not lost in the scrollback."""
    lines: list[str] = []
    for change in changes:
        lines += [
            paint(visible(title(change)), "bold"),
            *(f"  {visible(line)}" for line in summary(change)),
            "",
        ]
    for change in changes if diffs else ():
        for file in change.files if change.state != "removed" else ():
            lines.append(paint(visible(f"--- {change.path}: {file.file} ({file.state})"), "bold"))
            lines += [*map(diff_line, file.diff), ""]
    return "\n".join(lines)


def title(change: Change) -> str:
    return f"{change.path}: {change.state}, {plural(len(change.files), 'file')}"


def summary(change: Change) -> list[str]:
    by_kind: dict[str, list[str]] = {}
    for meaning in change.meanings:
        # Many new hosts must not crowd out the one new way to read credentials.
        kind = meaning.text.split(": ")[1] if meaning.kind == "capability" else meaning.kind
        by_kind.setdefault(kind, []).append(meaning.text)
    lines = []
    for texts in by_kind.values():
        more = len(texts) - _MOST_PER_KIND
        lines += texts[:_MOST_PER_KIND] + (
            [f"and {more:,} more; --format json lists them"] if more > 0 else []
        )
    if not lines and change.state != "removed":
        lines.append("no new finding, host, executable, hook or tool")
    return [*lines, *attention_lines(change.attention, "New text to read first:")]


def change_fields(change: Change) -> dict[str, object]:
    return {
        "path": change.path,
        "state": change.state,
        "meaning": [meaning._asdict() for meaning in change.meanings],
        "attention": [line._asdict() for line in change.attention],
        "files": [{**file._asdict(), "diff": "\n".join(file.diff)} for file in change.files],
    }
