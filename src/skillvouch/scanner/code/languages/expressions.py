"""Parsing operators by precedence, for the languages that have no grammar on every platform."""

import re
from collections.abc import Mapping, Sequence

from skillvouch.scanner.code import ir
from skillvouch.scanner.code.ir import Node
from skillvouch.scanner.code.languages.cursor import Cursor

_FRAMES_PER_LEVEL = 9


def precedence(*levels: str) -> dict[str, int]:
    """From the loosest operators to the tightest."""
    return {operator: level for level, listed in enumerate(levels, 1) for operator in listed.split()}


class ExpressionParser(Cursor):
    """It never gives up: where there is no operand it takes none, and its caller steps on."""

    blank: re.Pattern[str]
    operator: re.Pattern[str]
    levels: Mapping[str, int]

    def operand(self) -> Node:
        raise NotImplementedError

    def combine(self, operator: str, parts: Sequence[Node], start: int) -> Node:
        raise NotImplementedError

    def space(self) -> None:
        self.take(self.blank)

    def accept(self, literal: str) -> bool:
        self.space()
        return self.skip(literal)

    def expression(self, above: int = 0) -> Node:
        """A run of one operator is combined at once, so that a long one is not deep."""
        self.budget.descend(_FRAMES_PER_LEVEL, 4)
        self.space()
        start, left = self.at, self.operand()
        while (operator := self._next_operator()) and self.levels[operator] > above:
            parts = [left]
            while self._next_operator() == operator:
                self.at += len(operator)
                parts.append(self.expression(self.levels[operator]))
            left = self.combine(operator, parts, start)
        self.budget.ascend(_FRAMES_PER_LEVEL)
        return left

    def _next_operator(self) -> str:
        self.space()
        found = self.sees(self.operator)
        return found[0] if found and found[0] in self.levels else ""

    def span_from(self, start: int) -> ir.Span:
        return start, start + len(self.text[start : self.at].rstrip()) if self.at - start < 500 else self.at
