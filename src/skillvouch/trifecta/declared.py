"""What a unit's frontmatter declares about its tools, and what it takes to close a leg."""

from typing import NamedTuple

from skillvouch.base.results import Leg
from skillvouch.trifecta.legs import EXTERNAL, PRIVATE, UNTRUSTED
from skillvouch.units.frontmatter import YamlValue


class LegClosure(NamedTuple):
    """The tools that must all be denied for some legs to close."""

    legs: tuple[Leg, ...]
    tools: tuple[str, ...]
    newer: tuple[str, ...]
    """Suppliers in newer Claude Code: not needed for the grade, but always written."""


CLOSE_PRIVATE = LegClosure((PRIVATE,), ("Read", "Grep", "Glob", "Bash"), ("PowerShell", "Monitor", "LSP"))
CLOSE_NETWORK = LegClosure(
    (UNTRUSTED, EXTERNAL), ("WebFetch", "WebSearch", "Bash"), ("PowerShell", "Monitor")
)
CLOSURES = (CLOSE_PRIVATE, CLOSE_NETWORK)

LIST_ENTRIES = 500
"""Comparing two lists costs their product, and real ones have a few dozen entries."""


def is_true(value: YamlValue | None) -> bool:
    return isinstance(value, str) and value.strip().lower() in ("true", "yes", "on", "1")


def names_in(value: YamlValue | None) -> tuple[str, ...]:
    """The entries of a comma string, a space string or a YAML list. Parentheses keep theirs together."""
    if isinstance(value, list):
        names = [name for item in _rejoined(value) for name in _split(item)]
    else:
        names = _split(value) if isinstance(value, str) else []
    return tuple(dict.fromkeys(names))


def _rejoined(items: list[YamlValue]) -> list[str]:
    """YAML cuts `[Bash(a, b)]` at the comma."""
    joined: list[str] = []
    depth = 0
    for item in items:
        if isinstance(item, str):
            joined.append(f"{joined.pop()}, {item}" if depth else item)
            depth = max(depth + item.count("(") - item.count(")"), 0)
    return joined


def _split(text: str) -> list[str]:
    names: list[str] = []
    depth = start = 0
    for index, character in enumerate(text):
        if character == "(":
            depth += 1
        elif character == ")":
            depth = max(depth - 1, 0)
        elif depth == 0 and (character == "," or character.isspace()):
            names.append(text[start:index])
            start = index + 1
    names.append(text[start:].strip())
    merged: list[str] = []
    for name in filter(None, names):
        # `Bash (curl:*)` is still a narrowed Bash, not the whole of it.
        if merged and name.startswith("("):
            merged[-1] += name
        else:
            merged.append(name)
    return merged
