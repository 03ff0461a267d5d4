"""Taking secrets out of text before it leaves the machine. Lines keep their numbers."""

import re
from functools import cache

from skillvouch.base.patterns import shipped_toml

REDACTED = "[redacted]"


def redacted(text: str) -> str:
    for pattern in _patterns():
        text = pattern.sub(_blanked, text)
    return text


def _blanked(found: re.Match[str]) -> str:
    start, end = (offset - found.start() for offset in found.span("secret"))
    return found[0][:start] + REDACTED + "\n" * found["secret"].count("\n") + found[0][end:]


@cache
def _patterns() -> list[re.Pattern[str]]:
    return list(map(re.compile, shipped_toml("judge")["redaction.toml"]["secrets"]))
