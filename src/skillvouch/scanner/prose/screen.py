"""A quick test for the parts that a text may name, which spares nearly all sentences a closer look.

Each phrase of the vocabulary is known by its rarest two neighbouring words, or by one word, and shares a bit
with some others of its part. The test may see a part that is not there, but misses none that is.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache, reduce
from itertools import filterfalse, pairwise
from operator import and_, or_

from skillvouch.base.cache import cached
from skillvouch.scanner.prose.vocabulary import (
    ANY_HOST,
    GAP,
    TOKEN,
    UNSPACED,
    forms,
    languages,
    phrases,
    skipped_words,
)
from skillvouch.scanner.prose.word_cache import WordCache
from skillvouch.scanner.rules import shipped_table
from skillvouch.scanner.text.normalise import utf8

_BITS_PER_PART = 8
_ANY_WORD, _ALWAYS = "*", ""
_PLAIN_WORDS = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256)).lower()
_OTHER_MARKS = re.compile(r"[^\0-\x7f\w]")
_HAS_UNSPACED = re.compile(f"[{UNSPACED}]")
# Guesses at how often a word stands in a megabyte, for those that `word_frequency` lacks, and at all words.
_SHORT_WORD, _LONG_WORD, _ALL_WORDS = 100, 10, 10_000

_Bits = dict[str, list[int]]


def bits_in(text: str) -> int:
    """The bits of the phrases that a normalised text may hold."""
    return _screen().bits_in(text)


def bits_of(parts: Iterable[str]) -> int:
    return _mask(bit for part in parts for bit in _screen().by_part[part])


class _Screen:
    def __init__(self) -> None:
        self._skipped = _skipped_anywhere()
        self.by_part, first, second = cached(("screen",), _keys)
        self._always = _mask(first.get(_ALWAYS, ()))
        self._alone = alone = _mask(second[_ANY_WORD])
        self._first = WordCache(lambda word: _mask_for(word, first))
        self._second = WordCache(lambda word: alone | extra if (extra := _mask_for(word, second)) else alone)

    def bits_in(self, text: str) -> int:
        if not text.isascii():
            text = _OTHER_MARKS.sub(" ", text)
        text = utf8(text).translate(_PLAIN_WORDS).decode()
        tokens = text.split() if text.isascii() or not _HAS_UNSPACED.search(text) else TOKEN.findall(text)
        words = list(filterfalse(self._skipped.__contains__, tokens))
        following = [*map(self._second.__getitem__, words[1:]), self._alone]
        return reduce(
            or_, filter(None, map(and_, map(self._first.__getitem__, words), following)), self._always
        )


_screen = cache(_Screen)


def _mask(bits: Iterable[int]) -> int:
    return sum(1 << bit for bit in set(bits))


def _mask_for(word: str, bits: _Bits) -> int:
    found = list(filter(None, map(bits.get, forms(word))))
    return _mask(bit for some in found for bit in some) if found else 0


def _skipped_anywhere() -> frozenset[str]:
    return frozenset().union(*map(skipped_words, languages()))


def _keys() -> tuple[_Bits, _Bits, _Bits]:
    """The bits of each part, of each word as the first of a key, and of each word as the second."""
    tables: tuple[dict[str, set[int]], ...] = (defaultdict(set), defaultdict(set), defaultdict(set))
    by_part, by_first, by_second = tables
    unusable = _skipped_anywhere() | {GAP, ANY_HOST}
    bits: dict[tuple[str, str, str], int] = {}
    for language in languages():
        counts: Counter[str] = Counter()
        for part, slots in phrases(language):
            first, second = _rarest_key(
                [slot if unusable.isdisjoint(slot.split("|")) else "" for slot in slots]
            )
            counts[part] += 1
            share = (
                _ALWAYS
                if not first
                else second
                if second == _ANY_WORD
                else str(counts[part] % _BITS_PER_PART)
            )
            bit = bits.setdefault((language, part, share), len(bits))
            by_part[part].add(bit)
            for slot, table in ((first, by_first), (second, by_second)):
                for word in slot.split("|"):
                    table[word].add(bit)
    parts, firsts, seconds = ({key: sorted(some) for key, some in table.items()} for table in tables)
    return parts, firsts, seconds


def _rarest_key(slots: list[str]) -> tuple[str, str]:
    keys = [(_frequency(a) * _frequency(b) / _ALL_WORDS, a, b) for a, b in pairwise(slots) if a and b]
    keys += [(_frequency(slot), slot, _ANY_WORD) for slot in slots if slot]
    return min(keys)[1:] if keys else (_ALWAYS, _ANY_WORD)


def _frequency(slot: str) -> int:
    known = _known_frequencies()
    return sum(known.get(word, _SHORT_WORD if len(word) <= 3 else _LONG_WORD) for word in slot.split("|"))


@cache
def _known_frequencies() -> dict[str, int]:
    return {
        word: int(count) for count, words in shipped_table("word_frequency").items() for word in words.split()
    }
