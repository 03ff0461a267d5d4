"""Many lists of needs, checked at once with the bits of one integer."""

from collections import Counter
from collections.abc import Collection, Sequence


class Checklists:
    """A need is met by any one of its names. Each need has a bit, and a spare bit follows each list.

    Adding one to every list carries into the spare bits of those whose needs are all met.
    """

    def __init__(self, lists: Sequence[Sequence[Collection[str]]], after: "Checklists | None" = None) -> None:
        """`after` are lists whose bits are kept in the same integer."""
        self.bits: Counter[str] = Counter()
        """The needs that each name meets."""
        self._numbers: dict[int, int] = {}
        self._ones = self._spares = 0
        bit = 1 << after._spares.bit_length() if after else 1
        for number, needs in enumerate(lists):
            self._ones |= bit
            for names in needs:
                for name in names:
                    self.bits[name] |= bit
                bit <<= 1
            self._spares |= bit
            self._numbers[bit.bit_length() - 1] = number
            bit <<= 1

    def met(self, bits: int) -> int:
        """Zero unless the bits meet a whole list."""
        return bits + self._ones & self._spares

    def numbers_met(self, bits: int) -> set[int]:
        return {self._numbers[place] for place in places_of(self.met(bits))}


def places_of(bits: int) -> list[int]:
    """Of the bits that are set, from the highest."""
    places = []
    while bits:
        places.append(bits.bit_length() - 1)
        bits ^= 1 << places[-1]
    return places
