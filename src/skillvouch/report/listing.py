"""The table that `list` prints."""

from skillvouch.report.model import Report
from skillvouch.report.safe import visible
from skillvouch.report.style import paint
from skillvouch.report.text import closing
from skillvouch.results import LEGS
from skillvouch.trust import Verdict

LEG_LETTERS = dict(zip(LEGS, "PUX", strict=True))
_WIDEST_NAME = 32


def render(report: Report) -> str:
    width = min(max((len(visible(verdict.name)) for verdict in report.verdicts), default=0), _WIDEST_NAME)
    lines = [paint(f"STATUS   KIND      LEGS  {'NAME':{width}}  PATH", "dim")]
    for verdict in report.worst_first:
        why = f"  ({', '.join(verdict.reasons)})" if verdict.reasons else ""
        status = paint(verdict.status.ljust(8), verdict.status)
        name, path = visible(verdict.name), visible(verdict.path)
        lines.append(f"{status} {verdict.kind:9} {legs(verdict):5} {name:{width}}  {path}{why}")
    lines += ["", paint("Legs: P private data, U untrusted input, X external communication.", "dim")]
    return "\n".join([*(lines if report.verdicts else ()), *closing(report)])


def legs(verdict: Verdict) -> str:
    return "".join(letter if leg in verdict.trifecta.legs else "-" for leg, letter in LEG_LETTERS.items())
