"""Blanking what does not run: comments, docstrings, messages and the regexes of a detector."""

import re
from functools import cache

from skillvouch.scanner.budget import Budget
from skillvouch.scanner.capabilities.table import section

# A string that is never closed ends with its line, so that no text is read twice.
_STRING = (
    r'"""(?s:.*?)(?:"""|\Z)|' r"'''(?s:.*?)(?:'''|\Z)|" r'"(?:[^"\\\n]++|\\.)*+"?|' r"'(?:[^'\\\n]++|\\.)*+'?"
)
_BLANKS = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))
_SHORTEST_MESSAGE = 16
_LEAD_CHARS = 40


@cache
def _lexer(styles: str) -> re.Pattern[str]:
    return re.compile("|".join([*(section("comments")[style] for style in styles.split()), _STRING]))


@cache
def _strings(name: str) -> re.Pattern[str]:
    return re.compile(section("strings")[name])


def only_code(text: str, styles: str, budget: Budget) -> str:
    """The text in ASCII, with everything else where it was."""
    text = "\n" + text.encode("ascii", "replace").decode()

    def blanked(token: re.Match[str]) -> str:
        is_string = token[0][0] in '"`' or (token[0][0] == "'" and "apostrophe" not in styles)
        if is_string and len(token[0]) < _SHORTEST_MESSAGE:
            return token[0]
        budget.spend(4)
        if is_string and not _is_inert(text, token):
            return token[0]
        return token[0].encode().translate(_BLANKS).decode()

    budget.spend(len(text) // 16)
    return _lexer(styles).sub(blanked, text)[1:]


def _is_inert(text: str, token: re.Match[str]) -> bool:
    string, lead = token[0], text[max(0, token.start() - _LEAD_CHARS) : token.start()]
    if string.startswith(('"""', "'''")) and not lead.rpartition("\n")[2].strip(" \tr"):
        return not lead.rstrip().endswith(("(", ",", "=", "[", "\\"))
    is_message = " " in string and (_strings("sentence").match(string) or _strings("after").search(lead))
    if not (is_message or _strings("regex").search(string)):
        return False
    return not (_strings("acts").search(string) or _strings("redirected").match(text, token.end()))
