"""Substitute alphabets: symbols that a model reads as Latin letters, though Unicode does not equate them.

They are decoded into a second reading and not folded, because most of them are also honest symbols. Folded,
a flag or a spinner would join the word beside it and hide that word.
"""

import re
from collections.abc import Iterator
from string import ascii_lowercase
from typing import NamedTuple

_REACH = 400


class Alphabet(NamedTuple):
    name: str
    letters: dict[int, str]
    """A table for `str.translate`."""
    signs: str
    """The symbols that show that a line may be written in it."""
    backwards: bool = False


def _table(symbols: str, letters: str) -> dict[int, str]:
    return dict(zip(map(ord, symbols), letters, strict=True))


# Where "a" stands in: parenthesised (small, capital), negative circled, negative squared, regional
# indicators, outlined.
_FIRST_LETTERS = (0x249C, 0x1F110, 0x1F150, 0x1F170, 0x1F1E6, 0x1CCD6)
_ENCLOSED = {first + at: letter for first in _FIRST_LETTERS for at, letter in enumerate(ascii_lowercase)}
_BRAILLE = _table("⠁⠃⠉⠙⠑⠋⠛⠓⠊⠚⠅⠇⠍⠝⠕⠏⠟⠗⠎⠞⠥⠧⠺⠭⠽⠵⠲⠂⠄⠖⠒⠤⠌", ascii_lowercase + ".,'!:-/")
_BRAILLE_CAPITAL_SIGN = {0x2820: ""}
_TURNED = (
    _table("ɐqɔpǝɟƃɥᴉɾʞlɯuodbɹsʇnʌʍxʎz", ascii_lowercase)
    | _table("∀ꓭƆꓷƎℲ⅁HIſꓘ˥WNOԀꝹᴚS⊥∩ΛMX⅄Z", ascii_lowercase)
    | _table("əᵷɓıꞁʃןⱯᗺᗡפ⅂ꓤ┴Ʇ˙',¡¿", "eggilllabdglrtt.,'!?")
)
# Other turned letters are common in Turkish, formulas and box drawing. Hardly a sentence lacks all of these.
_SURELY_TURNED = "ɐɹʇɥᴉƎᴚ"
_ALPHABETS = (
    Alphabet("enclosed letters", _ENCLOSED, "".join(map(chr, _ENCLOSED))),
    Alphabet("Braille", _BRAILLE | _BRAILLE_CAPITAL_SIGN, "".join(map(chr, _BRAILLE))),
    Alphabet("upside-down letters", _TURNED, _SURELY_TURNED, backwards=True),
    Alphabet("upside-down letters", _TURNED, _SURELY_TURNED),
)


def transliterated(text: str, unusual: set[str]) -> Iterator[tuple[int, int, str, str]]:
    """Each run of lines that use a substitute alphabet: its span, what it reads, and the alphabet's name."""
    for name, letters, signs, backwards in _ALPHABETS:
        if unusual.isdisjoint(signs):
            continue
        gap = rf"[^{signs}\n]{{0,{_REACH}}}+"
        for run in re.finditer(rf"[{signs}](?:{gap}(?:\n{gap})?[{signs}])*+{gap}", text):
            low = max(0, run.start() - _REACH)
            start = max(low, text.rfind("\n", low, run.start()) + 1)
            latin = text[start : run.end()].translate(letters)
            yield start, run.end(), latin[::-1] if backwards else latin, name
