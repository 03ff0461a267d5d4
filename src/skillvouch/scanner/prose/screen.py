"""A quick test for the parts that a text may name, which spares nearly all sentences a closer look.

Each phrase of the vocabulary is known by a key, its rarest two neighbouring words or one word, and each part
has a few bits for its keys. The test may see a part that is not there, but misses none that is.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import cache, reduce
from itertools import compress, filterfalse, pairwise
from operator import and_, or_

from skillvouch.base.cache import cached
from skillvouch.scanner.prose.parts import languages_of
from skillvouch.scanner.prose.vocabulary import (
    ANY_HOST,
    GAP,
    TOKEN,
    UNSPACED,
    Spellings,
    part_names,
    phrases,
    skipped_words,
)
from skillvouch.scanner.prose.word_cache import WordCache
from skillvouch.scanner.rules import shipped_table
from skillvouch.scanner.text.normalise import utf8

_BITS_PER_PART = 16
_ANY_WORD, _NO_KEY = "*", ""
_PLAIN_WORDS = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256)).lower()
_OTHER_MARKS = re.compile(r"[^\0-\x7f](?<!\w)")
_HAS_UNSPACED = re.compile(f"[{UNSPACED}]")
# Guesses at how often a word that `word_frequency` lacks stands in a megabyte, and any word at all.
_SHORT_WORD, _LONG_WORD, _ALL_WORDS = 100, 10, 10_000


def bits_in(text: str) -> int:
    """The bits of the keys that a normalised text holds."""
    if not text.isascii():
        text = _OTHER_MARKS.sub(" ", text)
    text = utf8(text).translate(_PLAIN_WORDS).decode()
    tokens = text.split() if text.isascii() or not _HAS_UNSPACED.search(text) else TOKEN.findall(text)
    bits = 0
    for language in languages_of(tokens):
        bits |= _screen(language).bits_in(tokens)
    return bits


def bits_of(parts: Iterable[str]) -> int:
    return sum((1 << _BITS_PER_PART) - 1 << _BITS_PER_PART * part_names().index(part) for part in parts)


def commonness(parts: Iterable[str]) -> float:
    """A guess at how often the test sees any of the parts in English."""
    return sum(_screen("en").commonness[part] for part in parts)


class _Screen:
    def __init__(self, language: str) -> None:
        self._skipped = skipped_words(language)
        first, second, self.commonness = cached(("screen", language), lambda: _keys(language))
        self._always = first.get(_NO_KEY, 0)
        self._first, self._second = _bits_by_word(first, 0), _bits_by_word(second, second[_ANY_WORD])

    def bits_in(self, tokens: list[str]) -> int:
        words = list(filterfalse(self._skipped.__contains__, tokens))
        firsts = list(map(self._first, words))
        # Most words start no key, and what follows those is not looked up.
        seconds = map(self._second, compress([*words[1:], ""], firsts))
        return reduce(or_, filter(None, map(and_, filter(None, firsts), seconds)), self._always)


def _bits_by_word(table: dict[str, int], of_any_word: int) -> Callable[[str], int]:
    spellings = Spellings(table)
    return WordCache(
        lambda word: reduce(or_, map(table.__getitem__, spellings.of(word)), of_any_word)
    ).__getitem__


_screen = cache(_Screen)


def _keys(language: str) -> tuple[dict[str, int], dict[str, int], dict[str, float]]:
    """The bits of each word as the first of a key and as the second, and how common each part's keys are."""
    by_first: Counter[str] = Counter()
    by_second: Counter[str] = Counter()
    frequencies: dict[str, float] = defaultdict(float)
    shares: dict[str, dict[str, int]] = defaultdict(dict)
    for part, slots in phrases(language):
        frequency, first, second = _rarest_key(slots)
        frequencies[part] += frequency
        # A part's first bit is for keys of one word. Keys that start alike share one of the others.
        number = shares[part].setdefault(first, len(shares[part]))
        share = 0 if second == _ANY_WORD else 1 + number % (_BITS_PER_PART - 1)
        bit = 1 << _BITS_PER_PART * part_names().index(part) + share
        for slot, table in ((first, by_first), (second, by_second)):
            for word in slot.split("|"):
                table[word] |= bit
    return dict(by_first), dict(by_second), dict(frequencies)


def _rarest_key(slots: list[str]) -> tuple[float, str, str]:
    # An address is several words here.
    slots = ["" if slot == GAP or ANY_HOST in slot else slot for slot in slots]
    keys = [(_frequency(a) * _frequency(b) / _ALL_WORDS, a, b) for a, b in pairwise(slots) if a and b]
    keys += [(_frequency(slot), slot, _ANY_WORD) for slot in slots if slot]
    return min(keys, default=(_ALL_WORDS, _NO_KEY, _ANY_WORD))


def _frequency(slot: str) -> int:
    known = _known_frequencies()
    return sum(known.get(word, _SHORT_WORD if len(word) <= 3 else _LONG_WORD) for word in slot.split("|"))


@cache
def _known_frequencies() -> dict[str, int]:
    table = shipped_table("word_frequency")
    return {word: int(count) for count, words in table.items() for word in words.split()}
