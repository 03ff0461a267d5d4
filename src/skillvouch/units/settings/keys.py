"""The tables in `patterns/settings/keys.toml`, compiled."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from skillvouch.base.patterns import shipped_toml


class Key(NamedTuple):
    kind: str
    path: re.Pattern[str]
    value: re.Pattern[str]


@cache
def table(name: str) -> dict[str, Any]:
    return dict(shipped_toml("settings")["keys.toml"][name])


@cache
def words(name: str) -> frozenset[str]:
    return frozenset(table("commands")[name].split())


def keys_at(path: tuple[str, ...]) -> Iterator[Key]:
    """The rows for a place. A dot inside one key matches a row's dot, as VS Code's keys need, or its `*`."""
    dotted = ".".join(key.replace(".", "\0") for key in path)
    return (key for key in _keys(dotted.partition(".")[0].partition("\0")[0]) if key.path.fullmatch(dotted))


@cache
def _keys(first: str) -> list[Key]:
    """Compiled only for the top-level keys that a file has."""
    return [Key(kind, _path(path), _value(value)) for kind, path, value in _rows().get(first, ())]


@cache
def _rows() -> dict[str, dict[tuple[str, str, str], None]]:
    rows: dict[str, dict[tuple[str, str, str], None]] = {}
    for agent in table("agents").values():
        for kind, texts in agent.items():
            for path, _, value in (text.partition("=") for text in texts):
                rows.setdefault(path.partition(".")[0], {})[kind, path, value] = None
    return rows


def variable_kind(name: str, value: str) -> str:
    """What setting an environment variable does. Letter case is ignored, as Windows ignores it."""
    setting = f"{name}={value.strip()}"
    return next((kind for kind, pattern in _variables() if pattern.fullmatch(setting)), "env")


@cache
def _variables() -> list[tuple[str, re.Pattern[str]]]:
    return [
        (kind, _value("|".join(row if "=" in row else f"(?:{row})=.+" for row in rows)))
        for kind, rows in table("variables").items()
    ]


def _path(dotted: str) -> re.Pattern[str]:
    return re.compile(
        re.escape(dotted).replace(r"\*\*", "[*]").replace(r"\.", "[.\0]").replace(r"\*", "[^.]*")
    )


def _value(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern or ".+", re.IGNORECASE | re.DOTALL)
