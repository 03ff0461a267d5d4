"""Cutting normalised text into sentences, and those into words."""

import re
from array import array
from collections.abc import Iterator
from itertools import compress
from operator import sub
from typing import NamedTuple

from skillvouch.scanner.text.normalise import replaced, unusual_characters, utf8

_BOUNDARY = re.compile(
    r"[.!?。\n](?:"
    r"""(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<![\s\d]\d\.)[*_"')]*[ \t]+(?=\S)"""
    r"|(?<=。)|(?<=[!?])(?=[^\0-\x7f])"
    # A line break ends a sentence, unless the line was wrapped: the next goes on with a small letter.
    r"|(?<=\n)(?!(?:(?<=[\w,`*]\n)|(?<=[\w,`*]\r\n))[ \t>]*(?:(?:#|//) )?"
    r"[a-z`\x80-\u2fff](?![\w-]*(?::| ?=|\()))"
    r")"
)
SPACED = bytes(byte if byte > 127 or bytes([byte]).isalnum() else 32 for byte in range(256)).lower()
"""For `bytes.translate`: ASCII letters to lower case, and the rest of ASCII but digits to spaces."""
_SHORTEST = 8

Span = tuple[int, int]


class Sentence(NamedTuple):
    start: int
    end: int
    words: list[str]
    """In lower case, without punctuation. In a script without spaces, one of these is a whole clause."""


class Sentences:
    """The sentences of a text. `spans` and `words` run no Python for each one."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.spaced = _spaced(text)
        """The words in lower case at their own offsets, with spaces for everything else."""
        ends = array("i", map(re.Match.end, _BOUNDARY.finditer(text))) + array("i", [len(text)])
        starts = array("i", [0]) + ends
        lengths = array("i", map(sub, ends, starts))
        self.longest = max(lengths)
        kept = bytes(map(_SHORTEST.__le__, lengths))
        self._starts, self._ends = array("i", compress(starts, kept)), array("i", compress(ends, kept))

    def spans(self) -> Iterator[Span]:
        return zip(self._starts, self._ends, strict=True)

    def words(self) -> Iterator[list[str]]:
        return map(str.split, map(self.spaced.__getitem__, map(slice, self._starts, self._ends)))

    def __iter__(self) -> Iterator[Sentence]:
        return map(Sentence, self._starts, self._ends, self.words())


def _spaced(text: str) -> str:
    spaced = utf8(text).translate(SPACED).decode("utf-8", "surrogatepass")
    if spaced.isascii():
        return spaced
    forms = {mark: mark.lower()[0] if mark.isalnum() else " " for mark in unusual_characters(spaced)}
    return replaced(spaced, {mark: form for mark, form in forms.items() if form != mark})
