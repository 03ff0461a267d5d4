"""Matching the rules' patterns against a text."""

import math
import time
from collections.abc import Container, Iterator
from functools import cache, cached_property
from typing import Any, NamedTuple

import regex

from skillvouch import limits
from skillvouch.scan import notation
from skillvouch.scan.compiled import expression
from skillvouch.scan.index import Index, Needs, needs_of
from skillvouch.scan.normalise import Offsets, View, tidy, unescape, unmask, unusual_characters, utf8
from skillvouch.scan.remembered import remembered
from skillvouch.scan.rules import Rule, load_rules

_EDGE_CHARS = 8


class Clock:
    """The time left for one file. It counts processor time, so a busy machine refuses nothing."""

    def __init__(self, at_most: float = math.inf) -> None:
        self._end = time.thread_time() + min(at_most, limits.SECONDS_PER_FILE)

    def left(self) -> float:
        left = self._end - time.thread_time()
        if left <= 0:
            raise TimeoutError
        return left


class Reading:
    """A text in the forms that the scan needs."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.unescaped = unescape(source)
        self.unusual = unusual_characters(self.unescaped.text)
        self.view = unmask(self.unescaped, self.unusual)
        self.data = utf8(self.view.text)

    @cached_property
    def offsets(self) -> Offsets:
        return Offsets(self.data)

    @cached_property
    def tidied(self) -> View:
        return tidy(self.view.text)


class Match(NamedTuple):
    """`start` and `end` are offsets into `Reading.view`."""

    rule: Rule
    start: int
    end: int


def find_phrases(reading: Reading, skipped: Container[str], clock: Clock, fast: bool) -> Iterator[Match]:
    """Matches of the shipped rules that are not `skipped`. One place may be given more than once."""
    yield from _find(reading, True, skipped, clock, fast)
    if any(character > "\u036f" and character.isalpha() for character in reading.unusual):
        yield from _find(reading, False, skipped, clock, fast)


def _find(
    reading: Reading, latin: bool, skipped: Container[str], clock: Clock, fast: bool
) -> Iterator[Match]:
    patterns, index = _indexed(latin)
    text = reading.view.text

    def wanted(number: int) -> bool:
        return patterns[number][0].id not in skipped

    matched: dict[tuple[int, str], list[tuple[int, int]]] = {}
    for number, first_byte, last_byte, cut in index.windows(reading.data, wanted, fast, clock.left):
        rule, pattern = patterns[number]
        start, end = reading.offsets(first_byte), reading.offsets(last_byte)
        window = text[start:end]
        if (number, window) not in matched:
            spans = _spans(pattern, window, cut and start > 0, cut and end < len(text), clock)
            matched[number, window] = list(spans)
        yield from (Match(rule, start + left, start + right) for left, right in matched[number, window])


def _spans(
    pattern: str, text: str, cut_left: bool, cut_right: bool, clock: Clock
) -> Iterator[tuple[int, int]]:
    window = tidy(text)
    # What touches a cut edge may be half of something else; a whole match has a window of its own.
    highest = len(window.text) - _EDGE_CHARS * cut_right
    for match in expression(pattern).finditer(window.text, int(cut_left), timeout=clock.left()):
        if match.end() <= highest:
            yield window.source_span(*match.span())


def find_custom(reading: Reading, rule: Rule, clock: Clock) -> Iterator[tuple[int, int]]:
    """Spans of the source that an operator's rule matches, in the text as written or as normalised."""
    for pattern in map(_custom, rule.pattern):
        for match in pattern.finditer(reading.source, timeout=clock.left()):
            yield match.span()
        for match in pattern.finditer(reading.tidied.text, timeout=clock.left()):
            yield reading.view.source_span(*reading.tidied.source_span(*match.span()))


@cache
def _indexed(latin: bool) -> tuple[list[tuple[Rule, str]], Index]:
    rules = load_rules().rules

    def analysed() -> list[tuple[str, str, tuple[Any, ...]]]:
        every = ((rule.id, pattern) for rule in rules.values() for pattern in rule.pattern)
        return [
            (name, text, tuple(needs_of(text))) for name, text in every if notation.is_latin(text) == latin
        ]

    rows = remembered(("index", str(latin)), analysed)
    return [(rules[name], text) for name, text, _ in rows], Index(
        [Needs(*needs) for _, _, needs in rows], latin
    )


@cache
def _custom(pattern: str) -> regex.Pattern[str]:
    return regex.compile(pattern, regex.IGNORECASE | regex.MULTILINE)
