"""Matching the rules' patterns against a text."""

from collections.abc import Container, Iterator
from functools import cache
from typing import Any, NamedTuple

import regex

from skillvouch.base.cache import cached
from skillvouch.scanner.budget import Budget
from skillvouch.scanner.prose import notation
from skillvouch.scanner.prose.compiled import expression
from skillvouch.scanner.prose.index import REMEMBERED_WINDOWS, Index, Needs, needs_of
from skillvouch.scanner.rules import Rule, load_rules
from skillvouch.scanner.text.normalise import (
    tidy,
)
from skillvouch.scanner.text.reading import Reading

_EDGE_CHARS = 8


class Match(NamedTuple):
    """`start` and `end` are offsets into `Reading.view`."""

    rule: Rule
    start: int
    end: int


def find_phrases(reading: Reading, skipped: Container[str], budget: Budget, fast: bool) -> Iterator[Match]:
    """Matches of the shipped rules that are not `skipped`. One place may be given more than once."""
    yield from _find(reading, True, skipped, budget, fast)
    if any(character > "\u036f" and character.isalpha() for character in reading.unusual):
        yield from _find(reading, False, skipped, budget, fast)


def _find(
    reading: Reading, latin: bool, skipped: Container[str], budget: Budget, fast: bool
) -> Iterator[Match]:
    patterns, index = _indexed(latin)
    text = reading.view.text

    def wanted(number: int) -> bool:
        return patterns[number][0].id not in skipped

    matched: dict[tuple[int, str], list[tuple[int, int]]] = {}
    for number, first_byte, last_byte, cut in index.windows(reading.data, wanted, fast, budget):
        rule, pattern = patterns[number]
        start, end = reading.offsets(first_byte), reading.offsets(last_byte)
        window = text[start:end]
        if (number, window) not in matched:
            budget.spend(40 + len(window) // 2)
            if len(matched) > REMEMBERED_WINDOWS:
                matched.clear()
            spans = _spans(pattern, window, cut and start > 0, cut and end < len(text), budget)
            matched[number, window] = list(spans)
        yield from (Match(rule, start + left, start + right) for left, right in matched[number, window])


def _spans(
    pattern: str, text: str, cut_left: bool, cut_right: bool, budget: Budget
) -> Iterator[tuple[int, int]]:
    window = tidy(text)
    # What touches a cut edge may be half of something else; a whole match has a window of its own.
    highest = len(window.text) - _EDGE_CHARS * cut_right
    for match in expression(pattern).finditer(window.text, int(cut_left), timeout=budget.seconds_left()):
        if match.end() <= highest:
            yield window.source_span(*match.span())


def find_custom(reading: Reading, rule: Rule, budget: Budget) -> Iterator[tuple[int, int]]:
    """Spans of the source that an operator's rule matches, in the text as written or as normalised."""
    for pattern in map(_custom, rule.pattern):
        # The text as written is searched whole, since such a pattern may reach any distance.
        if not reading.core.start:
            for match in pattern.finditer(reading.source, timeout=budget.seconds_left()):
                yield match.span()
        for match in pattern.finditer(reading.tidied.text, timeout=budget.seconds_left()):
            start, end = reading.view.source_span(*reading.tidied.source_span(*match.span()))
            if start in reading.core:
                yield start, end


@cache
def _indexed(latin: bool) -> tuple[list[tuple[Rule, str]], Index]:
    rules = load_rules().rules

    def analysed() -> list[tuple[str, str, tuple[Any, ...]]]:
        every = ((rule.id, pattern) for rule in rules.values() for pattern in rule.pattern)
        return [
            (name, text, tuple(needs_of(text))) for name, text in every if notation.is_latin(text) == latin
        ]

    rows = cached(("index", str(latin)), analysed)
    return [(rules[name], text) for name, text, _ in rows], Index(
        [Needs(*needs) for _, _, needs in rows], latin
    )


@cache
def _custom(pattern: str) -> regex.Pattern[str]:
    return regex.compile(pattern, regex.IGNORECASE | regex.MULTILINE)
