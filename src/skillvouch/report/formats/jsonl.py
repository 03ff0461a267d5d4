"""JSON Lines: one unit a line, in the shape of the JSON report's `units`."""

import json

from skillvouch.actions.report import Report
from skillvouch.report.formats.json import SCHEMA, inert, unit_fields
from skillvouch.trust.verdict import Verdict


def render(report: Report) -> str:
    return "\n".join(line(verdict, report.show_stripped) for verdict in report.verdicts)


def line(verdict: Verdict, show_stripped: bool) -> str:
    return inert(json.dumps({"schema": SCHEMA, **unit_fields(verdict, show_stripped)}))
