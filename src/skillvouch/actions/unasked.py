"""The part of a scan's report that lists what would run with no question asked."""

import os
from collections.abc import Iterable, Iterator, Sequence

from skillvouch.actions.report import Report, Section
from skillvouch.base.paths import is_git_root
from skillvouch.trust.verdict import Verdict
from skillvouch.units.agent_files import agent_file, owner_of
from skillvouch.units.settings.model import Unasked

_TITLES = {
    "start": "Runs unasked in an agent that is started here",
    "use": "Runs unasked once its skill, command, subagent or plugin is in use",
}
_LABELS = {"helper": "command", "code": "plugin", "unknown": "UNKNOWN"}


def with_unasked(report: Report, paths: Sequence[str], excluded: Iterable[Verdict] = ()) -> Report:
    """The JSON always has the list. The text has it for `paths`, which may be a stranger's."""
    tops = {report.project.root, *map(os.path.realpath, paths)}
    verdicts = sorted((*report.verdicts, *excluded), key=lambda verdict: verdict.path)
    rows = [(_when(verdict, row, tops), verdict, row) for verdict in verdicts for row in _rows(verdict)]
    fields = [
        {"unit": verdict.path, "when": when, **row._asdict(), "file": verdict.unit.path_of(row.file)}
        for when, verdict, row in rows
    ]
    sections = [
        Section(title, lines)
        for when, title in _TITLES.items()
        if paths and (lines := list(_lines((verdict, row) for at, verdict, row in rows if at == when)))
    ]
    if not rows and (report.project.foreign or any(map(is_git_root, paths))):
        sections.append(Section("No hook, server or other command here would run unasked.", ()))
    return report._replace(
        sections=[*report.sections, *sections], fields={**report.fields, "runs_unasked": fields}
    )


def _rows(verdict: Verdict) -> list[Unasked]:
    rows = list(map(Unasked._make, verdict.results.content.unasked_rows))
    if not rows and verdict.unit.traits.configures_agent and not verdict.results.complete:
        return [Unasked("unknown", "not read", "", ".", 1)]
    return rows


def _when(verdict: Verdict, row: Unasked, tops: set[str]) -> str:
    """A plugin's `.mcp.json` is also the project's, where the plugin is the whole repository."""
    is_projects = verdict.unit.location in tops and agent_file(row.file) and not owner_of(row.file)
    return "start" if verdict.unit.traits.configures_agent or is_projects else "use"


def _lines(rows: Iterable[tuple[Verdict, Unasked]]) -> Iterator[str]:
    last = ""
    for verdict, row in rows:
        if (file := verdict.unit.path_of(row.file)) != last:
            yield (last := file)
        what = ": ".join(filter(None, (row.name, row.command)))
        note = " (unpinned)" if row.unpinned else ""
        yield f"  {row.line:>3}  {_LABELS.get(row.kind, row.kind):<8} {what}{note}"
