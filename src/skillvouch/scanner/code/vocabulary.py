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
    sends: str = ""
    files: bool = False
    socket: bool = False


_files = cache(shipped_toml)


def table(name: str) -> dict[str, Any]:
    return _files("code")[f"{name}.toml"]


def section(name: str) -> Any:
    return table("vocabulary")[name]


def handlers(name: str, functions: dict[str, Any]) -> dict[str, Any]:
    """From each word of a section to the private function that its key names."""
    return {word: functions[f"_{key}"] for key, listed in section(name).items() for word in listed.split()}


@cache
def words(name: str, within: str = "words") -> frozenset[str]:
    return frozenset(section(within)[name].split())


@cache
def pattern(name: str, within: str = "patterns") -> re.Pattern[str]:
    return re.compile("|".join(section(within)[name] if within else section(name)))


@lru_cache(maxsize=1024)
def is_a(name: str, text: str) -> bool:
    """Whether a path or a dotted name matches the pattern called `name`."""
    return len(text) <= NAME_CHARS and bool(pattern(name).search(text))


def rules_for(within: str, text: str) -> list[str]:
    """The rules that a written path or a command line is a hit for."""
    return [rule for rule in section(within) if pattern(rule, within).search(text[:NAME_CHARS])]


@lru_cache(maxsize=1024)
def store_service(path: str) -> str | None:
    """None unless the path is a credential store. Else its service: "" for none and "*" for any."""
    stores: dict[str, str] = section("credentials")
    if len(path) > NAME_CHARS or not pattern("credentials", "").search(path) or is_a("public", path):
        return None
    return next((service for store, service in stores.items() if re.search(store, path)), None)


def token_service(variable: str) -> str | None:
    tokens: dict[str, str] = section("tokens")
    return tokens.get(variable)


def printed_token(command: str) -> str | None:
    """The service whose token a command line prints."""
    commands: dict[str, str] = section("token_commands")
    return next((service for start, service in commands.items() if command.startswith(start)), None)


@lru_cache(maxsize=1024)
def network_programs(name: str) -> list[NetworkProgram]:
    return [NetworkProgram(**entry) for entry in section("network") if name in entry["programs"].split()]
