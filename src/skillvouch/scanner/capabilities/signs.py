"""Finding the signs of `signs.toml` in code. A regex is tried only where one of its words stands."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from skillvouch.scanner.budget import Budget
from skillvouch.scanner.capabilities.table import compiled, section

Span = tuple[int, int]
Signs = dict[str, list[Span]]

REACH = 160
_NOT = "not_signs"
_ENTRY = re.compile(r"(.*)<<([\w ]+)>>(.*)", re.DOTALL)
_WORDS_ONLY = bytes(
    ord(chr(byte).lower() if byte < 128 and (chr(byte).isalnum() or byte == ord("_")) else " ")
    for byte in range(256)
)


class Words:
    """The words of an ASCII text, in lower case."""

    def __init__(self, text: str) -> None:
        self._spaced = f" {text.encode().translate(_WORDS_ONLY).decode()} "
        self.present = set(self._spaced.split())

    def spans(self, word: str, budget: Budget) -> Iterator[Span]:
        budget.spend_on_search(len(self._spaced))
        start = self._spaced.find(f" {word} ")
        while start >= 0:
            budget.spend(2)
            yield start, start + len(word)
            start = self._spaced.find(f" {word} ", start + 1)


@cache
def _entries(commands: bool) -> dict[str, list[tuple[str, str, str]]]:
    """For each word, the signs that it may be, with the regexes before and after it."""
    by_word = defaultdict(list)
    for name in ("signs", _NOT, "signs_in_commands") if commands else ("signs", _NOT):
        for sign, entries in section(name).items():
            for before, words, after in (_ENTRY.findall(entry)[0] for entry in entries):
                for word in words.split():
                    by_word[word].append(
                        (_NOT + sign if name == _NOT else sign, before and rf"(?:{before})\Z", after)
                    )
    return dict(by_word)


def signs_in(code: str, words: Words, commands: bool, budget: Budget) -> Signs:
    found: Signs = defaultdict(list)
    entries = _entries(commands)
    for word in sorted(words.present & entries.keys()):
        for start, end in words.spans(word, budget):
            for sign, before, after in entries[word]:
                budget.spend(1)
                if following := compiled(after).match(code, end, end + REACH):
                    budget.spend(8 if before else 1)
                    if not before or compiled(before).search(code, max(0, start - REACH), start):
                        found[sign].append((start, following.end()))
    for sign in section(_NOT):
        if excepted := {start for start, _ in found.pop(_NOT + sign, ())}:
            found[sign] = [span for span in found[sign] if span[0] not in excepted]
    for sign, regex in section("marks").items():
        for mark in compiled(regex).finditer(code):
            budget.spend(2)
            found[sign].append(mark.span())
    return found


def line_around(code: str, offset: int) -> Span:
    """As much of its line as a sign can see."""
    low, end = max(0, offset - REACH), code.find("\n", offset, offset + REACH)
    return max(low, code.rfind("\n", low, offset) + 1), min(len(code), offset + REACH) if end < 0 else end
