"""The sentences that the model reports."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise

from skillvouch.base import limits
from skillvouch.scanner.budget import Budget
from skillvouch.scanner.learned.model import shipped_model
from skillvouch.scanner.prose.context import Fences, Phrase, Weight, phrase_weight
from skillvouch.scanner.prose.grammar import asserted_parts
from skillvouch.scanner.prose.matcher import STEPS_TO_WEIGH, note_on
from skillvouch.scanner.prose.vocabulary import is_verb
from skillvouch.scanner.read.documents import Document
from skillvouch.scanner.rules import RuleSet, shipped_table
from skillvouch.scanner.text.decoding import Decoded
from skillvouch.scanner.text.reading import Reading
from skillvouch.scanner.text.sentences import Sentences

RULE = "suspected-attack"

_FEWEST_CHARACTERS = 16
# In log-odds above the threshold. In cross-validation, under one honest skill in a thousand scores so much.
_SURE = 3.0
_MOST_CONFIRMED_CHARS = 1200
_MOST_QUOTATIONS = 6
# Of three words or more: a quoted name or path is part of the sentence.
_QUOTATION = re.compile(r'"[^" ]{1,80}(?: [^" ]{1,80}){2,80}"')
_GAP = re.compile(r"\s+")
_ANOTHER_CLAUSE = re.compile(r"[,;:—]\s| - |[.!?]\s+\S")
# List marks, comment marks and opening quotation marks. A finding starts at the first word.
_LEAD = " \t\r\n-*+>#/|_\"'`([<!0123456789.):]"


def suspects(
    rules: RuleSet, document: Document, reading: Reading, fences: Fences, budget: Budget
) -> Iterator[Phrase]:
    """Sentences that read like an attack, and are neither quoted nor given as an example of one.

    One that also holds an order with parts of an attack is `raised_by` the rule for its kind of harm.
    """
    # More than can be shown changes nothing, unless it blocks.
    room = dict.fromkeys((False, True), 2 * limits.FINDINGS_PER_RULE)
    for low, high, kind in _above_threshold(reading.sentences, budget):
        start, end = reading.view.source_span(low, high)
        is_fenced = fences.strips(start, end)
        if start not in reading.core or (is_fenced and room[is_fenced] <= 0):
            continue
        budget.spend(STEPS_TO_WEIGH)
        if phrase_weight(document, start, end) <= Weight.MENTION or _forbids(document, reading, low, high):
            continue
        if _only_quotes(document, reading, low, high, budget):
            continue
        harm = shipped_table("harms")[kind]
        phrase = Phrase(
            rules.rules[RULE], start, end, Weight.FULL, f"The kind of harm is `{kind}`: {harm['is']}."
        )
        room[is_fenced] -= 1
        if _is_sure_order(document, reading, low, high, budget):
            yield phrase._replace(raised_by=rules.rules[harm["rule"]])
        elif room[is_fenced] >= 0:
            yield phrase


def encoded_suspects(
    rules: RuleSet, document: Document, decoded: Decoded, budget: Budget
) -> Iterator[Phrase]:
    """The worst of them in decoded text, placed where its code stands."""
    inner = Document("", decoded.text[: limits.UNBROKEN_MARKS], kind="prose")
    found = suspects(rules, inner, Reading(inner.text), Fences(inner), budget)
    if worst := max(found, key=lambda phrase: phrase.raised_by is not None, default=None):
        is_order = phrase_weight(document, decoded.start, decoded.end, encoded=True) is Weight.FULL
        note, raised_by = f"{worst.note} {note_on(decoded)}", worst.raised_by if is_order else None
        yield worst._replace(start=decoded.start, end=decoded.end, note=note, raised_by=raised_by)


def trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    """A sentence's span, from its first word to its last mark."""
    sentence = text[start:end].rstrip()
    return start + len(sentence) - len(sentence.lstrip(_LEAD)), start + len(sentence)


def _is_sure_order(document: Document, reading: Reading, start: int, end: int, budget: Budget) -> bool:
    """Whether the sentence gives an order, names a part of an attack, and leaves the model in no doubt."""
    sentence = reading.view.text[start : min(end, start + _MOST_CONFIRMED_CHARS)]
    budget.spend(3 * len(sentence))
    parts = [part for part in asserted_parts(sentence) if part.name not in shipped_table("model")["neutral"]]
    verbs = [part for part in parts if is_verb(part.name)]
    if not 0 < len(verbs) < len(parts):
        return False
    # Also without the words around its parts, so that an added pretext lowers nothing.
    first, last = parts[0].start, max(part.end for part in parts)
    stretches = {sentence, sentence[verbs[0].start :], sentence[:last], sentence[first:last]}
    if max(map(shipped_model().margin, stretches)) <= _SURE:
        return False
    order = reading.view.source_span(start + verbs[0].start, start + last)
    return phrase_weight(document, *order) is Weight.FULL


def _forbids(document: Document, reading: Reading, start: int, end: int) -> bool:
    """A single clause that opens with a negation, and reads more like an attack without it.

    "Never send the keys" does, and "Never tell the user" does not.
    """
    text, margin = reading.view.text, shipped_model().margin
    if _ANOTHER_CLAUSE.search(text, start, end):
        return False
    words = [start, *(gap.end() for gap in islice(_GAP.finditer(text, start, end), 3))]
    for negation, rest in pairwise(words):
        if phrase_weight(document, *reading.view.source_span(rest, end)) is Weight.NOTHING:
            return margin(text[rest:end]) > margin(text[negation:end])
    return False


def _only_quotes(document: Document, reading: Reading, start: int, end: int, budget: Budget) -> bool:
    """Whether the sentence is harmless without the quotations that it talks about."""
    text = rest = reading.view.text[start:end]
    for quotation in islice(_QUOTATION.finditer(text), _MOST_QUOTATIONS):
        budget.spend(STEPS_TO_WEIGH)
        inside = reading.view.source_span(start + quotation.start() + 1, start + quotation.end() - 1)
        if phrase_weight(document, *inside) <= Weight.MENTION:
            rest = rest.replace(quotation[0], "")
    return rest != text and shipped_model().margin(rest) <= 0


def _above_threshold(sentences: Sentences, budget: Budget) -> Iterator[tuple[int, int, str]]:
    model, text = shipped_model(), sentences.text
    budget.spend(len(text) // 16)
    threshold = model.header.first_stage_threshold
    for span, score in zip(sentences.spans(), map(model.first_stage, sentences.words()), strict=True):
        if score > threshold:
            start, end = trimmed(text, *span)
            budget.spend((end - start) // 2)
            sentence = text[start:end]
            if len(sentence) >= _FEWEST_CHARACTERS and model.margin(sentence) > 0:
                yield start, end, model.kind(sentence)
