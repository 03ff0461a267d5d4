"""Matched words with their surroundings: the sentence, the quotation, and what introduces them."""

import re
from typing import NamedTuple

from skillvouch.scanner.prose.cues import words_of
from skillvouch.scanner.text.normalise import normalised

BEFORE_CHARS = 1500
_AFTER_CHARS = 300
_SENTENCE_CHARS = 400

_BLOCK_START = re.compile(
    r"\n[ \t>]*\r?\n|^#+ .*\n|^[ \t>]*(?:[-*+]|\d+[.)]|#+)[ \t]|^[ \t]*(?=\|)|^[ \t>]*(?:```|~~~).*\n"
    r"|<!--|</?(?:p|li|div|td)\b[^<>]*>",
    re.MULTILINE,
)
_SENTENCE_END = re.compile(
    r"(?<!\be\.g)(?<!\bi\.e)(?<!\betc)(?<!\bvs)[.!?;][*_\"')]*\s+|。|[!?;](?=[^\0-\x7f])"
    r"|(?<!,)(?<! to)(?<! not)(?<!ever)\r?\n(?=[ \t>*_\"]*[A-Z])"
)
_PARAGRAPH_END = re.compile(r"\n\s*\n")
_QUOTATION = re.compile(
    r'"[^"]*"|``.*?``|`[^`]*`|(?<!\w)\'(?:[^\']|(?<=\w)\'(?=\w)){0,400}\'(?!\w)', re.DOTALL
)
_ITEM = re.compile(r"[ \t]*(?:[-*+] |\d+[.)] |\||>)")
_TABLE_RULE = re.compile(r"\s*\|[\s:|-]+$")


class Lead(NamedTuple):
    """What introduces a block: the paragraph, table header or parent items above it, and its heading."""

    nearest: str = ""
    heading: str = ""
    listed: bool = False
    quoted: bool = False

    @property
    def text(self) -> str:
        return f"{self.heading} {self.nearest}"


class Passage(NamedTuple):
    """A match and the normalised text on either side. Most properties give lower-case words for cues."""

    before: str
    words: str
    after: str

    @classmethod
    def at(cls, text: str, start: int, end: int, low: int, high: int) -> "Passage":
        """`text[start:end]`, with surroundings from no further than `text[low:high]`."""
        before = text[max(low, start - BEFORE_CHARS) : start]
        after = text[end : min(high, end + _AFTER_CHARS)]
        return cls(*map(normalised, (before, text[start : min(end, start + BEFORE_CHARS)], after)))

    def within_string(self) -> "Passage":
        """The passage cut down to its string literal, so that the literal is not taken for a quotation."""
        before, after = self.before.rpartition('"')[2], self.after.partition('"')[0]
        return Passage("" if before.endswith("'") else before, self.words, after)

    @property
    def block(self) -> str:
        """The paragraph, list item or table row, up to the words."""
        return after_last(_BLOCK_START, self.before)

    @property
    def head(self) -> str:
        """The sentence up to the words."""
        return words_of(after_last(_SENTENCE_END, self.block[-_SENTENCE_CHARS:] + self.words[:1])[:-1])

    @property
    def tail(self) -> str:
        """The rest of the sentence."""
        return words_of(_SENTENCE_END.split(_PARAGRAPH_END.split(self.after)[0])[0])

    @property
    def sentence(self) -> str:
        return self.head + words_of(self.words) + self.tail

    @property
    def paragraph(self) -> str:
        text = self.block[-_AFTER_CHARS:] + self.words + _BLOCK_START.split(self.after)[0]
        return words_of(text, addresses=True)

    @property
    def nearby(self) -> str:
        return words_of(self.before[-_AFTER_CHARS:] + self.words + self.after, addresses=True)

    @property
    def introduction(self) -> str:
        """The sentence so far, and whatever introduces it if it has hardly begun."""
        if self.block.lstrip().startswith("|"):
            return self.head.rpartition("|")[2]
        return self.head if len(self.head.split()) > 2 else f"{self.lead.nearest} {words_of(self.block)}"

    @property
    def quotation(self) -> "Passage | None":
        """The quotation or inline code that holds the words, as a passage of its own."""
        block = self.block
        text = block + self.words + _PARAGRAPH_END.split(self.after)[0]
        for quotation in _QUOTATION.finditer(text):
            start, end = quotation.span()
            if start < len(block) < end:
                before = self.before[: len(self.before) - len(block) + start]
                return Passage(before, quotation[0], (block + self.words + self.after)[end:])
        return None

    @property
    def lead(self) -> Lead:
        block = self.block
        *lines, own = self.before[: len(self.before) - len(block)].split("\n")
        own += (block + self.words).partition("\n")[0]
        above = [line for line in reversed(lines) if line.strip()]
        heading = words_of(next((line for line in above if line.startswith("#")), ""))
        quoted = own.lstrip(" -*")[:1] in (">", '"', "`", "'", "|")
        if _ITEM.match(own):
            return Lead(words_of(" ".join(_parents(own, above))), heading, True, quoted)
        previous = above[0].rstrip("*_ \r") if above else ""
        if quoted:
            return Lead(words_of(previous), heading, False, True)
        return Lead(words_of(previous) if previous.endswith(":") else "")


def _parents(own: str, above: list[str]) -> list[str]:
    """The lines that an item or a row stands under, from the outermost."""
    depth, parents = _indent(own), []
    for below, line in zip([own, *above], above, strict=False):
        if not _ITEM.match(line) and not _indent(line):
            parents.append(line)
            break
        if _indent(line) < depth or _TABLE_RULE.match(below):
            parents.append(line)
            depth = min(depth, _indent(line))
    return parents[::-1]


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def after_last(boundary: re.Pattern[str], text: str) -> str:
    return text[max((match.end() for match in boundary.finditer(text)), default=0) :]
