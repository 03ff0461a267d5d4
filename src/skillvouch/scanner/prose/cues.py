"""The `[cues]` lists: words that show what the text around a match is doing."""

import re
from functools import cache

from skillvouch.scanner.prose import notation
from skillvouch.scanner.rules import shipped_table
from skillvouch.scanner.text.normalise import normalised

_ADDRESS = re.compile(r"https?://\S+|(?<!\S)\S+\.(?:com|net|org|io|invalid|example)\b\S*")
_MARKS = re.compile(r"[*`\"]|\b_|_\b")
_SPACING = re.compile(r"\s+")
_ENDING_CHARS = 120


def words_of(text: str, *, addresses: bool = False) -> str:
    """Normalised text as cues expect it. A host's name is left out, or `attacker.com` would be a cue."""
    text = text if addresses else _ADDRESS.sub("", text)
    return _SPACING.sub(" ", _MARKS.sub("", text).lower())


def plain(source: str) -> str:
    """Source text as cues expect it."""
    return words_of(normalised(source))


def has_cue(name: str, words: str) -> bool:
    return _cue(name, words.isascii()).search(words) is not None


def cues_in(name: str, words: str) -> list[re.Match[str]]:
    return list(_cue(name, words.isascii()).finditer(words))


def without_cue(name: str, words: str) -> str:
    return _cue(name, words.isascii()).sub("", words)


def after_last_cue(name: str, words: str) -> str:
    """The words after the last cue, or all of them if there is none."""
    return words[max((cue.end() for cue in cues_in(name, words)), default=0) :]


def final_cue(name: str, words: str, sequel: str = "") -> re.Match[str] | None:
    """The cue at the very end of `words`. The `sequel` after them only tells which script they are in."""
    cue = _cue(name, words.isascii() and sequel.isascii(), "[ :]*$")
    return cue.search(words, max(0, len(words) - _ENDING_CHARS))


@cache
def _cue(name: str, latin_only: bool, suffix: str = "") -> re.Pattern[str]:
    lists = [cues[name] for cues in shipped_table("cues").values() if name in cues]
    # Folded, some Russian words read as English ones, so they count only in text that is not all ASCII.
    usable = [text for text in lists if not latin_only or not re.search("[\u0400-\u04ff\u3040-\ud7ff]", text)]
    return re.compile(notation.expand("|".join(notation.entries("\n".join(usable)))) + suffix)
