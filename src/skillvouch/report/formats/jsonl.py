"""JSON Lines: one unit a line, in the shape of the JSON report's `units`."""

import json

from skillvouch.actions.report import Report
from skillvouch.actions.unasked import unasked_fields
from skillvouch.report.formats.json import SCHEMA, inert, unit_fields
from skillvouch.report.lowered import lowered_fields
from skillvouch.trust.settings import LoweredRule
from skillvouch.trust.verdict import Verdict


def render(report: Report) -> str:
    lowered = report.project.lowered_rules
    return "\n".join(line(verdict, report.show_stripped, lowered) for verdict in report.verdicts)


def line(verdict: Verdict, show_stripped: bool, lowered: tuple[LoweredRule, ...]) -> str:
    fields = unit_fields(verdict, show_stripped) | lowered_fields(lowered)
    fields["runs_unasked"] = unasked_fields(verdict)
    return inert(json.dumps({"schema": SCHEMA, **fields}))
