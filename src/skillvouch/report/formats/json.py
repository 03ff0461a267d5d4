"""The JSON report. Fields are added freely and never renamed; docs/reports.md lists them."""

import json
from collections.abc import Mapping

from skillvouch.actions.report import Report
from skillvouch.base.paths import key_of
from skillvouch.base.results import Grade
from skillvouch.report.lowered import lowered_fields
from skillvouch.report.publishers import publisher_fields
from skillvouch.trust.verdict import Verdict

SCHEMA = 1


def render(report: Report) -> str:
    fields = {"units": [], "summary": report.summary, "warnings": list(report.warnings), **report.fields}
    fields |= lowered_fields(report.project.lowered_rules)
    # Unit by unit: encoding thousands at once takes several times the memory of the result.
    units = (
        json.dumps(unit_fields(verdict, report.show_stripped) | _report_fields(report, verdict), indent=2)
        for verdict in report.verdicts
    )
    rows = ",".join(inert(f"\n{unit}").replace("\n", "\n    ") for unit in units)
    return document(report.ok, fields).replace(
        '"units": [', f'"units": [{rows}\n  ' if rows else '"units": [', 1
    )


def document(ok: bool, fields: Mapping[str, object]) -> str:
    """ASCII only, so that no console encoding can damage it and no escape reaches a terminal."""
    return inert(json.dumps({"schema": SCHEMA, "ok": ok, **fields}, indent=2))


def inert(text: str) -> str:
    """The same JSON, in a spelling that holds no CI command."""
    return text.replace("##[", "##\\u005b").replace("##vso[", "##vso\\u005b").replace("\x7f", "\\u007f")


def unit_fields(verdict: Verdict, show_stripped: bool = False) -> dict[str, object]:
    content = verdict.results.content
    return {
        "path": verdict.path,
        "name": verdict.name,
        "kind": verdict.kind,
        "status": verdict.status,
        "reasons": verdict.reasons,
        "violations": [violation._asdict() for violation in verdict.violations],
        "approved_by": verdict.results.approved_by or None,
        "publisher": publisher_fields(verdict.results.publisher),
        "findings": [finding._asdict() for finding in verdict.findings],
        "waived": [
            {**finding._asdict(), "reason": waiver.reason, "expires": waiver.expires or None}
            for finding, waiver in verdict.waived
        ],
        "integrity": [
            {"file": file, "state": state, **({"hint": hint} if hint else {})}
            for file, state, hint in verdict.integrity
        ],
        "trifecta": _trifecta_fields(verdict.trifecta),
        "capabilities": [capability._asdict() for capability in content.capabilities],
        "flows_not_followed": content.not_followed,
        "refused_nested": verdict.refused_nested,
        "not_scanned": content.unscanned,
        "not_covered": [{"file": file, "reason": reason} for file, reason in verdict.results.not_covered],
        "left_out": verdict.results.left_out,
        "bytecode": [key_of(verdict.unit.folder, path) for path in verdict.results.bytecode],
        **({"stripped": [finding._asdict() for finding in content.stripped]} if show_stripped else {}),
    }


def _report_fields(report: Report, verdict: Verdict) -> dict[str, object]:
    fields: dict[str, object] = {}
    if review := report.reviews.get(verdict.path):
        fields["attention"] = [line._asdict() for line in review.attention]
    if failing := report.failing_warnings.get(verdict.path):
        fields["failing_warnings"] = [finding._asdict() for finding in failing]
    return fields


def _trifecta_fields(grade: Grade) -> dict[str, object]:
    return {
        "exposure": grade.exposure,
        "fence": grade.fence,
        "legs": grade.legs,
        "tools": dict(grade.suppliers),
        "held_out": [{"tool": tool, "reason": reason} for tool, reason in grade.held_out],
        "left_open": grade.left_open,
    }
