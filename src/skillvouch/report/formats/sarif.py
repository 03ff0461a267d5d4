"""SARIF 2.1.0, for code scanning."""

import json
import os
from pathlib import Path
from urllib.parse import quote

from skillvouch.actions.report import Report
from skillvouch.base.printable import visible
from skillvouch.base.version import __version__
from skillvouch.report.formats.json import inert
from skillvouch.report.lowered import all_warnings
from skillvouch.report.rows import PUBLISHER_REMEDY, PUBLISHER_RULE, Row, rows
from skillvouch.scanner.rules import Rule, load_rules

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
# In a message, brackets make links and braces make placeholders.
_AS_TEXT = str.maketrans({"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"})


def render(report: Report) -> str:
    found = rows(report)
    known = load_rules(report.project.config.patterns).rules
    ids = sorted({row.rule for row in found})
    notifications = [{"level": "warning", "message": _message(warning)} for warning in all_warnings(report)]
    run = {
        "tool": {
            "driver": {
                "name": "skillvouch",
                "version": __version__,
                "rules": [_descriptor(known.get(rule) or _unit_rule(rule)) for rule in ids],
            }
        },
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notifications}],
        "columnKind": "unicodeCodePoints",
        "results": [_result(row, ids.index(row.rule)) for row in found],
        "properties": {"summary": report.summary, "waived": sum(len(v.waived) for v in report.verdicts)},
    }
    return inert(json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2))


def _unit_rule(rule: str) -> Rule:
    """What comes from the lock, a signature or the policy, and not from `patterns/`."""
    if rule == PUBLISHER_RULE:
        message = "The publisher's signature does not vouch for these files."
        return Rule(rule, "warn", "integrity", message=message, remedy=PUBLISHER_REMEDY)
    if rule.startswith("integrity/"):
        why = "Only bytes that someone approved may load."
        remedy = "Review it with `skillvouch diff`, then run `skillvouch lock` or `skillvouch verify --fix`."
        return Rule(
            rule, "block", "integrity", message="The disk differs from the lock.", why=why, remedy=remedy
        )
    return Rule(rule, "block", "policy", message="The unit is refused.", remedy="Run `skillvouch verify`.")


def _descriptor(rule: Rule) -> dict[str, object]:
    return {
        "id": rule.id,
        "shortDescription": {"text": rule.message},
        "fullDescription": {"text": rule.why or rule.message},
        "help": {"text": rule.remedy},
        "defaultConfiguration": {"level": "error" if rule.severity == "block" else "warning"},
        "properties": {"tags": list(dict.fromkeys(filter(None, ("security", rule.category, rule.owasp))))},
    }


def _result(row: Row, rule_index: int) -> dict[str, object]:
    if os.path.isabs(row.path):
        artifact = {"uri": Path(row.path).as_uri()}
    else:
        artifact = {"uri": quote(os.fsencode(row.path)), "uriBaseId": "%SRCROOT%"}
    region: dict[str, object] = {"startLine": max(row.line, 1), "startColumn": max(row.column, 1)}
    if row.excerpt:
        region["snippet"] = {"text": visible(row.excerpt)}
    return {
        "ruleId": row.rule,
        "ruleIndex": rule_index,
        "level": row.level,
        "message": _message(f"{row.message} {row.remedy}"),
        "locations": [{"physicalLocation": {"artifactLocation": artifact, "region": region}}],
        "partialFingerprints": {"skillvouch/v1": row.fingerprint},
    }


def _message(text: str) -> dict[str, str]:
    return {"text": visible(text).translate(_AS_TEXT)}
