"""The notation of shipped patterns: a regular expression, plus `{list}` and `~N`.

`{list}` is any entry of a `[words]` list. ` ~3 ` is up to three words of the same sentence and, for
languages without spaces, `~3` is up to three characters. Groups do not capture. This module turns the
notation into a plain expression, and works out which literals a match must contain.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from skillvouch.scan.folding import fold_pattern
from skillvouch.scan.rules import shipped_table

_EDGE = "(?<![a-z0-9](?=[a-z0-9]))"
_WORD = r"[^ \n]*[^ \n.!?]"
_CLASS = r"\[(?:\\.|[^\]\\])+\]"
_NOTATION = re.compile(rf"\\.|{_CLASS}|\((?!\?)| ~(\d+)(?= |\))|~(\d+)|\{{([a-z_]+)\}}")
_TOKEN = re.compile(
    rf"(\(\?<?[=!]|\(|\)|\||\{{[a-z_]+\}}|~\d+|\\.|{_CLASS}|[^\W_]+(?![?*+]|\{{\d)|.)([?*+]\??|\{{[\d,]+\}}\??)?"
)
_TOO_COMMON = frozenset(
    "the and for are not you this that with from when it's can has have was will use "
    "que los las del por con les des une der die das und".split()
)
_NEAR_WORDS = 6


def entries(text: str) -> list[str]:
    return [entry for line in text.splitlines() for entry in line.split(", ") if entry]


def expand(pattern: str) -> str:
    """The regular expression for a pattern. It neither starts nor ends inside a word."""
    return f"{_EDGE}(?:{_expand(pattern)}){_EDGE}"


def _expand(pattern: str) -> str:
    return _NOTATION.sub(_expand_token, fold_pattern(pattern))


def _expand_token(token: re.Match[str]) -> str:
    words, characters, name = token.groups()
    if words:
        return f",?(?: {_WORD}){{0,{words}}}?"
    if characters:
        return rf"[^\n。!?;]{{0,{characters}}}?"
    if name:
        before, after = token.string[: token.start()], token.string[token.end() :]
        left = "" if not before or before[-1] in " (|" else _EDGE
        right = "" if not after or after[0] in " ,?*+" else _EDGE
        return f"(?:{left}{_expand_list(name)}{right})"
    return "(?:" if token[0] == "(" else token[0]


@cache
def _expand_list(name: str) -> str:
    return f"(?:{_expand('|'.join(entries(shipped_table('words')[name])))})"


class Step(NamedTuple):
    """Literals of which a match holds at least one. A space in one stands for the edge of a word."""

    literals: frozenset[str]
    far: bool
    """Whether more than a few words may lie between the step before and this one."""


class _Item(NamedTuple):
    token: str
    optional: bool
    repeated: bool
    branches: list[list["_Item"]]


def steps(pattern: str) -> list[Step]:
    """What a match must contain, in order. Empty when nothing in it is rare enough to look for."""
    branches = _parse(pattern)
    if len(branches) > 1:
        branches = [[_Item("(", False, False, branches)]]
    found, skipped = [], 0
    for item, literals in _required(branches[0], True, True):
        skipped += _slack(item)
        if literals:
            found.append(Step(literals, skipped > _NEAR_WORDS))
            skipped = 0
    return found


def _parse(pattern: str) -> list[list[_Item]]:
    stack: list[tuple[str, list[list[_Item]]]] = [("", [[]])]
    for token, count in _TOKEN.findall(fold_pattern(pattern)):
        optional = count[:1] in ("?", "*") or count.startswith("{0")
        if token[0] == "(":
            stack.append((token, [[]]))
        elif token == "|":
            stack[-1][1].append([])
        else:
            opener, branches = stack.pop() if token == ")" else (token, [])
            if not opener.startswith("(?"):
                stack[-1][1][-1].append(_Item(opener, optional, count[:1] in ("*", "+", "{"), branches))
    return stack[0][1]


def _slack(item: _Item) -> int:
    """Roughly how many words an item can put between two steps."""
    if item.token[0] == "~" and item.token[1:]:
        return int(item.token[1:])
    if item.token[0] == "[" and item.repeated:
        return _NEAR_WORDS + 1
    return max((sum(map(_slack, branch)) for branch in item.branches), default=0)


def _required(items: list[_Item], left: bool, right: bool) -> Iterator[tuple[_Item, frozenset[str]]]:
    """Each item with the literals it needs. `left` and `right` say that a word ends at that side."""
    for index, item in enumerate(items):
        literals: frozenset[str] = frozenset()
        if not item.optional and item.token != " ":
            starts = _breaks_word(items[index - 1]) if index else left
            ends = _breaks_word(items[index + 1]) if index + 1 < len(items) else right
            literals = _literals(item, starts and not item.repeated, ends and not item.repeated)
        yield item, literals


def _breaks_word(item: _Item) -> bool:
    return not item.optional and item.token in (" ", "-", "_", ":", "/", "'", ",", r"\.")


def _literals(item: _Item, left: bool, right: bool) -> frozenset[str]:
    token = item.token
    if item.branches:
        return _any_of(item.branches, left, right)
    if token[0] == "{":
        return _list_literals(token[1:-1])
    if not token.isalnum():
        return frozenset()
    if not token.isascii():
        return frozenset([token])
    if token in _TOO_COMMON or len(token) + (left and right and token in _SHORT_BUT_RARE) < 3:
        return frozenset()
    return frozenset([" " * left + token + " " * right])


_SHORT_BUT_RARE = frozenset({"io", "co", "ru", "cn", "me", "us", "dm", "pr", "go", "s3", "ai", "ws"})


def _any_of(branches: list[list[_Item]], left: bool, right: bool) -> frozenset[str]:
    union: set[str] = set()
    for branch in branches:
        choices = [literals for _, literals in _required(branch, left, right) if literals]
        if not choices:
            return frozenset()
        union |= choices[0] if len(choices) == 1 else min(choices, key=_commonness)
    return frozenset(union)


def _commonness(literals: frozenset[str]) -> float:
    return sum(2.0 ** -len(literal.strip().encode()) for literal in literals)


@cache
def _list_literals(name: str) -> frozenset[str]:
    return _any_of(_parse("|".join(entries(shipped_table("words")[name]))), True, True)
