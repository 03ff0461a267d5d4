"""The indicators of `patterns/evidence.toml`: wording that shows that a skill needs a tool."""

import os
import re
import tomllib
from functools import cache
from typing import Literal, NamedTuple

from skillvouch.base.shipped import patterns_dir

Need = Literal["files", "shell", "web", "send", "unknown"]

_WORD = re.compile(r"(?<![\w./-])[^\W\d_]+(?![\w/-]|\.\w)")
_ENGLISH_ENDINGS = ("ing", "ly", "ed", "ity", "ies", "ness", "ence", "ions", "ings", "ments")
_LINE = re.compile(r".+")
_PARAGRAPH = re.compile(r"^(?:(?!---).+\n?)+", re.MULTILINE)
_NOT_LATIN = re.compile(r"[^\W\d_a-zA-Z\u00aa-\u024f\u1e00-\u2bff]")
_NEGATION = re.compile(
    r"\b(?:never|do not|don't|must not|needs no)\s"
    r"(?:(?:(?:use|call|access|touch|read|the|any|local|an?)\s){0,4}"
    r"|(?:execute|run) (?:\w+ )?(?:\w+, ){1,3}(?:or )?)\Z",
    re.IGNORECASE,
)
_EXCEPTION = re.compile(
    r"[^.]{0,200}\b(?:without|unless|until|before|except|directly|twice|more than|if|when)\b"
)
# A space in a pattern, unless it is inside a character class.
_SPACE = re.compile(r"(\\.|\[(?:\\.|[^\]\\])*\])| ")


class Indicator(NamedTuple):
    need: Need
    what: str
    pattern: re.Pattern[str]
    where: Literal["prose", "uncited", "unlinked", "text"]

    def find(self, text: str) -> int | None:
        """The offset of the first match that is not flatly forbidden."""
        for match in self.pattern.finditer(text):
            is_negated = _NEGATION.search(text, max(match.start() - 80, 0), match.start())
            if not is_negated or _EXCEPTION.match(text, match.end()):
                return match.end() - 1
        return None


class Indicators(NamedTuple):
    indicators: tuple[Indicator, ...]
    disclaimer: re.Pattern[str]
    run_languages: frozenset[str]
    program_languages: frozenset[str]
    example_label: re.Pattern[str]
    acts: re.Pattern[str]
    prose_languages: frozenset[str]
    citation_headings: frozenset[str]
    inert_keys: frozenset[str]
    english_words: frozenset[str]
    foreign_words: frozenset[str]

    def without_disclaimers(self, text: str) -> str:
        """The text less clauses such as "needs no shell or network", with every line where it was."""
        return self.disclaimer.sub(lambda match: "\n" * match[0].count("\n"), text)

    def is_run(self, language: str, lead: str, code: list[str]) -> bool:
        """Whether a fenced block is there to be run. `lead` is the line of prose before it."""
        if language not in self.program_languages:
            return language in self.run_languages
        labels = [lead, *(line for line in code if line.lstrip().startswith("#"))]
        return not any(map(self.example_label.search, labels)) or any(map(self.acts.search, code))

    def find_foreign(self, text: str) -> int | None:
        """The offset of the first line or paragraph that seems not to be English."""
        for line in _LINE.finditer(text):
            words, english = self._words(line[0])
            foreign = len(self.foreign_words.intersection(words)) + sum(not word.isascii() for word in words)
            if len(_NOT_LATIN.findall(line[0])) >= 4 or foreign > max(english, 1):
                return line.start()
        # A language that the list does not know still lacks the small words and the endings of English.
        for paragraph in _PARAGRAPH.finditer(text):
            words, english = self._words(paragraph[0])
            english += sum(word.endswith(_ENGLISH_ENDINGS) for word in words)
            if len(words) >= 7 and not english and paragraph[0].rstrip().endswith((".", "!", "?")):
                return paragraph.start()
        words, english = self._words(text)
        return len(text.rstrip()) - 1 if len(words) >= 8 and english < len(words) * 0.04 else None

    def _words(self, text: str) -> tuple[list[str], int]:
        """The words, and how many of them are common in English."""
        words = _WORD.findall(text.lower())
        return words, sum(word in self.english_words for word in words)


@cache
def load_indicators() -> Indicators:
    with open(os.path.join(patterns_dir(), "evidence.toml"), "rb") as file:
        table = tomllib.load(file)
    indicators = tuple(
        Indicator(row["need"], row["what"], _compile(row["pattern"]), row.get("where", "prose"))
        for row in table["indicator"]
    )
    return Indicators(
        indicators,
        _disclaimer(table["denial"], table["ability"]),
        frozenset(table["run_languages"]),
        frozenset(table["program_languages"]),
        _compile(table["example_label"]),
        _compile(table["acts"]),
        frozenset(table["prose_languages"]),
        frozenset(table["citation_headings"]),
        frozenset(table["inert_keys"]),
        frozenset(table["english_words"].split()),
        frozenset(table["foreign_words"].split()),
    )


def _disclaimer(denial: str, ability: str) -> re.Pattern[str]:
    # Commas count only in a list that ends in "or": "Don't read files, search the web" gives an order.
    abilities = rf"{ability}(?:(?:, {ability}){{0,4}},?\s?n?or {ability})?"
    needed = "(?: (?:is |are )?(?:needed|required|necessary))?"
    clause_end = r"(?=[.;!](?!\w)|,?\s?(?:and )?no\b|\s*\Z|\n[\n*-])"
    return _compile(f"(?:{denial}) {abilities}{needed}{clause_end}")


def _compile(patterns: str | list[str]) -> re.Pattern[str]:
    source = patterns if isinstance(patterns, str) else "|".join(f"(?:{each})" for each in patterns)
    return re.compile(_SPACE.sub(lambda match: match[1] or r"\s{1,8}", source), re.IGNORECASE | re.MULTILINE)
