"""Prefilter literals: the words that any match of a shipped pattern must contain.

They are spelt as the index spells text: lower-case words, with one space for whatever lies between two.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache, reduce
from typing import NamedTuple

from skillvouch.scanner.prose.notation import CHARACTER_CLASS, is_latin, word_list
from skillvouch.scanner.rules import shipped_table
from skillvouch.scanner.text.folding import fold_pattern

Literals = frozenset[str]

_TOKEN = re.compile(
    rf"(\(\?<?[=!]|\(|\)|\||\{{[a-z_]+\}}|~\d+|\\.|{CHARACTER_CLASS}|(?:[^\W_]| )+(?![?*+]|\{{\d)|.)"
    r"([?*+]\??|\{[\d,]+\}\??)?"
)
_SEPARATORS = re.compile(r"[\0-/:-@\[-`{-\x7f]+")
_MOST_SPELLINGS = 16
_RARE_ENOUGH = 3
_EMPTY, _SPACE = frozenset([""]), frozenset([" "])


class RequiredLiterals(NamedTuple):
    """Literals of which a match holds at least one."""

    literals: Literals
    words_before: int
    """Roughly how many words may lie between the step before and this one."""

    @property
    def cost(self) -> float:
        return _cost(self.literals)


class _Part(NamedTuple):
    exact: Literals | None = None
    """Every spelling of the part, when there are few."""
    needs: Literals | None = None
    words: int = 0
    branches: tuple[tuple["_Part", ...], ...] = ()
    marks: str = ""
    """Punctuation of which the part holds at least one."""
    ends_word: bool = False
    """Whether it ends with a space, unless it is left out."""


def steps(pattern: str) -> list[RequiredLiterals]:
    """What a match must contain, in order."""
    edge = _Part(_SPACE if is_latin(pattern) else _EMPTY)
    return list(_steps([edge, *_sequence(pattern)]))


def marks(pattern: str) -> str:
    """Punctuation of which a match holds at least one, if there is any such."""
    return next((part.marks for part in _sequence(pattern) if part.marks), "")


@cache
def _sequence(pattern: str) -> list[_Part]:
    branches = _parse(fold_pattern(pattern))
    return branches[0] if len(branches) == 1 else [_either(branches)]


def _parse(pattern: str) -> list[list[_Part]]:
    stack: list[tuple[str, list[list[_Part]]]] = [("", [[]])]
    for token, count in _TOKEN.findall(pattern):
        if token[0] == "(":
            stack.append((token, [[]]))
        elif token == "|":
            stack[-1][1].append([])
        elif token != ")":
            stack[-1][1][-1].append(_counted(_atom(token), count))
        elif (group := stack.pop())[0] == "(":
            stack[-1][1][-1].append(_counted(_either(group[1]), count))
    return stack[0][1]


@cache
def _atom(token: str) -> _Part:
    if token[0] == "{":
        edge = _Part(_SPACE if is_latin(token) else _EMPTY)
        entries = _parse(fold_pattern(word_list(token[1:-1])))
        return _either([[edge, *entry, edge] for entry in entries])._replace(branches=())
    if token[0] == "~" and token[1:]:
        # What a pattern takes for one word, such as a URL, may be several here.
        return _Part(words=2 * int(token[1:]))
    if token in ("^", "$", r"\K", r"\b"):
        return _Part(_SPACE if token == r"\b" else _EMPTY)
    if token == "." or re.search(r"\\[A-Za-z]|\[\^|\w-\w", token):
        return _Part()
    spellings = token[1:-1] if token[0] == "[" else [token]
    mark = token[-1] if token in ("<", "=", ":", r"\[", r"\|") else ""
    return _Part(frozenset(_SEPARATORS.sub(" ", spelling) for spelling in spellings), marks=mark)


def _counted(part: _Part, count: str) -> _Part:
    if not count:
        return part
    if count[0] == "?":
        return _Part(part.exact and part.exact | _EMPTY, None, part.words, ends_word=part.ends_word)
    times = re.findall(r"\d+", count)
    words = (part.words or 1) * int(times[-1]) if times else part.words + 4
    return _Part(
        None, None if count.startswith(("*", "{0")) else _needs([[part]]), words, ends_word=part.ends_word
    )


def _either(branches: Sequence[Sequence[_Part]]) -> _Part:
    spellings = [reduce(_joined, [_EMPTY, *(part.exact for part in branch)]) for branch in branches]
    exact = frozenset[str]().union(*filter(None, spellings)) if all(spellings) else None
    marks = [next((part.marks for part in branch if part.marks), "") for branch in branches]
    return _Part(
        exact if exact and len(exact) <= _MOST_SPELLINGS else None,
        _needs(branches),
        max(sum(part.words for part in branch) for branch in branches),
        tuple(map(tuple, branches)),
        "".join(marks) if all(marks) else "",
        all(branch and (branch[-1].ends_word or _at_edge(branch[-1].exact)) for branch in branches),
    )


def _at_edge(literals: Literals | None) -> bool:
    return literals is not None and all(literal.endswith(" ") for literal in literals)


def _needs(branches: Sequence[Sequence[_Part]]) -> Literals | None:
    """The rarest step of each branch."""
    needs: set[str] = set()
    for branch in branches:
        found = [step.literals for step in _steps(branch)]
        if not found:
            return None
        needs |= min(found, key=_cost)
    return frozenset(needs)


@cache
def _joined(first: Literals | None, second: Literals | None) -> Literals | None:
    if not first or not second or len(first) * len(second) > _MOST_SPELLINGS:
        return None
    return frozenset((left + right).replace("  ", " ") for left in first for right in second)


def _steps(parts: Sequence[_Part]) -> Iterator[RequiredLiterals]:
    """Neighbouring parts with few spellings are joined into one phrase, until it is rare enough."""
    run, words = _EMPTY, 0
    for part in [*parts, _Part()]:
        wanted = part.exact and (
            len(part.exact) == 1 or not all(map(str.strip, run)) or _cost(run) > _RARE_ENOUGH
        )
        if wanted and (longer := _joined(run, part.exact)):
            run = longer
            continue
        if all(map(str.strip, run)):
            yield RequiredLiterals(run, words)
            words = 0
        # The next word starts at a word's edge if this run ends at one.
        edge = _SPACE if _at_edge(run) else _EMPTY
        run = _joined(edge, part.exact) or (edge if part.ends_word else _EMPTY)
        words += part.words
        if part.needs and not part.exact:
            at_edge = part.branches and _needs([(_Part(edge), *branch) for branch in part.branches])
            yield RequiredLiterals(at_edge or part.needs, words)
            words = 0


@cache
def _cost(literals: Literals) -> float:
    """A guess at how often the literals occur in a megabyte of skills."""
    return sum(map(_frequency, literals))


@cache
def _frequency(literal: str) -> float:
    rarest, *others = sorted(
        _word_frequencies().get(word, 4 if word[1:] else 300) for word in literal.split()
    )
    for other in others:
        rarest *= 0.15 if other > 1000 else 0.03
    # A short piece also stands inside other words.
    open_ends = (literal[0] != " ") + (literal[-1] != " ")
    size = len(literal.strip().encode())
    return float((rarest + open_ends * 3000 * 0.15 ** max(0, size - 2)) / size**0.1)


@cache
def _word_frequencies() -> dict[str, float]:
    tiers = shipped_table("word_frequency")
    return {word: float(count) for count, words in tiers.items() for word in words.split()}
