"""The table that `list` prints."""

from skillvouch.actions.report import Report
from skillvouch.base.printable import visible
from skillvouch.report.formats.text import closing
from skillvouch.report.style import paint
from skillvouch.trifecta.legs import KEY, letters

_WIDEST_NAME = 32


def render(report: Report) -> str:
    width = min(max((len(visible(verdict.name)) for verdict in report.verdicts), default=0), _WIDEST_NAME)
    lines = [paint(f"STATUS   KIND      LEGS  {'NAME':{width}}  PATH", "dim")]
    for verdict in report.worst_first:
        why = f"  ({', '.join(verdict.reasons)})" if verdict.reasons else ""
        status = paint(verdict.status.ljust(8), verdict.status)
        name, path = visible(verdict.name), visible(verdict.path)
        lines.append(
            f"{status} {verdict.kind:9} {letters(verdict.trifecta.legs):5} {name:{width}}  {path}{why}"
        )
    lines += ["", paint(KEY, "dim")]
    return "\n".join([*(lines if report.verdicts else ()), *closing(report)])
