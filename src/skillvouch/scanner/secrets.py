"""Secrets in a unit's text: finding them, and keeping them out of what is printed or sent."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from skillvouch.base.patterns import shipped_toml

REDACTED = "[redacted]"
LONGEST_TOKEN = 600

_RANDOM_RUN = re.compile(r"(?<=[\w+/=.-]{4})[\w+/=.-]")
_FEWEST_DISTINCT = 10
# A long key spells a short word by chance.
_JUDGED_CHARS = 48


class Secret(NamedTuple):
    name: str
    start: int
    end: int
    """The span leaves out the prefix, such as `ghp_`."""


def secrets_in(text: str) -> Iterator[Secret]:
    """Tokens and keys of a known shape that do not look made up."""
    for name, prefix, pattern in _tokens():
        for found in pattern.finditer(text) if prefix in text else ():
            opening = found[1][:_JUDGED_CHARS]
            if len(set(opening)) >= _FEWEST_DISTINCT and not _made_up().search(opening.lower()):
                yield Secret(name, *found.span(1))


def masked(text: str) -> str:
    """For display: all but the start of each secret as `*`. Offsets stay as they are."""
    parts, done = [], 0
    for _, start, end in sorted(secrets_in(text), key=lambda secret: secret.start):
        if start >= done:
            parts += [text[done:start], _RANDOM_RUN.sub("*", text[start:end])]
            done = end
    return "".join([*parts, text[done:]])


def masked_span(text: str, start: int, end: int) -> str:
    """`text[start:end]`, masked also where it cuts through a token."""
    low = max(0, start - LONGEST_TOKEN)
    return masked(text[low : end + LONGEST_TOKEN])[start - low : end - low]


def redacted(text: str) -> str:
    """For text that leaves the machine: without anything that may be a secret. Lines keep their numbers."""
    for pattern in _redactions("when_sent"):
        text = pattern.sub(_blanked, text)
    return masked(text)


def starred(text: str) -> str:
    """For display of settings: also with `*` for whatever is named as a secret. Offsets stay as they are."""
    shown = list(masked(text))
    for pattern in _redactions("in_settings"):
        for found in pattern.finditer(text):
            start, end = found.span("secret")
            shown[start:end] = re.sub(r"[^\r\n]", "*", found["secret"])
    return "".join(shown)


def _blanked(found: re.Match[str]) -> str:
    start, end = (offset - found.start() for offset in found.span("secret"))
    return found[0][:start] + REDACTED + "\n" * found["secret"].count("\n") + found[0][end:]


@cache
def _tokens() -> list[tuple[str, str, re.Pattern[str]]]:
    return [
        # The literal comes first, which lets `re` skip to it.
        (row["name"], prefix, re.compile(rf"{literal}(?<![A-Za-z0-9+]{literal})({row['rest']})", re.ASCII))
        for row in shipped_toml("secrets")["tokens.toml"]["token"]
        for prefix in row["prefixes"]
        for literal in [re.escape(prefix)]
    ]


@cache
def _made_up() -> re.Pattern[str]:
    return re.compile(shipped_toml("secrets")["tokens.toml"]["made_up"])


@cache
def _redactions(further: str) -> list[re.Pattern[str]]:
    table = shipped_toml("secrets")["redaction.toml"]
    return [
        re.compile(row.replace("NAME", table["secret_name"])) for row in table["secrets"] + table[further]
    ]
