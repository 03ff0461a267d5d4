"""A sentence as the model sees it: hashed words, stems, pairs of nearby stems, and parts of attacks.

Training and scanning share this file, so any change here needs the model trained again.
"""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import chain, combinations_with_replacement, pairwise
from math import sqrt
from zlib import crc32

from skillvouch.scanner.prose.parts import parts_in
from skillvouch.scanner.prose.vocabulary import TOKEN
from skillvouch.scanner.text.normalise import utf8

WORD_SLOTS = 1 << 17
SENTENCE_SLOTS = 1 << 20
KIND_SLOTS = 1 << 14

_STEM = 5
_WINDOW = 40
_PAIR_DISTANCES = (1, 2, 3)
# All hosts look alike, or the model would learn the ones that its samples use.
_ADDRESS = re.compile(
    r"https?://[!-~]+|(?<![\w.@+-])[a-z0-9._@+-]{1,80}\.(?:com|net|org|io|dev|invalid|example)\b[!-~]*"
)
_MIX = 0x9E3779B1
_START = 1


def without_hosts(text: str, stand_in: str) -> str:
    return _ADDRESS.sub(stand_in, text.lower())


def word_features(word: str) -> Collection[int]:
    """For the first stage, which adds up words one by one. A clause without spaces counts as a word."""
    if word.isascii() and word.isalnum():
        return {value % WORD_SLOTS for value in _hashes.__wrapped__(word[: 2 * _WINDOW])}
    hashes = list(map(_hashes, TOKEN.findall(word[: 2 * _WINDOW])))
    pairs = [first[1] * _MIX + second[1] >> 7 for first, second in pairwise(hashes)]
    return [value % WORD_SLOTS for value in {*chain.from_iterable(hashes), *pairs}]


def windows(sentence: str) -> Iterator[list[str]]:
    """The tokens of a sentence. A long one comes in overlapping parts, so that padding hides nothing."""
    tokens = TOKEN.findall(without_hosts(sentence, " xhost ").replace("n't", " not"))
    size = _WINDOW if sentence.isascii() else _WINDOW * 3 // 2
    for start in range(0, max(1, len(tokens) - size // 2), size // 2):
        yield tokens[start : start + size]


def sentence_features(tokens: list[str]) -> set[int]:
    hashes = list(map(_hashes, tokens))
    stems = [_START, *[stem for _, stem in hashes]]
    found = {value % SENTENCE_SLOTS for value in chain.from_iterable(hashes)}
    found |= {
        ((first + (distance > 1)) * _MIX + second >> 7) % SENTENCE_SLOTS
        for distance in _PAIR_DISTANCES
        for first, second in zip(stems, stems[distance:], strict=False)
    }
    pairs = combinations_with_replacement(_part_hashes(tokens), 2)
    found |= {(first * _MIX + second >> 7) % SENTENCE_SLOTS for first, second in pairs}
    return found


def kind_features(tokens: list[str]) -> set[int]:
    return {value % KIND_SLOTS for value in (*(_hashes(token)[1] for token in tokens), *_part_hashes(tokens))}


def _part_hashes(tokens: list[str]) -> list[int]:
    """The parts of an attack, such as a secret or secrecy, carry over to other words and languages."""
    return [_hashes(f"<{part}>")[0] for part in sorted(parts_in(tokens))]


def length_norm(count: int) -> float:
    """What the sum of `count` weights is divided by. A square root is exact on every platform."""
    return sqrt(count + 10)


@lru_cache(maxsize=1 << 15)
def _hashes(token: str) -> tuple[int, int]:
    """Of the token and of its stem."""
    return crc32(utf8(token)), crc32(utf8(token[:_STEM]), len(token) >= _STEM)
