"""The parts of an attack that a sentence names: a secret, a verb of sending, secrecy, and so on."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Generic, TypeVar

from skillvouch.scanner.prose.vocabulary import TOKEN, Part, tables, vocabulary, words_of_list

T = TypeVar("T")

_ALWAYS_READ = "en"
_WORDS_REMEMBERED = 50_000
_LONGEST_REMEMBERED = 40


class WordCache(dict[str, T], Generic[T]):
    """What a function gives for each word. Threads may share it: at worst they work one out twice."""

    def __init__(self, work_out: Callable[[str], T]) -> None:
        self._work_out = work_out

    def __missing__(self, word: str) -> T:
        value = self._work_out(word)
        if len(word) <= _LONGEST_REMEMBERED:
            if len(self) >= _WORDS_REMEMBERED:
                self.clear()
            self[word] = value
        return value


def parts_in(words: Sequence[str]) -> frozenset[str]:
    """The names of the parts that the words of a normalised sentence say."""
    return frozenset(part.name for part in find_parts(tokens_of(words)))


def tokens_of(words: Sequence[str]) -> Sequence[str]:
    """The words, with each character of Chinese, Japanese and Korean as a word of its own."""
    joined = " ".join(words)
    return words if joined.isascii() else TOKEN.findall(joined)


def find_parts(tokens: Sequence[str]) -> list[Part]:
    found: list[Part] = []
    for language in languages_of(tokens):
        found += vocabulary(language).find(list(map(_forms(language).__getitem__, tokens)))
    return found


def languages_of(tokens: Sequence[str]) -> list[str]:
    """English, and each language that one of the words gives away: "cache" hides only in French."""
    return sorted({_ALWAYS_READ}.union(*filter(None, map(_LANGUAGES.__getitem__, tokens))))


@cache
def _forms(language: str) -> WordCache[tuple[str, ...]]:
    return WordCache(vocabulary(language).forms)


@cache
def _signs() -> list[tuple[str, frozenset[str], re.Pattern[str]]]:
    return [
        (language, frozenset(words_of_list(table.get("signs", ""))), re.compile(table.get("script", "(?!)")))
        for language, table in tables().items()
    ]


def _languages_shown_by(token: str) -> tuple[str, ...]:
    return tuple(language for language, words, script in _signs() if token in words or script.search(token))


_LANGUAGES = WordCache(_languages_shown_by)
