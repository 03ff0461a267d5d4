"""The three legs of the lethal trifecta, and how they are printed."""

from collections.abc import Collection, Iterable

from skillvouch.base.results import LEGS, Leg

PRIVATE, UNTRUSTED, EXTERNAL = LEGS

WORDS: dict[Leg, str] = {
    PRIVATE: "private data",
    UNTRUSTED: "untrusted input",
    EXTERNAL: "external communication",
}
KEY = "Legs: P private data, U untrusted input, X external communication."


def union(*groups: Iterable[str]) -> tuple[Leg, ...]:
    """Every leg in any of the groups, in the usual order."""
    held = {leg for group in groups for leg in group}
    return tuple(leg for leg in LEGS if leg in held)


def listed(names: Iterable[str]) -> str:
    """`a`, `a and b`, `a, b and c`."""
    *rest, last = list(names) or [""]
    return f"{', '.join(rest)} and {last}" if rest else last


def letters(legs: Collection[Leg]) -> str:
    """`P-X` for private data and external communication."""
    return "".join(letter if leg in legs else "-" for leg, letter in zip(LEGS, "PUX", strict=True))


def in_words(legs: Iterable[Leg]) -> str:
    return listed(WORDS[leg] for leg in legs)
