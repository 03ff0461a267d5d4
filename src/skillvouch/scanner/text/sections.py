"""Splitting a long text into overlapping sections, to bound the memory that normalising takes.

Each match belongs to the section in whose core it starts. Cores meet only where enough real words stand
on both sides, so neither padding nor a long encoded run can carry an attack across the overlap.
"""

import re
from collections.abc import Iterator
from itertools import islice

from skillvouch.base import limits
from skillvouch.scanner.budget import Budget, OverLimit, size_in_memory
from skillvouch.scanner.text.normalise import utf8
from skillvouch.scanner.text.reading import Reading

_CORE_CHARS = 1024 * 1024
_MARGIN_CHARS = 16 * 1024
_WORDS_IN_A_MARGIN = 300
# The end of a word that cannot be part of base64 or hex, however that is wrapped or spaced.
_WORD_END = re.compile(
    r"""(?:[g-z]|(?<![0-9a-f])[0-9a-f]|[0-9a-f]{3})[ \t,.;:"'()]|\n\w{1,20}\r?\n|[^\W\0-\x7f]"""
)
_ALPHANUMERIC = bytes(byte for byte in range(128) if chr(byte).isalnum())


def readings(text: str, budget: Budget) -> Iterator[Reading]:
    """The sections of a text, in order. All but the longest texts are one section."""
    start = 0
    while True:
        end = _next_seam(text, start + _CORE_CHARS, budget)
        low, high = max(0, start - _MARGIN_CHARS), min(len(text), end + _MARGIN_CHARS)
        if high - low > limits.UNBROKEN_MARKS:
            _check_size(text[low:high])
        budget.spend(30 + (high - low) // 8)
        yield Reading(text, (low, high), range(start, end + (end == len(text))))
        if end == len(text):
            return
        start = end


def _next_seam(text: str, earliest: int, budget: Budget) -> int:
    if len(text) - earliest < _CORE_CHARS:
        return len(text)
    wordy_before = False
    for seam in range(earliest, len(text), _MARGIN_CHARS):
        budget.spend(_MARGIN_CHARS // 8)
        words = _WORD_END.finditer(Reading(text[seam : seam + _MARGIN_CHARS]).view.text.lower())
        wordy = next(islice(words, _WORDS_IN_A_MARGIN, None), None) is not None
        if wordy and wordy_before:
            return seam
        wordy_before = wordy
    return len(text)


def _check_size(section: str) -> None:
    too_large = size_in_memory(section) > limits.UNBROKEN_BYTES
    if too_large or len(utf8(section).translate(None, _ALPHANUMERIC)) > limits.UNBROKEN_MARKS:
        raise OverLimit(f"it goes on for {len(section):,} characters with hardly a word")
