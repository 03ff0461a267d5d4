"""The scan: a snapshot in, findings out."""

import pyromark
import regex

from skillvouch.discovery.text import decode
from skillvouch.discovery.units import Snapshot
from skillvouch.results import Finding, Problem, ScanResult
from skillvouch.scan.rules import RuleSet


def scan(snapshot: Snapshot, rules: RuleSet, *, prefilter: bool = True) -> ScanResult:
    findings: list[Finding] = []
    stripped: list[Finding] = []
    patterns = [(r.id, p) for r in rules.rules.values() if r.applies == "phrase" for p in r.pattern]
    for name, resource in snapshot.files.items():
        text = decode(resource.data)
        for rule_id, pattern in patterns:
            for match in regex.finditer(pattern.replace(" ", r"\s+"), text, regex.IGNORECASE):
                line = text.count("\n", 0, match.start()) + 1
                source = text.split("\n")[line - 1]
                if finding := rules.finding(Problem(rule_id, name, "", line, source[:200]), source):
                    (stripped if _fenced(text, match.start()) else findings).append(finding)
    return ScanResult(tuple(findings), (), tuple(stripped))


def _fenced(text: str, offset: int) -> bool:
    at = len(text[:offset].encode())
    return any(
        "Fenced" in str(event) and span["start"] <= at < span["end"]
        for event, span in pyromark.events_with_range(text)
    )
