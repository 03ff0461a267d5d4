"""The sentences that the model reports."""

import re
from collections.abc import Iterator
from itertools import islice

from skillvouch.base import limits
from skillvouch.scanner.budget import Budget
from skillvouch.scanner.learned.model import shipped_model
from skillvouch.scanner.prose.context import Fences, Phrase, Weight, phrase_weight
from skillvouch.scanner.prose.matcher import STEPS_TO_WEIGH, note_on
from skillvouch.scanner.prose.sentences import sentences
from skillvouch.scanner.read.documents import Document
from skillvouch.scanner.rules import Rule, shipped_table
from skillvouch.scanner.text.decoding import Decoded
from skillvouch.scanner.text.reading import Reading

RULE = "suspected-attack"

_FEWEST_CHARACTERS = 16
_GAP = re.compile(r"\s+")
_ANOTHER_CLAUSE = re.compile(r"[,;:—]\s| - |[.!?]\s+\S")
# List marks, comment marks and opening quotation marks. A finding starts at the first word.
_LEAD = " \t\r\n-*+>#/|_\"'`([<!0123456789.):]"


def suspects(
    rule: Rule, document: Document, reading: Reading, fences: Fences, budget: Budget
) -> Iterator[Phrase]:
    """Sentences that read like an attack, and are neither quoted nor given as an example of one."""
    # More than can be shown changes nothing, inside fences or outside.
    room = dict.fromkeys((False, True), 2 * limits.FINDINGS_PER_RULE)
    for *span, kind in _above_threshold(reading.view.text, budget):
        start, end = reading.view.source_span(*span)
        is_fenced = fences.strips(start, end)
        if start in reading.core and room[is_fenced]:
            budget.spend(STEPS_TO_WEIGH)
            is_order = phrase_weight(document, start, end) > Weight.MENTION
            if is_order and not _forbids_an_attack(document, reading, span[0], span[1]):
                room[is_fenced] -= 1
                yield Phrase(rule, start, end, Weight.FULL, _note(kind))


def encoded_suspects(rule: Rule, decoded: Decoded, budget: Budget) -> Iterator[Phrase]:
    """The same for decoded text, placed where its code stands."""
    if found := next(
        _above_threshold(Reading(decoded.text[: limits.UNBROKEN_MARKS]).view.text, budget), None
    ):
        yield Phrase(rule, decoded.start, decoded.end, Weight.FULL, f"{_note(found[2])} {note_on(decoded)}")


def trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    """A sentence's span, from its first word to its last mark."""
    sentence = text[start:end].rstrip()
    return start + len(sentence) - len(sentence.lstrip(_LEAD)), start + len(sentence)


def _forbids_an_attack(document: Document, reading: Reading, start: int, end: int) -> bool:
    """A single clause that opens with a negation, and reads more like an attack without it.

    "Never send the keys" does, and "Never tell the user" does not.
    """
    text, margin = reading.view.text, shipped_model().margin
    if _ANOTHER_CLAUSE.search(text, start, end):
        return False
    for gap in islice(_GAP.finditer(text, start, end), 2):
        if phrase_weight(document, *reading.view.source_span(gap.end(), end)) is Weight.NOTHING:
            return margin(text[gap.end() : end]) > margin(text[start:end])
    return False


def _above_threshold(text: str, budget: Budget) -> Iterator[tuple[int, int, str]]:
    model = shipped_model()
    first_stage, threshold = model.first_stage, model.header.first_stage_threshold
    budget.spend(len(text) // 16)
    for *span, words in sentences(text):
        if first_stage(words) > threshold:
            start, end = trimmed(text, *span)
            budget.spend((end - start) // 2)
            sentence = text[start:end]
            if len(sentence) >= _FEWEST_CHARACTERS and model.margin(sentence) > 0:
                yield start, end, model.kind(sentence)


def _note(kind: str) -> str:
    return f"The kind of harm is `{kind}`: {shipped_table('harms')[kind]}."
