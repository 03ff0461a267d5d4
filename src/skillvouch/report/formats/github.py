"""GitHub Actions annotations. Every line is a command of ours, so no text from a skill can start one."""

from skillvouch.actions.report import Report
from skillvouch.base.printable import visible
from skillvouch.report.lowered import all_warnings
from skillvouch.report.rows import rows


def render(report: Report) -> str:
    lines = []
    for row in rows(report):
        message = [row.message, *([f"| {row.excerpt}"] if row.excerpt else []), row.remedy]
        place = {
            "file": row.path,
            "line": str(row.line),
            "col": str(row.column),
            "title": f"skillvouch {row.rule}",
        }
        lines.append(_command(row.level, message, place))
    lines += [_command("notice", [section.title, *section.lines]) for section in report.sections]
    # A run can fail with no problem to point at, as when there was nothing to check.
    is_explained = report.ok or lines or report.warnings
    lines += [_command("warning", [warning]) for warning in all_warnings(report)]
    lines.append(f"skillvouch: {report.summary}" if is_explained else _command("error", [report.summary]))
    return "\n".join(lines)


def _command(level: str, message: list[str], properties: dict[str, str] | None = None) -> str:
    pairs = ",".join(
        f"{key}={_escaped(value).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in (properties or {}).items()
    )
    return f"::{level}{' ' if pairs else ''}{pairs}::{'%0A'.join(map(_escaped, message))}"


def _escaped(text: str) -> str:
    return visible(text).replace("%", "%25")
