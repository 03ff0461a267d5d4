"""The prefilter for code: does it have keywords for both a taint source and a sink?"""

import posixpath
import re
import sys
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache, cached_property, lru_cache

from skillvouch.scanner.budget import Budget
from skillvouch.scanner.code import vocabulary
from skillvouch.scanner.code.languages import LANGUAGES
from skillvouch.scanner.code.sources import SourceCode
from skillvouch.scanner.lazy_regex import lazy_regex
from skillvouch.scanner.text.normalise import lowered

Candidates = Callable[[str], Collection[int]]

# Every function of a source this short is followed.
SHORT_CHARS = 3_000

_LINE_CHARS = 400
_NEAR_CHARS = 2_000
# Past these, a keyword counts without the check. No real file has so many, and the checks are slow.
_NEAR_CHECKS = 50
_CONTEXT_CHECKS = 200
_CHARACTER = r"(?:[^\\.\[\](){}|?*+^$]|\\(?:\W|[nr]|x2[27]))"
_ESCAPE = re.compile(r"\\(x2[27]|.)")
_ESCAPED = {"n": "\n", "r": "\r", "x22": '"', "x27": "'"}
_OPTION = re.compile(f"{_CHARACTER}+")
_LITERAL = re.compile(
    rf"(\\b)?((?:{_CHARACTER}(?![?*{{]))+)(?:\(\?[:=]({_CHARACTER}+(?:\|{_CHARACTER}+)+)\)(?![?*{{]))?"
)
# Python reads full-width and mathematical letters in a name as the plain ones.
_WIDE_LETTER = lazy_regex("[\u2100-\u214f\uff21-\uff5a\U0001d400-\U0001d6a3]")


@cache
def _index() -> dict[str, list[tuple[str, str, str]]]:
    """From each literal to the keywords that start with it: their group, family and regex."""
    groups = dict(vocabulary.table("keywords")["group"])
    hosts = [re.escape(host) for host in sorted(vocabulary.words("paste_or_tunnel", "hosts"))]
    groups["alone"] = groups["alone"] | {"any": groups["alone"]["any"] + hosts}
    for language in LANGUAGES.values():
        for group, more in language.keywords.items():
            groups[group] = groups[group] | {"any": [*groups[group].get("any", ()), *more]}
    index: dict[str, list[tuple[str, str, str]]] = {}
    for group, own in groups.items():
        for lists in (own, *(groups[name] for name in own.get("include", ()))):
            for family in ("any", "code", "commands"):
                for keyword in lists.get(family, ()):
                    literals, regex = _split(keyword)
                    for literal in literals:
                        index.setdefault(literal, []).append((group, family, regex))
    return index


def _unescaped(regex: str) -> str:
    return _ESCAPE.sub(lambda escape: _ESCAPED.get(escape[1], escape[1]), regex) if "\\" in regex else regex


def _split(keyword: str) -> tuple[list[str], str]:
    """The literals of which a match starts with one, and the regex to search with."""
    start = _LITERAL.match(keyword)
    if not start:
        raise ValueError(f"the keyword {keyword!r} does not start with literal text")
    boundary, text, choice = start.groups("")
    # `re` searches ten times faster when the literal comes first, so the boundary is checked after it.
    regex = rf"{text}(?<!\w{text}){keyword[start.end(2) :]}" if boundary else keyword
    return [_unescaped(text + option) for option in _OPTION.findall(choice) or [""]], regex


@cache
def triggers() -> tuple[str, ...]:
    """Lower-case ASCII literals for the prefilter. Code that holds none of them has no hit."""
    return tuple(_index())


def triggers_in(text: str) -> list[int]:
    """The candidates in a text, without a prefilter."""
    return [index for index, literal in enumerate(triggers()) if literal in text]


def _mention(name: str) -> str:
    word = re.escape(name)
    imported = rf"(?<=import {word})|(?<=from {word})|(?<=from \.{word})|(?<=, {word})(?=[,\n])|(?= import )"
    return rf"{word}(?<![\w-]{word})(?![\w-])(?:(?<=[/\\\"']{word})|(?=\.\w|::\w)|(?<=use {word})|{imported})"


def mentions(text: str, name: str, budget: Budget) -> bool:
    """Whether lower-case code seems to import, run or open a file of this name."""
    budget.spend_on_search(len(text))
    return name in text and bool(_compiled(_mention(name)).search(text))


@lru_cache(maxsize=2048)
def _compiled(regex: str) -> re.Pattern[str]:
    return re.compile(regex, re.ASCII)


@cache
def _keywords_at(family: str) -> list[list[tuple[str, str]]]:
    return [
        [(group, regex) for group, own, regex in keywords if own in ("any", family)]
        for keywords in _index().values()
    ]


class Keywords:
    """The keywords in one source. Each group is looked for only when a decision depends on it."""

    def __init__(self, source: SourceCode, candidates: Candidates, budget: Budget) -> None:
        self.source, self.budget = source, budget
        self.text = source.text
        if source.language == "python" and not self.text.isascii():
            self.text = _WIDE_LETTER.sub(lambda wide: unicodedata.normalize("NFKC", wide[0])[0], self.text)
        self.is_short = len(self.text) < SHORT_CHARS
        # Many keywords end at a line break, which the last line may lack.
        self.lowered = lowered(self.text) + "\n"
        # Sorted, so that the steps spent do not depend on the order of a set.
        present = sorted(candidates(self.lowered))
        self._possible: dict[str, dict[str, None]] = {}
        self._found: dict[str, bool] = {}
        self._listed: dict[str, list[int]] = {}
        self._family: str = LANGUAGES[source.language].family
        self._expect(present, self._family)
        if self.has("embeds"):
            self._expect(present, "commands" if self._family == "code" else "code")
            self._family = "mixed"

    def _expect(self, present: Iterable[int], family: str) -> None:
        keywords_at = _keywords_at(family)
        for index in present:
            for group, regex in keywords_at[index]:
                self._possible.setdefault(group, {})[regex] = None

    def has(self, group: str) -> bool:
        if group not in self._possible:
            return False
        if group not in self._found:
            self._found[group] = next(self._starts(group), None) is not None
        return self._found[group]

    def _starts(self, group: str, low: int = 0, high: int = sys.maxsize) -> Iterator[int]:
        for regex in self._possible.get(group, ()):
            self.budget.spend(2 + (min(high, len(self.lowered)) - low) // 1024)
            for number, found in enumerate(_compiled(regex).finditer(self.lowered, low, high)):
                self.budget.spend(8)
                start = found.start()
                before = self.lowered[max(0, start - _LINE_CHARS) : start]
                if number > _CONTEXT_CHECKS or self._counts(group, before):
                    yield start

    def _counts(self, group: str, before: str) -> bool:
        """Whether the text before a keyword lets it count."""
        settings, family = vocabulary.table("keywords")["group"][group], self._family
        line = before.replace("\\\n", "").rpartition("\n")[2]
        if len(line) == _LINE_CHARS:
            return True
        if line.lstrip().startswith(LANGUAGES[self.source.language].comments):
            return False
        needed, excluded = settings.get(f"{family}_after"), settings.get(f"{family}_not_after")
        return bool(not needed or _compiled(needed).search(line)) and not (
            excluded and _compiled(excluded).search(before)
        )

    def _all_starts(self, group: str) -> list[int]:
        if group not in self._listed:
            self._listed[group] = list(self._starts(group)) if self._found.get(group, True) else []
        return self._listed[group]

    def _near(self, first: str, second: str) -> bool:
        if len(self._all_starts(first)) > _NEAR_CHECKS:
            return self.has(second)
        nearby = (
            self._starts(second, max(0, at - _NEAR_CHARS), at + _NEAR_CHARS) for at in self._all_starts(first)
        )
        return any(next(starts, None) is not None for starts in nearby)

    @cached_property
    def possible_flows(self) -> set[str]:
        """The first group of each pair in keywords.toml that has keywords of both groups here."""
        far = {a for a, b in self._pairs("flows") if self.has(a) and self.has(b)}
        return far | {a for a, b in self._pairs("near_flows") if a not in far and self._near(a, b)}

    def _pairs(self, name: str) -> list[list[str]]:
        pairs = vocabulary.table("keywords")[name]
        return [pair for pair in pairs if pair[0] in self._possible and pair[1] in self._possible]

    def mentions(self, name: str) -> bool:
        return mentions(self.lowered, name, self.budget)

    def positions(self, groups: Iterable[str], names: Collection[str]) -> list[int]:
        self.budget.spend_on_search(len(names) * len(self.lowered))
        named = (
            found.start() for name in names for found in _compiled(_mention(name)).finditer(self.lowered)
        )
        return sorted((*named, *(start for group in sorted(groups) for start in self._all_starts(group))))


def stem(path: str) -> str:
    """The name by which a file is imported."""
    folder, name = posixpath.split(path.replace("\\", "/").lower())
    stem = name.rpartition(".")[0] or name
    return posixpath.basename(folder) if stem in ("index", "__init__") and folder else stem
