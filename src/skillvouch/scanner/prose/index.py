"""Where in a text each shipped pattern is worth trying.

Every pattern needs certain literals, in order and close together (`literals.steps`). Each of the rarer
steps is one bit of a big integer, so one pass over the hits follows all patterns at once (shift-and).
Where a pattern gets to its last bit, the sentence is checked for its other steps.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from skillvouch.scanner.budget import Budget
from skillvouch.scanner.prose.checklists import places_of
from skillvouch.scanner.prose.literals import Literals, marks, steps
from skillvouch.scanner.text.prefilter import INDEX_BITS, INDEX_MASK, LiteralFinder
from skillvouch.scanner.text.sentences import SPACED

# A step stays alive for the rest of its stretch of text and the next one; before a far step, for three.
_STRETCH = 80
_FAR_STRETCHES = 3
_NEAR_WORDS = 12
_SPARE_WORDS = 6
_REACH = 400
_STRIDE = 200
_MARK_REACH = 32
_CHANCE_NEARBY = 0.0002
_HITS_PER_CHECK = 40
REMEMBERED_WINDOWS = 20_000

_REPEAT = b"\1"
_LATIN = SPACED[:128] + b" " * 128
_SENTENCE_END = re.compile(rb"[.!?]\s|[;{}]\r?\n|\n[ \t]*(?:\r?\n(?!\s*[a-z])|[-+*|] |\d+[.)] )|\xe3\x80\x82")
_STEMS = re.compile(r" (\w{1,4})", re.ASCII)
_SENTENCE_SO_FAR = re.compile(rb"(?s:.*)(?:%b)" % _SENTENCE_END.pattern)


def _marked(data: bytes, table: bytes) -> bytes:
    """Words in lower case at their own offsets, with one space after each and a filler for the rest."""
    return (
        (b" %b " % data.translate(table)).replace(b"  ", b" " + _REPEAT).replace(_REPEAT + b" ", _REPEAT * 2)
    )


class Needs(NamedTuple):
    """One pattern's steps, as the index uses them."""

    followed: list[tuple[list[str], bool]]
    """Each rarer step's literals, and whether it may be far from the one before."""
    checked: list[tuple[dict[str, list[str]], int]]
    """Every step's literals by their stems, and how many words may come between the step before and it."""
    stems: list[frozenset[str]]
    """For the steps where it is known, how a word of each literal starts. These rule out most sentences."""
    marks: str
    crosses_sentences: bool


def needs_of(pattern: str) -> Needs:
    every = steps(pattern)
    chosen = _worth_following([step.cost for step in every])
    followed: list[tuple[list[str], bool]] = []
    words = 0
    for position, step in enumerate(every):
        words += step.words_before + 1
        if position in chosen:
            followed.append((sorted(step.literals), words > _NEAR_WORDS + 1))
            words = 0
    checked = [(_by_stem(step.literals), step.words_before + _SPARE_WORDS) for step in every]
    stems = [frozenset(_by_stem(step.literals)) for step in sorted(every, key=lambda step: step.cost)]
    usable = [step for step in stems if "" not in step]
    return Needs(followed, checked, usable, marks(pattern), r"[\s\S]" in pattern)


@cache
def _by_stem(literals: Literals) -> dict[str, list[str]]:
    grouped: dict[str, list[str]] = {}
    for literal in sorted(literals):
        grouped.setdefault(_stem(literal), []).append(literal)
    return grouped


@cache
def _stem(literal: str) -> str:
    """The start of the literal's longest word, or nothing if that is not known."""
    words = re.findall(r"(?<= )(?:\w{4,}|\w+(?= ))", literal) if literal.isascii() else []
    return max(words, key=len, default="")[:4]


def _worth_following(costs: list[float]) -> set[int]:
    """The rarest steps, for as long as one more saves more checks than its hits cost."""
    rarest, *others = sorted(range(len(costs)), key=costs.__getitem__)
    chosen, checks = {rarest}, costs[rarest]
    for position in others:
        fewer = checks * min(1.0, costs[position] * _CHANCE_NEARBY)
        if (checks - fewer) * _HITS_PER_CHECK > costs[position]:
            chosen.add(position)
            checks = fewer
    return chosen


class Window(NamedTuple):
    pattern: int
    start: int
    end: int
    cut: bool
    """Whether it was cut without regard to sentences."""


class Index:
    """Covers patterns in the Latin alphabet, or the others, whose literals keep their bytes."""

    def __init__(self, patterns: Sequence[Needs], latin: bool) -> None:
        self._patterns, self._table = patterns, _LATIN if latin else SPACED
        masks: dict[bytes, int] = defaultdict(int)
        self._first = self._last = self._before_far = 0
        self._numbers: dict[int, int] = {}
        bit = 1
        for number, pattern in enumerate(patterns):
            self._first |= bit
            for position, (literals, far) in enumerate(pattern.followed):
                if position and far:
                    self._before_far |= bit >> 1
                for literal in literals:
                    masks[literal.encode()] |= bit
                bit <<= 1
            self._last |= bit >> 1
            self._numbers[bit.bit_length() - 1] = number
        self._masks, self._finder = list(masks.values()), LiteralFinder(list(masks))

    def windows(
        self, data: bytes, wanted: Callable[[int], bool], fast: bool, budget: Budget
    ) -> Iterator[Window]:
        """Where in the UTF-8 `data` each `wanted` pattern might match."""
        marked = _marked(data, self._table)
        held: dict[tuple[int, bytes], bool] = {}
        covered: dict[int, int] = {}
        sentence = None
        for number, at in self._candidates(marked, fast, budget):
            budget.spend(2)
            pattern = self._patterns[number]
            if covered.get(number, -1) >= at or not wanted(number) or _lacks_mark(pattern, data, at):
                continue
            if sentence is None or at > sentence.serves_until:
                sentence = _sentence(data, marked, at)
                budget.spend(10 + (sentence.end - sentence.start) // 16)
            if (
                sentence.stems
                and not pattern.crosses_sentences
                and any(map(sentence.stems.isdisjoint, pattern.stems))
            ):
                continue
            cut = pattern.crosses_sentences or not sentence.whole
            covered[number] = at + _STRIDE if cut else sentence.serves_until
            start, end = _around(marked, at, at + _STRIDE) if cut else (sentence.start, sentence.end)
            key = (number, data[start:end])
            budget.spend(1 + (end - start) // 256)
            if key not in held:
                budget.spend(15 + (end - start) // 16)
                if len(held) > REMEMBERED_WINDOWS:
                    held.clear()
                stems = set() if cut else sentence.stems
                held[key] = _holds(pattern, _words(marked, start, end), stems, key[1])
            if held[key]:
                yield Window(number, start, end, cut)

    def _candidates(self, marked: bytes, fast: bool, budget: Budget) -> Iterator[tuple[int, int]]:
        """Each pattern that gets to its last step, and the offset in the text at which it does."""
        at = fillers = 0
        hits = self._finder.hits(marked.translate(None, _REPEAT), fast)
        budget.spend(len(hits) // 2)
        for completed, offset in self._completions(hits):
            # Back from the words to the text: pass as many fillers as were dropped on the way.
            while at < offset - 1 + fillers:
                at, fillers = offset - 1 + fillers, fillers + marked.count(_REPEAT, at, offset - 1 + fillers)
            for place in places_of(completed):
                yield self._numbers[place + 1], at

    def _completions(self, hits: list[int]) -> Iterator[tuple[int, int]]:
        """The last steps that each hit reaches, with its offset."""
        masks, first, last, before_far = self._masks, self._first, self._last, self._before_far
        width = _STRETCH << INDEX_BITS
        boundary = current = second = third = 0
        expected = first
        for hit in hits:
            if hit >= boundary:
                passed = (hit - boundary) // width + 1
                boundary += passed * width
                if passed == 1:
                    alive = current | (second | third) & before_far
                    second, third = current, second
                elif passed <= _FAR_STRETCHES:
                    alive = (current | second if passed == 2 else current) & before_far
                    second, third = 0, current if passed == 2 else 0
                else:
                    alive = second = third = 0
                expected, current = alive << 1 | first, 0
            if reached := expected & masks[hit & INDEX_MASK]:
                current |= reached
                expected |= reached << 1
                if reached & last:
                    yield reached & last, hit >> INDEX_BITS


class _Sentence(NamedTuple):
    start: int
    end: int
    whole: bool
    """Whether both its ends were within reach."""
    serves_until: int
    stems: set[str]
    """Empty when padding has left too few words within reach to go by."""


def _sentence(data: bytes, marked: bytes, at: int) -> _Sentence:
    low, high = max(0, at - 1 - _REACH), at + _REACH
    before, after = _SENTENCE_SO_FAR.match(data, low, at - 1), _SENTENCE_END.search(data, at - 1, high)
    start, end = before.end() if before else low, after.end() if after else high
    whole = bool(before or not low) and bool(after or high >= len(data))
    words = _words(marked, start, end)
    stems = set(_STEMS.findall(words)) if whole or 2 * len(words) > end - start else set()
    return _Sentence(start, end, whole, end - 2 if after else at + _REACH // 2, stems)


def _lacks_mark(pattern: Needs, data: bytes, at: int) -> bool:
    """Whether a pattern of one word and its punctuation, such as a tag, has only the word here."""
    if not pattern.marks or len(pattern.checked) > 1:
        return False
    return not any(
        map(data[max(0, at - _MARK_REACH) : at + _MARK_REACH].__contains__, pattern.marks.encode())
    )


def _around(marked: bytes, first: int, last: int) -> tuple[int, int]:
    """A wider span, with enough words on each side however much padding is between them."""
    before = after = _REACH
    while before < first and before - marked.count(_REPEAT, first - before, first) < _REACH // 2:
        before *= 2
    while last + after < len(marked) and after - marked.count(_REPEAT, last, last + after) < _REACH // 2:
        after *= 2
    return max(0, first - before), last + after


def _words(marked: bytes, start: int, end: int) -> str:
    return f" {marked[start + 1 : end + 1].translate(None, _REPEAT).decode('utf-8', 'ignore')} "


def _holds(pattern: Needs, words: str, stems: set[str], data: bytes) -> bool:
    """Whether the words hold all of a pattern's steps, in order and close enough together.

    `stems` are those of the words, or none if they are yet to be found.
    """
    if pattern.marks and not any(ord(mark) in data for mark in pattern.marks):
        return False
    stems = {"", *(stems or _STEMS.findall(words))}
    if any(map(stems.isdisjoint, pattern.stems)):
        return False
    ends = [0]
    for position, (by_stem, gap) in enumerate(pattern.checked):
        reached = []
        for literal in (literal for stem in by_stem.keys() & stems for literal in by_stem[stem]):
            start = words.find(literal, max(0, ends[0] - 1))
            while start >= 0:
                before = ends[bisect_right(ends, start + 1) - 1]
                if not position or words.count(" ", before, start) <= gap:
                    reached.append(start + len(literal))
                start = words.find(literal, start + 1)
        if not reached:
            return False
        ends = sorted(reached)
    return True
