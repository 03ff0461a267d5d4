"""The part of a scan's report that lists what would run with no question asked."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator, Sequence

from skillvouch.actions.report import Report, Section
from skillvouch.base.paths import is_git_root
from skillvouch.trust.verdict import Verdict
from skillvouch.units.agent_files import agent_file, owner_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillvouch.units.settings.model import Unasked

_TITLES = {
    "start": "Runs unasked in an agent that is started here",
    "use": "Runs unasked once its skill, command, subagent or plugin is in use",
}
_NOT_SCANNED = "Not scanned: packages, images, remote servers, make targets, and files picked at run time."
_LABELS = {"helper": "command", "code": "plugin", "unknown": "UNKNOWN"}


def with_unasked(report: Report, paths: Sequence[str], excluded: Iterable[Verdict] = ()) -> Report:
    """The JSON always has the list. The text has it for `paths`, which may be a stranger's."""
    tops = {report.project.root, *map(os.path.realpath, paths)}
    verdicts = sorted((*report.verdicts, *excluded), key=lambda verdict: verdict.path)
    rows = [(_when(verdict, row, tops), verdict, row) for verdict in verdicts for row in _rows(verdict)]
    fields = [row for verdict in verdicts for row in unasked_fields(verdict, tops)]
    sections = [
        Section(title, lines)
        for when, title in _TITLES.items()
        if paths and (lines := list(_lines((verdict, row) for at, verdict, row in rows if at == when)))
    ]
    if sections:
        sections.append(Section(_NOT_SCANNED, ()))
    if not rows and (report.project.foreign or any(map(is_git_root, paths))):
        sections.append(Section("No hook, server or other command here would run unasked.", ()))
    return report._replace(
        sections=[*report.sections, *sections], fields={**report.fields, "runs_unasked": fields}
    )


def unasked_fields(verdict: Verdict, tops: Collection[str] = ()) -> list[dict[str, object]]:
    return [
        {
            "unit": verdict.path,
            "when": _when(verdict, row, tops),
            **row._asdict(),
            "file": verdict.unit.path_of(row.file),
        }
        for row in _rows(verdict)
    ]


def _rows(verdict: Verdict) -> list[Unasked]:
    # The settings reader is slow to import, and `verify` shares this module's callers.
    from skillvouch.units.settings.model import Unasked

    rows = list(map(Unasked._make, verdict.results.content.unasked_rows))
    if not rows and verdict.unit.traits.configures_agent and not verdict.results.complete:
        return [Unasked("unknown", "not read", "", ".", 1)]
    return rows


def _when(verdict: Verdict, row: Unasked, tops: Collection[str]) -> str:
    """A plugin's `.mcp.json` is also the project's, where the plugin is the whole repository."""
    location = verdict.unit.location
    is_top = verdict.path == "." or location in tops or is_git_root(location)
    is_projects = is_top and agent_file(row.file) and not owner_of(row.file)
    return "start" if verdict.unit.traits.configures_agent or is_projects else "use"


def _lines(rows: Iterable[tuple[Verdict, Unasked]]) -> Iterator[str]:
    last = ""
    for verdict, row in rows:
        if (file := verdict.unit.path_of(row.file)) != last:
            yield (last := file)
        what = ": ".join(filter(None, (row.name, row.command)))
        note = " (unpinned)" if row.unpinned else ""
        yield f"  {row.line:>3}  {_LABELS.get(row.kind, row.kind):<8} {what}{note}"
