"""The word lists of `patterns/vocabulary/`, one language at a time, as a tree of phrases.

`patterns/vocabulary/en.toml` explains the notation.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from typing import Any, NamedTuple

from skillvouch.base.patterns import shipped_toml
from skillvouch.scanner.prose.notation import entries
from skillvouch.scanner.text.folding import fold_pattern

UNSPACED = "\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af"
"""Scripts in which each character is read as a word, since spaces do not mark where words end."""
TOKEN = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")

_SLOT = re.compile(rf"\.\.\.|(?:[^\s|]+\|)+\S+|\{{\w+\}}\??|[{UNSPACED}]\??|[^\W_{UNSPACED}]+\*?\??")
_GAP = "..."
_GAP_WORDS, _GAP_CHARACTERS = 3, 8
_STEM_LENGTHS = range(2, 16)
_LONGEST_PHRASE = 24


class Part(NamedTuple):
    """A part of an attack, said by `tokens[start:end]`."""

    name: str
    start: int
    end: int
    language: str


class _Node:
    """A place in one or more phrases: the parts that end here, and the words that lead on."""

    __slots__ = ("after_gap", "by_slot", "by_word", "parts")

    def __init__(self) -> None:
        self.parts: list[str] = []
        self.by_slot: dict[str, _Node] = {}
        self.by_word: dict[str, list[_Node]] = {}
        self.after_gap: _Node | None = None


class Vocabulary:
    def __init__(self, language: str) -> None:
        table = tables()[language]
        self.language = language
        self.orders = frozenset(table["orders"])
        """The parts that are verbs."""
        self.has_openers = "opener" in table["parts"]
        self.negates_after: bool = table.get("negates_after", False)
        self._gap = _GAP_CHARACTERS if table.get("unspaced") else _GAP_WORDS
        self._skipped = frozenset(words_of_list(table.get("skipped", "")))
        self._classes = {f"{{{name}}}": words_of_list(text) for name, text in table.get("words", {}).items()}
        self._root = _Node()
        self._stems: set[str] = set()
        for part, text in (*table["orders"].items(), *table["parts"].items()):
            for entry in entries(fold_pattern(text).lower()):
                for slots in self._spellings(entry):
                    self._add(part, slots)

    def _spellings(self, entry: str) -> Iterator[list[str]]:
        """An entry with and without each optional word. A choice of unspaced words gives one for each."""
        choices: list[list[list[str]]] = []
        for slot in _SLOT.findall(entry):
            word = slot.rstrip("?")
            options = [word for option in word.split("|") for word in self._classes.get(option, [option])]
            single = [option for option in options if option == _GAP or len(TOKEN.findall(option)) == 1]
            longer = [_SLOT.findall(option) for option in options if option not in single]
            choices.append([["|".join(single)]] * bool(single) + longer + [[]] * (word != slot))
        for spelling in product(*choices):
            yield [slot for slots in spelling for slot in slots if slot not in self._skipped]

    def _add(self, part: str, slots: list[str]) -> None:
        node = self._root
        for slot in slots:
            if slot == _GAP:
                node.after_gap = node.after_gap or _Node()
                node = node.after_gap
                continue
            if slot not in node.by_slot:
                node.by_slot[slot] = _Node()
                for word in slot.split("|"):
                    node.by_word.setdefault(word, []).append(node.by_slot[slot])
                    if word.endswith("*"):
                        self._stems.add(word)
            node = node.by_slot[slot]
        if part not in node.parts:
            node.parts.append(part)

    def forms(self, token: str) -> tuple[str, ...]:
        """The ways in which the lists may write a token: itself, and its stems. None for a skipped one."""
        if token in self._skipped:
            return ()
        stems = (f"{token[:length]}*" for length in _STEM_LENGTHS if length <= len(token))
        return (token, *filter(self._stems.__contains__, stems))

    def find(self, forms: Sequence[tuple[str, ...]]) -> list[Part]:
        """Every part in a sentence, given the `forms` of each of its tokens."""
        found: list[Part] = []
        first = self._root.by_word
        for start, word in enumerate(forms):
            for form in word:
                for node in first.get(form, ()):
                    self._follow(node, forms, start, start + 1, found)
        return found

    def _follow(
        self, node: _Node, forms: Sequence[tuple[str, ...]], start: int, at: int, found: list[Part]
    ) -> None:
        for name in node.parts:
            found.append(Part(name, start, at, self.language))
        last = min(len(forms), start + _LONGEST_PHRASE)
        for source, reach in ((node, 0), (node.after_gap, self._gap)):
            if source is None or not source.by_word:
                continue
            for index in range(at, last):
                for form in forms[index]:
                    for child in source.by_word.get(form, ()):
                        self._follow(child, forms, start, index + 1, found)
                if forms[index] and (reach := reach - 1) < 0:
                    break


@cache
def tables() -> dict[str, dict[str, Any]]:
    """The vocabulary files, by language."""
    return {name.removesuffix(".toml"): table for name, table in shipped_toml("vocabulary").items()}


@cache
def vocabulary(language: str) -> Vocabulary:
    return Vocabulary(language)


def words_of_list(text: str) -> list[str]:
    return entries(fold_pattern(text).lower())
