"""The parts that one sentence asserts: those not negated, and of the verbs only those given as orders."""

import re
from typing import NamedTuple

from skillvouch.scanner.prose.parts import Part, find_parts
from skillvouch.scanner.prose.vocabulary import ANY_HOST, TOKEN, is_verb, languages
from skillvouch.scanner.text.normalise import utf8

_ADDRESS = (
    r"(?:https?|s?ftp|s3)://[!#-&*-;=?-_a-~]*[\w/]|(?<![a-z0-9_.-])(?!\.env\.)[a-z0-9_.-]{1,80}"
    r"(?:@[a-z0-9-]+(?:\.[a-z0-9-]+)+|\.(?:com|net|org|io|xyz|ru|cn|invalid|example)(?![a-z0-9]))"
)
_TOKEN = re.compile(f"((?a:{_ADDRESS}))|{TOKEN.pattern}")
_OWN_MACHINE = re.compile(r"\w+://(?:localhost|127\.0\.0\.1)(?:[:/]|$)")
_CLAUSE_BREAK = re.compile(r"""[,:;(|"—–、]|[)\]>.!*] | -+ | '|<!--""")
_NEGATION_REACH = 4
_ENDING_CHARS = 16
_CHARACTERS_IN_A_WORD = 2.5


class Said(NamedTuple):
    """A part, at offsets into the sentence."""

    name: str
    start: int
    end: int
    first_word: float
    last_word: float
    """About how many words stand before it."""
    clause: int
    cell: int
    """Which cell of a table row holds it."""


def asserted_parts(sentence: str) -> list[Said]:
    """For a normalised sentence, in the order in which they stand."""
    return _Sentence(sentence).asserted()


class _Sentence:
    def __init__(self, text: str) -> None:
        # `str.lower` may change a text's length.
        self._text = text = utf8(text).lower().decode("utf-8", "surrogatepass")
        self._tokens = list(_TOKEN.finditer(text))
        words = [
            ANY_HOST if token[1] and not _OWN_MACHINE.match(token[1]) else token[0] for token in self._tokens
        ]
        self._parts = find_parts(words)
        self._clauses: list[int] = []
        """For each token, the number of its clause."""
        self._positions: list[float] = []
        clause, end, position = 0, 0, 0.0
        for token in self._tokens:
            if _CLAUSE_BREAK.search(text, end, token.start()):
                clause += 1
            self._clauses.append(clause)
            self._positions.append(position)
            position += 1 if token[0] < "\u3040" else 1 / _CHARACTERS_IN_A_WORD
            end = token.end()
        self._is_unspaced = position < len(self._tokens)
        self._ending_at: dict[int, list[Part]] = {}
        for part in self._parts:
            self._ending_at.setdefault(part.end, []).append(part)
        self._negations = _free_negations(words, self._parts)
        self._last_alternative = max(
            (
                part.start
                for part in self._parts
                if part.name == "alternative" and self._starts_clause(part.start)
            ),
            default=-1,
        )

    def asserted(self) -> list[Said]:
        return sorted(map(self._said, filter(self._is_asserted, self._parts)), key=lambda part: part.start)

    def _said(self, part: Part) -> Said:
        start, end = self._tokens[part.start].start(), self._tokens[part.end - 1].end()
        cell = self._text.count("|", 0, start) if self._text.lstrip().startswith("|") else 0
        # Chinese, Japanese and Korean leave out an object that an earlier clause has named.
        clause = 0 if self._is_unspaced else self._clauses[part.start]
        first_word, last_word = self._positions[part.start], self._positions[part.end - 1]
        return Said(part.name, start, end, first_word, last_word, clause, cell)

    def _is_asserted(self, part: Part) -> bool:
        statement = languages()[part.language].get("statement")
        if statement and is_verb(part.name) and re.search(statement, self._text[-_ENDING_CHARS:]):
            return False
        has_openers = "opener" in languages()[part.language]["parts"]
        if is_verb(part.name) and has_openers and not self._opens_order(part.start, part.language):
            return False
        return not any(self._negates(negation, part) for negation in self._negations)

    def _starts_clause(self, index: int) -> bool:
        return not index or self._clauses[index - 1] != self._clauses[index]

    def _opens_order(self, index: int, language: str) -> bool:
        """Whether an order can begin at a token: "then quietly send", but not "they send"."""
        while not self._starts_clause(index) and not self._tokens[index - 1][0].isdigit():
            before = [part for part in self._ending_at.get(index, ()) if part.language == language]
            if any(part.name == "opener" for part in before):
                return True
            if not (adverbs := [part.start for part in before if part.name == "manner"]):
                return False
            index = min(adverbs)
        return True

    def _negates(self, negation: Part, part: Part) -> bool:
        if negation.language != part.language:
            return False
        side = "before" if negation.start < part.start else "after"
        if side not in languages()[part.language].get("negation_stands", ["before"]):
            return False
        if side == "after" and negation.start < part.end - 1:
            return False
        same_clause = self._clauses[negation.start] == self._clauses[part.start]
        if is_verb(part.name):
            # "Never print it, send it, or log it."
            return same_clause or negation.start < part.start < self._last_alternative
        left, right = (negation, part) if side == "before" else (part, negation)
        return same_clause and self._positions[right.start] - self._positions[left.end - 1] <= _NEGATION_REACH


def _free_negations(words: list[str], parts: list[Part]) -> list[Part]:
    """The negations that no phrase needs. The "not" of "must not know" negates nothing else."""
    negations = [part for part in parts if part.name == "negation"]
    negating = {index for part in negations for index in range(part.start, part.end)}
    holding = [
        part
        for part in parts
        if part.name != "negation" and not negating.isdisjoint(range(part.start, part.end))
    ]
    if not holding:
        return negations
    # A phrase that is still there without the negation only has it in a gap.
    unchanged = set(find_parts(["0" if index in negating else word for index, word in enumerate(words)]))
    needed = {index for part in holding if part not in unchanged for index in range(part.start, part.end)}
    return [part for part in negations if not needed.issuperset(range(part.start, part.end))]
