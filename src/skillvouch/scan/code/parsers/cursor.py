"""What the two hand-written parsers share."""

import re

from skillvouch.scan.code.model import Deadline


class Cursor:
    def __init__(self, text: str, deadline: Deadline) -> None:
        self.text = text
        self.at = 0
        self.deadline = deadline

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

    def more(self) -> bool:
        self.deadline.tick()
        return self.at < len(self.text)


def unescape(text: str) -> str:
    """Expand the backslash escapes that C, JavaScript and `printf` have in common."""
    return _ESCAPE.sub(_expand, text) if "\\" in text else text


_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|(0?[0-7]{3})|(.))", re.DOTALL)
_LETTERS = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}


def _expand(escape: re.Match[str]) -> str:
    if digits := escape[1] or escape[2]:
        return chr(int(digits, 16))
    return chr(int(escape[3], 8)) if escape[3] else _LETTERS.get(escape[4], escape[4])
