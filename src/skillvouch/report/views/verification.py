"""What `verify --fix` and `verify --base` add to the report."""

from skillvouch.actions.changes.compare import Change
from skillvouch.actions.report import Report, Section
from skillvouch.actions.restore import Repairs
from skillvouch.lock.restore import Repair
from skillvouch.report.views.changes import change_fields, summary, title

_DONE = {"restored": "restored", "removed": "removed", "failed": "cannot restore"}
_PLANNED = {"restored": "would restore", "removed": "would remove", "failed": "cannot restore"}


def with_details(report: Report, repairs: Repairs | None, base: str | None, changes: list[Change]) -> Report:
    sections: list[Section] = []
    fields: dict[str, object] = {}
    if repairs:
        lines = [_line(repair, _PLANNED if repairs.dry_run else _DONE) for repair in repairs.files]
        lines += [f"Backup of what was replaced or removed: {repairs.backup}"] if repairs.backup else []
        if lines:
            sections.append(Section("Dry run: nothing was changed" if repairs.dry_run else "Repairs", lines))
        rows = [repair._asdict() | {"unit": repair.unit.path} for repair in repairs.files]
        fields |= {"repairs": rows, "backup": repairs.backup, "dry_run": repairs.dry_run}
    if base:
        sections += [Section(f"Lock change since {base}: {title(each)}", summary(each)) for each in changes]
        warnings = [
            f"{verdict.unit.path_of(finding.file)}:{finding.line}  {finding.rule}"
            for verdict in report.verdicts
            for finding in report.failing_warnings.get(verdict.path, ())
        ]
        sections += [Section(f"New warnings since {base}", warnings)] if warnings else []
        fields |= {"base": base, "changes": list(map(change_fields, changes))}
    return report._replace(sections=sections, fields=fields)


def _line(repair: Repair, verbs: dict[str, str]) -> str:
    line = f"{verbs[repair.action]} {repair.unit.path_of(repair.file)}"
    if repair.action == "restored":
        return f"{line} from {repair.detail}"
    return f"{line}: {repair.detail}" if repair.detail else line
