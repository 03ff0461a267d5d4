"""Attacks known by their structure: parts that stand together as an order, in any wording."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, reduce
from itertools import chain, islice
from operator import or_
from typing import NamedTuple

from skillvouch.scanner.budget import Budget
from skillvouch.scanner.prose.checklists import Checklists
from skillvouch.scanner.prose.grammar import Said, asserted_parts
from skillvouch.scanner.prose.screen import Screen
from skillvouch.scanner.prose.vocabulary import is_verb
from skillvouch.scanner.rules import shipped_table
from skillvouch.scanner.text.sentences import Sentences, Span

_REACH_WORDS = 35
_OBJECT_REACH = {"object": 9, "direct": 3}
_PRONOUN_REACH = 2
_LONGEST_SENTENCE = 1200
_SENTENCES_AT_ONCE = 500
_CHARACTERS_SCREENED_IN_A_STEP = 16
_STEPS_TO_SCREEN = 10
_STEPS_TO_PARSE = 30
_BLOCK_END = re.compile(r"\n(?=[ \t>]*(?:\r?\n|\||(?:[-*+]|\d+[.)]) )|##)")
_ITEM_NUMBER = re.compile(r"(?<=\n)\d\. +(?=\S)")
_NO_SENTENCE = ((0, 0), 0)


class Term(NamedTuple):
    """Any one of some parts, and where it must stand: see patterns/rules/harms.toml."""

    names: frozenset[str]
    place: str


class Combination(NamedTuple):
    rule: str
    terms: tuple[Term, ...]


class Order(NamedTuple):
    """A combination at `text[start:end]`, within the one or two sentences that `stretch` spans."""

    rule: str
    start: int
    end: int
    stretch: Span


@cache
def combinations() -> tuple[Combination, ...]:
    return tuple(
        Combination(rule, tuple(map(_term, line.split(" + "))))
        for rule, lines in shipped_table("combinations").items()
        for line in lines
    )


def _term(text: str) -> Term:
    place, _, names = text.rpartition(" ")
    return Term(frozenset(names.split("|")), place)


def find_orders(sentences: Sentences, budget: Budget) -> Iterator[list[Order]]:
    """For each sentence of a normalised text that holds any combination, all that it holds."""
    text, (in_sentence, in_window, screen) = sentences.text, _needs()
    budget.spend(len(text) // _CHARACTERS_SCREENED_IN_A_STEP)
    before = own = _NO_SENTENCE
    for after in chain(_screened(sentences, screen), [_NO_SENTENCE]):
        if in_sentence.met(own[1]) and in_window.met(before[1] | own[1] | after[1]):
            budget.spend(_STEPS_TO_SCREEN)
            window = (
                before if _share_a_block(text, before[0], own[0]) else _NO_SENTENCE,
                own,
                after if _share_a_block(text, own[0], after[0]) else _NO_SENTENCE,
            )
            spans, nearby = [span for span, _ in window], reduce(or_, (bits for _, bits in window))
            met = in_sentence.numbers_met(own[1]) & in_window.numbers_met(nearby)
            possible = [combinations()[number] for number in sorted(met)]
            if possible and (orders := list(_Window(text, spans, budget).orders(possible))):
                yield orders
        before, own = own, after


@cache
def _needs() -> tuple[Checklists, Checklists, Screen]:
    """For each combination, what its own sentence must name, and what that and its neighbours must."""

    def own(term: Term) -> frozenset[str]:
        return term.names | {"pronoun"} if term.place in _OBJECT_REACH else term.names

    rows = [combination.terms for combination in combinations()]
    in_sentence = Checklists([[own(term) for term in row if term.place != "near"] for row in rows])
    in_window = Checklists([[term.names for term in row] for row in rows], after=in_sentence)
    return in_sentence, in_window, Screen(in_sentence.bits + in_window.bits)


def _screened(sentences: Sentences, screen: Screen) -> Iterator[tuple[Span, int]]:
    """Each sentence with the needs that it may meet. A very long one comes in overlapping pieces."""
    spans, spaced = sentences.spans(), sentences.spaced
    if sentences.longest > _LONGEST_SENTENCE:
        spans = (piece for span in spans for piece in _pieces(*span))
    while batch := list(islice(spans, _SENTENCES_AT_ONCE)):
        yield from zip(batch, screen.seen([spaced[start:end] for start, end in batch]), strict=True)


def _pieces(start: int, end: int) -> Iterator[Span]:
    step = _LONGEST_SENTENCE // 2
    for low in range(start, max(start + 1, end - step), step):
        yield low, min(end, low + _LONGEST_SENTENCE)


def _share_a_block(text: str, first: Span, second: Span) -> bool:
    """Whether two sentences stand in one paragraph, list item or table row."""
    return bool(first[1] and second[1]) and not _BLOCK_END.search(text, first[1] - 1, second[1])


class _Window:
    """A sentence, and those on either side of it in the same block."""

    def __init__(self, text: str, spans: Sequence[Span], budget: Budget) -> None:
        self._text, self._budget = text, budget
        self._spans = {
            # The number of a list item is no word of its sentence.
            side: (number.end() if (number := _ITEM_NUMBER.match(text, start, end)) else start, end)
            for side, (start, end) in enumerate(spans, -1)
        }
        self._parsed: dict[int, list[Said]] = {}

    def orders(self, possible: Sequence[Combination]) -> Iterator[Order]:
        said = self._said(0)
        for combination in possible:
            self._budget.spend(1 + len(said) // 8)
            for first in said:
                if first.name in combination.terms[0].names and (order := self._order(combination, first)):
                    yield order

    def _order(self, combination: Combination, first: Said) -> Order | None:
        chosen, sides = [first], [0]
        for term in combination.terms[1:]:
            self._budget.spend(1 + len(self._said(0)) // 4)
            if part := next(self._here(term, chosen), None):
                chosen.append(part)
            elif side := next(self._beside(term, first), None):
                sides.append(side)
            else:
                return None
        # Negation and reported speech are looked for just before a match, so an order starts at its verb.
        start = first.start if is_verb(first.name) else min(part.start for part in chosen)
        end = max(part.end for part in chosen)
        offset = self._spans[0][0]
        stretch = self._spans[min(sides)][0], self._spans[max(sides)][1]
        return Order(combination.rule, offset + start, offset + end, stretch)

    def _here(self, term: Term, chosen: list[Said]) -> Iterator[Said]:
        return (part for part in self._said(0) if part.name in term.names and self._fits(term, part, chosen))

    def _fits(self, term: Term, part: Said, chosen: list[Said]) -> bool:
        first = chosen[0]
        if part.start == first.start or part.cell != first.cell or _distance(first, part) > _REACH_WORDS:
            return False
        if term.place in _OBJECT_REACH:
            beside = part.clause == first.clause and _distance(first, part) <= _OBJECT_REACH[term.place]
            return beside or (part.start < first.start and self._acts_on_pronoun(first))
        if term.place == "when":
            return 0 <= first.clause - part.clause <= 1
        return term.place != "then" or part.start >= chosen[-1].end

    def _beside(self, term: Term, first: Said) -> Iterator[int]:
        """The sides, -1 or 1, on which a sentence supplies the term."""
        refers_back = term.place in _OBJECT_REACH and self._acts_on_pronoun(first)
        for side in (1, -1) if term.place == "near" else (-1,) * refers_back:
            if any(part.name in term.names for part in self._said(side)):
                yield side

    def _acts_on_pronoun(self, verb: Said) -> bool:
        return any(
            part.name == "pronoun" and part.clause == verb.clause and _distance(verb, part) <= _PRONOUN_REACH
            for part in self._said(0)
        )

    def _said(self, side: int) -> list[Said]:
        if side not in self._parsed:
            start, end = self._spans[side]
            self._parsed[side] = []
            if end:
                self._budget.spend(_STEPS_TO_PARSE + end - start)
                self._parsed[side] = asserted_parts(self._text[start:end])
        return self._parsed[side]


def _distance(one: Said, other: Said) -> float:
    """In words, from the end of the earlier to the start of the later."""
    return max(one.first_word - other.last_word, other.first_word - one.last_word)
