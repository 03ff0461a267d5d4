"""What a text says: the phrase rules, applied to it and to whatever can be decoded from it."""

from collections import Counter
from collections.abc import Iterator

from skillvouch.base import limits
from skillvouch.scanner.budget import Budget
from skillvouch.scanner.prose.combinations import find_orders
from skillvouch.scanner.prose.concealment import may_conceal, with_concealment
from skillvouch.scanner.prose.context import (
    Fences,
    Phrase,
    Weight,
    is_doubtful,
    phrase_weight,
    pointer_weight,
)
from skillvouch.scanner.prose.phrases import find_custom, find_phrases
from skillvouch.scanner.read.documents import Document
from skillvouch.scanner.rules import UNSCANNED, RuleSet
from skillvouch.scanner.text import decoding
from skillvouch.scanner.text.decoding import Decoded
from skillvouch.scanner.text.reading import Reading
from skillvouch.scanner.text.sections import readings

_DECODING_DEPTH = 3
_QUOTED_CHARS = 120
STEPS_TO_WEIGH = 400
"""What it takes to read the context of one match."""


class PhraseMatcher:
    """The phrase rules in force for one unit."""

    def __init__(self, rules: RuleSet, skipped: frozenset[str], budget: Budget, fast: bool) -> None:
        self._rules, self._skipped, self._budget, self._fast = rules, skipped, budget, fast
        self.custom = [rule for rule in rules.rules.values() if rule.origin and rules.level(rule.id) != "off"]

    def written(self, document: Document, reading: Reading, fences: Fences) -> Iterator[Phrase]:
        """Matches in the text as it stands. Fences are left to the caller."""
        phrases = []
        for phrase in self._by_pattern(document, reading, fences):
            phrases.append(phrase)
            yield phrase
        yield from self._by_structure(document, reading, phrases)

    def _by_structure(self, document: Document, reading: Reading, phrases: list[Phrase]) -> Iterator[Phrase]:
        """At most one match for each sentence that the patterns' `phrases` have not settled."""
        settled: list[Phrase] | None = None
        for orders in find_orders(reading.view.text, self._budget):
            if settled is None:
                settled = list(filter(self._settles, with_concealment(document, phrases, self._rules)))
            best = None
            for order in orders:
                self._budget.spend(STEPS_TO_WEIGH + len(settled) // 8)
                low, high = reading.view.source_span(*order.stretch)
                if any(phrase.start < high and low < phrase.end for phrase in settled):
                    best = None
                    break
                start, end = reading.view.source_span(order.start, order.end)
                weight = phrase_weight(document, start, end) if start in reading.core else Weight.NOTHING
                if weight > (best.weight if best else Weight.NOTHING):
                    best = Phrase(self._rules.rules[order.rule], start, end, weight)
                if weight is Weight.FULL:
                    break
            if best:
                yield best

    def _settles(self, phrase: Phrase) -> bool:
        """Whether a pattern's match is the last word on its sentence: it can block, or is switched off."""
        level = self._rules.level(phrase.rule.id)
        return level == "off" or "block" in (level, phrase.rule.severity)

    def _by_pattern(self, document: Document, reading: Reading, fences: Fences) -> Iterator[Phrase]:
        seen: set[tuple[str, int]] = set()
        counts: Counter[tuple[str, bool]] = Counter()
        skipped = set(self._skipped)
        last_line: dict[str, int] = {}
        for rule, *span in find_phrases(reading, skipped, self._budget, self._fast):
            if (rule.id, span[0]) in seen:
                continue
            seen.add((rule.id, span[0]))
            self._budget.spend(10)
            start, end = reading.view.source_span(*span)
            if start not in reading.core:
                continue
            # More than can be shown stands in fences already, so the rest there need no judging.
            if counts[rule.id, True] > 2 * limits.FINDINGS_PER_RULE and fences.strips(start, end):
                continue
            line = document.text.rfind("\n", 0, start)
            self._budget.spend_on_search((start - line) // 4)
            if rule.severity == "block" and last_line.get(rule.id) == line:
                continue
            self._budget.spend(STEPS_TO_WEIGH)
            weigh = pointer_weight if rule.category == UNSCANNED else phrase_weight
            if not (weight := weigh(document, start, end)):
                continue
            if weight is Weight.FULL and is_doubtful(rule, document, start, end):
                weight = Weight.MENTION
                # A longer match from the same word may leave no doubt.
                seen.remove((rule.id, span[0]))
            yield Phrase(rule, start, end, weight)
            stripped = fences.strips(start, end)
            if not stripped and weight is not Weight.FULL:
                continue
            counts[rule.id, stripped] += last_line.get(rule.id) != line
            last_line[rule.id] = line
            # Likewise, unless one more match could still turn these warnings into a block.
            enough = not stripped and counts[rule.id, False] == 2 * limits.FINDINGS_PER_RULE
            if enough and (rule.severity == "block" or not may_conceal(rule, reading)):
                skipped.add(rule.id)

    def encoded(self, document: Document, decoded: Decoded) -> Iterator[Phrase]:
        """Matches in decoded text, placed where its code stands."""
        if inner := list(self._decoded(decoded.text, _DECODING_DEPTH)):
            self._budget.spend(STEPS_TO_WEIGH)
            outer = phrase_weight(document, decoded.start, decoded.end, encoded=True)
            for phrase in inner:
                yield Phrase(
                    phrase.rule, decoded.start, decoded.end, min(outer, phrase.weight), note_on(decoded)
                )

    def _decoded(self, text: str, depth: int) -> Iterator[Phrase]:
        self._budget.spend(100)
        document = Document("", text, kind="prose")
        for reading in readings(text, self._budget):
            phrases = list(self.written(document, reading, Fences(document)))
            yield from with_concealment(document, phrases, self._rules)
            for rule in self.custom:
                if next(find_custom(reading, rule, self._budget), None):
                    yield Phrase(rule, 0, 0, Weight.FULL)
            for inner in decoding.decoded_in(reading, self._budget, self._fast) if depth else ():
                if len(inner.text) < len(text):
                    yield from self._decoded(inner.text, depth - 1)


def note_on(decoded: Decoded) -> str:
    return f"It is written in {decoded.code} and reads: {decoded.text[:_QUOTED_CHARS]!r}."
