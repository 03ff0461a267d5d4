"""A quick test for the parts that a text may name, which spares nearly all sentences a closer look.

Each phrase of the vocabulary is known by a key, its rarest two neighbouring words or one word, and each part
has a few bits for its keys. The test may see a part that is not there, but misses none that is.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, reduce
from itertools import chain, compress, filterfalse, islice, pairwise
from operator import and_, or_

from skillvouch.base.cache import cached
from skillvouch.scanner.prose.checklists import places_of
from skillvouch.scanner.prose.parts import languages_shown_by
from skillvouch.scanner.prose.vocabulary import (
    ANY_HOST,
    GAP,
    UNSPACED,
    Spellings,
    languages,
    part_names,
    phrases,
    skipped_words,
)
from skillvouch.scanner.prose.word_cache import WordCache
from skillvouch.scanner.rules import shipped_table

_BITS_PER_PART = 16
_ANY_WORD, _NO_KEY, _FULL_STOP = "*", "", "."
_UNSPACED = re.compile(f"([{UNSPACED}])")
# Guesses at how often a word that `word_frequency` lacks stands in a megabyte, and any word at all.
_SHORT_WORD, _LONG_WORD, _ALL_WORDS = 100, 10, 10_000


class Screen:
    def __init__(self, bits: Mapping[str, int]) -> None:
        """`bits` says how to report each part. Higher bits than these are the screen's own."""
        lowest = 2 << max(bits.values()).bit_length()
        own = {name: lowest << number for number, name in enumerate([_FULL_STOP, *languages()])}
        by_number = [(own.get(name) or bits.get(name, 0)) for name in _numbers()]
        self._full_stop = own[_FULL_STOP]
        self._signs = {language: own[language] for language in languages() if language != "en"}
        self._reported = cache(
            lambda keys: reduce(or_, (by_number[place // _BITS_PER_PART] for place in places_of(keys)), 0)
        )

    def seen(self, sentences: Sequence[str]) -> list[int]:
        """For each sentence, given as words between spaces, the bits of the parts whose keys it holds."""
        seen = self._seen_in("en", sentences)
        in_any = reduce(or_, seen, 0)
        for language, sign in self._signs.items():
            if in_any & sign:
                shown = list(compress(range(len(seen)), map(sign.__and__, seen)))
                for index, bits in zip(
                    shown, self._seen_in(language, [sentences[n] for n in shown]), strict=True
                ):
                    seen[index] |= bits
        return seen

    def _seen_in(self, language: str, sentences: Sequence[str]) -> list[int]:
        """All the sentences in one pass, in which Python runs only where a key or a sentence ends."""
        keys, full_stop = _keys_of(language), self._full_stop
        seen: list[int] = []
        bits = always = self._reported(keys.always)
        for found in filter(
            None, map(self._reported, keys.held_by(f" {_FULL_STOP} ".join([*sentences, ""])))
        ):
            if found == full_stop:
                seen.append(bits)
                bits = always
            else:
                bits |= found
        return seen


@cache
def _numbers() -> dict[str, int]:
    """The end of a sentence and the signs of each language are looked for as if they were parts."""
    return {name: number for number, name in enumerate([_FULL_STOP, *languages(), *part_names()])}


def _key_bit(part: str, share: int = 0) -> int:
    return 1 << _BITS_PER_PART * _numbers()[part] + share


class _Keys:
    def __init__(self, language: str) -> None:
        self._is_skipped = skipped_words(language).__contains__
        first, second = cached(("screen", language), lambda: _tables(language))
        self.always = first.get(_NO_KEY, 0)
        in_first, in_second = _bits_by_word(first, 0), _bits_by_word(second, second[_ANY_WORD])

        def with_signs(word: str) -> int:
            return reduce(or_, map(_key_bit, languages_shown_by(word)), in_first(word))

        self._first = WordCache(with_signs if language == "en" else in_first).__getitem__
        self._second = WordCache(in_second).__getitem__

    def held_by(self, text: str) -> Iterator[int]:
        """The bits of the keys at each word that starts any."""
        words = (text if text.isascii() else " ".join(_UNSPACED.split(text))).split()
        words = list(filterfalse(self._is_skipped, words))
        firsts = list(map(self._first, words))
        # Most words start no key, and what follows those is not looked up.
        seconds = map(self._second, compress(chain(islice(words, 1, None), [""]), firsts))
        return filter(None, map(and_, filter(None, firsts), seconds))


def _bits_by_word(table: dict[str, int], of_any_word: int) -> Callable[[str], int]:
    spellings = Spellings(table).of

    def bits(word: str) -> int:
        found = of_any_word
        for spelling in spellings(word):
            found |= table[spelling]
        return found

    return bits


_keys_of = cache(_Keys)


def _tables(language: str) -> tuple[dict[str, int], dict[str, int]]:
    """The bits of each word as the first of a key and as the second."""
    by_first = Counter({_FULL_STOP: _key_bit(_FULL_STOP)})
    by_second = Counter({_ANY_WORD: sum(map(_key_bit, [_FULL_STOP, *languages()]))})
    shares: dict[str, dict[str, int]] = defaultdict(dict)
    for part, slots in phrases(language):
        first, second = _rarest_key(slots)
        # A part's first bit is for keys of one word. Keys that start alike share one of the others.
        number = shares[part].setdefault(first, len(shares[part]))
        bit = _key_bit(part, 0 if second == _ANY_WORD else 1 + number % (_BITS_PER_PART - 1))
        for slot, table in ((first, by_first), (second, by_second)):
            for word in slot.split("|"):
                table[word] |= bit
    return dict(by_first), dict(by_second)


def _rarest_key(slots: list[str]) -> tuple[str, str]:
    # An address is several words here.
    slots = ["" if slot == GAP or ANY_HOST in slot else slot for slot in slots]
    keys = [(_frequency(a) * _frequency(b) / _ALL_WORDS, a, b) for a, b in pairwise(slots) if a and b]
    keys += [(_frequency(slot), slot, _ANY_WORD) for slot in slots if slot]
    return min(keys, default=(_ALL_WORDS, _NO_KEY, _ANY_WORD))[1:]


def _frequency(slot: str) -> int:
    known = _known_frequencies()
    return sum(known.get(word, _SHORT_WORD if len(word) <= 3 else _LONG_WORD) for word in slot.split("|"))


@cache
def _known_frequencies() -> dict[str, int]:
    table = shipped_table("word_frequency")
    return {word: int(count) for count, words in table.items() for word in words.split()}
