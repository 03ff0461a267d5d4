"""A bounded cache that is as quick to ask as a dictionary, for work that is done for every word."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

_WORDS_REMEMBERED = 50_000
_LONGEST_REMEMBERED = 40


class WordCache(dict[str, T]):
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
