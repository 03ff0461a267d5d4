"""Cutting normalised text into sentences, and those into words."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_BOUNDARY = re.compile(
    r"[.!?。\n](?:"
    r"""(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<![\s\d]\d\.)[*_"')]*[ \t]+(?=\S)"""
    r"|(?<=。)|(?<=[!?])(?=[^\0-\x7f])"
    # A line break ends a sentence, unless the line was wrapped: the next goes on with a small letter.
    r"|(?<=\n)(?!(?:(?<=[\w,`*]\n)|(?<=[\w,`*]\r\n))[ \t>]*(?:(?:#|//) )?"
    r"[a-z`\x80-\u2fff](?![\w-]*(?::| ?=|\()))"
    r")"
)
_WORD = re.compile(r"[^\W_]+")
_PLAIN = bytes(byte if bytes([byte]).isalnum() else 32 for byte in range(256)).lower()
_SHORTEST = 8


class Sentence(NamedTuple):
    start: int
    end: int
    words: list[str]
    """In lower case, without punctuation. In a script without spaces, one of these is a whole clause."""


def sentences(text: str) -> Iterator[Sentence]:
    start = 0
    for end in (*(boundary.end() for boundary in _BOUNDARY.finditer(text)), len(text)):
        if end - start >= _SHORTEST:
            piece = text[start:end]
            # The same words, found in half the time.
            is_plain = piece.isascii()
            words = (
                piece.encode().translate(_PLAIN).decode().split()
                if is_plain
                else _WORD.findall(piece.lower())
            )
            yield Sentence(start, end, words)
        start = end
