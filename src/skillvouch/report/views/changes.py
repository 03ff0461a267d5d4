"""Changes to units, for a terminal and for JSON."""

from collections import Counter
from collections.abc import Sequence

from skillvouch.actions.changes.compare import Change, FileChange, Meaning
from skillvouch.actions.changes.history import History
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
_MOST_FILES = 4
_MOST_COMMITS = 4
# These name short things, which share one line. A finding or a hook has a line to itself.
_LISTED_KINDS = ("host", "executable", "script", "pre-approved-tool", "tool")
# Never cut short, or a dozen harmless ones would hide the next.
_RUN_UNASKED = ("hook", "server", "command")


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
        for file in _without_move_sources(change.files) if change.state != "removed" else ():
            lines.append(paint(visible(f"--- {change.path}: {file.file} ({file.state})"), "bold"))
            lines += [*map(diff_line, file.diff), ""]
    return "\n".join(lines)


def title(change: Change) -> str:
    return f"{change.path}: {change.state}, {plural(len(_without_move_sources(change.files)), 'file')}"


def summary(change: Change) -> list[str]:
    """What a change means, short enough to be read: a typical one takes well under a screen."""
    meanings = _meaning_lines(change.meanings)
    if not meanings and change.state != "removed":
        meanings.append("no new finding, host, executable, hook or tool")
    return [
        *(_file_lines(change.files) if change.state == "changed" else ()),
        *(_history_lines(change.history) if change.history else ()),
        *meanings,
        *attention_lines(change.attention, "New text to read first:"),
    ]


def _file_lines(files: Sequence[FileChange]) -> list[str]:
    """The files that changed most, each with its lines added and removed."""
    files = _without_move_sources(files)
    signs = {file: Counter(line[:1] for line in file.diff) for file in files}
    names = []
    for file in sorted(files, key=lambda file: -signs[file]["+"] - signs[file]["-"])[:_MOST_FILES]:
        counts = [f"{sign}{signs[file][sign]:,}" for sign in "+-" if signs[file][sign]]
        notes = ([] if file.state == "changed" else ["moved" if file.moved_from else file.state]) + counts
        names.append(f"{file.file} ({' '.join(notes)})" if notes else file.file)
    return [f"Files: {', '.join(names)}{_more(len(files) - _MOST_FILES)}"] if names else []


def _without_move_sources(files: Sequence[FileChange]) -> list[FileChange]:
    sources = {file.moved_from for file in files}
    return [file for file in files if file.file not in sources]


def _history_lines(history: History) -> list[str]:
    commits, lines = history.commits, [f"Upstream: {history.caveat}"] if history.caveat else []
    if commits:
        newest = f", the newest {_MOST_COMMITS}" if len(commits) > _MOST_COMMITS else ""
        lines.append(f"Upstream's {plural(len(commits), 'commit')}{newest}:")
    return lines + [f"  {commit.id[:7]} {commit.subject}" for commit in commits[:_MOST_COMMITS]]


def _meaning_lines(meanings: Sequence[Meaning]) -> list[str]:
    groups: dict[tuple[str, str], list[str]] = {}
    for kind, text in meanings:
        # Each capability has its own line, so that many new hosts cannot crowd out a way to read credentials.
        depth = 2 if kind == "capability" else 1 if kind in _LISTED_KINDS else 0
        *label, rest = text.split(": ", depth)
        groups.setdefault((kind, ": ".join(label)), []).append(rest)
    lines = []
    for (kind, prefix), texts in groups.items():
        shown = texts if kind in _RUN_UNASKED else texts[:_MOST_PER_KIND]
        more = _more(len(texts) - len(shown))
        rest = f"{more}; --format json lists them" if more else ""
        lines += (
            [f"{prefix}: {', '.join(shown)}{rest}"] if prefix else [*shown, *filter(None, [rest.lstrip()])]
        )
    return lines


def _more(count: int) -> str:
    return f" and {count:,} more" if count > 0 else ""


def history_fields(history: History | None) -> dict[str, object]:
    if history is None:
        return {}
    return {"commits": [commit._asdict() for commit in history.commits], "commits_caveat": history.caveat}


def change_fields(change: Change) -> dict[str, object]:
    return {
        "path": change.path,
        "state": change.state,
        "meaning": [meaning._asdict() for meaning in change.meanings],
        "attention": [line._asdict() for line in change.attention],
        "files": [{**file._asdict(), "diff": "\n".join(file.diff)} for file in change.files],
        **history_fields(change.history),
    }
