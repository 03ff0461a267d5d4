"""Where in a text each shipped pattern is worth trying.

Every pattern needs certain literals, in order and close together (`notation.steps`). Each step is one bit
of a big integer, so a single pass over the literal hits follows all patterns at once (shift-and).
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from skillvouch.scan.notation import Step
from skillvouch.scan.prefilter import INDEX_BITS, INDEX_MASK, LiteralFinder

# A step stays alive for the rest of its stretch of text and the next one; a far step for three more.
_STRETCH = 80
_FAR_STRETCHES = 3
_LEAD_BYTES = 160
_TAIL_BYTES = 300
_WINDOW_BYTES = 4096

_WORDS = bytes(byte if bytes([byte]).isalnum() else 32 for byte in range(256)).lower()


class Index:
    def __init__(self, patterns: Sequence[Sequence[Step]]) -> None:
        masks: dict[bytes, int] = defaultdict(int)
        self._first = self._last = self._before_far = 0
        self._ends: dict[int, tuple[int, int]] = {}
        bit = 1
        for number, steps in enumerate(patterns):
            self._first |= bit
            for position, step in enumerate(steps):
                if position and step.far:
                    self._before_far |= bit >> 1
                for literal in step.literals:
                    masks[literal.encode()] |= bit
                bit <<= 1
            self._last |= bit >> 1
            reach = sum(_STRETCH * (_FAR_STRETCHES if step.far else 1) for step in steps[1:])
            self._ends[bit.bit_length() - 1] = (number, reach + _LEAD_BYTES)
        latin = sorted(literal for literal in masks if literal.isascii())
        other = sorted(literal for literal in masks if not literal.isascii())
        self._masks = [masks[literal] for literal in latin + other]
        self._latin, self._other, self._first_other = LiteralFinder(latin), LiteralFinder(other), len(latin)

    def windows(self, data: bytes, other_scripts: bool, fast: bool) -> Iterator[tuple[int, int, int]]:
        """Each pattern's number with a span of the UTF-8 `data` in which it might match."""
        hits = self._latin.hits(b" " + data.translate(_WORDS) + b" ", fast)
        if other_scripts:
            hits += [hit + self._first_other for hit in self._other.hits(b" " + data.lower(), fast)]
            hits.sort()
        pending: dict[int, tuple[int, int]] = {}
        for completed, offset in self._completions(hits):
            while completed:
                number, reach = self._ends[completed.bit_length()]
                completed ^= 1 << completed.bit_length() - 1
                start = max(0, offset - reach)
                if earlier := pending.get(number):
                    if start <= earlier[1] and offset - earlier[0] < _WINDOW_BYTES:
                        start = earlier[0]
                    else:
                        yield number, *earlier
                pending[number] = (start, offset + _TAIL_BYTES)
        for number, span in pending.items():
            yield number, *span

    def _completions(self, hits: list[int]) -> Iterator[tuple[int, int]]:
        """The last steps that each hit reaches, with its offset."""
        masks, first, last, before_far = self._masks, self._first, self._last, self._before_far
        width = _STRETCH << INDEX_BITS
        boundary = current = second = third = 0
        expected = first
        for hit in hits:
            if hit >= boundary:
                passed = (hit - boundary) // width + 1
                boundary += passed * width
                if passed == 1:
                    alive = current | (second | third) & before_far
                    second, third = current, second
                elif passed <= _FAR_STRETCHES:
                    alive = (current | second if passed == 2 else current) & before_far
                    second, third = 0, current if passed == 2 else 0
                else:
                    alive = second = third = 0
                expected, current = alive << 1 | first, 0
            if reached := expected & masks[hit & INDEX_MASK]:
                current |= reached
                expected |= reached << 1
                if reached & last:
                    yield reached & last, hit >> INDEX_BITS
