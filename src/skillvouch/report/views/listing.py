"""The table that `list` prints."""

from typing import cast

from skillvouch.actions.report import Report
from skillvouch.base.printable import visible
from skillvouch.report.formats.text import closing
from skillvouch.report.style import paint
from skillvouch.report.views.drafts import draft_lines
from skillvouch.trifecta.legs import KEY, letters

_WIDEST_NAME = 32


def render(report: Report) -> str:
    width = min(max([4, *(len(visible(verdict.name)) for verdict in report.verdicts)]), _WIDEST_NAME)
    kinds = max([9, *(len(verdict.kind) for verdict in report.verdicts)])
    drafts = cast("list[dict[str, str]]", report.fields.get("drafts", []))
    drafted = {draft["path"] for draft in drafts}
    lines = [paint(f"STATUS   {'KIND':{kinds}} LEGS  {'NAME':{width}}  PATH", "dim")]
    for verdict in report.worst_first:
        notes = [*verdict.reasons, *(["your draft"] if verdict.path in drafted else [])]
        why = f"  ({', '.join(notes)})" if notes else ""
        why += visible(f"  (approved by {name})") if (name := verdict.results.approved_by) else ""
        status = paint(verdict.status.ljust(8), verdict.status)
        name, path = visible(verdict.name), visible(verdict.path)
        lines.append(
            f"{status} {verdict.kind:{kinds}} {letters(verdict.trifecta.legs):5} {name:{width}}  {path}{why}"
        )
    lines += ["", paint(KEY, "dim")]
    return "\n".join(
        [*(lines if report.verdicts else ()), *draft_lines(report.project, drafts), *closing(report)]
    )
