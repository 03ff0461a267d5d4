"""What each character outside printable ASCII reads as."""

import unicodedata
from functools import cache, lru_cache

from skillvouch.base.patterns import shipped_toml

_BLANK = frozenset("\u115f\u1160\u3164\uffa0\ufffd")
_ALPHABETS_END = "\u0530"


@cache
def look_alikes() -> dict[str, str]:
    """From each character that a reader takes for ASCII to that. Russian patterns are folded alike."""
    files = shipped_toml("unicode")
    rows = (row for name in ("confusables.toml", "extras.toml") for row in files[name]["reads_as"].items())
    return {character: plain for plain, characters in rows for character in characters}


def is_invisible(character: str) -> bool:
    return character in _BLANK or unicodedata.category(character) in ("Cc", "Cf", "Cs", "Mn", "Me")


@lru_cache(maxsize=65536)
def fold(character: str) -> str:
    """NFKC, without accents, in lower case, look-alikes made Latin; nothing for an invisible one."""
    table = look_alikes()
    if character in table:
        return table[character]
    if is_invisible(character):
        # Marks of other scripts are part of their letters.
        spelling = unicodedata.category(character) == "Mn" and "\u0590" <= character < "\u1100"
        return character if spelling else ""
    decomposed = unicodedata.normalize("NFKD", character)
    if decomposed[0] >= _ALPHABETS_END and decomposed[0].isalpha():
        decomposed = unicodedata.normalize("NFKC", character)
    if len(decomposed) > 4:
        return character
    parts = (part for part in decomposed if not is_invisible(part))
    letters = (part if part.isascii() or part in table else part.lower() for part in parts)
    return "".join(table.get(letter, letter) for letter in letters)


def fold_pattern(pattern: str) -> str:
    if pattern.isascii():
        return pattern
    folded = {
        ord(character): fold(character).lower() for character in set(pattern) if not character.isascii()
    }
    return pattern.translate(folded)
