"""Changes to units, for a terminal and for JSON."""

from collections.abc import Iterator, Sequence

from skillvouch.actions.report import Report, Section
from skillvouch.actions.review.base import Base
from skillvouch.actions.review.changes import Change
from skillvouch.base.printable import plural, visible
from skillvouch.report.style import paint

_LINE_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_MOST_PER_KIND = 12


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
            lines += [*_diff_lines(file.diff), ""]
    return "\n".join(lines)


def title(change: Change) -> str:
    return f"{change.path}: {change.state}, {plural(len(change.files), 'file')}"


def summary(change: Change) -> list[str]:
    by_kind: dict[str, list[str]] = {}
    for meaning in change.meanings:
        by_kind.setdefault(meaning.kind, []).append(meaning.text)
    lines = []
    for texts in by_kind.values():
        more = len(texts) - _MOST_PER_KIND
        lines += texts[:_MOST_PER_KIND] + (
            [f"and {more:,} more; --format json lists them"] if more > 0 else []
        )
    if lines or change.state == "removed":
        return lines
    return ["no new finding, host, executable, hook or tool"]


def change_fields(change: Change) -> dict[str, object]:
    return {
        "path": change.path,
        "state": change.state,
        "meaning": [meaning._asdict() for meaning in change.meanings],
        "files": [{**file._asdict(), "diff": "\n".join(file.diff)} for file in change.files],
    }


def with_base(report: Report, base: Base, changes: Sequence[Change]) -> Report:
    sections = [
        Section(f"Lock change since {base.ref}: {title(change)}", summary(change)) for change in changes
    ]
    ignored = (
        f"Judged with the waivers and settings of {base.ref}. Changes to them count once they are merged."
    )
    return report._replace(
        sections=[*report.sections, *sections],
        warnings=[*report.warnings, *([ignored] if base.settings_changed else [])],
        fields={**report.fields, "base": base.ref, "changes": [change_fields(change) for change in changes]},
    )


def _diff_lines(diff: Sequence[str]) -> Iterator[str]:
    for line in diff:
        shown = visible(line, keep="\t")
        yield paint(shown, _LINE_STYLES[line[:1]]) if line[:1] in _LINE_STYLES else shown
