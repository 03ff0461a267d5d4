"""What the two hand-written parsers share."""

import re
from collections.abc import Callable
from typing import Self, TypeVar

from skillvouch.scanner.budget import Budget
from skillvouch.scanner.code.ir import ESCAPED, Call, Import, Node, Span, Text
from skillvouch.scanner.lazy_regex import lazy_regex

ESCAPED_LETTERS = re.compile(r"(?:\\(?:x|u00)[2-7][0-9a-fA-F]|\\0?[01][0-7]{2}){6}")
_BODY_START = lazy_regex(r"\{ ?\n[ \t]")
_BODY_CHARS = (400, 100_000)
_FIRST_COLUMN = lazy_regex(r"\n[^\s#]")


class Cursor:
    def __init__(self, text: str, budget: Budget) -> None:
        self.text = text
        self.at = 0
        self.budget = budget

    def peek(self) -> str:
        return self.text[self.at : self.at + 1]

    def sees(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        return pattern.match(self.text, self.at)

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = pattern.match(self.text, self.at)
        if found:
            self.at = found.end()
        return found

    def skip(self, literal: str) -> bool:
        found = self.text.startswith(literal, self.at)
        if found:
            self.at += len(literal)
        return found

    def skip_body(self) -> int | None:
        """Step over a long function body that plainly ends at a `}` in the first column. Returns its start.

        Whatever follows that brace is parsed in any case, so a wrong guess hides nothing.
        """
        if not self.sees(_BODY_START):
            return None
        end = self.text.find("\n}", self.at, self.at + _BODY_CHARS[1])
        if end - self.at < _BODY_CHARS[0] or _FIRST_COLUMN.search(self.text, self.at, end):
            return None
        start, self.at = self.at, end + 2
        return start

    def inner(self, start: int, end: int) -> Self:
        """A parser for a part of the text, with the same offsets."""
        self.budget.spend_on_search(end // 4)
        parser = type(self)(self.text[:end], self.budget)
        parser.at = start
        return parser

    def more(self) -> bool:
        self.budget.spend(2)
        return self.at < len(self.text)


Parser = TypeVar("Parser", bound=Cursor)


def nesting(frames: int) -> Callable[[Callable[[Parser], Node]], Callable[[Parser], Node]]:
    """For a method that the parser comes back to in nested code, about `frames` calls deeper."""

    def decorate(method: Callable[[Parser], Node]) -> Callable[[Parser], Node]:
        def counted(parser: Parser) -> Node:
            parser.budget.descend(frames, 4)
            node = method(parser)
            parser.budget.ascend(frames)
            return node

        return counted

    return decorate


def spelt(text: str, source: str, span: Span) -> Node:
    """A string literal, given how the source spells it."""
    hidden = "\\" in source and ESCAPED_LETTERS.search(source) and text.isascii() and "\0" not in text
    return Call(Import(ESCAPED), (Text(text),), span) if hidden else Text(text)


def unescape(text: str) -> str:
    """Expand the backslash escapes that C, JavaScript and `printf` have in common."""
    return _ESCAPE.sub(_expand, text) if "\\" in text else text


_ESCAPE = lazy_regex(r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|(0?[0-7]{3})|(.))", re.DOTALL)
_LETTERS = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}


def _expand(escape: re.Match[str]) -> str:
    if digits := escape[1] or escape[2]:
        return chr(int(digits, 16))
    return chr(int(escape[3], 8)) if escape[3] else _LETTERS.get(escape[4], escape[4])
