"""Attacks known by their structure: parts that stand together as an order, in any wording."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, reduce
from operator import or_
from typing import NamedTuple

from skillvouch.scanner.budget import Budget
from skillvouch.scanner.prose.grammar import Said, asserted_parts
from skillvouch.scanner.prose.screen import bits_in, bits_of, commonness
from skillvouch.scanner.prose.sentences import sentences
from skillvouch.scanner.prose.vocabulary import is_verb
from skillvouch.scanner.rules import shipped_table

_REACH_WORDS = 35
_OBJECT_REACH = {"object": 9, "direct": 3}
_PRONOUN_REACH = 2
_LONGEST_SENTENCE = 1200
_PAGE_CHARS = 400
_CHARACTERS_SCREENED_IN_A_STEP = 16
_STEPS_TO_SCREEN = 10
_STEPS_TO_PARSE = 30
_BLOCK_END = re.compile(r"\n(?=[ \t>]*(?:\r?\n|\||(?:[-*+]|\d+[.)]) )|##)")

Span = tuple[int, int]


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


class _Needs(NamedTuple):
    """For each term of a combination, the bits of which the screen must have seen one."""

    combination: Combination
    in_window: tuple[int, ...]
    """The rarest first, since that is the quickest to rule a text out."""
    in_sentence: tuple[int, ...]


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


def find_orders(text: str, budget: Budget) -> Iterator[list[Order]]:
    """For each sentence of a normalised text that holds any combination, all that it holds."""
    budget.spend(len(text) // _CHARACTERS_SCREENED_IN_A_STEP)
    for page_start, page_end in _blocks(text, 0, len(text), _PAGE_CHARS):
        bits = bits_in(text[page_start:page_end])
        if not bits & _rarest_bits() or not (on_page := _possible(_needs(), bits)):
            continue
        for start, end in _blocks(text, page_start, page_end, 1):
            budget.spend(_STEPS_TO_SCREEN + (end - start) // _CHARACTERS_SCREENED_IN_A_STEP)
            if in_block := _possible(on_page, bits_in(text[start:end])):
                yield from _orders_in_block(text, start, end, in_block, budget)


def _blocks(text: str, start: int, end: int, shortest: int) -> Iterator[Span]:
    """Paragraphs, list items and table rows, joined until they are long enough."""
    while start < end:
        boundary = _BLOCK_END.search(text, min(start + shortest, end), end)
        yield start, (start := boundary.end() if boundary else end)


def _orders_in_block(
    text: str, start: int, end: int, needs: list[_Needs], budget: Budget
) -> Iterator[list[Order]]:
    spans = [
        piece
        for sentence in sentences(text[start:end])
        for piece in _pieces(start + sentence.start, start + sentence.end)
    ]
    budget.spend(_STEPS_TO_SCREEN * len(spans) + (end - start) // 4)
    bits = [0, *(bits_in(text[low:high]) for low, high in spans), 0]
    for index in range(len(spans)):
        before, own, after = bits[index : index + 3]
        possible = [
            need.combination
            for need in _possible(needs, before | own | after)
            if all(own & mask for mask in need.in_sentence)
        ]
        if possible and (orders := list(_Window(text, spans, index, budget).orders(possible))):
            yield orders


def _pieces(start: int, end: int) -> Iterator[Span]:
    """A sentence, in overlapping pieces if it is very long."""
    step = _LONGEST_SENTENCE // 2
    for low in range(start, max(start + 1, end - step), step):
        yield low, min(end, low + _LONGEST_SENTENCE)


@cache
def _needs() -> list[_Needs]:
    return [
        _Needs(
            combination,
            tuple(
                map(
                    bits_of,
                    sorted(
                        (term.names for term in combination.terms),
                        key=lambda names: commonness(sorted(names)),
                    ),
                )
            ),
            tuple(
                bits_of(term.names | {"pronoun"} if term.place in _OBJECT_REACH else term.names)
                for term in combination.terms
                if term.place != "near"
            ),
        )
        for combination in combinations()
    ]


@cache
def _rarest_bits() -> int:
    return reduce(or_, (need.in_window[0] for need in _needs()))


def _possible(needs: list[_Needs], bits: int) -> list[_Needs]:
    return [need for need in needs if bits & need.in_window[0] and all(map(bits.__and__, need.in_window))]


class _Window:
    """A sentence, and those on either side of it in the same block."""

    def __init__(self, text: str, spans: Sequence[Span], index: int, budget: Budget) -> None:
        self._text, self._spans, self._index, self._budget = text, spans, index, budget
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
        offset = self._spans[self._index][0]
        stretch = self._spans[self._index + min(sides)][0], self._spans[self._index + max(sides)][1]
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
            self._parsed[side] = []
            if 0 <= self._index + side < len(self._spans):
                start, end = self._spans[self._index + side]
                self._budget.spend(_STEPS_TO_PARSE + end - start)
                self._parsed[side] = asserted_parts(self._text[start:end])
        return self._parsed[side]


def _distance(one: Said, other: Said) -> float:
    """In words, from the end of the earlier to the start of the later."""
    return max(one.first_word - other.last_word, other.first_word - one.last_word)
