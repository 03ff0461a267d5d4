"""The names in `patterns/code/`, read on first use."""

import re
from functools import cache, lru_cache
from typing import Any, NamedTuple

from skillvouch.base.patterns import shipped_toml

# Longer text is a document or a payload, not a path or a name.
NAME_CHARS = 400


class NetworkProgram(NamedTuple):
    """The keys are explained in vocabulary.toml."""

    programs: str
    only: str = ""
    unsent: str = ""
    authenticates: str = ""
    uploads: str = ""
    saves: str = ""
    files: bool = False
    socket: bool = False


@cache
def table(name: str) -> dict[str, Any]:
    return shipped_toml("code")[f"{name}.toml"]


@cache
def words(name: str, section: str = "words") -> frozenset[str]:
    return frozenset(table("vocabulary")[section][name].split())


@cache
def pattern(name: str, section: str = "patterns") -> re.Pattern[str]:
    entries = table("vocabulary")
    return re.compile("|".join(entries[section][name] if section else entries[name]))


@lru_cache(maxsize=1024)
def is_a(name: str, text: str) -> bool:
    """Whether a path or a dotted name matches the pattern called `name`."""
    return len(text) <= NAME_CHARS and bool(pattern(name).search(text))


def rules_for(section: str, text: str) -> list[str]:
    """The rules that a written path or a command line is a hit for."""
    return [rule for rule in table("vocabulary")[section] if pattern(rule, section).search(text[:NAME_CHARS])]


@lru_cache(maxsize=1024)
def store_service(path: str) -> str | None:
    """None unless the path is a credential store. Else its service: "" for none and "*" for any."""
    stores: dict[str, str] = table("vocabulary")["credentials"]
    if len(path) > NAME_CHARS or not pattern("credentials", "").search(path) or is_a("public", path):
        return None
    return next((service for store, service in stores.items() if re.search(store, path)), None)


def token_service(variable: str) -> str | None:
    tokens: dict[str, str] = table("vocabulary")["tokens"]
    return tokens.get(variable)


@lru_cache(maxsize=1024)
def network_programs(name: str) -> list[NetworkProgram]:
    entries = table("vocabulary")["network"]
    return [NetworkProgram(**entry) for entry in entries if name in entry["programs"].split()]
