"""What `verify --fix` did, as part of a report."""

from skillvouch.actions.report import Report, Section
from skillvouch.actions.restore import Repairs
from skillvouch.lock.restore import Repair

_DONE = {"restored": "restored", "removed": "removed", "failed": "cannot restore"}
_PLANNED = {"restored": "would restore", "removed": "would remove", "failed": "cannot restore"}


def with_repairs(report: Report, repairs: Repairs) -> Report:
    lines = [_line(repair, _PLANNED if repairs.dry_run else _DONE) for repair in repairs.files]
    if repairs.backup:
        lines.append(f"Backup of what was replaced or removed: {repairs.backup}")
    rows = [
        {"unit": repair.unit.path, "file": repair.file, "action": repair.action, "detail": repair.detail}
        for repair in repairs.files
    ]
    failed = any(repair.action == "failed" for repair in repairs.files)
    next_step = report.next_step
    if failed:
        next_step = (
            f"Put those files back by hand, or approve the change with `{report.project.command('lock')}`."
        )
    elif repairs.dry_run and repairs.files:
        next_step = "Run it again without --dry-run."
    title = "Dry run: nothing was changed" if repairs.dry_run else "Repairs"
    return report._replace(
        ok=report.ok and not failed,
        headline="Failed." if failed else report.headline,
        sections=[*report.sections, Section(title, lines)] if lines else report.sections,
        next_step=next_step,
        fields={**report.fields, "repairs": rows, "backup": repairs.backup, "dry_run": repairs.dry_run},
    )


def _line(repair: Repair, verbs: dict[str, str]) -> str:
    line = f"{verbs[repair.action]} {repair.unit.path_of(repair.file)}"
    if repair.action == "restored":
        return f"{line} from {repair.detail}"
    return f"{line}: {repair.detail}" if repair.detail else line
