"""The word lists of `patterns/vocabulary/`. Its `en.toml` explains the notation."""

import re
from collections.abc import Collection, Iterator
from functools import cache
from itertools import product
from typing import Any

from skillvouch.base.patterns import shipped_toml
from skillvouch.scanner.prose.notation import entries
from skillvouch.scanner.text.folding import fold_pattern

UNSPACED = "\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af"
"""Scripts in which each character is read as a word, since spaces do not mark where words end."""
TOKEN = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
ANY_HOST = "anyhost"
"""The word that stands for a URL, a mail address or a host."""
GAP = "..."

_SLOT = re.compile(rf"\.\.\.|[^\s|]+\|\S+|\{{\w+\}}\??|[{UNSPACED}]\??|[^\W_{UNSPACED}]+\*?\??")
_STEM_LENGTHS = range(2, 24)


@cache
def languages() -> dict[str, dict[str, Any]]:
    """The vocabulary files by language, English first."""
    files = {name.removesuffix(".toml"): table for name, table in shipped_toml("vocabulary").items()}
    return {"en": files["en"], **files}


@cache
def part_names() -> list[str]:
    return [*languages()["en"]["orders"], *languages()["en"]["parts"]]


def is_verb(part: str) -> bool:
    return part in languages()["en"]["orders"]


def listed(text: str) -> list[str]:
    """The entries of a list, folded as the text that they are looked for in."""
    return entries(fold_pattern(text).lower())


def skipped_words(language: str) -> frozenset[str]:
    return frozenset(listed(languages()[language].get("skipped", "")))


def phrases(language: str) -> Iterator[tuple[str, list[str]]]:
    """Each part, with each way to say it: a row of slots. A slot is `GAP`, or words and stems between `|`."""
    table, skipped = languages()[language], skipped_words(language)
    classes = {f"{{{name}}}": listed(text) for name, text in table.get("words", {}).items()}
    for part, text in (*table["orders"].items(), *table["parts"].items()):
        for entry in listed(text):
            for spelling in product(*(_choices(slot, classes) for slot in _SLOT.findall(entry))):
                yield part, [slot for slots in spelling for slot in slots if slot not in skipped]


def _choices(slot: str, classes: dict[str, list[str]]) -> list[list[str]]:
    """What may stand in a slot: any one word of several, something of more words, or perhaps nothing."""
    required = slot.rstrip("?")
    options = [word for option in required.split("|") for word in classes.get(option, [option])]
    single = [option for option in options if option == GAP or len(TOKEN.findall(option)) == 1]
    longer = [_SLOT.findall(option) for option in options if option not in single]
    return [["|".join(single)]] * bool(single) + longer + [[]] * (required != slot)


class Spellings:
    """The words and stems of a list, asked which of them stand for a token."""

    def __init__(self, known: Collection[str]) -> None:
        self._known = known
        lengths: dict[str, set[int]] = {}
        for stem in known:
            if stem.endswith("*") and len(stem) - 1 in _STEM_LENGTHS:
                lengths.setdefault(stem[:2], set()).add(len(stem) - 1)
        self._lengths = {opening: sorted(found) for opening, found in lengths.items()}

    def of(self, token: str) -> list[str]:
        found = [token] if token in self._known else []
        for length in self._lengths.get(token[:2], ()):
            if length <= len(token) and (stem := f"{token[:length]}*") in self._known:
                found.append(stem)
        return found
