"""A summary for a pull request or a CI job."""

import re

from skillvouch.actions.report import Report
from skillvouch.base.printable import visible
from skillvouch.report.formats.text import notes
from skillvouch.report.lowered import all_warnings
from skillvouch.report.rows import rows

# A pull-request comment holds 65,536 characters.
_MOST_ROWS = 60
_MOST_SECTIONS = 40
_MARKUP = re.compile(r"""[&<>"\[\]*_`|\\~!#@$]|:(?=[^\s\d])|(?<=www)\.""", re.IGNORECASE)


def render(report: Report) -> str:
    lines = [
        f"## skillvouch {report.command}: {'passed' if report.ok else 'failed'}",
        "",
        _text(report.summary),
        "",
    ]
    if found := rows(report):
        lines += ["| Level | Rule | Where | What |", "|---|---|---|---|"]
        for row in found[:_MOST_ROWS]:
            what = _code(row.message) + (f"<br>{_code(row.excerpt)}" if row.excerpt else "")
            lines.append(f"| {row.level} | {_text(row.rule)} | {_code(f'{row.path}:{row.line}')} | {what} |")
        lines += ["", *_rest(len(found) - _MOST_ROWS)]
    if waived := [(verdict, *pair) for verdict in report.verdicts for pair in verdict.waived]:
        lines += ["### Waived", ""]
        for verdict, finding, waiver in waived[:_MOST_ROWS]:
            place = f"{verdict.unit.path_of(finding.file)}:{finding.line}"
            lines.append(f"- {_text(finding.rule)} at {_code(place)}: {_code(waiver.reason)}")
        lines += ["", *_rest(len(waived) - _MOST_ROWS)]
    for section in report.sections[:_MOST_SECTIONS]:
        lines += [f"### {_code(section.title)}", "", *(f"- {_code(line)}" for line in section.lines), ""]
    lines += _rest(len(report.sections) - _MOST_SECTIONS)
    for warning in all_warnings(report):
        lines += [f"**Warning:** {_code(warning)}", ""]
    for note in notes(report):
        lines += [note, ""]
    if report.next_step:
        lines.append(f"**Next:** {_code(report.next_step.replace('`', ''))}")
    return "\n".join(lines).rstrip()


def _rest(count: int) -> list[str]:
    return [f"And {count:,} more; `--format json` lists them.", ""] if count > 0 else []


def _text(text: str) -> str:
    return _MARKUP.sub(lambda character: f"&#{ord(character[0])};", visible(text))


def _code(text: str) -> str:
    """Inside `<code>`, a host also leaves mentions and issue references alone."""
    return f"<code>{_text(text)}</code>"
