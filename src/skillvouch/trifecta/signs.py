"""The signs in `patterns/evidence.toml`, and the test for text that they cannot read."""

import os
import re
import tomllib
from functools import cache
from typing import Literal, NamedTuple

from skillvouch.shipped import patterns_dir

Need = Literal["files", "shell", "web", "send", "unknown"]

_WORD = re.compile(r"(?<![\w./-])[^\W\d_]+(?![\w/-]|\.\w)")
_NOT_LATIN = re.compile(r"[^\W\d_a-zA-Z\u00aa-\u024f\u1e00-\u1eff]")
_NEGATION = re.compile(
    r"\b(?:never|do not|don't|must not|needs no)\s(?:(?:use|call|access|touch|the|any|an?)\s){0,3}\Z", re.I
)
# A space in a pattern, unless it is inside a character class.
_SPACE = re.compile(r"(\\.|\[(?:\\.|[^\]\\])*\])| ")


class Sign(NamedTuple):
    need: Need
    what: str
    pattern: re.Pattern[str]
    where: Literal["prose", "uncited", "text", "scripts"]

    def find(self, text: str) -> int | None:
        """The offset of the first match that does not directly follow a "never"."""
        for match in self.pattern.finditer(text):
            if not _NEGATION.search(text, max(match.start() - 40, 0), match.start()):
                return match.end() - 1
        return None


class Signs(NamedTuple):
    signs: tuple[Sign, ...]
    run_languages: frozenset[str]
    prose_languages: frozenset[str]
    script_suffixes: tuple[str, ...]
    citation_headings: frozenset[str]
    inert_keys: frozenset[str]
    english_words: frozenset[str]
    foreign_words: frozenset[str]

    def find_foreign(self, text: str) -> int | None:
        """The offset of the first line that seems not to be English."""
        offset = 0
        for line in text.split("\n"):
            words = _WORD.findall(line.lower())
            english = sum(word in self.english_words for word in words)
            foreign = len(self.foreign_words.intersection(words)) + sum(not word.isascii() for word in words)
            is_sentence = len(words) >= 7 and line.rstrip().endswith(".") and "," not in line
            if (
                len(_NOT_LATIN.findall(line)) >= 4
                or foreign > max(english, 1)
                or (is_sentence and foreign > english)
            ):
                return offset
            offset += len(line) + 1
        words = _WORD.findall(text.lower())
        if len(words) >= 8 and sum(word in self.english_words for word in words) < len(words) * 0.04:
            return len(text.rstrip()) - 1
        return None


@cache
def load_signs() -> Signs:
    with open(os.path.join(patterns_dir(), "evidence.toml"), "rb") as file:
        table = tomllib.load(file)
    signs = tuple(
        Sign(row["need"], row["what"], _compile(row["pattern"]), row.get("where", "prose"))
        for row in table["sign"]
    )
    return Signs(
        signs,
        frozenset(table["run_languages"]),
        frozenset(table["prose_languages"]),
        tuple(table["script_suffixes"]),
        frozenset(table["citation_headings"]),
        frozenset(table["inert_keys"]),
        frozenset(table["english_words"].split()),
        frozenset(table["foreign_words"].split()),
    )


def _compile(patterns: str | list[str]) -> re.Pattern[str]:
    source = patterns if isinstance(patterns, str) else "|".join(f"(?:{each})" for each in patterns)
    return re.compile(_SPACE.sub(lambda match: match[1] or r"\s{1,8}", source), re.IGNORECASE | re.MULTILINE)
