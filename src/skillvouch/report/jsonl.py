"""JSON Lines: one unit a line, in the shape of the JSON report's `units`."""

import json

from skillvouch.report.json import SCHEMA, inert, unit_fields
from skillvouch.report.model import Report
from skillvouch.trust import Verdict


def render(report: Report) -> str:
    return "\n".join(line(verdict, report.show_stripped) for verdict in report.verdicts)


def line(verdict: Verdict, show_stripped: bool) -> str:
    return inert(json.dumps({"schema": SCHEMA, **unit_fields(verdict, show_stripped)}))
