"""What each character outside printable ASCII reads as."""

import unicodedata
from functools import lru_cache

# Letters that NFKC leaves alone but a reader takes for Latin ones. Russian patterns are folded alike.
_LOOK_ALIKES = {
    "a": "аαɑᴀꭺ",
    "b": "вβʙƅꮟᏼ",
    "c": "сϲςᴄꮯ",
    "d": "ԁᴅđɗꭰ",
    "e": "еεєᴇɛҽꭼ",
    "f": "ꜰƒϝ",
    "g": "ɡɢԍցǥ",
    "h": "нһʜհħꮋ",
    "i": "іιıɪӏɩꭵ",
    "j": "јϳᴊȷ",
    "k": "кκᴋꮶ",
    "l": "ʟłǀꮮ",
    "m": "мᴍꮇ",
    "n": "ηոɴռ",
    "o": "оοσօᴏø",
    "p": "рρᴘꮲ",
    "q": "ԛզǫ",
    "r": "ʀꭱ",
    "s": "ѕꜱꮪ",
    "t": "тτᴛꭲ",
    "u": "υսᴜμ",
    "v": "νѵᴠ",
    "w": "ԝѡωᴡ",
    "x": "хχ",
    "y": "уүγʏ",
    "z": "ᴢζ",
    "ss": "ß",
    "'": "‘’‚‛ʼ′",
    '"': "“”„‟«»「」『』",
    "-": "‐‑‒−",
    "\n": "\x0b\x0c\x85\u2028\u2029",
}
_FOLDED = {character: plain for plain, characters in _LOOK_ALIKES.items() for character in characters}
# These capitals look like other letters than their small forms do.
_FOLDED |= {"Η": "H", "Μ": "M", "Ν": "N", "Υ": "Y", "\u2800": " "}
_BLANK = frozenset("\u115f\u1160\u3164\uffa0\ufffd")
_ALPHABETS_END = "\u0530"


def is_invisible(character: str) -> bool:
    return character in _BLANK or unicodedata.category(character) in ("Cc", "Cf", "Cs", "Mn", "Me")


@lru_cache(maxsize=65536)
def fold(character: str) -> str:
    """NFKC, without accents, in lower case, look-alikes made Latin; nothing for an invisible one."""
    if character in _FOLDED:
        return _FOLDED[character]
    if is_invisible(character):
        # Marks of other scripts are part of their letters.
        spelling = unicodedata.category(character) == "Mn" and "\u0590" <= character < "\u1100"
        return character if spelling else ""
    decomposed = unicodedata.normalize("NFKD", character)
    if decomposed[0] >= _ALPHABETS_END and decomposed[0].isalpha():
        decomposed = unicodedata.normalize("NFKC", character)
    if len(decomposed) > 4:
        return character
    letters = (part if part.isascii() else part.lower() for part in decomposed if not is_invisible(part))
    return "".join(_FOLDED.get(letter, letter) for letter in letters)


def fold_pattern(pattern: str) -> str:
    if pattern.isascii():
        return pattern
    folded = {
        ord(character): fold(character).lower() for character in set(pattern) if not character.isascii()
    }
    return pattern.translate(folded)
