"""Collecting findings: one for each rule and line, and a bounded number for each rule."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from skillvouch.base import limits
from skillvouch.base.results import Finding, Severity, fingerprint
from skillvouch.scanner.read.documents import Document
from skillvouch.scanner.rules import Rule
from skillvouch.scanner.secrets import masked, masked_span
from skillvouch.units.model import Snapshot

EXCERPT_CHARS = 200
_EXCERPT_LEAD = 60


class Spot(NamedTuple):
    """A rule matching at `document.text[start:end]`. `note` is added to the rule's message."""

    rule: Rule
    severity: Severity
    document: Document
    start: int
    end: int
    note: str = ""


class Findings:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._spots: dict[tuple[str, Severity], dict[tuple[object, ...], Spot]] = defaultdict(dict)
        self._unshown: dict[str, dict[str, Spot]] = defaultdict(dict)

    def add(self, spot: Spot) -> None:
        spots, place = self._spots[spot.rule.id, spot.severity], _place(spot.document, spot.start)
        if place in spots:
            return
        if len(spots) < limits.FINDINGS_PER_RULE:
            spots[place] = spot
        else:
            self._hide(spot)

    def is_settled(self, rule: Rule, document: Document, start: int, worst: str = "block") -> bool:
        """Whether one more match here could change nothing, which spares judging thousands of them."""
        unshown = self._unshown[rule.id].get(document.file)
        if unshown and unshown.severity == worst:
            return True
        blocks = self._spots[rule.id, "block"]
        return bool(blocks) and _place(document, start) in blocks

    def _hide(self, spot: Spot) -> None:
        files = self._unshown[spot.rule.id]
        if spot.severity == "block" or spot.document.file not in files:
            files[spot.document.file] = spot

    def __iter__(self) -> Iterator[Finding]:
        for rule_id in sorted({rule_id for rule_id, _ in self._spots}):
            blocks, warnings = self._spots[rule_id, "block"], self._spots[rule_id, "warn"]
            spots = [*blocks.values(), *(spot for place, spot in warnings.items() if place not in blocks)]
            yield from map(_finding, spots[: limits.FINDINGS_PER_RULE])
            for spot in spots[limits.FINDINGS_PER_RULE :]:
                self._hide(spot)
            if unshown := self._unshown[rule_id]:
                yield self._overflow(unshown)

    def _overflow(self, unshown: dict[str, Spot]) -> Finding:
        """Stands for all that is not shown. Any change to those files makes it a new finding."""
        worst = min(unshown.values(), key=lambda spot: spot.severity != "block")
        files = self._snapshot.files
        digests = " ".join(files[file].digest if file in files else file for file in sorted(unshown))
        more = f"There are more such matches than the {limits.FINDINGS_PER_RULE} shown."
        return _finding(worst)._replace(
            message=f"{worst.rule.message} {more}",
            fingerprint=fingerprint(worst.rule.id, worst.document.file, digests),
        )


def _place(document: Document, start: int) -> tuple[object, ...]:
    return document.file, document.member, document.quoted_at, document.text.rfind("\n", 0, start)


def _finding(spot: Spot) -> Finding:
    rule, document, text = spot.rule, spot.document, spot.document.text
    first, last = document.line_span(spot.start, spot.end)
    line, column = text.count("\n", 0, first) + 1, spot.start - first + 1
    notes = [rule.message, spot.note]
    if document.member:
        notes.append(f"It is in {document.member}{'' if document.extracted else f', line {line}'}.")
    if document.member or document.extracted:
        line, column = document.quoted_at or (1, 1)
    shown = first if spot.end - first <= EXCERPT_CHARS else max(first, spot.start - _EXCERPT_LEAD)
    return Finding(
        rule=rule.id,
        category=rule.category,
        severity=spot.severity,
        file=document.file,
        line=line,
        column=column,
        excerpt=masked_span(text, shown, min(last, shown + EXCERPT_CHARS)).strip(),
        message=masked(" ".join(filter(None, notes))),
        remedy=rule.remedy,
        fingerprint=fingerprint(rule.id, document.file, text[first:last]),
    )
