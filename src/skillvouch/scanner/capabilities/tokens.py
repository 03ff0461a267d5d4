"""One piece of code with its signs and hosts, and the combinations of signs that it holds."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import Any

from skillvouch.scanner.budget import Budget
from skillvouch.scanner.capabilities.comments import only_code
from skillvouch.scanner.capabilities.home import add_home_signs
from skillvouch.scanner.capabilities.hosts import hosts_in
from skillvouch.scanner.capabilities.pieces import Piece
from skillvouch.scanner.capabilities.signs import Span, Words, line_around, signs_in
from skillvouch.scanner.capabilities.table import section
from skillvouch.scanner.lazy_regex import lazy_regex

_PATH_JOINT = lazy_regex(r"""["']\)? ?[,/+] ?["']/?|\\+""")
_NAME = lazy_regex(r"[\w.:/~$%{}*-]*")
_NAME_CHARS = 60


@cache
def _rows_by_first_sign(table: str) -> dict[str, list[int]]:
    indexes: dict[str, list[int]] = {}
    for index, row in enumerate(section(table)):
        for sign in row["signs"][0].split("|"):
            indexes.setdefault(sign, []).append(index)
    return indexes


class Tokens:
    def __init__(self, piece: Piece, budget: Budget) -> None:
        self.piece, self.document, self.budget = piece, piece.snippet.document, budget
        budget.spend(20)
        self.code = only_code(piece.snippet.source.text, piece.language.comments, budget)
        words = Words(self.code)
        signs = signs_in(self.code, words, piece.language.commands, budget)
        add_home_signs(signs, self.code, words, budget)
        if piece.language.commands and words.present:
            first = len(self.code) - len(self.code.lstrip())
            signs["commands"] = [(first, first)]
        self.signs = {sign: sorted(spans) for sign, spans in signs.items() if spans}

    @cached_property
    def hosts(self) -> dict[str, int]:
        return hosts_in(self.code, Words(self.code), self.piece.language.commands, self.budget)

    def has(self, signs: str) -> bool:
        return not self.signs.keys().isdisjoint(signs.split("|"))

    def rows(self, table: str) -> list[dict[str, Any]]:
        """The rows of a table of `combinations.toml` whose first sign is here."""
        indexes = {index for sign in self.signs for index in _rows_by_first_sign(table).get(sign, ())}
        return [section(table)[index] for index in sorted(indexes)]

    def matches(self, row: dict[str, Any], tied: Sequence["Tokens"] = ()) -> Iterator[tuple[str, Span]]:
        """Each first sign of a row of `combinations.toml` that has the rest of the row around it."""
        first, *others = row["signs"]
        within = row.get("within")
        everywhere = (self, *tied) if within is None else (self,)
        if not all(any(each.has(signs) for each in everywhere) for signs in others):
            return
        for sign in first.split("|"):
            for span in self.signs.get(sign, ()):
                self.budget.spend(5)
                is_whole = within is None or all(self._is_near(signs, span[0], within) for signs in others)
                if is_whole and not any(
                    self._is_near(signs, span[0], reach) for signs, reach in row.get("unless", {}).items()
                ):
                    yield sign, span

    def _is_near(self, signs: str, offset: int, reach: int) -> bool:
        low, high = (offset - reach, offset + reach) if reach else line_around(self.code, offset)
        lists = (self.signs.get(sign, []) for sign in signs.split("|"))
        return any(bisect_left(spans, (low,)) < bisect_left(spans, (high,)) for spans in lists)

    def name_at(self, start: int) -> str:
        """The dotted name or the path that a sign is part of, with the pieces of a path joined."""
        self.budget.spend(10)
        before = _PATH_JOINT.sub("/", self.code[max(0, start - _NAME_CHARS) : start])
        after = _PATH_JOINT.sub("/", self.code[start : start + _NAME_CHARS])
        name: str = _NAME.findall(before[::-1])[0][::-1] + _NAME.findall(after)[0]
        return name.strip(":").rstrip(".")
