"""What `add`, `update` and `remove` print."""

from skillvouch.actions.install.installer import Candidate, Installation
from skillvouch.base.printable import visible
from skillvouch.pipeline.project import Project
from skillvouch.report.formats.json import unit_fields
from skillvouch.report.formats.text import heading, introduction, unit_details
from skillvouch.report.lowered import lowered_fields, lowered_warnings
from skillvouch.report.style import paint, warning_lines
from skillvouch.report.views import View
from skillvouch.report.views.changes import change_fields, render_changes


def render_candidate(project: Project, candidate: Candidate) -> str:
    """What is shown of a skill before the question."""
    origin = candidate.offer.origin
    lines = [render_changes(candidate.changes, diffs=False)]
    place = "" if origin.path == "." else f", {origin.path}"
    lines.append(visible(f"From {origin.url}{f' at {origin.commit[:12]}' if origin.commit else ''}{place}"))
    for verdict in candidate.verdicts:
        lines += [heading(verdict), *introduction(verdict), *unit_details(verdict)]
    lines += [visible(f"  Other agents find it through the link {link}") for link in candidate.offer.links]
    lines += warning_lines(candidate.offer.warnings + lowered_warnings(project.lowered_rules))
    return "\n".join([*lines, ""])


def question(candidate: Candidate) -> str:
    path = visible(candidate.offer.unit.path)
    if candidate.replaces_edits:
        return f"{path} has local edits. Replace them, with a backup?"
    return f"{'Update' if candidate.is_update else 'Install'} {path}?"


def installation_view(project: Project, done: Installation) -> View:
    current = [each for each in done.outcomes if each.message.endswith("is up to date.")]
    counted = current if len(current) > 3 else []
    lines = [f"{len(counted):,} skills are up to date."] if counted else []
    lines += [
        visible(each.message) for each in done.outcomes if each.outcome != "error" and each not in counted
    ]
    if not done.outcomes:
        lines.append("No unit has an origin; `skillvouch add` records one.")
    # Each candidate has named the lowered rules already.
    warnings = done.warnings + ([] if done.candidates else lowered_warnings(project.lowered_rules))
    lines += _backup_line(done.backup) + [visible(f"warning: {text}") for text in warnings]
    if any(each.outcome in ("installed", "updated") for each in done.outcomes) and not project.user:
        lines.append("Next: Commit skillvouch.lock, and the skill unless clones fetch it.")
    return paint("\n".join(lines), "bold"), {
        "units": [unit_fields(verdict) for each in done.candidates for verdict in each.verdicts],
        "changes": [change_fields(change) for each in done.candidates for change in each.changes],
        "results": [each._asdict() for each in done.outcomes],
        "warnings": [text for each in done.candidates for text in each.offer.warnings] + done.warnings,
        "backup": done.backup,
        **lowered_fields(project.lowered_rules),
    }


def removal_view(paths: list[str], backup: str | None) -> View:
    lines = [f"Removed {visible(path)}." for path in paths] + _backup_line(backup)
    return "\n".join(lines), {"removed": paths, "backup": backup}


def _backup_line(backup: str | None) -> list[str]:
    return [f"Backup: {backup}"] if backup else []
