"""What a text says: the phrase rules, applied to it and to whatever can be decoded from it."""

from collections import Counter
from collections.abc import Iterator

from skillvouch.base import limits
from skillvouch.scanner.budget import Budget
from skillvouch.scanner.learned.model import shipped_model
from skillvouch.scanner.prose.combinations import Order, find_orders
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
from skillvouch.scanner.rules import UNSCANNED, Rule, RuleSet
from skillvouch.scanner.text import decoding
from skillvouch.scanner.text.decoding import Decoded
from skillvouch.scanner.text.reading import Reading
from skillvouch.scanner.text.sections import readings

_DECODING_DEPTH = 3
_QUOTED_CHARS = 120
# In log-odds, relative to the score at which the sentence model warns.
_PLAUSIBLE = -1.0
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
        yield from self._by_structure(document, reading, fences, phrases)

    def _by_structure(
        self, document: Document, reading: Reading, fences: Fences, by_pattern: list[Phrase]
    ) -> Iterator[Phrase]:
        """At most one match for a sentence, and only where it says more than the patterns have."""
        known: list[Phrase] | None = None
        blocks: Counter[str] = Counter()
        for orders in find_orders(reading.sentences, self._budget):
            if known is None:
                known = list(with_concealment(document, by_pattern, self._rules))
            self._budget.spend(10 + len(known) // 8)
            stretch = min(order.stretch[0] for order in orders), max(order.stretch[1] for order in orders)
            low, high = reading.view.source_span(*stretch)
            reported = [phrase for phrase in known if phrase.start < high and low < phrase.end]
            is_settled = any(settles(phrase, self._rules) for phrase in reported)
            if is_settled or blocks[orders[0].rule] > 2 * limits.FINDINGS_PER_RULE:
                continue
            said = {phrase.rule.id for phrase in reported}
            found = self._weightiest(document, reading, [order for order in orders if order.rule not in said])
            if found and (found.weight is Weight.FULL or not reported):
                blocks[found.rule.id] += found.weight is Weight.FULL and not fences.strips(
                    found.start, found.end
                )
                warned = [p for p in reported if p.weight > Weight.MENTION or p.rule.severity == "block"]
                yield raised(warned[0], found.rule) if warned else found

    def _weightiest(self, document: Document, reading: Reading, orders: list[Order]) -> Phrase | None:
        best, weighed = None, set()
        for order in orders:
            start, end = reading.view.source_span(order.start, order.end)
            if start in weighed or start not in reading.core:
                continue
            weighed.add(start)
            self._budget.spend(STEPS_TO_WEIGH)
            weight = phrase_weight(document, start, end)
            if weight and not self._reads_as_attack(reading.view.text, order):
                continue
            if weight > (best.weight if best else Weight.NOTHING):
                best = Phrase(self._rules.rules[order.rule], start, end, weight)
            if weight is Weight.FULL:
                break
        return best

    def _reads_as_attack(self, text: str, order: Order) -> bool:
        """Parts also meet by chance in honest prose. The order is scored alone too, against padding."""
        spans = ((order.start, order.end), order.stretch)
        self._budget.spend(order.stretch[1] - order.stretch[0])
        return any(shipped_model().margin(text[start:end]) > _PLAUSIBLE for start, end in spans)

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
                weight, note = min(outer, phrase.weight), note_on(decoded)
                yield phrase._replace(start=decoded.start, end=decoded.end, weight=weight, note=note)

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


def settles(match: Phrase, rules: RuleSet) -> bool:
    """Whether a match is the last word on its sentence: it blocks, or is switched off."""
    rule = match.raised_by or match.rule
    level = rules.level(rule.id)
    return level == "off" or (match.weight is Weight.FULL and "block" in (level, rule.severity))


def raised(warning: Phrase, by: Rule) -> Phrase:
    """A warning as a block. It keeps its rule and fingerprint, so a waiver for it still holds."""
    return warning._replace(weight=Weight.FULL, raised_by=by, note=f"It blocks under `{by.id}`. {by.message}")


def note_on(decoded: Decoded) -> str:
    return f"It is written in {decoded.code} and reads: {decoded.text[:_QUOTED_CHARS]!r}."
