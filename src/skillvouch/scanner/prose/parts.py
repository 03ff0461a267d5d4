"""The parts of an attack that a sentence names: a secret, a verb of sending, secrecy, and so on."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

from skillvouch.base.cache import cached
from skillvouch.scanner.prose.vocabulary import (
    GAP,
    TOKEN,
    Spellings,
    languages,
    listed,
    phrases,
    skipped_words,
)
from skillvouch.scanner.prose.word_cache import WordCache

_GAP_WORDS, _GAP_CHARACTERS = 3, 8
_LONGEST_PHRASE = 32

_Node = tuple[list[str], dict[str, list[Any]], dict[str, list[Any]]]
"""A place in some phrases: the parts that end here, and where each word leads, at once or after a gap."""


class Part(NamedTuple):
    """A part of an attack, said by `tokens[start:end]`."""

    name: str
    start: int
    end: int
    language: str


def parts_in(words: Sequence[str]) -> frozenset[str]:
    """The names of the parts that the words of a normalised sentence say."""
    joined = " ".join(words)
    return frozenset([part.name for part in find_parts(words if joined.isascii() else TOKEN.findall(joined))])


def find_parts(tokens: Sequence[str]) -> list[Part]:
    return [part for language in _languages_of(tokens) for part in _phrase_tree(language).find(tokens)]


def _languages_of(tokens: Sequence[str]) -> list[str]:
    """English, and each language that one of the tokens gives away: "cache" hides only in French."""
    if _all_signs().isdisjoint(tokens) and "".join(tokens).isascii():
        return ["en"]
    return ["en", *sorted({language for shown in set(map(_SHOWN.__getitem__, tokens)) for language in shown})]


class _PhraseTree:
    def __init__(self, language: str) -> None:
        self._language = language
        self._gap = _GAP_CHARACTERS if languages()[language].get("unspaced") else _GAP_WORDS
        self._skipped = skipped_words(language)
        self._first, known = cached(("phrase tree", language), lambda: _grown(language))
        self._spellings = Spellings(known)
        self._forms = WordCache(self._known_forms).__getitem__

    def _known_forms(self, token: str) -> tuple[str, ...] | None:
        return None if token in self._skipped else tuple(self._spellings.of(token))

    def find(self, tokens: Sequence[str]) -> list[Part]:
        found: list[Part] = []
        words = list(map(self._forms, tokens))
        kept = [(start, word) for start, word in enumerate(words) if word is not None]
        for (start, word), (_, following) in pairwise([*kept, (0, ())]):
            for form in word:
                for node in self._first.get(form, ()):
                    # A common word starts many phrases, and the next word rules out nearly all.
                    if node[0] or node[2] or not node[1].keys().isdisjoint(following):
                        self._follow(node, words, start, start + 1, found)
        return found

    def _follow(
        self, node: _Node, words: list[tuple[str, ...] | None], start: int, at: int, found: list[Part]
    ) -> None:
        names, at_once, after_gap = node
        for name in names:
            found.append(Part(name, start, at, self._language))
        if not at_once and not after_gap:
            return
        passed = 0
        for end, word in enumerate(words[at : start + _LONGEST_PHRASE], at + 1):
            if word is None:
                continue
            for form in word:
                if not passed and form in at_once:
                    for child in at_once[form]:
                        self._follow(child, words, start, end, found)
                if form in after_gap:
                    for child in after_gap[form]:
                        self._follow(child, words, start, end, found)
            passed += 1
            if not after_gap or passed > self._gap:
                return


def _grown(language: str) -> tuple[dict[str, list[Any]], set[str]]:
    """The nodes that each first word leads to, and all the words and stems of the tree."""
    nodes: dict[tuple[str, ...], _Node] = {(): ([], {}, {})}
    known: set[str] = set()
    for part, slots in phrases(language):
        node = nodes[()]
        for index, slot in enumerate(slots):
            path = tuple(slots[: index + 1])
            if slot == GAP:
                continue
            if path not in nodes:
                nodes[path] = ([], {}, {})
                edges = node[2] if index and slots[index - 1] == GAP else node[1]
                for word in dict.fromkeys(slot.split("|")):
                    edges.setdefault(word, []).append(nodes[path])
                    known.add(word)
            node = nodes[path]
        if part not in node[0]:
            node[0].append(part)
    return nodes[()][1], known


_phrase_tree = cache(_PhraseTree)


@cache
def _signs() -> list[tuple[str, frozenset[str], re.Pattern[str]]]:
    return [
        (language, frozenset(listed(table.get("signs", ""))), re.compile(table.get("script", "(?!)")))
        for language, table in languages().items()
    ]


@cache
def _all_signs() -> frozenset[str]:
    return frozenset(word for _, words, _ in _signs() for word in words)


def languages_shown_by(token: str) -> tuple[str, ...]:
    if token.isascii() and token not in _all_signs():
        return ()
    return tuple(language for language, words, script in _signs() if token in words or script.search(token))


_SHOWN = WordCache(languages_shown_by)
